import gzip
import json
import struct
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select

from app.cli.demo import SAMPLE
from app.ingest.options import ReadOptions
from app.service import Service
from app.settings import Settings
from app.store import tables
from app.store.store import Store
from app.voyages.forgetting import Before, Load, Vessel
from model.errors import UserError
from model.progress import quiet
from tests.app.ingest.test_job import BERTH, CRUISE, random_history
from tests.builders import START_S, as_json, line
from tests.running import clais, serving
from tests.voyaging import contents, ingest, log, stored_fixes, whereabouts, write_csv

HOMEWARD = (60, -12, 60)
SHUTTLE = log(BERTH, *[CRUISE, BERTH, HOMEWARD, BERTH] * 5)


@pytest.fixture(scope="module")
def new_york(tmp_path_factory):
    """The sample's first three days, a file each."""
    header, *rows = gzip.decompress(SAMPLE.read_bytes()).decode().splitlines()
    files = [tmp_path_factory.mktemp("days") / f"{day}.csv" for day in (1, 2, 3)]
    for day, file in enumerate(files, 1):
        file.write_text("\n".join([header, *(row for row in rows if f"2020-12-0{day}" in row)]))
    return files


@pytest.fixture
def other(tmp_path):
    """A second store, to compare with."""
    with Store(Settings(home=tmp_path / "other")) as opened:
        yield opened


def delete(store, ids):
    service = Service(store)
    for name in ids:
        service.delete(name)


def without(voyages, ids):
    return {name: own for name, own in voyages.items() if name not in ids}


def test_deleted_voyages_stay_deleted_and_change_no_other(store, other, new_york):
    ingest(store, new_york[:2])
    ingest(other, new_york)
    before, whole = contents(store), contents(other)
    finished = sorted(name for name in before if before[name][-1] == whole.get(name, [None])[-1])
    doomed = {"366952790-20201202T020109Z", *finished[::4]}
    assert len(doomed) > 160
    delete(store, doomed)
    assert contents(store) == without(before, doomed)

    ingest(store, new_york[2:])
    assert contents(store) == without(whole, doomed)
    tracked = whereabouts(store)
    assert Service(store).derive(None, quiet) == 0
    assert whereabouts(store) == tracked


@pytest.mark.parametrize("zone", ["+05:00", "-01:00", "+00:20"])
def test_a_file_loaded_in_the_wrong_zone_is_put_right_by_deleting_its_voyages(store, other, tmp_path, zone):
    stamps = np.datetime_as_string(SHUTTLE["time_s"].astype("datetime64[s]"))
    rows = [f"anna,{stamp},10,{lat!r}" for stamp, lat in zip(stamps, SHUTTLE["lat"].tolist(), strict=True)]
    (file := tmp_path / "a.csv").write_text("\n".join(["vessel_id,time,lon,lat", *rows]))
    ingest(store, [file], options=ReadOptions(time_zone=zone))
    delete(store, contents(store))
    for each in (store, other):
        ingest(each, [file])
    assert len(contents(other)) == 10
    assert contents(store) == contents(other)


@pytest.mark.parametrize("at", [40, len(SHUTTLE) - 1])
def test_one_new_row_brings_back_no_deleted_voyage(store, tmp_path, at):
    ingest(store, [write_csv(tmp_path / "a.csv", anna=SHUTTLE)])
    delete(store, contents(store))
    row = SHUTTLE[at : at + 1].copy()
    row["time_s"] += 1
    ingest(store, [write_csv(tmp_path / "b.csv", anna=row)])
    assert contents(store) == {}


def test_a_second_receiver_does_not_bring_a_voyage_back_but_its_own_file_does(store, tmp_path):
    ingest(store, [first := write_csv(tmp_path / "a.csv", anna=SHUTTLE[::2])])
    doomed = sorted(contents(store))[3]
    delete(store, [doomed])
    assert ingest(store, [write_csv(tmp_path / "b.csv", anna=SHUTTLE[1::2])]).dropped["deleted"] >= 29
    assert len(contents(store)) == 9
    ingest(store, [first])
    assert len(contents(store)) == 10
    Service(store).erase(Load(3), quiet)
    assert len(contents(store)) == 9


