"""Against servers on loopback, with a list in the place of the store."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from app.feeds import connections, listening
from app.feeds.connections import Chunk, FeedSource
from app.feeds.listening import Listener, NmeaReader, read_messages
from model.errors import UserError
from tests.app.feeds.messages import MMSI, from_aisstream, listed, name_of, position, tagged
from tests.running import until

KEY = "0123-open-sesame"
ANNA, BERTA = name_of(MMSI, "ANNA"), name_of(MMSI + 1, "BERTA")
NAMES = {(str(MMSI), "X" * 16 + "ANNA"), (str(MMSI + 1), "X" * 15 + "BERTA")}


@pytest.fixture(autouse=True)
def _hurried(monkeypatch, caplog):
    caplog.set_level("INFO", "clais")
    monkeypatch.setattr(connections, "FIRST_WAIT_S", 0.01)
    monkeypatch.setattr(listening, "BATCH_S", 0.02)


@contextmanager
def listening_to(text, silence_s=60, post=None, **options):
    """A function that gives the rows stored so far."""
    stored = []
    listener = Listener(FeedSource.parse(text, **options), post or stored.append, silence_s)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(listener.run)
        try:
            yield lambda: running.result() if running.done() else listed(*stored)
        finally:
            listener.stop()
        running.result()


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as bound:
        bound.settimeout(60)
        yield bound


def url_of(bound, scheme="tcp"):
    return f"{scheme}://127.0.0.1:{bound.getsockname()[1]}"


@contextmanager
def aisstream(handle):
    def until_closed(connection):
        with suppress(ConnectionClosed):
            handle(connection)

    with serve(until_closed, "127.0.0.1", 0) as running:
        threading.Thread(target=running.serve_forever).start()
        yield url_of(running.socket, "ws")


def destinations(rows):
    return {(row["vessel_id"], row["destination"]) for row in rows if "destination" in row}


@given(st.sets(st.integers(0, 400)), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans())
def test_a_stream_may_be_cut_anywhere(cuts, newline, has_datagrams):
    lines = [tagged("s:a,c:1700000000", line) for line in (ANNA[0], position(), ANNA[1], position(56))]
    stream, read = newline.join(lines).encode(), NmeaReader(has_datagrams=has_datagrams)
    pieces = [read([Chunk(stream[a:b], 0)], False) for a, b in pairwise([0, *sorted(cuts)[::9], None])]
    pieces.append(read([], True))
    assert [row.get("lat") for row in listed(*(piece.rows for piece in pieces))] == [55, None, 56]
    assert sum(piece.summary.rows_read for piece in pieces) == 4


@pytest.mark.parametrize(
    "marked",
    [
        lambda line, station, part: tagged(f"s:{station}", line),
        lambda line, station, part: tagged(f"g:{part}-2-7,s:{station}", line),
        lambda line, station, part: f"{line},d-080,r{station}",
    ],
    ids=["tag block", "groups that collide", "trailer"],
)
def test_fragments_are_joined_for_each_station(marked):
    lines = [marked(own[at], name, at + 1) for at in (0, 1) for own, name in ((ANNA, "a"), (BERTA, "b"))]
    rows, summary = NmeaReader(has_datagrams=False)([Chunk("\n".join(lines).encode(), 1.7e9)], True)
    assert (destinations(listed(rows)), summary.dropped) == (NAMES, {"not_a_position": 4})


def test_what_a_sender_leaves_unfinished_is_counted_and_forgotten():
    read = NmeaReader(has_datagrams=True)
    assert read([Chunk(ANNA[0].encode(), 1.7e9, "a")], False).summary.rows_read == 0
    assert read([Chunk(b"x" * 5000, 1.7e9 + 61, "b")], False).summary.dropped == {
        "malformed": 1,
        "lost_fragment": 1,
    }
    assert read([Chunk(ANNA[1].encode(), 1.7e9 + 62, "a")], False).summary.dropped == {"lost_fragment": 1}


def test_tcp_is_connected_again_after_a_close_and_half_a_line_spoils_no_other(server):
    before_s = time.time()
    with listening_to(url_of(server)) as stored:
        with server.accept()[0] as first:
            first.sendall(f"{position(55)}\r\n{position(56)[:20]}".encode())
        with server.accept()[0] as second:
            second.sendall(f"{position(57)}\r\n".encode())
            until(lambda: len(stored()) == 2)
            assert [row["lat"] for row in stored()] == [55, 57]
            assert all(before_s - 0.001 <= row["time_s"] <= time.time() + 0.001 for row in stored())


@pytest.mark.parametrize("keep_alive", [b"", b"\r\n"])
def test_a_connected_but_silent_feed_is_reported_and_connected_again(server, caplog, keep_alive):
    with listening_to(url_of(server), silence_s=0.2) as stored, server.accept()[0] as silent:
        with suppress(OSError):
            until(lambda: silent.sendall(keep_alive) or "is silent" in caplog.text)
        until(lambda: "Nothing has come" in caplog.text)

        def speak():
            with server.accept()[0] as next_one, suppress(OSError):
                next_one.sendall(f"{position()}\n".encode())
            return stored()

        until(speak)
        until(lambda: "sending again" in caplog.text)
    assert "is silent" in caplog.text


def test_waits_double_to_a_limit_even_if_each_connection_says_something(server):
    def accept_and_close():
        for _ in range(18):
            with server.accept()[0] as connection:
                connection.sendall(b"busy")

    threading.Thread(target=accept_and_close).start()
    waits = []
    list(islice(FeedSource.parse(url_of(server)).chunks(60, waits.append), 18))
    assert all(1.5 <= later / earlier <= 2.7 for earlier, later in pairwise(waits[:14]))
    assert all(90 <= wait_s <= 120 for wait_s in waits[14:])


def test_udp_binds_to_loopback_and_keeps_senders_apart(caplog):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    with (
        listening_to(f"udp://:{address[1]}") as stored,
        socket.socket(type=socket.SOCK_DGRAM) as a,
        socket.socket(type=socket.SOCK_DGRAM) as b,
    ):
        until(lambda: f"Listening on udp://127.0.0.1:{address[1]}" in caplog.text)
        for sender, line in ((a, ANNA[0]), (b, BERTA[0]), (a, ANNA[1]), (b, BERTA[1])):
            sender.sendto(line.encode(), address)
        until(lambda: len(stored()) == 2)
        assert destinations(stored()) == NAMES
        with pytest.raises(UserError, match="in use"), listening_to(f"udp://:{address[1]}") as second:
            until(second)


def test_a_batch_is_held_until_the_store_is_back(server):
    stored, faults = [], [OSError(), OSError()]

    def post(rows):
        if len(rows.fixes) and faults:
            raise faults.pop()
        stored.extend(listed(rows))

    with listening_to(url_of(server), post=post), server.accept()[0] as connection:
        connection.sendall(f"{position()}\n".encode())
        until(lambda: stored)
    assert (len(stored), faults) == (1, [])


def test_aisstream_is_subscribed_to_on_every_connection_and_its_key_is_never_logged(caplog):
    subscriptions = []

    def handle(connection):
        subscriptions.append(json.loads(connection.recv(3)))
        if len(subscriptions) == 1:
            connection.send(json.dumps({"error": f"too many connections for {KEY}"}))
        else:
            connection.send(from_aisstream(50 + len(subscriptions)))
        if len(subscriptions) == 2:
            connection.close(1011, f"goodbye, {KEY}")
        connection.recv()

    with aisstream(handle) as url, listening_to(url, key=KEY, boxes=[(170, -10, -170, 10)]) as stored:
        until(lambda: len(stored()) == 2)
        assert [(row["lat"], row["vessel_name"], row["time_s"]) for row in stored()] == [
            (52, "ANNA", 1_700_000_000),
            (53, "ANNA", 1_700_000_000),
        ]
    boxes = [[[-10, 170], [10, 180]], [[-10, -180], [10, -170]]]
    assert subscriptions[:3] == [{"APIKey": KEY, "BoundingBoxes": boxes}] * 3
    assert ("goodbye" in caplog.text, "too many" in caplog.text, KEY in caplog.text) == (True, True, False)


def test_a_refused_key_is_not_tried_again():
    def handle(connection):
        connection.recv(3)
        connection.send('{"error": "Api Key Is Not Valid"}')

    with aisstream(handle) as url, pytest.raises(UserError, match="refused the key"):
        Listener(FeedSource.parse(url, key=KEY), list, 60).run()


def test_a_message_that_cannot_be_read_costs_only_itself():
    messages = [from_aisstream(), b"\xff", b"[" * 5000, from_aisstream(56).replace(b",", b",\n")]
    rows, summary = read_messages([Chunk(message, 0) for message in messages])
    assert ([row["lat"] for row in listed(rows)], summary.dropped) == ([55, 56], {"malformed": 2})


@pytest.mark.parametrize(
    ("text", "key", "cause"),
    [
        *((text, "", "not an address") for text in ("", "localhost:1", "tcp://:1", "udp://", "tcp://a:b")),
        ("wss://feed.invalid", "", "CLAIS_AISSTREAM_KEY"),
        ("ws://feed.invalid", KEY, "unencrypted"),
    ],
)
def test_a_wrong_source_is_refused_before_any_connection(text, key, cause):
    with pytest.raises(UserError, match=cause):
        FeedSource.parse(text, key=key)


def test_a_source_is_named_without_its_secrets():
    source = FeedSource.parse(f"wss://me:{KEY}@feed.invalid/v0?key={KEY}", key=KEY)
    assert (str(source), KEY in repr(source)) == ("wss://feed.invalid", False)
