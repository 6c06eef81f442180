import json
from dataclasses import replace

import numpy as np
import pytest

from model.encoder.augmentation import Damage
from model.encoder.config import PAPER, EncoderConfig
from model.encoder.encoder import Encoder
from model.encoder.training import train
from model.errors import TooLittleDataError
from model.evaluation.twins import Twins, by_encoder, by_measure
from model.tracks.trajectory import make_points
from tests.builders import traffic

TRACKS = [trajectory.points for trajectory in traffic(300)]
SMALL_PAPER = replace(PAPER, cell_channels=32, hidden_channels=32, batch_size=64, max_steps=60)
CONFIGS = {
    "default": EncoderConfig(max_steps=40),
    "paper": SMALL_PAPER,
    "lstm": replace(SMALL_PAPER, network="lstm"),
}


@pytest.fixture(scope="module", params=CONFIGS)
def encoder(request):
    return train(TRACKS[100:], CONFIGS[request.param])


def test_training_improves_retrieval_of_tracks_it_never_saw(encoder):
    twins = Twins.of(TRACKS, 100, Damage(), np.random.default_rng(0))
    untrained = train(TRACKS[100:], replace(encoder.graphs.config, max_steps=1, learning_rate=0))
    [before], [after] = (twins.figures(by_encoder(own), [300]) for own in (untrained, encoder))
    assert after.mean_rank < 0.8 * before.mean_rank


def test_a_track_embeds_the_same_alone_and_in_a_batch(encoder):
    odd = [make_points([0], [90]), make_points(np.full(10, 180), 0), TRACKS[0][:2], *TRACKS[:140]]
    together = encoder.embed(odd)
    assert np.isfinite(together).all()
    np.testing.assert_allclose([encoder.embed([track])[0] for track in odd], together, atol=1e-4)


def test_an_encoder_comes_back_from_json_and_arrays(encoder):
    settings, tensors = encoder.dump()
    loaded = Encoder.load(json.loads(json.dumps(settings)), tensors)
    assert np.array_equal(loaded.embed(TRACKS[:5]), encoder.embed(TRACKS[:5]))


def test_the_default_tells_tracks_apart_in_water_it_never_saw():
    encoder = train(TRACKS, EncoderConfig(max_steps=20))
    elsewhere = [trajectory.points for trajectory in traffic(100, seed=1, origin=(179.9, -17))]
    [figures] = Twins.of(elsewhere, 50, Damage(), np.random.default_rng(0)).figures(
        by_encoder(encoder), [100]
    )
    assert figures.precision > 0.7


def test_the_ranking_loss_brings_the_neighbours_that_route_finds():
    def shared(config):
        by_vector = by_encoder(train(TRACKS[50:], config))(TRACKS[50:])
        return np.mean([np.isin(by_vector(query, 10), own) for query, own in zip(TRACKS, true, strict=False)])

    by_route = by_measure("route")(TRACKS[50:])
    true = [by_route(query, 10) for query in TRACKS[:50]]
    hasty = EncoderConfig(max_steps=15, batch_size=48, learning_rate=0.03)
    without, ranked = (shared(replace(hasty, ranking_weight=weight)) for weight in (0, 10))
    assert ranked > without + 0.05


def test_the_seed_decides_the_model():
    first, again, other = (
        train(TRACKS[:20], EncoderConfig(max_steps=3), s).embed(TRACKS[:3]) for s in (1, 1, 2)
    )
    np.testing.assert_allclose(first, again, atol=1e-5)
    assert not np.allclose(first, other, atol=1e-2)


def test_too_few_tracks_are_refused():
    with pytest.raises(TooLittleDataError, match="clais ingest"):
        train(TRACKS[:3], EncoderConfig())