def test_what_follows_a_deleted_voyage_that_was_under_way_is_a_voyage_of_its_own(store, tmp_path):
    points = log(BERTH, (120, 12, 60), BERTH)
    ingest(store, [write_csv(tmp_path / "a.csv", anna=points[:70])])
    delete(store, contents(store))
    ingest(store, [write_csv(tmp_path / "b.csv", anna=points[70:])])
    assert list(contents(store, ["end_reason"]).values()) == [("stop", points[70:131].tobytes())]


def test_a_replaced_voyage_changes_no_other_and_does_not_come_back(store, tmp_path):
    ingest(store, [write_csv(tmp_path / "a.csv", anna=SHUTTLE)])
    name = sorted(contents(store))[3]
    Service(store).put([line((1, 1), (2, 2), id=name)])
    before = contents(store)
    assert Service(store).derive(None, quiet) == 0
    assert (len(before), contents(store)) == (10, before)


@pytest.mark.parametrize("undone", [1, 2, 3])
def test_undoing_a_load_leaves_the_store_that_never_had_it(store, other, tmp_path, undone):
    rng = np.random.default_rng(undone)
    fleet = {f"v{n}": random_history(rng) for n in range(60)}

    def some(points):
        first, last = np.sort(rng.integers(len(points) + 1, size=2))
        return points[first:last] if rng.random() < 0.7 else points[rng.random(len(points)) < 0.6]

    files = [
        write_csv(tmp_path / f"{n}.csv", **{name: some(own) for name, own in fleet.items()}) for n in range(3)
    ]
    for number, file in enumerate(files, 1):
        lines = file.read_text().splitlines()
        file.write_text(
            "\n".join([f"{lines[0]},name", *(f"{row},{row[:3]} {number // 3}" for row in lines[1:])])
        )
        for each in (store,) if number == undone else (store, other):
            ingest(each, [file])
    Service(store).erase(Load(undone), quiet)
    assert (contents(store), stored_fixes(store)) == (contents(other), stored_fixes(other))
    assert whereabouts(store) == whereabouts(other)


