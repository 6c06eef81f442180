import csv

import numpy as np
import pytest
from sqlalchemy import select

from app.ingest import spool
from app.ingest.queries import read_trajectories
from app.registry.kinds import ENCODER
from app.service import Service
from app.settings import Settings
from app.store import fixes, models, trajectories
from app.store.fixes import Labelled
from app.store.store import Store
from app.store.tables import results
from model.errors import UserError
from model.progress import quiet
from tests.builders import START_S, line
from tests.voyaging import contents, ingest, log, read, stored_fixes, whereabouts, write_csv

MIDNIGHT_S = 1_700_006_400
CRUISE, BERTH = (60, 12, 60), (30, 0, 180)
OVERNIGHT = log(BERTH, CRUISE, BERTH, start_s=MIDNIGHT_S - 3600)
OVERNIGHT_ID = "anna-20231114T233000Z"


def everything(store):
    return contents(store), stored_fixes(store)


def get(store, trajectory_id):
    with store.reading() as connection:
        return trajectories.get(connection, [trajectory_id])[0]


@pytest.fixture
def two_days(tmp_path):
    is_early = OVERNIGHT["time_s"] < MIDNIGHT_S
    return [
        write_csv(tmp_path / f"{n}.csv", anna=OVERNIGHT[part]) for n, part in enumerate([is_early, ~is_early])
    ]


@pytest.mark.parametrize("runs", [[[0, 1]], [[0], [1]], [[1], [0]]])
def test_a_voyage_across_midnight_is_one_in_any_order_of_loading(store, two_days, runs):
    for run in runs:
        ingest(store, [two_days[at] for at in run])
    assert contents(store) == {OVERNIGHT_ID: ("anna", None, None, "stop", 1800, OVERNIGHT[10:71].tobytes())}


def test_old_ids_lead_to_the_voyage_that_grew(store, tmp_path):
    ids = []
    for part in (OVERNIGHT[50:], OVERNIGHT[30:50], OVERNIGHT[:30]):
        ingest(store, [write_csv(tmp_path / "a.csv", anna=part)])
        ids += contents(store)
    assert len(set(ids)) == 3
    assert {get(store, old).id for old in ids} == {OVERNIGHT_ID}


@pytest.mark.parametrize("as_is", [False, True])
def test_loading_a_file_again_changes_nothing(store, two_days, as_is):
    first = ingest(store, two_days, as_is=as_is)
    before = everything(store), store.head().last_key
    again = ingest(store, two_days, as_is=as_is)
    assert (everything(store), store.head().last_key) == before
    assert (again.written, again.rows_kept, again.dropped) == (0, first.rows_kept, first.dropped)


def random_history(rng):
    """Days or weeks of stops, passages and silences, thinly reported, with one fix in twenty wild."""
    spells = [
        (minutes := rng.choice([4, 20, 300, 1400, 4000]), rng.choice([0, 0, 1, 5, -5]), minutes * 60 / fixes)
        for fixes in rng.choice([1, 3, 12], rng.integers(3, 14))
    ]
    points = log(*spells, lat=0)
    points["lon"][rng.random(len(points)) < 0.05] += 40
    return points


@pytest.mark.parametrize("in_periods", [True, False])
def test_the_store_depends_on_the_fixes_alone_and_loses_none(store, tmp_path, in_periods):
    rng = np.random.default_rng(0)
    fleet = {f"v{n}": random_history(rng) for n in range(200)}
    file = {name: rng.integers(4, size=len(points)) for name, points in fleet.items()}
    file = {name: rng.permutation(4)[np.sort(of)] if in_periods else of for name, of in file.items()}
    files = [
        write_csv(tmp_path / f"{n}.csv", **{name: points[file[name] == n] for name, points in fleet.items()})
        for n in range(4)
    ]
    for one in files:
        ingest(store, [one])
    voyages, fixes = everything(store)
    with Store(Settings(home=tmp_path / "together")) as together:
        ingest(together, files)
        assert (voyages, fixes) == everything(together)
        assert whereabouts(store) == whereabouts(together)
    assert {name: len(own) for name, own in fixes.items()} == {name: len(own) for name, own in fleet.items()}


def test_a_new_day_leaves_distant_history_alone_and_extends_a_long_passage(store, tmp_path):
    points = log(*[CRUISE, (1380, 0, 1800)] * 10, (14 * 1440, 12, 10_800), lat=-50)
    ingest(store, [write_csv(tmp_path / "a.csv", anna=points[:-8])])
    summary = ingest(store, [write_csv(tmp_path / "b.csv", anna=points[-8:])])
    assert (summary.trajectories, summary.written) == (1, 1)
    whole, _ = read(write_csv(tmp_path / "c.csv", anna=points), as_is=False)
    assert contents(store, ()) == {name: (voyage.points.tobytes(),) for name, voyage in whole.items()}


