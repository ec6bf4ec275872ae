"""The campaign's checks of trees, thresholds, traversals and graphs."""

import numpy as np
import pytest
from cases import (
    ANGLES,
    EVERY_SHAPE,
    Case,
    draw_case,
    draw_linkage,
    draw_threshold,
    draw_weights,
    pick,
)
from graph_replay import as_dense, as_sparse, random_graph, replay_graph
from job_checks import check_drop_in
from replay import RELATIVE, SQUARED_METHODS, Partition, replay
from samples import ALL_METHODS, METHODS, same_partition
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.sparse import csgraph
from scipy.spatial import distance
from tuning import tune

import fastlinkage as fl
from fastlinkage._util.cutoffs import limit_for

GRAPHS = ["empty", "scattered", "sparse", "nearly full", "path", "star", "three hubs", "cliques"]


def check_tree(rng, note, draw=draw_linkage, methods=ALL_METHODS):
    method = pick(rng, methods)
    case = note(draw(rng, method))
    weights = draw_weights(rng, len(case.D))
    tree = fl.agglomerate(case.X, weights=weights, **case.keywords)
    replay(tree.Z, case.D, method, weights, absolute=rounding(case))
    if case.keywords["n_jobs"] > 1:
        alone = fl.linkage(case.X, weights=weights, **case.keywords | {"n_jobs": 1})
        assert alone.tobytes() == tree.Z.tobytes()
    return f"tree by {tree.algorithm}"


def rounding(case):
    """Means of unit vectors round like numbers near one, however close the vectors are."""
    return 1e-15 * (case.keywords["metric"] in ANGLES)


def check_threshold(rng, note, draw=draw_linkage, methods=ALL_METHODS):
    method = pick(rng, methods)
    case = note(draw(rng, method))
    D, n = case.D, len(case.D)
    weights, strict = draw_weights(rng, n), rng.random() < 0.3
    whole = fl.agglomerate(D, method, "precomputed", weights=weights, algorithm="heap")
    threshold = draw_threshold(rng, whole.Z[:, 2])
    labels = fl.cluster(
        case.X, threshold=threshold, strict=strict, weights=weights, **case.keywords
    ).labels
    limit = limit_for("threshold", threshold, strict)
    # Other heights are sums, which round differently on each route.
    is_exact = method in ("single", "complete", "minimax")
    slack = 0 if is_exact else RELATIVE * threshold + rounding(case)

    assert list(dict.fromkeys(labels)) == list(range(labels.max() + 1))
    if method == "single":
        assert same_partition(labels, csgraph.connected_components(limit >= D)[1])
    elif limit < 0:
        assert labels.max() == n - 1
    elif method in ("complete", "average", "ward", "minimax"):
        assert least_gap(D, labels, method, weights) > limit - slack
        for label in range(labels.max() + 1) if is_exact else ():
            reaches = D[np.ix_(labels == label, labels == label)].max(axis=1)
            assert (reaches.max() if method == "complete" else reaches.min()) <= limit
    gaps = np.diff(np.sort(distance.squareform(D)))
    has_ties = method == "minimax" or (gaps <= 1e-7 * D.max()).any()
    if not has_ties and (is_exact or np.abs(whole.Z[:, 2] - threshold).min() > slack):
        assert same_partition(labels, whole.cut(height=threshold, strict=strict))
    return f"threshold by {case.keywords['algorithm']}"


def least_gap(D, labels, method, weights):
    """The least distance between two of the clusters."""
    partition = Partition(D, method, np.ones(len(D)) if weights is None else weights * 1.0)
    firsts = np.unique(labels, return_index=True)[1]
    partition.labels = firsts[labels]
    for first in firsts:
        partition.merge(first, first)
    return min(
        partition.distances_from(first)[firsts[firsts != first]].min(initial=np.inf)
        for first in firsts
    )


