"""How a script compares voyages today: with the fastest library, in planar metres, its fastest mode."""

import timeit
from collections.abc import Callable, Sequence

import numpy as np
import traj_dist_rs
from aeon.distances import dtw_pairwise_distance
from dtaidistance import dtw_ndim
from scipy.spatial.distance import directed_hausdorff

from model.cores import CORES
from model.distance.measures import TOLERANCE_M
from model.tracks.geodesy import DEGREE_M
from model.tracks.trajectory import Points

METRICS = {
    "dtw": traj_dist_rs.Metric.dtw(type_d="euclidean"),
    "frechet": traj_dist_rs.Metric.discret_frechet(type_d="euclidean"),
    "hausdorff": traj_dist_rs.Metric.hausdorff(type_d="euclidean"),
    "lcss": traj_dist_rs.Metric.lcss(eps=TOLERANCE_M, type_d="euclidean"),
    "edr": traj_dist_rs.Metric.edr(eps=TOLERANCE_M, type_d="euclidean"),
}
Peers = dict[str, Callable[[list[np.ndarray]], object]]


def planar_m(points: Points, about: Points) -> np.ndarray:
    return np.column_stack([points["lon"] * np.cos(np.radians(about["lat"][0])), points["lat"]]) * DEGREE_M


def fastest_scan(measure: str, query: Points, tracks: Sequence[Points]) -> tuple[float, str]:
    """Seconds on one thread, and the library."""
    own, metric = planar_m(query, query), METRICS[measure]
    peers: Peers = {
        "traj-dist-rs": lambda all_: traj_dist_rs.cdist([own], all_, metric=metric, parallel=False)
    }
    if measure == "dtw":
        peers["aeon"] = lambda all_: dtw_pairwise_distance(_by_channel([own]), _by_channel(all_))
    if measure == "hausdorff":
        peers["SciPy"] = lambda all_: [(directed_hausdorff(own, b), directed_hausdorff(b, own)) for b in all_]
    return _fastest(peers, [planar_m(track, query) for track in tracks])


def fastest_dtw_matrix(tracks: Sequence[Points]) -> tuple[float, str]:
    """Seconds on every core, and the library."""
    peers: Peers = {
        "traj-dist-rs": lambda all_: traj_dist_rs.pdist(all_, metric=METRICS["dtw"], parallel=True),
        "aeon": lambda all_: dtw_pairwise_distance(_by_channel(all_), n_jobs=CORES),
        "dtaidistance": lambda all_: dtw_ndim.distance_matrix_fast(all_, ndim=2, parallel=True),
    }
    return _fastest(peers, [planar_m(track, tracks[0]) for track in tracks])


def _by_channel(tracks: list[np.ndarray]) -> list[np.ndarray]:
    return [np.ascontiguousarray(track.T) for track in tracks]


def _fastest(peers: Peers, tracks: list[np.ndarray]) -> tuple[float, str]:
    def seconds(name: str) -> float:
        peers[name](tracks[:3])  # aeon compiles first
        return timeit.timeit(lambda: peers[name](tracks), number=1)

    return min((seconds(name), name) for name in peers)
