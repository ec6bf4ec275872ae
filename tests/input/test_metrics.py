"""Every named metric against SciPy, with weights, and where rounding is at its worst."""

import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from samples import needs_unfused_scipy
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial import distance
from threadpoolctl import threadpool_limits

import fastlinkage as fl
from fastlinkage import hierarchy as drop_in
from fastlinkage._input.dataset import describe
from fastlinkage._input.metrics import METRICS
from fastlinkage._kernels.distance.coordinates import sphere_points
from fastlinkage._kernels.distance.points import PointSpace, formula_named
from fastlinkage._runtime.job import Job

RNG = np.random.default_rng(0)
AMOUNTS = RNG.random((75, 9)) * (RNG.random((75, 9)) < 0.7)
WEIGHTS = np.array([2, 0, 0.3, 1, 5, 1, 1, 7, 0.1])
SCIPYS = sorted(METRICS.keys() & distance._METRICS.keys())
WEIGHED = [name for name in SCIPYS if "w" in METRICS[name].parameters]
LINEAR = [
    ("seuclidean", {}),
    ("seuclidean", {"V": [3, 0.7, 11]}),
    ("mahalanobis", {}),
    ("mahalanobis", {"VI": np.eye(3) + 0.3}),
    ("euclidean", {"w": [3, 0, 11]}),
    ("sqeuclidean", {"w": [3, 0.7, 11]}),
]


def space_of(X, metric, **parameters):
    with Job() as job:
        return describe(X, metric, parameters, job).space


def ulps(found, expected):
    return (np.abs(found - expected) / np.spacing(np.abs(expected))).max()


@pytest.mark.parametrize("metric", WEIGHED)
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_weights_are_scipys(small_pieces, metric, weights):
    parameters = {"w": weights} | ({"p": 1.7} if metric == "minkowski" else {})
    # SciPy 1.15's compiled Yule distance truncates the weights, but its function does not.
    theirs = (AMOUNTS != 0, distance.yule) if metric == "yule" else (AMOUNTS, metric)
    np.testing.assert_allclose(
        fl.pdist(AMOUNTS, metric, **parameters),
        distance.pdist(*theirs, **parameters),
        rtol=1e-12,
        atol=1e-15,
    )


@pytest.mark.parametrize("metric", [name for name in METRICS if not METRICS[name].needs_strings])
def test_same_bits_for_any_instruction_set_threads_and_order(
    small_pieces, each_instruction_set, metric
):
    X = AMOUNTS[:, :2] if metric == "haversine" else AMOUNTS
    known = METRICS[metric].parameters
    cases = [(X, {"p": 2.5} if "p" in known else {})]
    if "w" in known:
        cases.append((X, {**cases[0][1], "w": WEIGHTS}))
    if "nan_policy" in known:
        holed = np.where(np.eye(*X.shape, dtype=bool), np.nan, X)
        cases += [(holed, {**parameters, "nan_policy": "omit"}) for _, parameters in cases]
    for rows, parameters in cases:

        def run(n_jobs=2, rows=rows, parameters=parameters):
            with threadpool_limits(n_jobs):
                return fl.pdist(rows, metric, n_jobs=n_jobs, **parameters).tobytes()

        assert len({run(1), *each_instruction_set(run)}) == 1
        square = space_of(rows, metric, **parameters).distances(*[np.arange(len(X))] * 2)
        assert distance.squareform(square).tobytes() == run()


def test_pearson_is_correlation():
    np.testing.assert_allclose(
        distance.squareform(fl.pdist(AMOUNTS, "pearson")), 1 - np.corrcoef(AMOUNTS), atol=1e-14
    )


@pytest.mark.parametrize(("metric", "parameters"), LINEAR)
@pytest.mark.parametrize("offset", [0, 1e9])
def test_linear_metrics_take_the_euclidean_routes(metric, parameters, offset):
    X = RNG.normal(size=(300, 3)) * [1, 50, 0.1] + offset
    X[200:] = X[:100]
    expected = hierarchy.linkage(distance.pdist(X, metric, **parameters), "complete")
    Z = fl.linkage(X, "complete", metric, algorithm="tree", **parameters)
    np.testing.assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-9)


@pytest.mark.parametrize(("metric", "parameters"), LINEAR)
@pytest.mark.parametrize("gap", [1e-4, 1e-6, 1e-8, 1e-11, 1e-15])
@pytest.mark.parametrize("max_memory", [None, 9000])
def test_close_rows_far_from_the_centre_keep_their_digits(metric, parameters, gap, max_memory):
    X = RNG.normal(size=(60, 3)) * 1e3
    X[30:] = X[:30] * (1 + gap * RNG.normal(size=(30, 3)))
    expected = distance.pdist(X, metric, **parameters)
    with Job(max_memory=max_memory) as job:
        square = describe(X, metric, parameters, job).space.distances(*[np.arange(60)] * 2)
    np.testing.assert_allclose(distance.squareform(square), expected, rtol=1e-9)
    Z = fl.linkage(X, "average", metric, **parameters)
    np.testing.assert_allclose(Z[:, 2], hierarchy.linkage(expected, "average")[:, 2], rtol=1e-9)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_an_estimate_ignores_the_scale_of_each_column(metric):
    X = RNG.uniform(-1, 1, size=(20, 3))
    found = fl.pdist(X * [1.7e308, 1, 1e-200], metric)
    np.testing.assert_allclose(found, distance.pdist(X, metric), rtol=1e-12)


def test_a_pseudo_inverse_and_an_asymmetric_vi():
    X = RNG.normal(size=(8, 20))
    skew = np.triu(RNG.normal(size=(20, 20)), 1)
    for VI in (np.linalg.pinv(np.cov(X.T)), np.eye(20) + skew - skew.T):
        found = fl.pdist(X, "mahalanobis", VI=VI)
        np.testing.assert_allclose(found, distance.pdist(X, "mahalanobis", VI=VI), rtol=1e-9)


