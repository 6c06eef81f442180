"""Find the usual routes with HDBSCAN, which needs no number of clusters and leaves odd voyages out.

The clustering runs on a sparse graph, never a full matrix: the outlines propose each voyage's neighbours,
and only those pairs are measured.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from sklearn.cluster import HDBSCAN

from model.arrays import Floats, Floats32, Ints
from model.progress import Progress
from model.traffic.routes import NO_ROUTE, outlines_of, separations

NEIGHBOURS = 20  # several times what HDBSCAN needs to measure density, as outlines rank them only roughly
MIN_ROUTE_VOYAGES = 8  # a daily service for just over a week
CORE_NEIGHBOURS = 5  # scikit-learn's default
SAME = 0.15  # voyages this close differ by a berth or a side of the channel, which makes no new route
UNRELATED = 100.0  # stands for any separation over 1
ROUTE_ALONG_SHARE = 0.5  # a lane is heard for twice as far on one day as on another, as the weather changes
CENTRES, VOTERS = 32, 256  # voyages tried as a lane's centre, and measured against each; they bound the work


def find_routes(steps: Floats32, progress: Progress) -> tuple[Ints, Floats]:
    """The route of each of more than NEIGHBOURS voyages, busiest first, and the reach of each route."""
    progress("Finding routes", 0, 1)
    outlines = outlines_of(steps)
    proposed = np.asarray(KDTree(outlines).query(outlines, NEIGHBOURS + 1)[1])
    apart = separations(steps, steps, proposed)
    core_distance = np.sort(apart)[:, CORE_NEIGHBOURS]
    clustering = HDBSCAN(
        MIN_ROUTE_VOYAGES, CORE_NEIGHBOURS, metric="precomputed", allow_single_cluster=True, copy=True
    )
    graph = _graph(proposed, apart)
    labels = clustering.fit_predict(graph)
    # Among equally unrelated groups, HDBSCAN joins any that are too small to stand alone.
    pieces = connected_components((graph > 0) > (graph >= UNRELATED), directed=False)[1]
    is_clustered = (labels >= 0) & (core_distance <= 1)
    lanes = [
        lane
        for label, piece in np.unique(np.column_stack([labels, pieces])[is_clustered], axis=0)
        for lane in _lanes(steps, np.flatnonzero(is_clustered & (labels == label) & (pieces == piece)))
    ]
    routes, reaches = np.full(len(steps), NO_ROUTE), np.empty(len(lanes))
    for route, lane in enumerate(sorted(lanes, key=len, reverse=True)):
        reaches[route] = np.clip(np.quantile(core_distance[lane], 0.9), 2 * SAME, 1)
        routes[lane[core_distance[lane] <= 2 * reaches[route]]] = route  # less the stragglers
    progress("Finding routes", 1, 1)
    return routes, reaches


def _lanes(steps: Floats32, cluster: Ints) -> Iterator[Ints]:
    """Cut a cluster into groups that each keep within a lane's width of one central voyage, busiest first.

    HDBSCAN links voyage to voyage, so one cluster can hold a fan of lanes, or two and the ships between them.
    """
    while len(cluster) >= MIN_ROUTE_VOYAGES:
        tried, voters = (cluster[:: math.ceil(len(cluster) / most)] for most in (CENTRES, VOTERS))
        apart = separations(steps[tried], steps, np.tile(voters, (len(tried), 1)), ROUTE_ALONG_SHARE)
        centre = tried[np.minimum(apart, 1).sum(axis=1).argmin()]
        is_near = separations(steps[[centre]], steps, cluster[None], ROUTE_ALONG_SHARE)[0] <= 1
        if is_near.sum() >= MIN_ROUTE_VOYAGES:
            yield cluster[is_near]
        cluster = cluster[~is_near]


def _graph(proposed: Ints, apart: Floats) -> sparse.csr_matrix:
    """The library takes only a symmetric graph in one piece, with 32-bit indices."""
    shape, owners = (len(proposed),) * 2, np.indices(proposed.shape)[0]
    is_other = proposed != owners
    weights = np.where(apart > 1, UNRELATED, np.maximum(apart, SAME))
    graph = sparse.csr_array((weights[is_other], (owners[is_other], proposed[is_other])), shape=shape)
    firsts = np.unique(connected_components(graph, directed=False)[1], return_index=True)[1]
    bridges = sparse.csr_array((np.full(len(firsts) - 1, UNRELATED), (firsts[1:], firsts[:-1])), shape=shape)
    graph = graph + bridges
    return sparse.csr_matrix(graph.maximum(graph.T).tocoo())
