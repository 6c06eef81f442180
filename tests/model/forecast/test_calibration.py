import numpy as np
import pytest

from model.forecast.calibration import calibrate, radii_m
from model.forecast.motion import LEAD_COUNT, RawForecast, read_motion
from model.forecast.timelines import Examples
from tests.estuary import at


def held_out(rng, count=4000):
    """Every other vessel is slow, and errs five times as much as its spread lets on."""
    motion, _ = read_motion([at([0, 600], [0, 0], [0, 60]), at([0, 600], [0, 0], [0, 600])] * (count // 2))
    spreads_m = rng.uniform(10, 1000, (count, LEAD_COUNT))
    errors_m = (
        rng.standard_t(3, (count, LEAD_COUNT, 2))
        * (spreads_m * np.tile([1, 5], count // 2)[:, None])[..., None]
    )
    return RawForecast(np.zeros_like(errors_m), spreads_m), Examples(np.arange(count), motion, errors_m)


def test_nine_in_ten_new_errors_fall_within_the_radius_for_each_kind_of_vessel():
    rng = np.random.default_rng(0)
    factors, (sketch, new) = calibrate(*held_out(rng)), held_out(rng)
    is_within = np.linalg.norm(new.offsets_m, axis=-1) <= radii_m(new.motion, sketch.spreads_m, factors)
    assert (is_within[::2].mean(), is_within[1::2].mean()) == pytest.approx((0.9, 0.9), abs=0.01)


def test_a_lead_that_no_voyage_lasts_for_borrows_from_the_one_before():
    sketch, examples = held_out(np.random.default_rng(0))
    examples.offsets_m[:, -1] = np.nan
    factors = calibrate(sketch, examples)
    assert factors[0, -1] == factors[0, -2]
    assert np.isfinite(factors).all()