def test_a_name_that_arrives_later_reaches_the_voyage(store, two_days, tmp_path):
    ingest(store, two_days)
    rows = f"anna,{MIDNIGHT_S + 9000},,,ANNA,5\nbob,{MIDNIGHT_S},1,1,,1"
    (tmp_path / "name.csv").write_text(f"mmsi,time,lon,lat,name,msg_type\n{rows}")
    ingest(store, [tmp_path / "name.csv"])
    assert get(store, OVERNIGHT_ID).vessel_name == "ANNA"


def test_the_result_does_not_depend_on_the_partitions(tmp_path, monkeypatch):
    file = write_csv(tmp_path / "a.csv", **{f"v{n}": log(BERTH, (10 + n, 12, 60)) for n in range(30)})
    monkeypatch.setattr("app.ingest.sources.BLOCK_CHARS", 3000)
    monkeypatch.setattr(spool, "RUN_ROWS", 100)
    monkeypatch.setattr(spool, "GROUP_ROWS", 90)
    found, _ = read(file, as_is=False)
    assert {t.vessel_id: len(t.points) for t in found.values()} == {f"v{n}": 11 + n for n in range(30)}


@pytest.mark.parametrize("name", ["mine", OVERNIGHT_ID])
def test_a_trajectory_stored_as_given_is_neither_split_nor_replaced(store, two_days, name):
    with store.writing() as write:
        trajectories.put(write, [line((10, 55), (10, 55.1), id=name, vessel_id="anna", start_s=MIDNIGHT_S)])
    before = contents(store)[name]
    for day in two_days * 2:
        ingest(store, [day])
    after = contents(store)
    assert after.pop(name) == before
    assert [stored[-1] for stored in after.values()] == [OVERNIGHT[10:71].tobytes()]


def test_a_trajectory_id_is_respected_across_stops_and_files(store, two_days):
    for day in two_days:
        wild = f"\n7,anna,{MIDNIGHT_S + 1},100,0"
        day.write_text("trip_id," + day.read_text().replace("\n", "\n7,") + wild)
        assert ingest(store, [day]).dropped == {"jump": 1}
    assert contents(store) == {"7": ("anna", None, None, None, None, OVERNIGHT.tobytes())}


def test_a_trajectory_id_that_two_vessels_share_names_two_trajectories(tmp_path):
    found, _ = read(tmp_path / "a.csv", "trip_id,mmsi,lon,lat\n1,a,1,1\n1,b,2,2")
    assert [(own.vessel_id, own.points["lon"].tolist()) for own in found.values()] == [("a", [1]), ("b", [2])]


def trip(path, points):
    write_csv(path, **{"1": points}).write_text(path.read_text().replace("vessel_id", "trip_id"))
    return path


@pytest.mark.parametrize("as_is", [False, True])
@pytest.mark.parametrize("runs", [[[0, 1]], [[0], [1]], [[0], [1], [0], [1]]])
def test_two_files_that_both_number_their_trips_from_1_hold_two_trips(store, tmp_path, runs, as_is):
    trips = [log(CRUISE), log(CRUISE, start_s=START_S + 86_400)]
    files = [trip(tmp_path / f"{n}.csv", points) for n, points in enumerate(trips)]
    for run in runs:
        ingest(store, [files[at] for at in run], as_is=as_is)
    assert contents(store, ()) == {"1": (trips[0].tobytes(),), "1-20231115T221320Z": (trips[1].tobytes(),)}


def test_a_numbered_trip_that_runs_on_through_three_files_is_one_in_any_order(store, tmp_path):
    points = log((300, 12, 60))
    for part in (points[:100], points[200:], points[100:200]):
        ingest(store, [trip(tmp_path / "a.csv", part)])
    assert contents(store, ()) == {"1": (points.tobytes(),)}


def named_rows(path, points, names):
    lines = write_csv(path, anna=points).read_text().splitlines()
    path.write_text("\n".join(map(",".join, zip(lines, ["name", *names], strict=True))))
    return path


def test_a_voyage_has_the_name_that_the_vessel_mostly_gave_at_that_time(store, tmp_path):
    points = log(BERTH, CRUISE, BERTH, CRUISE, BERTH)
    names = ["OLD"] * 75 + ["NEW"] * (len(points) - 75)
    names[30] = names[100] = "Z?_"
    ingest(store, [named_rows(tmp_path / "a.csv", points, names)])
    assert [own[0] for _, own in sorted(contents(store, ["vessel_name"]).items())] == ["OLD", "NEW"]