def test_undoing_a_load_brings_back_what_it_replaced_or_joined(store, tmp_path):
    service = Service(store)
    ingest(store, [write_csv(tmp_path / "a.csv", anna=SHUTTLE)])
    service.put([line((1, 1), (2, 2), id="posted")])
    states = [contents(store)]
    voyage = sorted(states[0])[0]
    for points, as_is in ((SHUTTLE[:20], True), (SHUTTLE[20:40], False), (SHUTTLE[50:60], True)):
        file = write_csv(tmp_path / "b.csv", **dict.fromkeys(["posted", "new", voyage], points))
        file.write_text(file.read_text().replace("vessel_id", "trajectory_id"))
        ingest(store, [file], as_is=as_is)
        states.append(contents(store))
    assert [len(state["posted"][-1]) // SHUTTLE.itemsize for state in states] == [50, 20, 40, 10]
    for number in (4, 3, 2):
        service.erase(Load(number), quiet)
        assert contents(store) == states[number - 2]


def test_undoing_the_load_that_chose_the_rules_splits_the_rest_by_the_default(store, other, tmp_path):
    ingest(store, [write_csv(tmp_path / "a.csv", bob=SHUTTLE)], preset="paper")
    for each in (store, other):
        ingest(each, [write_csv(tmp_path / "b.csv", anna=SHUTTLE)])
    Service(store).erase(Load(1), quiet)
    assert contents(store) == contents(other)


def test_erasing_the_past_leaves_the_store_of_the_later_rows(store, other, tmp_path):
    cut_s, posted = SHUTTLE["time_s"].item(180), line((1, 1), (2, 2), id="posted", points=400)
    for each, first_s in ((store, 0), (other, cut_s)):
        later = SHUTTLE[SHUTTLE["time_s"] >= first_s]
        ingest(each, [write_csv(tmp_path / "a.csv", anna=later, bob=later[later["time_s"] < cut_s])])
        ingest(each, [write_csv(tmp_path / "b.csv", given=later)], as_is=True)
        Service(each).put([replace(posted, points=posted.points[posted.points["time_s"] >= first_s])])
    Service(store).erase(Before(cut_s), quiet)
    assert (contents(store), stored_fixes(store)) == (contents(other), stored_fixes(other))
    assert whereabouts(store) == whereabouts(other)


@pytest.mark.parametrize("erasure", [Vessel("nobody"), Load(7)])
def test_erasing_what_is_not_there_is_refused(store, erasure):
    with pytest.raises(UserError, match=r"nobody|no load 7"):
        Service(store).erase(erasure, quiet)


def test_the_commands_list_ask_erase_and_give_back_the_room(tmp_path, new_york):
    settings = Settings(home=tmp_path)
    for day in new_york[:2]:
        clais(settings, "ingest", day, "--time-zone", "UTC")
    first, second = json.loads(clais(settings, "loads", "--json").stdout)["loads"]
    assert (first["files"], second["number"], second["options"]) == (
        [str(new_york[0])],
        2,
        {"time_zone": "UTC"},
    )
    assert f"erases {second['rows']:,} reports" in clais(settings, "delete", "--load", 2, check=False).stdout
    assert len(clais(settings, "loads").stdout.splitlines()) == 3

    size = (tmp_path / "clais.sqlite").stat().st_size
    clais(settings, "delete", "--before", "2021-01-01", "--yes")
    assert json.loads(clais(settings, "status", "--json").stdout)["fixes"] == 0
    assert (tmp_path / "clais.sqlite").stat().st_size < size / 2


def test_an_erased_vessel_is_in_no_file_and_the_service_goes_on_answering(trained, tmp_path, request):
    url = trained.database_url and request.getfixturevalue("postgres").create("erasing")
    settings = Settings(home=tmp_path / "home", database_url=url)
    clais(trained, "backup", tmp_path / "backup")
    clais(settings, "restore", tmp_path / "backup", "--yes")
    points = log(BERTH, CRUISE, BERTH, HOMEWARD, lon=-5.4123456789, lat=48.55, start_s=START_S + 9000)
    file = write_csv(tmp_path / "219333444.csv", **{"219333444": points})
    file.write_text(file.read_text().replace("lat\n", "lat,name\n").replace("\n2", ",SECRET SHIP\n2") + ",")
    file.write_text(file.read_text().replace("name,SECRET SHIP", "name"))
    traces = [b"219333444", b"SECRET SHIP", struct.pack("<d", -5.4123456789)]

    def found():
        with Store(settings) as store, store.reading() as connection:
            rows = [
                row for table in tables.metadata.tables.values() for row in connection.execute(select(table))
            ]
        cells = [cell if isinstance(cell, bytes) else repr(cell).encode() for row in rows for cell in row]
        files = [path.read_bytes() for path in settings.home.rglob("*") if path.is_file()]
        return [trace for trace in traces if any(trace in data for data in cells + files)]

    query = {"trajectory": as_json(line((-5.4123, 48.55), (-5.4123, 48.6), points=15)) | {"vessel_id": "x"}}
    with serving(settings) as api:
        clais(settings, "ingest", file)
        clais(settings, "train", "--only", "traffic")
        assert found() == traces
        assert "219333444" in api.post("/similar", json=query).text
        generations = set(settings.home.glob("snapshots/*/**/points")) | set(
            settings.home.glob("snapshots/**/history_keys")
        )

        clais(settings, "delete", "--vessel", "219333444", "--yes")
        assert (found(), [path for path in generations if path.exists()]) == ([], [])
        answers = [api.post(path, json=query) for path in ("/similar", "/predict", "/anomaly")]
        answers += [api.get("/routes"), api.get("/anomalies")]
        assert [(own.status_code, "219333444" in own.text) for own in answers] == [(200, False)] * 5
