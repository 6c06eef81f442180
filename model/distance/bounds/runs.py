"""A track as a few weighted points.

Distance to a convex shape is a convex function, so a run of points lies, on average, no nearer to the shape
than its mean does (Jensen's inequality).
"""

import numpy as np

from model.arrays import Floats, Floats32
from model.compiled import kernel


@kernel
def runs_of(xyz: Floats, count: int) -> Floats32:
    """(4, count): the mean of each run of consecutive points, and how many it holds."""
    runs = np.zeros((4, count), np.float32)
    for run in range(count):
        start, end = run * len(xyz) // count, (run + 1) * len(xyz) // count
        runs[3, run] = end - start
        for axis in range(3):
            runs[axis, run] = xyz[start:end, axis].sum() / max(end - start, 1)
    return runs