def test_what_is_no_part_of_a_voyage_is_kept_with_its_times(store, tmp_path):
    header = "mmsi,time,lon,lat,heading,status,imo,callsign,length,width,draught,destination"
    rows = [
        f"219000001,{START_S + 60 * i},10,55,{90 + i},5,9074729,OXAB,180,30,{9 + i // 2},AARHUS"
        for i in range(4)
    ]
    (tmp_path / "a.csv").write_text("\n".join([header, *rows]))
    ingest(store, [tmp_path / "a.csv"])
    with store.reading() as connection:
        chunks = fixes.where(connection)
    assert [(own.first_s - START_S, own.last_s - START_S, own.label.details[2:8]) for own in chunks] == [
        (0, 60, ("9074729", "OXAB", 180, 30, 9, "AARHUS")),
        (120, 180, ("9074729", "OXAB", 180, 30, 10, "AARHUS")),
    ]
    assert Labelled.of(chunks).fixes[["heading_deg", "nav_status"]].tolist() == [
        (90 + i, 5) for i in range(4)
    ]


def test_the_rules_stay_with_the_store(store, tmp_path):
    points = log((200, 12, 60), BERTH, (200, 12, 60))
    ingest(store, [write_csv(tmp_path / "a.csv", anna=points[:-1])], preset="paper")
    ingest(store, [write_csv(tmp_path / "b.csv", anna=points[-1:])])
    [(whole,)] = contents(store, ()).values()
    assert whole == points.tobytes()
    with pytest.raises(UserError, match="clais derive --preset default"):
        ingest(store, [tmp_path / "b.csv"], preset="default")
    assert Service(store).derive("default", quiet) == len(contents(store)) == 2


def test_the_write_lock_is_free_while_voyages_are_derived_and_a_write_then_is_not_lost(store, two_days):
    def write_meanwhile(stage, *_):
        if stage.startswith("Splitting") and not contents(store):
            ingest(store, two_days[:1])

    ingest(store, two_days[1:], progress=write_meanwhile)
    assert contents(store, ()) == {OVERNIGHT_ID: (OVERNIGHT[10:71].tobytes(),)}


def test_a_run_with_no_usable_row_fails_and_is_no_load(store, tmp_path):
    (tmp_path / "a.csv").write_text("mmsi,time,lon,lat\n1,,10,55\n1,,10.1,55")
    with pytest.raises(UserError, match="No row has a usable position and time"):
        ingest(store, [tmp_path / "a.csv"])
    assert store.head().last_load == 0


def test_a_refusal_stores_nothing_from_any_file(tmp_path, two_days):
    long = write_csv(tmp_path / "long.csv", bob=log((100, 12, 60)))
    with Store(Settings(home=tmp_path / "home", max_points=100)) as store:
        with pytest.raises(UserError, match=r"'bob' has 101 points.*CLAIS_MAX_POINTS"):
            ingest(store, [*two_days, long], as_is=True)
        assert contents(store) == {}
        assert ingest(store, [long]).dropped == {"thinned": 1}


def test_with_a_trained_encoder_new_voyages_are_embedded_on_return(trained, two_days, tmp_path):
    with Store(trained) as source, source.reading() as connection:
        encoder = models.load(connection, models.live_ids(connection)["encoder"], ENCODER.format)
    with Store(Settings(home=tmp_path / "home")) as store:
        with store.writing() as write:
            models.go_live(write, "encoder", models.save(write, "encoder", ENCODER.format, encoder))
        for day in two_days:
            ingest(store, [day])
            with store.reading() as connection:
                assert connection.scalars(select(results.c.key)).all() == list(trajectories.where(connection))


def test_rejects_lists_every_dropped_row_by_its_line(store, tmp_path):
    file = write_csv(tmp_path / "a.csv", **{"=anna": log((6, 0, 180), CRUISE)})
    file.write_text(file.read_text() + "\n\nnonsense\n=anna,1700000000,10.0,55.0\n=anna,1700000001,181,91")
    ingest(store, [file], rejects=tmp_path / "rejects.csv")
    rows = list(csv.DictReader((tmp_path / "rejects.csv").read_text().splitlines()))
    reasons = {2: "at_rest", 3: "at_rest", 66: "malformed", 67: "duplicate", 68: "bad_position"}
    assert {int(row["row"]): row["reason"] for row in rows} == reasons
    assert {row["vessel_id"] for row in rows} == {"'=anna", ""}
    with pytest.raises(UserError, match="one of the files to read"):
        ingest(store, [file], rejects=file)


def test_a_query_file_is_read_in_time_order_and_owns_up_to_bad_rows(tmp_path, caplog):
    file = write_csv(tmp_path / "a.csv", bob=OVERNIGHT[::-1], anna=OVERNIGHT[:2])
    file.write_text(file.read_text() + "\nnonsense")
    anna, bob = read_trajectories(file)
    assert (len(anna.points), bob.points.tobytes()) == (2, OVERNIGHT.tobytes())
    assert "1 malformed" in caplog.text
