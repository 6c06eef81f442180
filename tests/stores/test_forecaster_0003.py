import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import safetensors.numpy

from migrations.forecaster_0003 import convert
from model.arrays import SavedModel
from model.forecast.forecaster import Forecaster, history_of
from tests.builders import traffic
from tests.estuary import saved, shapes_of


def released(**changes):
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(lzma.decompress((Path(__file__).parent / "0002/clais.sqlite.xz").read_bytes()))
        query = "SELECT config, weights FROM models WHERE kind = 'forecaster'"
        config, weights = database.execute(query).fetchone()
    return SavedModel(*convert(json.loads(config) | changes, safetensors.numpy.load(weights)))


def test_a_released_forecaster_holds_what_a_new_one_does_and_answers_by_every_method():
    old, (config, tensors) = released(), saved()
    assert shapes_of(old.tensors) == shapes_of(tensors)
    assert old.config.keys() <= config.keys()

    *stored, query = traffic(61, points=30)
    forecaster = Forecaster(old, history_of(dict(enumerate(stored))))
    for method in ("analogs", "dead_reckoning", "lstm", "rnn"):
        assert forecaster.predict([query], [10], method)[0].method == method


def test_radii_that_it_never_measured_are_not_taken_for_measured():
    """Its 60 voyages last half an hour each."""
    assert np.isnan(released().tensors["factors/analogs"]).all()
    under_way, *others = released(voyage_ids=["a"] * 1000).tensors["factors/analogs"]
    assert np.isfinite(under_way).tolist() == [True] * 6 + [False] * 5
    assert np.isnan(others).all()
