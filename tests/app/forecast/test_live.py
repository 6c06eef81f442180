from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from app.forecast import voyages as choosing
from app.forecast.live import LiveForecaster
from app.store import models, trajectories
from app.training.forecaster import train_forecaster
from model.errors import TooLittleDataError
from model.forecast.saving import dump
from model.progress import quiet
from tests.estuary import forecaster, inbound, voyages


def put(store, new):
    with store.writing() as write:
        trajectories.put(write, new)


def test_it_follows_the_store_and_never_names_a_deleted_voyage(store):
    live, track = LiveForecaster(store), inbound("east", 30)
    live.warm_up()
    assert live.predict([track], [30])[0].method == "dead_reckoning"
    with pytest.raises(models.NoModelError, match="clais train"):
        live.predict([track], [30], "lstm")

    put(store, voyages())
    with store.writing() as write:
        models.go_live(write, "forecaster", models.save(write, "forecaster", *dump(forecaster())))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: live.predict([track], [30]), range(8)))
    assert answers == [forecaster().predict([track], [30])] * 8

    first, *others = answers[0][0].voyage_ids
    with store.writing() as write:
        trajectories.remove(write, [first])
    for each in (live, LiveForecaster(store)):
        assert each.predict([track], [30])[0].voyage_ids == others

    with store.writing() as write:  # a voyage that grows is still named, until the grown one goes
        trajectories.remove(write, others[:1])
        trajectories.put(write, [replace(voyages()[0], id="grown")])
        trajectories.redirect(write, {others[0]: "grown"})
    assert live.predict([track], [30])[0].voyage_ids == others
    with store.writing() as write:
        trajectories.remove(write, ["grown"])
    assert live.predict([track], [30])[0].voyage_ids == others[1:]


def test_too_little_data_stores_nothing(store):
    put(store, voyages(3))
    before = store.head()
    with pytest.raises(TooLittleDataError, match="there are 3"):
        train_forecaster(store, quiet)
    assert store.head() == before


def test_over_the_budget_every_vessel_keeps_its_latest_voyages(store, monkeypatch):
    busy = [replace(voyage, vessel_id="busy") for voyage in voyages(9)[1:]]
    put(store, [voyages(1)[0], *busy])
    monkeypatch.setattr(choosing, "MAX_POINTS", 3 * 61)
    with store.reading() as connection:
        assert {voyage.id for voyage in choosing.recent_voyages(connection)} == {"east-0", "west-7", "west-8"}
