"""Make stretches of time whole across the windows, and the days, in which they were found."""

from collections.abc import Callable, Iterable

import numpy as np

from model.areas.segments import SAME_TIME_S, Segments, Window
from model.arrays import Mask
from model.errors import UserError
from model.tracks import records
from model.tracks.records import Records

MAX_FOUND = 3_000_000  # about 200 MB


def stitched(
    windows: Iterable[Window],
    dtype: np.dtype[np.void],
    extend: Callable[[Records, Segments], Records],
    is_wanted: Callable[[Records], Mask],
) -> Records:
    """The wanted records, each judged only once it has ended. They have a `start_s` and an `end_s`.

    `extend` is given those that lasted to the end of one window, and the segments of the next. It returns
    them, longer where they go on, and the new ones.
    """
    done, going_on, count = [], np.empty(0, dtype), 0
    for segments, end_s in windows:
        found = extend(going_on, segments)
        goes_on = found["end_s"] >= end_s - SAME_TIME_S
        going_on = records.take(found, np.flatnonzero(goes_on))
        done.append(records.take(found, np.flatnonzero(~goes_on & is_wanted(found))))
        check_count(count := count + len(done[-1]))
    return records.concatenate([*done, going_on[is_wanted(going_on)]])


def check_count(count: int) -> None:
    if count > MAX_FOUND:
        raise UserError(
            f"There are over {MAX_FOUND:,} of these. Ask about a shorter time, or narrow the rest."
        )
