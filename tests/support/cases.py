"""Seeded random inputs, in every form, with the distances that they stand for."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from forms import packed
from real_rows import REAL_SHAPES
from replay import RELATIVE, SQUARED_METHODS
from samples import HARD_SHAPES, MIXED_SHAPES, SHAPES
from scipy import sparse, stats
from scipy.spatial import distance

import fastlinkage as fl

EVERY_SHAPE = SHAPES | HARD_SHAPES | MIXED_SHAPES | REAL_SHAPES
TREE_METRICS = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation"]
METRICS = [*TREE_METRICS, "minkowski", "hamming", "jaccard", "canberra", "haversine"]
METRICS += ["braycurtis", "jensenshannon", "spearman", "gower"]
SPARSE_METRICS = ("euclidean", "cityblock", "cosine", "braycurtis")
ANGLES = ("cosine", "correlation", "spearman")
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


def pick_shape(rng):
    return pick(rng, REAL_SHAPES if rng.random() < 0.2 else EVERY_SHAPE)


def draw_rows(rng, metric, shape):
    n = int(pick(rng, [rng.integers(2, 12), *rng.integers(8, 45, 6), rng.integers(45, 130)]))
    d = 2 if metric == "haversine" else pick(rng, [1, 2, 2, 3, 4, 5, 7, 9, 17, 33])
    rows = EVERY_SHAPE[shape](rng, n, d)
    if rng.random() < 0.5:
        rows = rng.permutation(rows)
    if metric == "haversine":
        return rows / max(1, np.abs(rows).max()) * [1.5, 3]
    if metric == "jaccard":
        # One column alone is refused, and a copy of it changes no distance.
        return np.tile(rows > np.median(rows), 2 if d == 1 else 1)
    if metric in ("braycurtis", "jensenshannon"):
        rows = np.abs(rows)
    if metric in (*ANGLES, "jensenshannon"):
        # Two more columns give every row a direction.
        rows = np.column_stack([rows, np.ones(n), np.full(n, 3)])
    return in_dtype(rng, rows * pick(rng, [1, 1, 1, 1, 0.1, 1e30]))


def defined_distances(rows, metric, **parameters):
    """By SciPy where it has the metric, and otherwise from the definition."""
    rows = rows.astype(float)
    if parameters.pop("nan_policy", None):
        return [_on_shared_columns(x, y, metric, **parameters) for x, y in combinations(rows, 2)]
    if metric == "spearman":
        return distance.pdist(stats.rankdata(rows, axis=1), "correlation")
    if metric == "gower":
        ranges = np.ptp(rows, axis=0)
        shares = (rows - rows.min(axis=0)) / np.where(ranges, ranges, 1)
        return distance.pdist(shares, "cityblock") / rows.shape[1]
    if metric == "haversine":
        from sklearn.metrics.pairwise import haversine_distances

        return distance.squareform(haversine_distances(rows), checks=False)
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(distance.pdist(rows, metric, **parameters))


def _on_shared_columns(x, y, metric, w=None):
    is_shared, weights = ~np.isnan(x + y), np.ones(len(x)) if w is None else w
    options = {} if w is None else {"w": w[is_shared]}
    (found,) = defined_distances(np.stack([x, y])[:, is_shared], metric, **options)
    stretch = weights.sum() / weights[is_shared].sum()
    return found * stretch ** {"euclidean": 0.5, "cityblock": 1}.get(metric, 0)


def draw_parameters(rng, rows, metric):
    """The rows, with blanks if the parameters omit them. Their last two columns have none."""
    parameters, (n, d) = {"p": pick(rng, [0.5, 3])} if metric == "minkowski" else {}, rows.shape
    if metric in ("euclidean", "cityblock", "cosine", "canberra") and rng.random() < 0.2:
        parameters["w"] = 10 ** rng.uniform(-2, 2, d)
    may_omit = metric in ("euclidean", "cityblock", *ANGLES) and rows.dtype.kind == "f"
    if may_omit and d > 2 and n < 30 and rng.random() < 0.5:
        rows, parameters["nan_policy"] = rows.copy(), "omit"
        rows[:, :-2][rng.random((n, d - 2)) < pick(rng, [0.05, 0.3, 0.9])] = np.nan
    return rows, parameters


def draw_case(rng, metrics=METRICS, needs_rows=False, is_plain=False):
    """If it `is_plain`, the metric has neither weights nor blanks."""
    metric, shape, layout = pick(rng, metrics), pick_shape(rng), pick(rng, LAYOUTS)
    rows = draw_rows(rng, metric, shape)
    if metric in (*ANGLES, "jensenshannon") and rows[0, -1] == rows[0, -2]:
        return draw_case(rng, metrics, needs_rows, is_plain)
    rows, parameters = (rows, {}) if is_plain else draw_parameters(rng, rows, metric)
    keywords = {"metric": metric, **parameters}
    form = "rows" if needs_rows else pick(rng, ["rows", "rows", "compact", "condensed", "square"])
    X = LAYOUTS[layout](rows)
    if form == "compact" and metric == "jaccard":
        X = packed(rows)
    elif form == "compact" and metric in SPARSE_METRICS and not parameters:
        X = sparse.csr_array(rows.astype(float))
    # Ties are decided by the last bit, so the judges take the library's own distances.
    y = fl.pdist(X, **keywords)
    loses_digits = metric in (*ANGLES, "haversine", "jensenshannon", "gower")
    relative = RELATIVE if metric == "euclidean" and "w" in parameters else 1e-12
    np.testing.assert_allclose(
        y, defined_distances(rows, **keywords), relative, 1e-7 * loses_digits
    )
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
    routes += ["lists"] * (method in ("complete", "average", "weighted", "ward"))
    routes += ["means"] * (method in ("average", "weighted", *SQUARED_METHODS))
    route = pick(rng, routes)
    metrics = {"tree": [*TREE_METRICS, "haversine"], "means": ["sqeuclidean", "cosine"]}
    case = draw_case(
        rng,
        ["euclidean"] if method in SQUARED_METHODS else metrics.get(route, METRICS),
        needs_rows=route in metrics,
        is_plain=route in metrics or method in SQUARED_METHODS,
    )
    case.keywords |= {"method": method, "algorithm": route}
    return case


def draw_wide_rows(rng):
    """Enough rows and columns for the filters, the long lists and clumps."""
    shape = pick(rng, pick(rng, [MIXED_SHAPES, REAL_SHAPES, EVERY_SHAPE]))
    n, d = int(rng.integers(50, 260)), pick(rng, [16, 48, 48, 70, 100, 130, 1030])
    d = min(d, 130) if shape == "fading" else d
    return shape, EVERY_SHAPE[shape](rng, n, d) * pick(rng, [1, 1, 1, 1e-40, 1e40])


def draw_wide_case(rng):
    shape, rows = draw_wide_rows(rng)
    rows = in_dtype(rng, rows)
    metric = pick(rng, ["euclidean", "sqeuclidean"] + ["cosine"] * bool(rows.any(1).all()))
    keywords = {"metric": metric, "n_jobs": pick(rng, [1, 1, 2, 3])}
    D = distance.squareform(fl.pdist(rows, metric))
    return Case(rows, D, keywords, f"{shape} {rows.shape} {rows.dtype}")


def draw_wide_linkage(rng, method):
    shape, rows = draw_wide_rows(rng)
    d = rows.shape[1]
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
    keywords |= {"method": method, "algorithm": pick(rng, routes), "n_jobs": pick(rng, [1, 1, 2])}
    return Case(rows, D, keywords, f"{shape} {rows.shape}")


def draw_weights(rng, n):
    spread = 10 ** rng.uniform(-2, 2, n)
    far = spread * pick(rng, [1e-9, 1e9])
    return pick(rng, [None, None, None, rng.integers(1, 4, n), spread, far])


def draw_threshold(rng, values):
    """One of the values, or a number near one but none above all. The least are the likeliest."""
    value = np.sort(values, axis=None)[int(values.size * rng.random() ** 2)]
    return min(value * pick(rng, [1, 1, 0.9, 1.3]), values.max())
