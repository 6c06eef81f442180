import numpy as np
import pytest

from model.forecast.calibration import likeliest_powers, log_likelihoods, tempered
from model.forecast.motion import LEAD_COUNT


def powers_for(stated, taken, vessels=200):
    """Two analogs part to port and starboard. The odds say `stated` for port, and `taken` go there."""
    ways_m = np.zeros((vessels, 2, LEAD_COUNT, 2))
    ways_m[:, 1] = -1000, 1000
    odds = np.tile(np.float32([stated, 1 - stated]), (vessels, LEAD_COUNT, 1))
    truth_m = np.zeros((vessels, LEAD_COUNT, 2))
    truth_m[:, :, 1] = np.where(np.arange(vessels) < taken * vessels, -900, 900)[:, None]
    truth_m[:, -1] = np.nan  # so the last lead must borrow
    return likeliest_powers(log_likelihoods(ways_m, odds, truth_m))


@pytest.mark.parametrize("taken", [0.6, 0.7, 0.85])
def test_a_branch_is_stated_as_often_as_it_is_taken(taken):
    stated = tempered(np.tile([0.85, 0.15, 0], (LEAD_COUNT, 1)), powers_for(0.85, taken))
    np.testing.assert_allclose(stated, np.tile([taken, 1 - taken, 0], (LEAD_COUNT, 1)), atol=0.015)


def test_a_few_forks_change_nothing():
    assert (powers_for(0.85, 0.5, vessels=4) == 1).all()
