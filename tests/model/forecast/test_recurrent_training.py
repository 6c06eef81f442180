import numpy as np
import torch

from model.forecast import recurrent_training
from model.forecast.methods import ForecasterConfig
from model.forecast.timelines import join_voyages
from model.forecast.training import split_samplers
from model.progress import quiet
from tests.estuary import voyages


def test_training_takes_the_shape_that_errs_least_on_held_out_voyages(monkeypatch):
    monkeypatch.setattr(recurrent_training, "DEPTHS", (8, 2, 7))  # from seven layers on, one unit is left
    config, rng = ForecasterConfig(max_sequences=320, trial_share=1), np.random.default_rng(0)
    torch.manual_seed(0)
    samplers = split_samplers(config, join_voyages(voyages()), rng)
    lstm, rnn = recurrent_training.train_recurrents(config, *samplers, rng, 1, quiet)
    assert len(lstm.layers) == len(rnn.layers) == lstm.config.depth == 2
    assert lstm.config.feature_points != config.feature_points
