"""The bytes of a live feed, from TCP, UDP, standard input or aisstream's WebSocket."""

import json
import logging
import os
import random
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from app.hosts import is_loopback
from model.errors import UserError

FIRST_WAIT_S, MAX_WAIT_S = 1.0, 120.0  # aisstream blocks a client that retries in a storm
STEADY_S = 60.0  # a connection that delivered for this long was sound, and the waits start again
CONNECT_S = 10.0
READ_BYTES = 4096
MAX_DATAGRAM_BYTES = 65_535
UDP_BUFFER_BYTES = 4 << 20  # for bursts, since nothing is sent twice; the system may grant less
WORLD = (-180.0, -90.0, 180.0, 90.0)
FORMS = "Write it as tcp://HOST:PORT, udp://:PORT, wss://HOST/PATH, or - for standard input."

log = logging.getLogger("clais")

Box = tuple[float, float, float, float]  # west, south, east, north
Pause = Callable[[float], bool]  # waits so many seconds, and says whether to give up


class Chunk(NamedTuple):
    """Bytes as they arrived: a datagram, a WebSocket's message, or any piece of a stream."""

    data: bytes
    time_s: float
    sender: object = None


@dataclass(frozen=True)
class FeedSource:
    scheme: str  # tcp, udp, ws, wss or stdin
    host: str = ""
    port: int | None = None
    url: str = field(default="", repr=False)
    key: str = field(default="", repr=False)  # aisstream's
    boxes: Sequence[Box] = (WORLD,)

    @classmethod
    def parse(cls, text: str, *, key: str = "", boxes: Sequence[Box] = ()) -> Self:
        """No message repeats the text, which may hold a password."""
        try:
            url = urlsplit("stdin:" if text == "-" else text)
            host = url.hostname or ("127.0.0.1" if url.scheme == "udp" else "")
            source = cls(url.scheme, host, url.port, text, key, boxes or (WORLD,))
            host.encode("idna")
        except ValueError:
            raise UserError(f"SOURCE is not an address. {FORMS}") from None
        is_socket = source.scheme in ("tcp", "udp") and source.port
        if not (text == "-" or (host and (is_socket or source.is_aisstream))):
            raise UserError(f"SOURCE is not an address. {FORMS}")
        if boxes and not source.is_aisstream:
            raise UserError("Only aisstream takes --box. Leave it out.")
        if source.is_aisstream and not key:
            raise UserError("aisstream needs your key. Put it in CLAIS_AISSTREAM_KEY.")
        if source.scheme == "ws" and not is_loopback(host):
            raise UserError("ws:// would send your key unencrypted. Use wss://.")
        return source

    @property
    def is_aisstream(self) -> bool:
        return self.scheme in ("ws", "wss")

    def __str__(self) -> str:
        """Without any password, path or query."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}{f':{self.port}' if self.port else ''}" if host else self.scheme

    def chunks(self, silence_s: float, pause: Pause) -> Iterator[Chunk]:
        """A connection that fails, or is silent for so long, is made again."""
        if self.scheme == "stdin":
            return (Chunk(data, time.time()) for data in iter(lambda: os.read(0, READ_BYTES), b""))
        return self._datagrams() if self.scheme == "udp" else self._reconnecting(silence_s, pause)

    def _datagrams(self) -> Iterator[Chunk]:
        try:
            family, *_, address = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_DGRAM)[0]
            with socket.socket(family, socket.SOCK_DGRAM) as receiver:
                receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, UDP_BUFFER_BYTES)
                receiver.bind(address)
                log.info("Listening on %s.", self)
                if not is_loopback(self.host):
                    log.warning("UDP has no key: whoever can reach this port can write to the store.")
                while True:
                    data, sender = receiver.recvfrom(MAX_DATAGRAM_BYTES)
                    yield Chunk(data, time.time(), sender)
        except OSError as error:
            raise UserError(f"Cannot listen on {self}: {error.strerror}. Name another address.") from None

    def _reconnecting(self, silence_s: float, pause: Pause) -> Iterator[Chunk]:
        waits = waits_s()
        while True:
            connection = object()  # half a line from the last one must not run into this one's first
            opened_s = heard_s = time.monotonic()
            try:
                for data in self._messages(silence_s) if self.is_aisstream else self._stream(silence_s):
                    yield Chunk(data, time.time(), connection)
                    if not data.isspace():
                        heard_s = time.monotonic()
                    elif time.monotonic() - heard_s > silence_s:
                        raise TimeoutError
                cause = "closed the connection"
            except TimeoutError:
                cause = "is silent"
            except (OSError, WebSocketException) as error:
                cause = f"failed ({self._quoted(error)})"
            if heard_s - opened_s >= STEADY_S:
                waits = waits_s()
            log.warning("%s %s. Connecting again in %.0f s.", self, cause, wait_s := next(waits))
            if pause(wait_s):
                return

    def _stream(self, silence_s: float) -> Iterator[bytes]:
        with socket.create_connection((self.host, self.port or 0), CONNECT_S) as connection:
            log.info("Connected to %s.", self)
            connection.settimeout(silence_s)
            yield from iter(lambda: connection.recv(READ_BYTES), b"")

    def _messages(self, silence_s: float) -> Iterator[bytes]:
        """The library sends the pings that aisstream expects."""
        boxes = [corners for box in self.boxes for corners in _corners(*box)]
        proxy = None if is_loopback(self.host) else True
        with connect(self.url, open_timeout=CONNECT_S, close_timeout=1, proxy=proxy) as connection:  # type: ignore[arg-type]
            connection.send(json.dumps({"APIKey": self.key, "BoundingBoxes": boxes}))
            log.info("Connected to %s.", self)
            while True:
                message = connection.recv(silence_s, decode=False)
                if message.lstrip(b"{ \r\n").startswith(b'"error"'):
                    reply = self._quoted(message.decode(errors="replace"))
                    if "key" in reply.lower().replace("[key]", ""):
                        raise UserError(f"{self} refused the key: {reply}. Check CLAIS_AISSTREAM_KEY.")
                    raise ConnectionError(reply)
                yield message

    def _quoted(self, said: object) -> str:
        """A server's words, which may repeat the key or hold a terminal's codes."""
        return ascii(str(said).replace(self.key, "[key]") if self.key else str(said))[1:-1][:200]


def waits_s() -> Iterator[float]:
    """Doubling, with some chance in each so that the clients of one server do not all return at once."""
    wait_s = FIRST_WAIT_S
    while True:
        yield wait_s * random.uniform(0.75, 1)
        wait_s = min(2 * wait_s, MAX_WAIT_S)


def _corners(west: float, south: float, east: float, north: float) -> list[list[list[float]]]:
    """aisstream puts latitude first, and has no box across the antimeridian."""
    spans = [(west, east)] if west <= east else [(west, 180.0), (-180.0, east)]
    return [[[south, left], [north, right]] for left, right in spans]
