"""Seeded random calls, each judged by a replay, a plain scan or SciPy.

python tests/support/campaign.py small 0 100000    # seeds from 0 up to 100,000
python tests/support/campaign.py wide 0 3000
python tests/support/campaign.py large 0 300
"""

import argparse
import sys
import traceback
import warnings
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pytest
from forms import packed
from graph_replay import as_dense, as_sparse, random_graph, replay_graph
from replay import RELATIVE, SQUARED_METHODS, Partition, replay
from samples import ALL_METHODS, HARD_SHAPES, METHODS, MIXED_SHAPES, SHAPES, same_partition
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.sparse import csgraph
from scipy.spatial import distance
from tuning import shrink_pieces, tune

import fastlinkage as fl

EVERY_SHAPE = SHAPES | HARD_SHAPES | MIXED_SHAPES
TREE_METRICS = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation"]
METRICS = [*TREE_METRICS, "minkowski", "hamming", "jaccard", "canberra", "haversine"]
GRAPHS = ["empty", "scattered", "sparse", "nearly full", "path", "star", "three hubs", "cliques"]
LAYOUTS = {
    "row-major": np.ascontiguousarray,
    "column-major": np.asfortranarray,
    "strided": lambda values: np.repeat(values, 2, axis=-1)[..., ::2],
    "padded": lambda values: np.concatenate([values, values], axis=-1)[..., : values.shape[-1]],
    "reversed": lambda values: values[::-1].copy()[::-1],
    "swapped": lambda values: values.astype(values.dtype.newbyteorder()),
}


@dataclass
class Case:
    """An input, the keywords that say how to read it, and the matrix that it stands for."""

    X: Any = field(repr=False)
    D: np.ndarray = field(repr=False)
    keywords: dict[str, Any]
    description: str


def pick(rng, options):
    return list(options)[rng.integers(len(options))]


def in_dtype(rng, values):
    """The values, rounded to a random type that has room for them."""
    dtype = np.dtype(pick(rng, ["f8", "f8", "f8", "f4", "f4", "f2", "i8", "i2", "u1"]))
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    fits = float(limits.min) <= values.min() and values.max() < float(limits.max)
    return values.astype(dtype) if fits else values


def draw_rows(rng, metric, shape):
    n = int(pick(rng, [rng.integers(2, 12), *rng.integers(8, 45, 6), rng.integers(45, 130)]))
    d = 2 if metric == "haversine" else pick(rng, [1, 2, 2, 3, 4, 5, 7, 9, 17, 33])
    rows = EVERY_SHAPE[shape](rng, n, d)
    if rng.random() < 0.5:
        rows = rng.permutation(rows)
    if metric == "haversine":
        return rows / max(1, np.abs(rows).max()) * [1.5, 3]
    if metric == "jaccard":
        return rows > np.median(rows)
    if metric in ("cosine", "correlation"):
        # Two more columns give every row a direction.
        rows = np.column_stack([rows, np.ones(n), np.full(n, 3)])
    return in_dtype(rng, rows * pick(rng, [1, 1, 1, 1, 0.1, 1e30]))


def draw_case(rng, metrics=METRICS, needs_rows=False):
    metric, shape, layout = pick(rng, metrics), pick(rng, EVERY_SHAPE), pick(rng, LAYOUTS)
    rows = draw_rows(rng, metric, shape)
    if metric in ("cosine", "correlation") and not np.ptp(rows.astype(float), axis=1).all():
        return draw_case(rng, metrics, needs_rows)
    keywords = {"metric": metric} | ({"p": pick(rng, [0.5, 3])} if metric == "minkowski" else {})
    form = "rows" if needs_rows else pick(rng, ["rows", "rows", "compact", "condensed", "square"])
    X = LAYOUTS[layout](rows)
    if form == "compact" and metric == "jaccard":
        X = packed(rows)
    elif form == "compact" and metric in ("euclidean", "cityblock", "cosine"):
        X = sparse.csr_array(rows.astype(float))
    # Ties are decided by the last bit, so the judges take the library's own distances.
    y = fl.pdist(X, **keywords)
    if metric != "haversine":
        expected = distance.pdist(rows.astype(float), **keywords)
        assert np.allclose(y, expected, 1e-12, 1e-7 * (metric in ("cosine", "correlation")))
    if form in ("condensed", "square"):
        y = y if metric == "euclidean" else in_dtype(rng, y)
        X = LAYOUTS[layout](y if form == "condensed" else distance.squareform(y))
        keywords = {"metric": "precomputed"}
    keywords["n_jobs"] = pick(rng, [1, 1, 2, 3])
    description = f"{shape} {rows.shape} {rows.dtype}, {metric}, as {layout} {form}"
    return Case(X, distance.squareform(y.astype(float)), keywords, description)


