"""Find the files that paths name, and open them through any compression."""

import glob
import io
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from app.ingest.labels import Parts, labels
from app.ingest.options import UnreadableError
from model.errors import UserError

MAX_EXPANSION = 200  # AIS text compresses about 5 to 20 times, and a bomb 1,000 times or more
SMALL_BYTES = 8 << 20  # anything may expand to this much
MAX_LINE_CHARS = 1 << 20
BLOCK_CHARS = 16 << 20
COPY_IN_MEMORY_BYTES = 64 << 20

CODECS = {b"\x1f\x8b\x08": "gzip", b"\x28\xb5\x2f": "zstd", b"BZh": "bz2"}
DATA_NAME = re.compile(
    r"(?!readme|licen[cs]e|[._~])(.+?)"
    r"(\.(csv|tsv|txt|log|(geo)?parquet|pq|(geo|nd|mf)?jsonl?|gpx|nmea|nm4|ais|xml|xls[xm]?|ods|zip|gz|zst|bz2))+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Source:
    """A file, or one member of a zip archive."""

    path: Path
    size_bytes: int  # as stored
    member: str | None = None
    data: bytes | None = field(default=None, repr=False)  # if it is in memory, and `path` only names it
    label: str = ""  # the id of its vessel, if it names none
    may_be_a_document: bool = False  # XML or a workbook that lay among data files, and may only describe them

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def parts(self) -> Parts:
        """The file's folders and archive, then its name, without extensions."""
        path = Path(os.path.abspath(self.path)) if self.data is None else self.path  # noqa: PTH100
        names = [*path.parts[bool(path.anchor) :], *PurePath(self.member or "").parts] or [""]
        stems = [known[1] if (known := DATA_NAME.fullmatch(name)) else name for name in names]
        if stems[-1] == names[-1]:
            stems[-1] = PurePath(names[-1]).stem
        return tuple(stem.encode(errors="replace").decode() for stem in stems)

    @property
    def partitions(self) -> dict[str, str]:
        """The columns that Hive, Spark and their kin keep in folder names, such as `mmsi=219000001`."""
        pairs = (folder.split("=", 1) for folder in self.parts[:-1] if "=" in folder)
        return {key: unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}

    def stored(self) -> io.BufferedReader:
        """The bytes of the file or of the whole archive."""
        return self.path.open("rb") if self.data is None else io.BufferedReader(io.BytesIO(self.data))

    @contextmanager
    def open(self) -> Iterator["Content"]:
        with ExitStack() as stack:
            stored = stack.enter_context(self.stored())
            data: Any = stored
            if self.member:
                data = stack.enter_context(stack.enter_context(zipfile.ZipFile(stored)).open(self.member))
            start = stored.tell()
            codec = CODECS.get(data.peek(3)[:3])
            yield Content(pa.CompressedInputStream(data, codec) if codec else data, stored, start)


class Content(io.BufferedIOBase):
    """A source's bytes, decompressed."""

    def __init__(self, data: IO[bytes], stored: IO[bytes], start: int) -> None:
        self.data, self._stored, self._start = data, stored, start
        self._given_bytes = 0

    @property
    def consumed_bytes(self) -> int:
        return self._stored.tell() - self._start

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        chunk = self.data.read(size or -1)
        self._given_bytes += len(chunk)
        refuse_bomb(self._given_bytes, self.consumed_bytes)
        return chunk

    def read1(self, size: int = -1) -> bytes:
        return self.read(size)

    @contextmanager
    def seekable_file(self) -> Iterator[IO[bytes]]:
        """For a reader that jumps about. A compressed stream would start again at every jump back."""
        if self.data is self._stored:
            yield self.data
            return
        with tempfile.SpooledTemporaryFile(COPY_IN_MEMORY_BYTES) as copy:
            shutil.copyfileobj(self, copy)
            yield copy

    def text(self, encoding: str | None) -> IO[str]:
        """With any line ends as newlines, no byte-order mark, and U+FFFD for bytes that are not text."""
        return io.TextIOWrapper(self, "utf-8-sig" if encoding in ("utf-8", None) else encoding, "replace")  # type: ignore[type-var]


def refuse_bomb(expanded_bytes: int, stored_bytes: int) -> None:
    if expanded_bytes > max(SMALL_BYTES, MAX_EXPANSION * stored_bytes):
        raise UnreadableError(
            f"it expands more than {MAX_EXPANSION} times, which no AIS file does. "
            "If you trust it, load it uncompressed."
        )


def whole_lines(text: IO[str]) -> Iterator[str]:
    """The text in large blocks, each ending with a newline."""
    while block := text.read(BLOCK_CHARS):
        block += text.readline(MAX_LINE_CHARS + 1)
        start = 0
        while len(block) - start > MAX_LINE_CHARS:
            start = block.rfind("\n", start, start + MAX_LINE_CHARS + 1) + 1
            if not start:
                raise UnreadableError(f"it has a line of more than {MAX_LINE_CHARS:,} characters.")
        yield block if block.endswith("\n") else block + "\n"


def numbered_lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    """The lines that are not blank."""
    number = 1
    for block in whole_lines(text):
        lines = block.split("\n")
        yield from ((at, line) for at, line in enumerate(lines, number) if line and not line.isspace())
        number += len(lines) - 1


def in_memory(name: str, data: bytes) -> Source:
    """A file that came in a request. An archive stands for its one data file; `find` lists several."""
    source = Source(Path(name), len(data), data=data)
    found = list(_unpacked(source, []))
    return _labelled(found if len(found) == 1 else [source])[0]


def find(
    paths: Sequence[Path | Source], earlier: Sequence[Sequence[str]] = ()
) -> tuple[list[Source], list[str]]:
    """The sources, each once; and what folders and archives hold that is not named like data.

    `earlier` has the absolute paths of the files in each past load, so that no new file takes the id of one.
    """
    sources: dict[tuple[Path, str | None], Source] = {}
    skipped: list[str] = []
    for given in paths:
        if isinstance(given, Source):
            found = list(_unpacked(given, skipped))
        else:
            found = [source for match in _matches(given) for source in _within(match, skipped)]
        if not found:
            raise UserError(f"{given} holds no CSV, Parquet, JSON, XML, GPX, NMEA or spreadsheet file.")
        sources |= {(source.path.resolve(), source.member): source for source in found}
    return _labelled(list(sources.values()), earlier), skipped


def _labelled(sources: list[Source], earlier: Sequence[Sequence[str]] = ()) -> list[Source]:
    runs = [*([Source(Path(file), 0) for file in files] for files in earlier), sources]
    found = labels([source.parts for source in run] for run in runs)
    return [replace(source, label=found[source.parts]) for source in sources]


def _found_inside(source: Source) -> Source:
    is_document = re.search(r"(?i)\.(xml|xls[xm]?|ods)$", str(source))
    return replace(source, may_be_a_document=bool(is_document))


def _matches(given: Path) -> list[Path]:
    matches = [given] if given.exists() else sorted(map(Path, glob.glob(str(given), recursive=True)))  # noqa: PTH207
    if not matches:
        raise UserError(f"{given} does not exist. Name a file, a folder or a pattern that does.")
    return matches


def _within(path: Path, skipped: list[str]) -> Iterator[Source]:
    if path.is_dir():
        for child in sorted(path.iterdir()):
            is_folder = child.is_dir() and not child.is_symlink() and not child.name.startswith(".")
            if is_folder or DATA_NAME.fullmatch(child.name):
                yield from map(_found_inside, _within(child, skipped))
            else:
                skipped.append(str(child))
    elif not path.is_file():
        raise UserError(f"{path} is not an ordinary file. Save the data to a file and name that.")
    else:
        yield from _unpacked(Source(path, path.stat().st_size), skipped)


def _unpacked(source: Source, skipped: list[str]) -> Iterator[Source]:
    """The data files in an archive; any other source as it is."""
    if source.member or source.path.suffix.lower() != ".zip":
        yield source
        return
    try:
        with source.stored() as stored, zipfile.ZipFile(stored) as archive:
            members = archive.infolist()
        refuse_bomb(sum(member.file_size for member in members), source.size_bytes)
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise UserError(f"{source} is damaged ({error}). Download it again.") from None
    except UnreadableError as error:
        raise UserError(f"{source}: {error}") from None
    for member in members:
        if DATA_NAME.fullmatch(PurePath(member.filename).name):
            yield _found_inside(replace(source, size_bytes=member.compress_size, member=member.filename))
        elif not member.is_dir():
            skipped.append(f"{source}/{member.filename}")
