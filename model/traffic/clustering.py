"""Find the usual routes with HDBSCAN, which needs no number of clusters and leaves odd voyages out.

It runs on a sparse graph, never a full matrix. The encoder and the outlines each propose a voyage's
neighbours, and `route` measures those pairs. A distance is taken as a share of the smaller voyage's size, so
that one store can hold a harbour and an ocean.
"""

import faiss
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from sklearn.cluster import HDBSCAN

from model.arrays import Floats, Floats32, Ints
from model.distance.route import Routes, nearest_routes
from model.progress import Progress
from model.traffic.routes import NO_ROUTE, RouteMap, outlines_of, sizes_m

NEIGHBOURS = 10  # from each source: twice what HDBSCAN needs to judge density
MIN_VOYAGES = 8  # a daily service for just over a week
CORE_NEIGHBOURS = 5  # scikit-learn's default
SAME = 0.015  # voyages this close differ by a berth or a side of the channel, which makes no new route
UNRELATED = 0.15  # and those further apart than this go to different places
APART = 10.0  # stands for any distance over UNRELATED
MAX_DISCOUNT = 0.5  # `route` favours a track that lies on part of another; half a route is not the route


def find_routes(routes: Routes, rows: Ints, vectors: Floats32 | None, progress: Progress) -> RouteMap:
    """Cluster more than NEIGHBOURS tracks, given their rows in rising order and any embeddings of them."""
    outlines = outlines_of(routes.steps, rows)
    proposed = np.asarray(KDTree(outlines).query(outlines, NEIGHBOURS + 1)[1])
    if vectors is not None:
        proposed = np.hstack([proposed, faiss.knn(vectors, vectors, NEIGHBOURS + 1)[1]])
    graph = _graph(routes, rows, outlines, proposed, progress)
    clustering = HDBSCAN(
        MIN_VOYAGES, CORE_NEIGHBOURS, metric="precomputed", allow_single_cluster=True, copy=True
    )
    labels = clustering.fit_predict(_connected(graph))
    labels[np.add.reduceat(graph.data < APART, graph.indptr[:-1], dtype=int) < CORE_NEIGHBOURS] = NO_ROUTE
    found, counts = np.unique(labels[labels >= 0], return_counts=True)
    members = [outlines[labels == found[at]] for at in np.argsort(-counts) if counts[at] >= MIN_VOYAGES]
    reaches = np.array([_reach(own) for own in members])
    # HDBSCAN gives a cluster every straggler that is nearer to it than to any other.
    members = [own[_loneliness(own) <= 2 * reach] for own, reach in zip(members, reaches, strict=True)]
    return RouteMap(
        np.concatenate([outlines[:0], *members]),
        np.repeat(np.arange(len(members)), [len(own) for own in members]),
        reaches,
    )


def _graph(
    routes: Routes, rows: Ints, outlines: Floats, proposed: Ints, progress: Progress
) -> sparse.csr_array:
    size_m, all_others, all_shares = sizes_m(outlines), [], []
    for at, row in enumerate(rows):
        candidates = rows[np.setdiff1d(proposed[at], [at])]
        nearest, route_m = nearest_routes(routes, row, routes, candidates, len(candidates))
        others = np.searchsorted(rows, nearest)
        floor_m = MAX_DISCOUNT * np.linalg.norm(outlines[others] - outlines[at], axis=1)
        all_others.append(others)
        all_shares.append(np.maximum(route_m, floor_m) / np.minimum(size_m[others], size_m[at]))
        progress("Finding routes", at + 1, len(rows))
    shares, starts = np.concatenate(all_shares), np.cumsum([0, *map(len, all_others)])
    shares = np.where(shares > UNRELATED, APART, np.maximum(shares, SAME))
    graph = sparse.csr_array((shares, np.concatenate(all_others), starts), shape=(len(rows), len(rows)))
    return graph.maximum(graph.T)


def _connected(graph: sparse.csr_array) -> sparse.csr_matrix:
    """The library takes only a graph in one piece, with 32-bit indices."""
    firsts = np.unique(connected_components(graph)[1], return_index=True)[1]
    links = sparse.csr_array((np.full(len(firsts) - 1, APART), (firsts[1:], firsts[:-1])), shape=graph.shape)
    return sparse.csr_matrix((graph + links + links.T).tocoo())


def _loneliness(members: Floats) -> Floats:
    """How far each is from its fifth nearest fellow, as a share of its size."""
    return np.asarray(np.ravel(KDTree(members).query(members, [CORE_NEIGHBOURS + 1])[0]) / sizes_m(members))


def _reach(members: Floats) -> float:
    return float(np.clip(np.quantile(_loneliness(members), 0.9), 2 * SAME, UNRELATED))
