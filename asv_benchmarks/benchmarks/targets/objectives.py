"""Widths of large sets, certificates, exact k-center clustering, and maximal cliques."""

import math
from functools import partial

import networkx as nx
import numpy as np
import quitefastmst
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.optimize import minimize
from scipy.spatial import ConvexHull, distance

import fastlinkage as fl

from ..datasets import blobs, data_file, made_rows, real_rows
from ..rows import Contest, row
from ..yardstick import TILE, against_product

PUBLISHED = {
    ("pmed1", 5): 127,
    ("pr226", 5): 3720.55,
    ("pr226", 10): 2326.48,
    ("pr226", 20): 1365.65,
    ("pr226", 40): 650,
}


def width_from_hull(X: np.ndarray, objective: str) -> float:
    """Whatever is farthest from any point is a corner of the convex hull."""
    hull = X[ConvexHull(X).vertices]
    if objective == "diameter":
        return distance.pdist(hull).max()
    if objective == "discrete_radius":
        return min(distance.cdist(part, hull).max(axis=1).min() for part in np.array_split(X, 100))
    covers = {"type": "ineq", "fun": lambda ball: ball[0] - distance.cdist([ball[1:]], hull)[0]}
    start = [distance.pdist(hull).max(), *hull.mean(axis=0)]
    return minimize(lambda ball: ball[0], start, constraints=covers, tol=1e-12).fun


@row("width-{}", "diameter", "radius", "discrete_radius")
def width(objective: str) -> Contest:
    X = blobs(1_000_000, 3)
    return Contest(
        partial(getattr(fl, objective), X),
        "quitefastmst",
        partial(quitefastmst.mst_euclid, X),
        lambda ours, _: math.isclose(ours, width_from_hull(X, objective), rel_tol=1e-9),
        within=1,
    )


@row("certify-{}", "diameter", "radius", "discrete_radius")
def certify(objective: str) -> Contest:
    X, k = blobs(100_000, 16), 50
    labels = fl.gonzalez(X, k).labels

    def allowance() -> float:
        for _ in range(10):
            fl.gonzalez(X, k)
        return max(fl.cost(X, labels, objective) for _ in range(2))

    return Contest(
        partial(fl.certify, X, labels, objective),
        "2 cost, 10 gonz.",
        allowance,
        lambda ours, cost: ours.cost == cost and ours.ratio <= 2,
        within=1,
    )


@row("certify-glosses-{}", "diameter", "discrete_radius")
def many_clusters(objective: str) -> Contest:
    X = made_rows("glosses", 20_000)
    labels = fl.cluster(X, threshold=0.1, metric="cosine").labels

    def agree(proof: fl.Certificate, _: None) -> bool:
        is_shared = np.bincount(labels)[labels] > 1
        D = distance.squareform(distance.pdist(X[is_shared], "cosine"))
        reach = D.max(axis=1, where=labels[is_shared] == labels[is_shared, None], initial=0)
        extreme = np.max if objective == "diameter" else np.min
        cost = max(extreme(reach[labels[is_shared] == own]) for own in set(labels[is_shared]))
        gap = fl.linkage(X[proof.witnesses], "single", "cosine")[0, 2]
        return (
            math.isclose(proof.cost, cost)
            and len(set(proof.witnesses)) == labels.max() + 2
            and 0.249 * gap <= proof.lower_bound <= gap
            and (objective != "diameter" or proof.lower_bound == min(gap, proof.cost))
        )

    ours = partial(fl.certify, X, labels, objective, metric="cosine")
    return against_product(ours, X, agree, 3)


@row("plot-costs-glosses")
def plot_costs() -> Contest:
    X = made_rows("glosses", 20_000)
    tree, ax = fl.agglomerate(X, "ward"), Figure().subplots()

    def agree(ax: Axes, _: fl.Dendrogram) -> bool:
        costs, bounds = (line.get_ydata() for line in ax.lines[:2])
        proofs = {k: fl.certify(X, tree.cut(k)) for k in (4, 11, 20)}
        return math.isclose(costs[0], diameter_by_products(X)) and all(
            (costs[k - 1], bounds[k - 1]) == (proof.cost, proof.lower_bound)
            for k, proof in proofs.items()
        )

    ours, peer = partial(fl.plot_costs, X, tree, ax=ax), partial(fl.agglomerate, X, "ward")
    return Contest(ours, "the tree", peer, agree, within=3)


def diameter_by_products(X: np.ndarray) -> float:
    X = X.astype(float)
    squares = np.square(X).sum(axis=1)
    bands = (slice(top, top + TILE) for top in range(0, len(X), TILE))
    return max((squares[b, None] + squares - 2 * X[b] @ X.T).max() for b in bands) ** 0.5


@row("diameter-glosses")
def wide_diameter() -> Contest:
    X = made_rows("glosses", 20_000)
    return against_product(
        partial(fl.diameter, X), X, lambda ours, _: math.isclose(ours, diameter_by_products(X)), 1
    )


# The targets of `solve` are its answers under the default time limit, so any time meets them.
@row("solve-{}-{}", *PUBLISHED)
def published_optimum(name: str, k: int) -> Contest:
    X = np.loadtxt(data_file(f"{name}.csv"), delimiter=",")
    metric = "precomputed" if name == "pmed1" else "euclidean"
    return Contest(
        partial(fl.solve, X, k, "discrete_radius", metric=metric),
        "gonzalez",
        partial(fl.gonzalez, X, k, metric=metric),
        lambda ours, _: ours.optimal and round(ours.cost, 2) == PUBLISHED[name, k],
        within=math.inf,
    )


@row("solve-bunny-10")
def bunny() -> Contest:
    X = real_rows("bunny")
    return Contest(
        partial(fl.solve, X, 10, "discrete_radius"),
        "gonzalez",
        partial(fl.gonzalez, X, 10),
        lambda ours, _: ours.ratio <= 1.1 and ours.cost == fl.cost(X, ours, "discrete_radius"),
        within=math.inf,
    )


@row("cliques")
def cliques() -> Contest:
    n, mean_degree = 20_000, 20
    X = np.random.default_rng(0).random((n, 2))
    ours = fl.threshold_graph(X, math.sqrt(mean_degree / (math.pi * n)))
    theirs = nx.empty_graph(n)
    theirs.add_edges_from(ours.edges.tolist())
    return Contest(
        lambda: list(ours.cliques()),
        "NetworkX",
        lambda: list(nx.find_cliques(theirs)),
        lambda ours, theirs: sorted(ours) == sorted(map(sorted, theirs)),
        faster=10,
    )
