import json

import numpy as np
import pytest

from model.traffic.traffic import NO_ROUTE, Traffic, history_of, train
from tests.model.traffic.scheme import passage, scheme

VOYAGES = {1000 - 2 * at: voyage for at, voyage in enumerate(scheme(250, 40))}
ASKED = [passage("east"), passage("west")]


@pytest.fixture(scope="module")
def saved():
    return train(VOYAGES)


def keys_of(way):
    return [key for key, voyage in VOYAGES.items() if voyage.id.startswith(way)]


def test_a_saved_model_holds_no_positions_or_ids(saved):
    assert json.loads(json.dumps(saved.config)) == {
        "routes": 2,
        "quality": "100% of 290 voyages are on one of 2 routes.",
    }
    assert saved.tensors["keys"].tolist() == sorted(VOYAGES)
    assert all(tensor.max() < 10_000 for tensor in saved.tensors.values())


def test_the_history_can_be_mapped_from_files(saved, tmp_path):
    history = history_of(saved, VOYAGES)
    for name, column in history.items():
        np.save(tmp_path / name, column)
    mapped = Traffic(saved, {name: np.load(tmp_path / f"{name}.npy", mmap_mode="r") for name in history})
    mapped.warm_up()
    assert mapped.routes_of(ASKED).tolist() == [0, 1]
    assert mapped.score(ASKED, [-1, -1]) == Traffic(saved, history).score(ASKED, [-1, -1])
    assert mapped.score([], []) == mapped.routes_of([]).tolist() == []


@pytest.mark.parametrize(("gone", "left"), [("west", "east"), ("east", "west")])
def test_deleted_voyages_shape_no_answer(saved, gone, left):
    whole = Traffic(saved, history_of(saved, VOYAGES))
    derived_again = Traffic(saved, history_of(saved, {key: VOYAGES[key] for key in keys_of(left)}))
    for traffic in (whole.without(keys_of(gone)), derived_again):
        assert traffic.routes_of([passage(gone)]) == NO_ROUTE != traffic.routes_of([passage(left)])
        assert traffic.score([passage(gone)], [-1])[0].score > 0.99
    assert whole.score([passage(gone)], [-1])[0].score < 0.9


@pytest.mark.parametrize("count", [0, 1, 20, 21])
def test_any_part_of_the_history_gives_answers(saved, count):
    keys = list(VOYAGES)
    whole = Traffic(saved, history_of(saved, VOYAGES))
    part = Traffic(saved, history_of(saved, {key: VOYAGES[key] for key in keys[:count]}))
    for traffic in (part, whole.without(keys[count:])):
        traffic.warm_up()
        [(score, _)] = traffic.score([passage("east", north_deg=-1)], keys[:1])
        assert score == pytest.approx(float(count > 20), abs=0.01)
        assert (traffic.routes_of([VOYAGES[keys[0]]]) == NO_ROUTE) == (count == 0)