def draw_linkage(rng, method):
    """A case, and a route that serves it."""
    routes = ["auto", "heap", "tree"]
    routes += ["prim", "boruvka"] if method == "single" else ["scan"]
    routes += ["lists", "islands"] * (method in ("complete", "average", "weighted", "ward"))
    routes += ["means"] * (method in ("average", "weighted", *SQUARED_METHODS))
    route = pick(rng, routes)
    metrics = {"tree": [*TREE_METRICS, "haversine"], "means": ["sqeuclidean", "cosine"]}
    metrics["islands"] = ["euclidean", *metrics["means"]]
    case = draw_case(
        rng,
        ["euclidean"] if method in SQUARED_METHODS else metrics.get(route, METRICS),
        needs_rows=route in metrics,
    )
    case.keywords |= {"method": method, "algorithm": route}
    return case


def draw_wide_linkage(rng, method):
    """Enough rows and columns for the filters, the long lists, clumps and islands."""
    shape = pick(rng, pick(rng, [MIXED_SHAPES, EVERY_SHAPE]))
    n, d = int(rng.integers(50, 260)), pick(rng, [16, 48, 48, 70, 100, 130, 1030])
    d = min(d, 130) if shape == "fading" else d
    rows = EVERY_SHAPE[shape](rng, n, d) * pick(rng, [1, 1, 1, 1e-40, 1e40])
    scales = 10 ** rng.uniform(-2, 2, d)
    metrics = [{}, {}, {"w": scales}]
    if method not in SQUARED_METHODS:
        metrics += [{"metric": "seuclidean", "V": scales}]
        metrics += [{"metric": "mahalanobis", "VI": np.diag(scales) + 0.01}] * (d < 100)
        metrics += [{"metric": "sqeuclidean"}] * 2 + [{"metric": "cosine"}] * bool(
            rows.any(1).all()
        )
    keywords = {"metric": "euclidean"} | pick(rng, metrics)
    D = distance.squareform(fl.pdist(rows, **keywords))
    routes = ["auto"] + ["boruvka"] * (method == "single")
    routes += ["lists"] * (method not in ("single", "centroid", "median"))
    # Rows that are too close for a linear map have no coordinates, and so fewer routes.
    if len(keywords) == 1:
        is_square = keywords["metric"] != "euclidean" and method in ("average", "weighted")
        routes += ["means"] * 2 * (is_square or method in SQUARED_METHODS)
        routes += ["islands"] * (method in ("complete", "average", "weighted", "ward"))
    keywords |= {"method": method, "algorithm": pick(rng, routes), "n_jobs": pick(rng, [1, 1, 2])}
    return Case(rows, D, keywords, f"{shape} {rows.shape}")


def draw_weights(rng, n):
    spread = 10 ** rng.uniform(-2, 2, n)
    far = spread * pick(rng, [1e-9, 1e9])
    return pick(rng, [None, None, None, rng.integers(1, 4, n), spread, far])


def draw_threshold(rng, values):
    """One of the values, or a number near one. The least are the likeliest."""
    return np.sort(values, axis=None)[int(values.size * rng.random() ** 2)] * pick(
        rng, [1, 1, 0.9, 1.3]
    )


def check_tree(rng, note, draw=draw_linkage):
    method = pick(rng, ALL_METHODS)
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
    return 1e-15 * (case.keywords["metric"] in ("cosine", "correlation"))


def check_threshold(rng, note, draw=draw_linkage):
    method = pick(rng, ALL_METHODS)
    case = note(draw(rng, method))
    D, n = case.D, len(case.D)
    weights, strict = draw_weights(rng, n), rng.random() < 0.3
    whole = fl.agglomerate(D, method, "precomputed", weights=weights, algorithm="heap")
    threshold = draw_threshold(rng, whole.Z[:, 2])
    labels = fl.cluster(
        case.X, threshold=threshold, strict=strict, weights=weights, **case.keywords
    ).labels
    limit = np.nextafter(threshold, -np.inf) if strict else threshold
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


