"""How many cores this process may use. `os.cpu_count` tells the machine's, even in a container."""

import math
import os
from contextlib import suppress
from pathlib import Path

QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # cgroups 2 and 1


def allowed_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """As `joblib.cpu_count`, whose import every command would wait for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such cgroup, or a quota of "max"
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in names).split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores


CORES = allowed_cores()