def check_gonzalez(rng, note, draw=draw_case):
    case = note(draw(rng))
    D, n = case.D, len(case.D)
    centers = rng.permutation(n)[: rng.integers(1, 3)].tolist()
    k, radius = int(rng.integers(len(centers), n + 1)), -1
    if rng.random() < 0.3:
        k, radius = n, draw_threshold(rng, D)
    goal = {"k": k} if radius < 0 else {"radius": radius}
    found = fl.gonzalez(case.X, start=list(centers), **goal, **case.keywords)
    limit = limit_for("radius", radius) if "radius" in goal else -1
    while len(centers) < k and (gaps := D[centers].min(axis=0)).max() > limit:
        gaps[centers] = -1
        centers.append(int(gaps.argmax()))
    labels = D[centers].argmin(axis=0)
    labels[centers] = range(len(centers))
    assert found.centers.tolist() == centers
    assert np.array_equal(found.labels, labels)
    assert np.array_equal(found.distances, D[centers].min(axis=0))
    assert np.array_equal(found.radii, np.minimum.accumulate(D[centers]).max(axis=1))
    return "gonzalez"


def check_spanning_tree(rng, note, draw=draw_linkage):
    case = note(draw(rng, "single"))
    route = case.keywords["algorithm"].replace("heap", "prim")
    del case.keywords["method"]
    found = fl.minimum_spanning_tree(case.X, **case.keywords | {"algorithm": route})
    links = sparse.coo_array((np.ones(len(found.edges)), found.edges.T), shape=case.D.shape)
    assert csgraph.connected_components(links)[0] == 1
    assert np.array_equal(found.weights, case.D[*found.edges.T])
    assert np.array_equal(found.weights, hierarchy.single(distance.squareform(case.D))[:, 2])
    return f"spanning tree by {route}"


def check_threshold_graph(rng, note, draw=draw_case):
    case = note(draw(rng))
    threshold, strict = draw_threshold(rng, case.D), rng.random() < 0.3
    found = fl.threshold_graph(case.X, threshold, strict, **case.keywords)
    is_edge = np.triu(limit_for("t", threshold, strict) >= case.D, 1)
    assert np.array_equal(found.edges, np.argwhere(is_edge))
    assert np.array_equal(found.weights, case.D[is_edge])
    return "threshold graph"


def check_graph_tree(rng, note):
    shape, n, method = pick(rng, GRAPHS), int(rng.integers(2, 14)), pick(rng, METHODS[:4])
    graph = random_graph(shape, n, is_tied=rng.random() < 0.5, seed=rng)
    missing, weights = pick(rng, [np.inf, 1, 7, "ignore"]), draw_weights(rng, n)
    X = as_dense(graph, np.inf) if rng.random() < 0.3 else as_sparse(graph)
    case = note(Case(X, graph, {"method": method, "missing": missing}, f"{shape} of {n}"))
    with pytest.MonkeyPatch.context() as monkeypatch:
        tune(monkeypatch, hub_degree=pick(rng, [2, 5, 256]))
        Z = fl.linkage(X, metric="precomputed", weights=weights, **case.keywords)
    replay_graph(Z, graph, method, missing, weights)
    return "tree of a graph"


def check_large(rng, note):
    """The route is the planner's own, and there are no ties."""
    shapes = ["blobs", "uneven", "hubs", "far clusters", "clumps", "periodic", "fading"]
    method, shape = pick(rng, METHODS), pick(rng, [*shapes, "real, blurred", "real, blurred"])
    n, d = int(rng.integers(1300, 4200)), pick(rng, [2, 3, 6, 12, 30, 80])
    metric = "euclidean"
    if method not in SQUARED_METHODS:
        metric = pick(rng, ["euclidean", "euclidean", "sqeuclidean", "cityblock"])
    rows = EVERY_SHAPE[shape](rng, n, d)
    y = distance.pdist(rows, metric)
    keywords = {"method": method, "metric": metric, "n_jobs": pick(rng, [1, 2])}
    case = note(Case(pick(rng, [rows, rows, rows, y]), y, keywords, f"{shape} {rows.shape}"))
    tree, expected = fl.agglomerate(case.X, **keywords), hierarchy.linkage(y, method)
    np.testing.assert_allclose(tree.Z, expected, rtol=RELATIVE)
    if method not in ("centroid", "median"):
        check_drop_in(rng, note, EVERY_SHAPE["real"](rng, n, d), method, metric)
    threshold = np.sort(expected[:, 2])[rng.integers(n - 2) :][:2].mean()
    labels = fl.cluster(case.X, threshold=threshold, **keywords).labels
    assert same_partition(labels, hierarchy.fcluster(expected, threshold, "distance"))
    return f"tree by {tree.algorithm}"