def check_gonzalez(rng, note):
    case = note(draw_case(rng))
    D, n = case.D, len(case.D)
    centers = rng.permutation(n)[: rng.integers(1, 3)].tolist()
    k, radius = int(rng.integers(len(centers), n + 1)), -1
    if rng.random() < 0.3:
        k, radius = n, draw_threshold(rng, D)
    goal = {"k": k} if radius < 0 else {"radius": radius}
    found = fl.gonzalez(case.X, start=list(centers), **goal, **case.keywords)
    while len(centers) < k and (gaps := D[centers].min(axis=0)).max() > radius:
        gaps[centers] = -1
        centers.append(int(gaps.argmax()))
    labels = D[centers].argmin(axis=0)
    labels[centers] = range(len(centers))
    assert found.centers.tolist() == centers
    assert np.array_equal(found.labels, labels)
    assert np.array_equal(found.distances, D[centers].min(axis=0))
    assert np.array_equal(found.radii, np.minimum.accumulate(D[centers]).max(axis=1))
    return "gonzalez"


def check_spanning_tree(rng, note):
    case = note(draw_linkage(rng, "single"))
    route = case.keywords["algorithm"].replace("heap", "prim")
    del case.keywords["method"]
    found = fl.minimum_spanning_tree(case.X, **case.keywords | {"algorithm": route})
    links = sparse.coo_array((np.ones(len(found.edges)), found.edges.T), shape=case.D.shape)
    assert csgraph.connected_components(links)[0] == 1
    assert np.array_equal(found.weights, case.D[*found.edges.T])
    assert np.array_equal(found.weights, hierarchy.single(distance.squareform(case.D))[:, 2])
    return f"spanning tree by {route}"


def check_threshold_graph(rng, note):
    case = note(draw_case(rng))
    threshold, strict = draw_threshold(rng, case.D), rng.random() < 0.3
    found = fl.threshold_graph(case.X, threshold, strict, **case.keywords)
    is_edge = np.triu(threshold > case.D if strict else threshold >= case.D, 1)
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


SMALL_CHECKS = [
    *[check_tree] * 9,
    *[check_threshold] * 4,
    *[check_gonzalez, check_spanning_tree] * 2,
    *[check_threshold_graph, check_graph_tree],
]


def check_small(rng, note):
    with pytest.MonkeyPatch.context() as monkeypatch:
        if rng.random() < 0.9:
            shrink_pieces(monkeypatch)
            tune(monkeypatch, most_matrix_bytes=pick(rng, [0, 4000, 1 << 20]))
        return pick(rng, SMALL_CHECKS)(rng, note)


def check_wide(rng, note):
    with pytest.MonkeyPatch.context() as monkeypatch:
        shrink_pieces(monkeypatch)
        tune(
            monkeypatch,
            most_matrix_bytes=pick(rng, [0, 40_000, 1 << 20]),
            list_length=pick(rng, [4, 18, 40]),
            means_list_length=pick(rng, [2, 6, 16]),
            spanning_list_length=pick(rng, [1, 8]),
        )
        return pick(rng, [check_tree, check_tree, check_threshold])(rng, note, draw_wide_linkage)


def check_large(rng, note):
    """The route is the planner's own, and there are no ties."""
    shapes = ["blobs", "uneven", "hubs", "far clusters", "clumps", "periodic", "fading"]
    method, shape = pick(rng, METHODS), pick(rng, shapes)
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
    threshold = np.sort(expected[:, 2])[rng.integers(n - 2) :][:2].mean()
    labels = fl.cluster(case.X, threshold=threshold, **keywords).labels
    assert same_partition(labels, hierarchy.fcluster(expected, threshold, "distance"))
    return f"tree by {tree.algorithm}"


CHECKS = {"small": check_small, "wide": check_wide, "large": check_large}


def run(size, seed):
    """Check one case, and name its kind. A failure carries the seed and the case."""
    notes = [f"{size} seed {seed}"]

    def note(case):
        notes.append(repr(case))
        return case

    try:
        return CHECKS[size](np.random.default_rng(seed), note)
    except Exception as error:
        error.add_note(": ".join(notes))
        raise


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("size", choices=CHECKS)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    options = parser.parse_args()
    warnings.simplefilter("error")
    counts = Counter()
    for seed in range(options.first, options.last):
        try:
            counts[run(options.size, seed)] += 1
        except Exception:
            counts["FAILED"] += 1
            traceback.print_exc(limit=-2)
    for kind, count in sorted(counts.items()):
        print(f"{count:8,} {kind}")
    return bool(counts["FAILED"])


if __name__ == "__main__":
    sys.exit(main())
