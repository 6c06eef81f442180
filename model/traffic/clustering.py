"""Find the usual routes with HDBSCAN, which needs no number of clusters and leaves odd voyages out.

The clustering runs on a sparse graph, never a full matrix: the outlines propose each voyage's neighbours,
and only those pairs are measured.
"""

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
    labels = np.where(core_distance <= 1, clustering.fit_predict(_graph(proposed, apart)), NO_ROUTE)
    found, counts = np.unique(labels[labels >= 0], return_counts=True)
    routes, reaches = np.full(len(steps), NO_ROUTE), list[float]()
    for label in found[np.argsort(-counts, kind="stable")][: (counts >= MIN_ROUTE_VOYAGES).sum()]:
        reach = float(np.clip(np.quantile(core_distance[labels == label], 0.9), 2 * SAME, 1))
        # HDBSCAN gives a cluster every straggler that is nearer to it than to any other.
        routes[(labels == label) & (core_distance <= 2 * reach)] = len(reaches)
        reaches.append(reach)
    progress("Finding routes", 1, 1)
    return routes, np.array(reaches)


def _graph(proposed: Ints, apart: Floats) -> sparse.csr_matrix:
    """The library takes only a symmetric graph in one piece, with 32-bit indices."""
    shape, owners = (len(proposed),) * 2, np.indices(proposed.shape)[0]
    is_other = proposed != owners
    weights = np.where(apart > 1, UNRELATED, np.maximum(apart, SAME))
    graph = sparse.csr_array((weights[is_other], (owners[is_other], proposed[is_other])), shape=shape)
    firsts = np.unique(connected_components(graph, directed=False)[1], return_index=True)[1]
    graph += sparse.csr_array((np.full(len(firsts) - 1, UNRELATED), (firsts[1:], firsts[:-1])), shape=shape)
    return sparse.csr_matrix(graph.maximum(graph.T).tocoo())
