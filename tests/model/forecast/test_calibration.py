import numpy as np
import pytest

from model.forecast.calibration import (
    UNTRAINED_POWER,
    calibrate,
    likeliest_powers,
    log_likelihoods,
    radii_m,
    tempered,
)
from model.forecast.motion import LEAD_COUNT, RawForecast, read_motion
from model.forecast.timelines import Examples
from tests.estuary import at


def held_out(rng, count=4000, voyages=4000):
    """Every other vessel is slow, and errs five times as much as its spread lets on."""
    motion, _ = read_motion([at([0, 600], [0, 0], [0, 60]), at([0, 600], [0, 0], [0, 600])] * (count // 2))
    spreads_m = rng.uniform(10, 1000, (count, LEAD_COUNT))
    errors_m = (
        rng.standard_t(3, (count, LEAD_COUNT, 2))
        * (spreads_m * np.tile([1, 5], count // 2)[:, None])[..., None]
    )
    return RawForecast(np.zeros_like(errors_m), spreads_m), Examples(
        np.arange(count), np.arange(count) * voyages // count, motion, errors_m
    )


def test_nine_in_ten_new_errors_fall_within_the_radius_for_each_kind_of_vessel():
    rng = np.random.default_rng(0)
    factors, (raw, new) = calibrate(*held_out(rng)), held_out(rng)
    is_within = np.linalg.norm(new.offsets_m, axis=-1) <= radii_m(new.motion, raw.spreads_m, factors)
    assert (is_within[::2].mean(), is_within[1::2].mean()) == pytest.approx((0.9, 0.9), abs=0.01)


def test_a_lead_that_no_voyage_lasts_for_is_not_measured():
    raw, examples = held_out(np.random.default_rng(0))
    examples.offsets_m[:, -1] = np.nan
    under_way, _, moored = calibrate(raw, examples)
    assert np.isnan(under_way).tolist() == [False] * (LEAD_COUNT - 1) + [True]
    assert np.isnan(moored).all()


def test_many_minutes_of_a_few_voyages_count_as_few():
    many, some, few = (calibrate(*held_out(np.random.default_rng(0), voyages=n))[:2] for n in (4000, 30, 10))
    assert (some > many).all()
    assert np.isnan(few).all()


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


def test_a_few_forks_choose_no_power():
    assert (powers_for(0.85, 0.5, vessels=4) == UNTRAINED_POWER).all()
