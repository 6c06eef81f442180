"""The measures written plainly, and tracks from anywhere on Earth to try them on."""

import numpy as np
from hypothesis import strategies as st

from model.tracks.trajectory import make_points


def haversine_m(a, b):
    """(len(a), len(b)) great-circle distances between points."""
    lat_a, lat_b = np.radians(a["lat"])[:, None], np.radians(b["lat"])
    across = np.radians(a["lon"][:, None] - b["lon"])
    h = np.sin((lat_a - lat_b) / 2) ** 2 + np.cos(lat_a) * np.cos(lat_b) * np.sin(across / 2) ** 2
    return 2 * 6_371_008.8 * np.arcsin(np.sqrt(np.minimum(h, 1)))


def reference_m(measure, a, b):
    apart = haversine_m(a, b)
    if measure == "hausdorff":
        return max(apart.min(axis=0).max(), apart.min(axis=1).max())
    table = [[0.0] + [np.inf] * len(b)] + [[np.inf] * (len(b) + 1) for _ in a]
    for i, row in enumerate(apart.tolist()):
        for j, step in enumerate(row):
            before = min(table[i][j], table[i][j + 1], table[i + 1][j])
            table[i + 1][j + 1] = before + step if measure == "dtw" else max(before, step)
    return table[-1][-1]


def reference_share(measure, a, b, tolerance_m):
    """LCSS or EDR."""
    above = [0] * (len(b) + 1) if measure == "lcss" else list(range(len(b) + 1))
    for i, matches in enumerate((haversine_m(a, b) <= tolerance_m + 1e-6).tolist()):
        row = [0 if measure == "lcss" else i + 1]
        for j, match in enumerate(matches):
            if measure == "lcss":
                row.append(max(above[j] + match, above[j + 1], row[j]))
            else:
                row.append(min(above[j] + (not match), above[j + 1] + 1, row[j] + 1))
        above = row
    return 1 - above[-1] / min(len(a), len(b)) if measure == "lcss" else above[-1] / max(len(a), len(b))


def one_way_m(a, b):
    """Separation from the steps of a to the line through those of b."""
    totals, ways = np.zeros(len(b)), np.diff(b, axis=0, append=b[-1:])
    for step in a:
        shares = np.clip(((step - b) * ways).sum(axis=1) / ((ways**2).sum(axis=1) + 1e-12), 0, 1)
        totals = np.minimum.accumulate(
            totals + np.linalg.norm(step - b - shares[:, None] * ways, axis=1) ** 0.5
        )
    return (totals[-1] / len(a)) ** 2


PLACES = [(-5.5, 48.5), (180, 0), (-179.999, -40), (0, 89.999), (77, -90), (0, 0)]
STEPS_DEG = [0, 1e-6, 1e-4, 1e-2, 1, 30]


@st.composite
def fleets(draw, count, most_points=90):
    """Random walks about one place; about half are noisy copies of the first, resampled."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    place, step = draw(st.sampled_from(PLACES)), draw(st.sampled_from(STEPS_DEG))
    walks = []
    for _ in range(count):
        size = rng.integers(1, most_points)
        if walks and rng.random() < 0.5:
            noise = rng.normal(0, rng.choice([2e-5, step / 3]), (size, 2))
            walks.append(walks[0][np.sort(rng.integers(len(walks[0]), size=size))] + noise)
        else:
            walks.append(place + np.cumsum(rng.normal(rng.normal(0, step, 2), step / 2, (size, 2)), axis=0))
    return [make_points((w[:, 0] + 180) % 360 - 180, w[:, 1].clip(-90, 90)) for w in walks]
