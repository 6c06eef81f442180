"""Send a file that is made a piece at a time, each piece in a turn of its own.

A plain request gets the pieces as they come. GDAL, fsspec and DuckDB instead ask for the size with HEAD, and
then for ranges. For them the whole file is made first, and kept for a moment in a file with no name.
"""

import asyncio
import hashlib
import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass
from tempfile import TemporaryFile

from anyio import CapacityLimiter, move_on_after, to_thread
from fastapi import Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from app.api.admission import MIN_UPLOAD_BYTES_S, UPLOAD_S, Visit
from app.api.problems import ProblemError
from app.store.store import Revision

MEDIA_TYPES = {
    "csv": "text/csv",
    "geojson": "application/geo+json",
    "parquet": "application/vnd.apache.parquet",
}
# A CSV file has no end of its own to leave out. An open quote makes its reader fail.
BROKEN_CSV = b'"This list is incomplete, since the service failed while sending it. Ask again.\n'
BLOCK_BYTES = 1 << 20  # a client that stops reading is noticed within the time that one block may take
MAX_KEPT_FILES, MAX_KEPT_BYTES = 4, 256 << 20  # as much disk as waiting bodies get; as much again while made
KEPT_S = 60  # after its last use; a reader's ranges come milliseconds apart
# Given this range, geopandas would read through GDAL's cache, and a second read would miss new data.
PROBE = "bytes=0-1"
ONE_RANGE = re.compile(r"bytes=(?=-?[0-9])([0-9]{0,18})-([0-9]{0,18})")


@dataclass
class KeptFile:
    content: mmap.mmap
    etag: str
    revision: Revision
    expiry: asyncio.TimerHandle | None = None


_kept: dict[tuple[str, ...], KeptFile] = {}  # the last used is last
_being_made = CapacityLimiter(MAX_KEPT_FILES)


class Download(Response):
    def __init__(self, format_name: str, list_name: str, pieces: Iterator[bytes]) -> None:
        self.status_code, self.media_type, self.background = 200, MEDIA_TYPES[format_name], None
        self.init_headers({"Content-Disposition": f'attachment; filename="{list_name}.{format_name}"'})
        self._format, self._pieces = format_name, pieces

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, visit = Request(scope), scope["visit"]
        span = request.headers.get("range", "")
        is_ranged = request.method == "GET" and "if-range" not in request.headers and span != PROBE
        asked = ONE_RANGE.fullmatch(span) if is_ranged else None
        if (asked or request.method == "HEAD") and (kept := await self._whole(request, visit, asked)):
            await self._send_kept(send, visit, kept, asked)
        elif request.method == "HEAD":
            await self._start(send)
        else:
            await self._stream(send, visit)
        await send({"type": "http.response.body"})

    async def _stream(self, send: Send, visit: Visit) -> None:
        """An error in the first piece is an ordinary answer. A later one cuts the connection."""
        piece = await to_thread.run_sync(next, self._pieces, None)
        await self._start(send)
        try:
            while piece is not None:
                async with visit.resting():
                    await _send_in_time(send, memoryview(piece))
                piece = await to_thread.run_sync(next, self._pieces, None)
        except Exception as error:
            if visit.has_left or isinstance(error, ClientDisconnect):
                raise ClientDisconnect from None
            await _send_in_time(send, memoryview(BROKEN_CSV if self._format == "csv" else b""))
            raise RuntimeError("a list failed after its first page was sent") from error

    async def _whole(self, request: Request, visit: Visit, asked: re.Match[str] | None) -> KeptFile | None:
        """HEAD measures the store as it is. Ranges then come from the same file, unless data is erased."""
        key = (request.scope["path"], request.url.query, self._format)
        revision = await to_thread.run_sync(request.app.state.service.store.head)
        kept = _kept.get(key)
        if not kept or kept.revision.erased != revision.erased or (not asked and kept.revision != revision):
            visit.take(_being_made)
            if not (kept := await self._made(visit, revision)):
                if asked:
                    limit = f"A list of over {MAX_KEPT_BYTES:,} bytes comes only whole."
                    raise ProblemError(
                        "answer-too-large", f"{limit} Ask without `Range`, or narrow the filter."
                    )
                return None
        _keep(key, kept)
        return kept

    async def _made(self, visit: Visit, revision: Revision) -> KeptFile | None:
        """None if the file is too large to keep."""
        with TemporaryFile(buffering=0) as file:
            digest = hashlib.sha256()

            def add_piece() -> bool:
                if (piece := next(self._pieces, None)) is not None:
                    digest.update(piece)
                    file.write(piece)
                return piece is not None

            while await to_thread.run_sync(add_piece):
                if file.tell() > MAX_KEPT_BYTES:
                    return None
                async with visit.resting():
                    pass
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return KeptFile(content, f'"{digest.hexdigest()[:32]}"', revision)

    async def _send_kept(self, send: Send, visit: Visit, kept: KeptFile, asked: re.Match[str] | None) -> None:
        size = len(kept.content)
        start, end = 0, size
        if asked:
            first, last = asked.groups()
            start, end = (
                (int(first), min(int(last or size) + 1, size)) if first else (max(size - int(last), 0), size)
            )
            self.status_code, span = (206, f"{start}-{end - 1}") if start < end else (416, "*")
            self.headers["Content-Range"] = f"bytes {span}/{size}"
        part = memoryview(kept.content)[start:end]
        self.headers.update({"Content-Length": str(len(part)), "Accept-Ranges": "bytes", "ETag": kept.etag})
        await self._start(send)
        if asked:
            async with visit.resting():
                await _send_in_time(send, part)

    async def _start(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})


def _keep(key: tuple[str, ...], file: KeptFile) -> None:
    _forget(key)
    if len(_kept) == MAX_KEPT_FILES:
        _forget(next(iter(_kept)))
    _kept[key], file.expiry = file, asyncio.get_running_loop().call_later(KEPT_S, _forget, key)


def _forget(key: tuple[str, ...]) -> None:
    """The disk is freed once the last request that reads the file has ended."""
    if (file := _kept.pop(key, None)) and file.expiry:
        file.expiry.cancel()


async def _send_in_time(send: Send, body: memoryview) -> None:
    """A client must read as fast as it would have to upload."""
    for start in range(0, len(body), BLOCK_BYTES):
        block = bytes(body[start : start + BLOCK_BYTES])
        with move_on_after(UPLOAD_S + BLOCK_BYTES / MIN_UPLOAD_BYTES_S) as sending:
            await send({"type": "http.response.body", "body": block, "more_body": True})
        if sending.cancelled_caught:
            raise ClientDisconnect
