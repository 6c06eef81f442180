from dataclasses import replace

import pytest

from app.forecast import voyages as choosing
from app.forecast.live import LiveForecaster
from app.store import models, trajectories
from app.training.forecaster import train_forecaster
from model.errors import TooLittleDataError
from model.progress import quiet
from tests.estuary import inbound, saved, voyages


def put(store, new):
    with store.writing() as write:
        trajectories.put(write, new)


def test_it_follows_the_store_and_never_names_a_deleted_voyage(store):
    live, track = LiveForecaster(store), inbound("east", 30)
    live.warm_up()
    assert live.predict([track], [30])[0]["method"] == "dead_reckoning"
    with pytest.raises(models.NoModelError, match="clais train"):
        live.predict([track], [30], "lstm")

    put(store, voyages())
    with store.writing() as write:
        models.go_live(write, "forecaster", models.save(write, "forecaster", *saved()))
    first = live.predict([track], [30])[0]["supporting_ids"][0]
    with store.writing() as write:
        trajectories.remove(write, [first])
    assert first not in live.predict([track], [30])[0]["supporting_ids"]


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
