"""The campaign's checks of the functions that follow a tree, and of the adapters."""

import numpy as np
import pytest
from cases import METRICS, draw_case, draw_rows, draw_threshold, pick, pick_shape
from replay import RELATIVE, Partition
from samples import REDUCIBLE
from scipy import optimize
from scipy.cluster import hierarchy as scipys
from scipy.spatial import distance
from tuning import prefer

import fastlinkage as fl
from fastlinkage import hierarchy
from fastlinkage._util.cutoffs import limit_for
from fastlinkage.hierarchy import _linkage, _near_ties


def draw_labels(rng, n):
    """The first two rows are in two clusters. Others may be in none."""
    return np.r_[0, 1, rng.integers(-1, 2 + rng.integers(n), n - 2)]


def check_reachability(rng, note, draw=draw_case):
    case = note(draw(rng))
    count = int(rng.integers(1, min(len(case.D), 12) + 1))
    cores = np.sort(case.D)[:, count - 1]
    reach = np.maximum(case.D, np.maximum.outer(cores, cores))
    expected = scipys.single(distance.squareform(reach, checks=False))
    Z = fl.linkage(case.X, "single", min_samples=count, **case.keywords)
    np.testing.assert_array_equal(scipys.cophenet(Z), scipys.cophenet(expected))
    return "min_samples"


def check_silhouette(rng, note, draw=draw_case):
    case = note(draw(rng))
    labels = draw_labels(rng, len(case.D))
    expected = np.full(len(labels), np.nan)
    for row in np.flatnonzero(labels >= 0):
        own = case.D[row, labels == labels[row]]
        others = set(labels) - {-1, labels[row]}
        b = min(case.D[row, labels == label].mean() for label in others)
        a = own.sum() / max(len(own) - 1, 1)
        expected[row] = (b - a) / max(a, b) if len(own) > 1 and max(a, b) else 0
    found = fl.silhouette(case.X, labels, **case.keywords)
    np.testing.assert_allclose(found, expected, atol=RELATIVE)
    return "silhouette"


def draw_rows_to_split(rng):
    # Gower's ranges would be those of one part alone.
    return draw_case(rng, [name for name in METRICS if name != "gower"], needs_rows=True)


def check_assign(rng, note, draw=draw_rows_to_split):
    method = pick(rng, ["single", "single", "complete", "average", "centroid", "ward"])
    is_euclidean = method in ("centroid", "ward")
    if is_euclidean and draw is not draw_rows_to_split:
        return check_assign(rng, note, draw)
    case = note(draw_case(rng, ["euclidean"], True, is_plain=True) if is_euclidean else draw(rng))
    if (n := len(case.D)) < 3:
        return check_assign(rng, note, draw)
    n_old = int(rng.integers(2, n))
    labels = draw_labels(rng, n_old)
    partition, clusters = Partition(case.D, method, np.ones(n)), sorted(set(labels) - {-1})
    firsts = [int((labels == label).argmax()) for label in clusters]
    for label, first in zip(clusters, firsts, strict=True):
        partition.labels[:n_old][labels == label] = first
        partition.merge(first, first)
    D = np.array([partition.distances_from(row)[firsts] for row in range(n_old, n)])
    found = fl.assign(case.X[n_old:], case.X[:n_old], labels, method=method, **case.keywords)
    # The judge's difference of squares keeps half the digits of the cluster's own width.
    slack = 1e-7 * case.D.max() if is_euclidean else 1e-15
    np.testing.assert_allclose(found.distances, D.min(axis=1), RELATIVE, slack)
    chosen = D[range(len(D)), np.searchsorted(clusters, found.labels)]
    np.testing.assert_allclose(chosen, D.min(axis=1), RELATIVE, slack)
    return f"assign by {method}"


def check_butina(rng, note, draw=draw_case):
    case = note(draw(rng))
    threshold = draw_threshold(rng, case.D)
    is_near = limit_for("threshold", threshold) >= case.D
    labels, centers = np.full(len(case.D), -1), []
    for row in is_near.sum(axis=1).argsort(kind="stable")[::-1]:
        if labels[row] < 0:
            labels[is_near[row] & (labels < 0)] = len(centers)
            centers.append(row)
    is_flat = case.keywords["metric"] == "precomputed" and case.X.ndim == 1
    order = "pdist" if is_flat else None
    found = fl.butina(case.X, threshold, order=order, **case.keywords)
    assert (found.centers.tolist(), found.labels.tolist()) == (centers, labels.tolist())
    return "butina"


def check_cover(rng, note, draw=draw_case):
    case = note(draw(rng))
    n, radius = len(case.D), draw_threshold(rng, case.D)
    outliers = pick(rng, [0, int(rng.integers(n))])
    found = fl.cover(case.X, radius, outliers=outliers, time_limit=0, **case.keywords)
    gaps, limit = case.D[found.centers].min(axis=0), limit_for("radius", radius)
    np.testing.assert_array_equal(found.labels >= 0, gaps <= limit)
    assert (gaps > limit).sum() <= outliers
    # A variable for each centre, and one for each row that is left out.
    is_center = np.r_[np.ones(n), np.zeros(n)]
    constraints = [(np.c_[limit >= case.D, np.eye(n)], 1, np.inf), ([1 - is_center], 0, outliers)]
    least = optimize.milp(is_center, constraints=constraints, integrality=1, bounds=(0, 1)).fun
    assert found.lower_bound <= round(least) <= len(found.centers)
    return "cover"


def check_drop_in(rng, note, rows, method, metric):
    note(f"the drop-in: {rows.shape}, {method}, {metric}")
    expected = scipys.linkage(rows, method, metric)
    Z = hierarchy.linkage(rows, method, metric)
    np.testing.assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    np.testing.assert_allclose(Z[:, 2], expected[:, 2], RELATIVE, 1e-14 * (metric != "euclidean"))


def check_small_drop_in(rng, note):
    method, metrics = pick(rng, REDUCIBLE), [*METRICS[:6], "hamming", "canberra"]
    metric = "euclidean" if method == "ward" else pick(rng, metrics)
    rows = draw_rows(rng, metric, note(pick_shape(rng))).astype(float)
    if len(rows) == rows.shape[1] or not np.isfinite(y := distance.pdist(rows, metric)).all():
        return check_small_drop_in(rng, note)
    with pytest.MonkeyPatch.context() as monkeypatch:
        prefer(monkeypatch, pick(rng, ["tree", "lists", "means"]))
        monkeypatch.setattr(_linkage, "MAX_ROWS_TO_THE_BIT", 0)
        monkeypatch.setattr(_near_ties, "SHARE_FOR_NEAR_TIES", pick(rng, [1e9, 1e9, 1]))
        monkeypatch.setattr(_near_ties, "SHARE_FOR_SEARCHES", pick(rng, [1e9, 1e9, 10]))
        given = (y, method, "euclidean") if rng.random() < 0.2 else (rows, method, metric)
        check_drop_in(rng, note, *given)
    return f"drop-in {method}"
