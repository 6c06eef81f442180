import time

import pytest

from app.ingest import sources
from model.errors import UserError
from tests.voyaging import read


@pytest.fixture
def times(tmp_path):
    def read_times(*cells, header="time", **options):
        rows = "".join(f"1|2|{cell}\n" for cell in cells)
        return (
            read(tmp_path / "a.csv", f"lon|lat|{header}\n{rows}", **options)[0]["a"].points["time_s"].tolist()
        )

    return read_times


SPELLINGS = [
    "2023-11-14T22:13:20Z",
    "2023-11-14 22:13:20",
    "2023-11-15T00:13:20+02:00",
    "2023-11-14 18:43:20 -0330",
    "2023-11-14 22:13:20.000000001 +0000 UTC",
    "2023-11-14 22:13:20 GMT",
    "2023-11-15 00:13:20 UTC+2",
    "2023/11/14 22:13:20",
    "14.11.2023 22.13.20",
    "11/14/2023 10:13:20 PM",
    "14-Nov-2023 22:13:20",
    "November 14, 2023 22:13:20",
    "Tue, 14 Nov 2023 22:13:20 GMT",
    "20231114T221320Z",
    "20231114221320",
    "1700000000",
    "1700000000000",
    "1.7e15",
    "1700000000000000000",
]


@pytest.mark.parametrize("text", SPELLINGS)
def test_spellings_of_one_instant(times, text):
    assert times(text) == [1_700_000_000]


def test_spellings_may_be_mixed(times):
    assert times(*SPELLINGS) == [1_700_000_000] * len(SPELLINGS)


@pytest.mark.parametrize("header", ["date|time", "locDate|locTime", "Datum|Uhrzeit"])
@pytest.mark.parametrize(
    "cells",
    [
        "2023-11-14|22:13:20",
        "14/11/2023 00:00|10:13:20 pm",
        "20231114|221320",
        "45244|0.925925926",
        "45244|22:13:20",
    ],
)
def test_date_and_time_in_separate_columns(times, cells, header):
    assert times(cells, header=header) == [1_700_000_000]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("a|b", "22:13:20|14.11.2023"),
        ("date|clock", "2023-11-14|22:13:20"),
        ("date|time", "11/14/2023 12:00:00 AM|10:13:20 PM"),
        ("date|time", "14 Nov 2023|221320Z"),
        ("day|time", "2023-11-14|22:13:20"),
        ("date|time", "x|1700000000"),
        ("date|time", "2023-11-14 22:13:20|22:13"),
        ("etaDate|etaTime|posDate|posTime", "2023-11-20|08:00|2023-11-14|22:13:20"),
        ("local|seen_utc", "2023-11-14 23:13:20|2023-11-14 22:13:20"),
        ("received_time", "1700000000"),
        ("time", "45244.92592593"),
    ],
)
def test_columns_of_times_are_known_by_their_cells(times, header, cells):
    assert times(cells, header=header) == [1_700_000_000]


@pytest.mark.parametrize(
    "clocks", [["5", "100", "2300"], ["0005", "0100", "2300"], ["500", "10000", "230000"]]
)
def test_times_of_day_as_bare_numbers(times, clocks):
    found = times(*(f"1970-01-01|{clock}" for clock in clocks), header="date|time")
    assert found == [300, 3600, 82_800]


def test_a_date_with_whole_hours(times):
    assert times("1970-01-01|6", "1970-01-01|23", header="date|hour") == [6 * 3600, 23 * 3600]
    with pytest.raises(UserError, match="Join them"):
        times("1970-01-01|6|30", header="date|hour|minute")


def test_serial_dates_are_local_times_and_may_stand_among_text(times):
    assert times("45244.96759259", "14/11/2023 23:13:20", time_zone="Europe/Oslo") == [1_700_000_000] * 2


def test_times_without_a_zone_are_utc_whatever_the_machines(times, monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")
    time.tzset()
    try:
        assert times("2023-03-12 01:30", "2023-03-12 02:30", "2023-03-12 03:30") == [
            1_678_584_600 + 3600 * hour for hour in range(3)
        ]
    finally:
        monkeypatch.undo()
        time.tzset()


def test_a_named_zone_applies_where_the_file_has_none_and_never_guesses_the_repeated_hour(times):
    cells = ["2023-11-14 23:13:20", "2023-11-14T22:13:20Z", "2023-10-29 02:30:00"]
    assert times(*cells, time_zone="Europe/Oslo") == [1_700_000_000] * 2


def test_any_row_settles_the_order_of_day_and_month(times, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_CHARS", 100)
    early = ["01/09/2025 00:00"] * 50
    assert times(*early, "13/09/2025 00:00")[0] == times("2025-09-01")[0]
    assert times(*early, "01/13/2025 00:00")[0] == times("2025-01-09")[0]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/09/2025 00:00"], "no row shows"),
        (["25/09/24 00:00"], "no row shows"),
        (["01/09/2025", "13/09/2025", "09/13/2025"], "rows disagree"),
    ],
)
def test_an_unsettled_order_is_refused_until_named(times, cells, cause):
    with pytest.raises(UserError, match=f"{cause}.*--date-order"):
        times(*cells)
    assert time.gmtime(times(*cells, date_order="dmy")[0]).tm_mon == 9
