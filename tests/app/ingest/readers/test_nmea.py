from functools import reduce
from operator import xor

import pytest
from pyais import encode_dict

from model.tracks.rules import RowOutcome
from tests.app.feeds.messages import tagged
from tests.app.ingest.files import rows_of
from tests.voyaging import read

MMSI = 219_000_001
NAME = encode_dict({"type": 5, "mmsi": MMSI, "shipname": "ANNA", "ship_type": 70}, seq_id=1)


def position(lat=55.0, **fields):
    return encode_dict(
        {"type": 1, "mmsi": MMSI, "lon": 10, "lat": lat, "speed": 9.5, "course": 350} | fields
    )[0]


def other(fields):
    return f"${fields}*{reduce(xor, fields.encode()):02X}"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "feed.log"


@pytest.mark.parametrize(
    "line",
    [
        tagged("s:2190000,c:1700000000", position()),
        tagged("c:1700000000000", position()),
        f"{position()},d-080,S2118,t221320.00,T56.4837741,r003669946,1700000000,1700000042",
        f"{position()},2023-11-14 22:13:20",
        f"2023-11-14T22:13:20Z {position()}",
        f"1700000000;{position()}",
        f"20231114221320 {position()}",
        f"{position()},20231114221320",
        f"2023-11-14,22:13:20,{position()}",
        f"14/11/2023\t22:13:20\t{position()}",
        f'"2023-11-14 23:13:20+01:00","{position()}"',
        f"[20231114T221320.000Z] {position()}",
        f"Nov 14 2023 10:13:20 PM {position()}",
        f"{other('PGHP,1,2023,11,14,22,13,20,0,219,,2190001,1,00')}\n{position()}",
        f"{other('GPRMC,221320.00,A,5500.0,N,01000.0,E,5.0,90.0,141123,,,A')}\n{position()}",
        f"{other('GNZDA,221320,14,11,2023,,')}\n{other('IIMWV,10,R,5,N,A')}\n{position()}",
        f"{other('GPZDA,231320,13,11,2023,,')}\n{other('GPGLL,,,,,101320,A')}\n{other('GPGGA,221319')}\n"
        f"{other('GPGGA,221320')}\n{position()}",
    ],
)
def test_the_time_is_the_one_logged_beside_the_sentence(file, line):
    assert read(file, line)[0][str(MMSI)].points.tolist() == [(10, 55, 1_700_000_000, 9.5, 350)]


def test_a_name_comes_from_fragments_that_other_lines_separate(file):
    lines = [
        tagged("g:1-2-7,s:a,c:1700000000", NAME[0]),
        tagged("c:1700000001", position()),
        tagged("g:2-2-7", NAME[1]),
        tagged("c:1700000301", position(55.01)),
    ]
    found, summary = read(file, "\n".join(lines), as_is=False)
    assert [(voyage.vessel_name, voyage.ship_type) for voyage in found.values()] == [("ANNA", "cargo")]
    assert summary.dropped == {"not_a_position": 2}


def test_every_faulty_line_is_counted_by_its_fault():
    timed = tagged("c:1700000000", "")
    lines = {
        "no_time": [position()],
        "bad_checksum": [timed + position().replace(",A,", ",B,"), timed.replace("17", "16") + position()],
        "lost_fragment": [NAME[1], NAME[0], NAME[0]],
        "malformed": ["\x02noise", position()[:25]],
        "not_a_position": [other("IIMWV,10,R,5,N,A")],
        "not_a_vessel": [timed + position(type=4)],
    }
    outcomes = rows_of("\n".join(line for some in lines.values() for line in some)).outcomes
    assert outcomes.tolist() == [RowOutcome[fault] for fault, some in lines.items() for _ in some]


@pytest.mark.parametrize(
    "before",
    [
        "2023-11-14,",
        f"{other('PGHP,1,2023,11,14,22,13,20,0,219,,2190001,1,00')}\n{position()}\n",
        other("GPZDA,221320,14,11,2023,,").replace("2023", "2028") + "\n",
        other("GPRMC,000012,V,,,,,,,060180,,") + "\n",
        other("GPGGA,221320") + "\n",
    ],
    ids=["a date alone", "another sentence's", "damaged", "no fix", "no date yet"],
)
def test_a_time_is_never_made_up(before):
    assert rows_of(before + position()).outcomes[-1] == RowOutcome.no_time
