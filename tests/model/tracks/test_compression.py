import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from model.tracks.compression import compress, decompress
from model.tracks.fixes import FIX, make_fixes
from tests.voyaging import log

DECIMALS = st.builds(
    lambda whole, places: whole / 10**places, st.integers(-(10**9), 10**9), st.integers(0, 8)
)
VALUES = st.floats(width=32) | st.floats(-1e12, 1e12) | DECIMALS | st.just(np.nan)


@given(
    st.lists(arrays(np.float64, st.tuples(st.integers(0, 6), st.just(len(FIX))), elements=VALUES), max_size=4)
)
def test_any_values_come_back(runs):
    fixes = np.array([tuple(row) for run in runs for row in run], FIX)
    sizes = [len(run) for run in runs]
    back = decompress(compress(fixes, np.cumsum([0, *sizes])), sizes)
    for name in FIX.names:
        np.testing.assert_array_equal(back[name], fixes[name])


def test_reports_as_ais_sends_them_take_under_nine_bytes():
    points, rng = log((600, 12, 60)), np.random.default_rng(0)
    points["lat"], points["sog_kn"], points["cog_deg"] = (
        points["lat"].round(5),
        *rng.normal(12, 1, (2, 601)).round(1),
    )
    [packed] = compress(make_fixes(points, 12, 0), np.array([0, 601]))
    assert len(packed) < 9 * 601
