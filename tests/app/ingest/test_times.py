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


@pytest.mark.parametrize("cells", ["2023-11-14|22:13:20", "14/11/2023 00:00|10:13:20 pm", "x|1700000000"])
def test_date_and_time_in_separate_columns(times, cells):
    assert times(cells, header="date|time") == [1_700_000_000]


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