@pytest.mark.parametrize("VI", [[[1, 2], [2, 1]], [[1, 0], [0, -1]], [[0, 1], [1, 0]]])
def test_an_indefinite_vi_is_refused(VI):
    with pytest.raises(ValueError, match="VI must be positive semi-definite"):
        fl.pdist(AMOUNTS[:, :2], "mahalanobis", VI=VI)


def test_dependent_columns_have_no_inverse():
    X = np.column_stack([AMOUNTS, AMOUNTS[:, 0] / 3 - AMOUNTS[:, 4]])
    with pytest.raises(ValueError, match="linearly dependent"):
        fl.pdist(X, "mahalanobis")


@pytest.mark.parametrize("method", ["ward", "centroid"])
def test_means_with_connectivity_use_the_weights(method):
    Z = fl.linkage(AMOUNTS, method, w=WEIGHTS, connectivity=np.ones((75, 75)))
    np.testing.assert_allclose(Z, hierarchy.linkage(AMOUNTS * np.sqrt(WEIGHTS), method))


def test_jensenshannon_of_proportional_rows_is_zero():
    row = RNG.random(1000) * (RNG.random(1000) < 0.5)
    assert not fl.pdist(np.outer([1, 3, 0.1, 1e-200, 7e200], row), "jensenshannon").any()


@pytest.mark.parametrize("gap", [1, 0.3, 0.1, 1e-2, 1e-5])
def test_jensenshannon_keeps_its_digits_near_zero(gap):
    x = RNG.random(40)
    y = x * (1 + gap * RNG.uniform(-1, 1, 40))
    with localcontext() as context:
        context.prec = 50
        p, q = ([Decimal(v) / sum(map(Decimal, row)) for v in row] for row in (x, y))
        terms = (a * (2 * a / (a + b)).ln() for a, b in zip(p + q, q + p, strict=True))
        expected = float((sum(terms) / 2).sqrt())
    np.testing.assert_allclose(fl.pdist([x, y], "jensenshannon"), expected, rtol=2e-11)


@pytest.mark.parametrize(
    ("metric", "X", "message"),
    [
        ("jensenshannon", [[1, 2], [3, -1]], "cannot be negative, but row 1, column 1 is -1"),
        ("jensenshannon", [[1, 2], [0, 0]], "row 1 is all zeros"),
        ("braycurtis", [[1, 2], [5, 5], [-1, -2]], "gives inf between row 0 and row 2"),
        ("braycurtis", sparse.csr_array([[1, 2], [0, -1]]), "row 1, column 1 is -1"),
        ("dice", [[2, 3], [4, 2]], "gives -.* between row 0 and row 1"),
    ],
)
def test_rows_without_a_distance_are_named(metric, X, message):
    with pytest.raises(ValueError, match=message):
        fl.pdist(X, metric)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_braycurtis_of_two_zero_rows_is_zero(form):
    assert fl.pdist(form([[0, 0], [0, 0], [0, 3]]), "braycurtis").tolist() == [0, 1, 1]


def test_braycurtis_of_sparse_rows():
    X = np.vstack([AMOUNTS, AMOUNTS[:5] * (1 + 1e-10)])
    found = fl.pdist(sparse.csr_array(X), "braycurtis")
    np.testing.assert_allclose(found, distance.pdist(X, "braycurtis"), rtol=1e-13)


@pytest.mark.parametrize("metric", ["braycurtis", "canberra", "jensenshannon"])
@pytest.mark.parametrize("scale", [1.7e308, 1e-300])
def test_ratios_ignore_the_scale(metric, scale):
    found = fl.pdist(AMOUNTS * scale, metric)
    np.testing.assert_allclose(found, distance.pdist(AMOUNTS, metric), rtol=1e-12)


@pytest.mark.parametrize("p", [0.01, 0.5, 2.5, 77.7, 2000])
def test_our_power_is_near_libms(p):
    gaps = np.concatenate([RNG.random(500), 10 ** RNG.uniform(-320, 0, 500)])
    X = np.vstack([[0, 0], np.column_stack([np.ones(1000), gaps])])
    expected = np.array([math.pow(1 + math.pow(gap, p), 1 / p) for gap in gaps])
    assert ulps(fl.pdist(X, "minkowski", p=p)[:1000], expected) <= 4 * max(1, 1 / p)


def test_our_arc_sine_and_cosine_are_near_libms():
    # These chords have exact squares.
    chords = np.concatenate([np.arange(1, 2**13 + 1) / 2**12, 2.0 ** -np.arange(400)])
    space = PointSpace(np.append(0, chords)[:, None], formula_named("arc"), np.pi)
    arcs = space.distances(np.array([0]), np.arange(1, space.size))[0]
    assert ulps(arcs, 2 * np.arcsin(chords / 2)) <= 3
    angles = np.append(RNG.uniform(-2 * np.pi, 2 * np.pi, 5000), np.arange(-4, 5) * np.pi / 2)
    points = sphere_points(np.column_stack([np.zeros_like(angles), angles]))
    assert ulps(points[:, :2], np.column_stack([np.cos(angles), np.sin(angles)])) <= 2


@pytest.mark.parametrize("metric", [*SCIPYS, "pearson"])
@needs_unfused_scipy
def test_the_drop_in_keeps_scipys_bits(metric):
    expected = hierarchy.linkage(AMOUNTS, "average", metric.replace("pearson", "correlation"))
    np.testing.assert_array_equal(drop_in.linkage(AMOUNTS, "average", metric), expected)
