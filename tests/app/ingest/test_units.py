"""Units are what the positions show, whatever the header says."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.ingest import reading, sources
from model.errors import UserError
from tests.app.ingest.files import rows_of

DEGREE_NM = 60.04


def sail(speed_kn=9.7, course_deg=70.0, *, count=30, step_s=60, mmsi=219000001, every=1):
    """Columns of a true track. Speeds and courses are one for all, or one for each step."""
    speed_kn, course_deg = np.broadcast_to(speed_kn, count), np.broadcast_to(course_deg, count)
    step_deg = speed_kn * step_s / 3600 / DEGREE_NM
    lat = 55 + np.cumsum(step_deg * np.cos(np.radians(course_deg)))
    lon = 11 + np.cumsum(step_deg * np.sin(np.radians(course_deg)) / np.cos(np.radians(lat)))
    track = {"mmsi": np.full(count, mmsi), "time": 1_700_000_000 + step_s * np.arange(count)}
    track |= {"lon": lon, "lat": lat, "speed": speed_kn, "course": course_deg % 360}
    return {name: values[::every] for name, values in track.items()}


def csv(*tracks, by_time=False, **renamed):
    """A column renamed to None is left out."""
    names = [name for name in tracks[0] if renamed.get(name, name)]
    rows = [row for track in tracks for row in zip(*(track[name] for name in names), strict=True)]
    rows = sorted(rows, key=lambda row: row[1]) if by_time else rows
    lines = [[renamed.get(name, name) for name in names], *rows]
    return "\n".join(",".join(map(str, line)) for line in lines)


def scaled(track, **factors):
    return track | {name: np.round(track[name] * factor, 2) for name, factor in factors.items()}


@pytest.mark.parametrize(("step_s", "count"), [(10, 12), (60, 6), (3600, 12)])
@pytest.mark.parametrize(("per_knot", "unit"), [(10, "tenths of a knot"), (0.5144, "m/s"), (1.852, "km/h")])
@pytest.mark.parametrize("header", ["speed", "sog_kn"])
def test_speeds_in_a_known_unit_are_converted(header, per_knot, unit, step_s, count):
    found = rows_of(csv(scaled(sail(25, step_s=step_s, count=count), speed=per_knot), speed=header))
    assert found.fixes["sog_kn"] == pytest.approx(25, abs=0.02)
    assert found.report.notes == [f"Speeds were in {unit}, and were converted."]


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Speed (m/s)", 5.144),
        ("sog_kmh", 18.52),
        ("SPEED (KNOTSx10)", 100),
        ("speed mph", 11.51),
        ("SOG", 10),
    ],
)
def test_where_the_positions_say_nothing_the_header_holds(header, value):
    assert rows_of(f"time,lon,lat,{header}\n1700000000,1,2,{value}").fixes["sog_kn"] == pytest.approx(
        10, abs=0.01
    )


def test_the_positions_overrule_the_header():
    assert rows_of(csv(sail(), speed="Speed (m/s)")).fixes["sog_kn"] == pytest.approx(9.7)


def test_a_snapshot_in_tenths_is_known_by_its_size():
    rows = "".join(f"{219000001 + n},1700000000,11,55,{speed}\n" for n, speed in enumerate(range(0, 200, 10)))
    assert rows_of(f"mmsi,time,lon,lat,speed\n{rows}").fixes["sog_kn"].tolist() == list(range(20))


@pytest.mark.parametrize("step_s", [60, 600])
@pytest.mark.parametrize("speeds", [0, 3, 31, np.random.default_rng(0).uniform(0, 40, 60).round(1)])
def test_speeds_that_disagree_otherwise_are_set_aside(speeds, step_s):
    track = sail(count=60, step_s=step_s) | {"speed": np.broadcast_to(speeds, 60)}
    found = rows_of(csv(track))
    assert np.isnan(found.fixes["sog_kn"]).all()
    assert (found.outcomes.any(), "set aside" in found.report.notes[0]) == (False, True)


@settings(max_examples=60, derandomize=True)
@given(st.floats(20, 180), st.integers(10, 200), st.sampled_from([1, 10, 30, 60, 120]), st.booleans())
@example(84, 10, 10, False)  # heard once in each weave, so that it makes good 1 / 1.852 of its speed
def test_true_speeds_stay_however_the_track_winds(swing_deg, period, every, has_courses):
    course_deg = 70 + swing_deg * np.sin(2 * np.pi * np.arange(40 * every) / (period + 0.37))
    track = sail(12, course_deg, count=40 * every, every=every)
    found = rows_of(csv(track, course="course" if has_courses else None))
    if swing_deg > 150 and np.isnan(found.fixes["sog_kn"]).all():  # it keeps turning back, between fixes too
        assert "set aside" in found.report.notes[0]
    else:
        assert (set(found.fixes["sog_kn"]), found.report.notes) == ({12}, [])


def test_tacks_between_fixes_do_not_pass_for_km_h():
    tacks_deg = 70 + np.degrees(np.arccos(1 / 1.852)) * np.resize([1, -1], 60)
    assert rows_of(csv(sail(6, tacks_deg, count=60, step_s=900, every=2))).report.notes == []


@pytest.mark.parametrize("by_time", [False, True])
@pytest.mark.parametrize("block_chars", [700, 1 << 20])
def test_ships_under_way_decide_for_the_moored_wherever_they_come(monkeypatch, block_chars, by_time):
    monkeypatch.setattr(sources, "BLOCK_CHARS", block_chars)
    monkeypatch.setattr(reading, "SAMPLE_ROWS", 200)
    moored = [sail(0, mmsi=219000100 + n) | {"speed": np.full(30, 2)} for n in range(20)]
    found = rows_of(csv(*moored, scaled(sail(5), speed=10), by_time=by_time))
    assert np.unique(found.fixes["sog_kn"]) == pytest.approx([0.2, 5])


def test_one_broken_log_does_not_speak_for_the_file(monkeypatch):
    monkeypatch.setattr(reading, "SAMPLE_ROWS", 200)
    broken = scaled(sail(count=500), speed=1.852)
    assert rows_of(csv(broken, *(sail(mmsi=219000100 + n) for n in range(3)))).report.notes == []


@pytest.mark.parametrize("per_degree", [600_000, 10**6, 10**7])
def test_positions_as_whole_numbers(per_degree):
    track = sail(course_deg=20.0)
    track["lat"] = track["lat"] - 20
    track["lon"] = track["lon"] * np.cos(np.radians(55)) / np.cos(np.radians(35))
    raw = scaled(track, speed=10, course=10) | {n: np.round(track[n] * per_degree) for n in ("lon", "lat")}
    fixes = rows_of(csv(raw)).fixes
    for name, role in {"lon": "lon", "lat": "lat", "speed": "sog_kn", "course": "cog_deg"}.items():
        assert fixes[role] == pytest.approx(track[name], abs=1e-5)


def test_metres_of_a_projection_do_not_pass_for_raw_units():
    track = sail()
    track |= {"lon": np.round(track["lon"] * 111_319), "lat": np.round(track["lat"] * 194_000 - 3.3e6)}
    with pytest.raises(UserError, match="decimal degrees"):
        rows_of(csv(track))


def test_courses_and_speeds_show_a_swap_that_the_ranges_cannot():
    with pytest.raises(UserError, match=r"look swapped.*--column lon=lat --column lat=lon"):
        rows_of(csv(sail(), lon="lat", lat="lon"))
    found = rows_of(csv(sail(), lon="lat", lat="lon"), columns={"lon": "lat", "lat": "lon"})
    assert found.fixes["lat"] == pytest.approx(sail()["lat"])


def test_draughts_in_tenths_go_with_speeds_in_tenths():
    found = rows_of(csv(scaled(sail(), speed=10) | {"draught": np.full(30, 25)}))
    assert found.identities[0].details.draught_m == 2.5


def test_message_27_has_its_own_mark_for_no_speed():
    found = rows_of("time,lon,lat,sog,msg_id\n" + "".join(f"1700000000,1,2,63,{n}\n" for n in (27, 27, 1)))
    np.testing.assert_array_equal(found.fixes["sog_kn"], [np.nan, np.nan, 63])
