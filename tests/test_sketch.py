"""A sketch never hides a neighbour, on the inputs where rounding to 16 bits does the most harm."""

import numpy as np
import pytest
from replay import replay
from samples import same_partition
from scipy.cluster import hierarchy
from scipy.spatial import distance
from test_gonzalez import assert_is_plain_scan

import fastlinkage as fl
from fastlinkage import _sketches
from fastlinkage._inputs import describe
from fastlinkage._job import Job
from fastlinkage._kernels.product_space import ProductSpace

N = 160


def near_duplicates(rng, d):
    noise = rng.normal(size=(N, d)) * 10.0 ** rng.integers(-13, -1, (N, 1))
    return rng.normal(size=(20, d))[rng.integers(20, size=N)] + noise


def one_hot(rng, d):
    X = np.zeros((N, d))
    X[np.arange(N)[:, None], rng.integers(d, size=(N, 2))] = 1
    return X


def one_far_row(rng, d):
    X = rng.normal(size=(N, d))
    X[0] *= 1e30
    return X


WEAK_SPOTS = {
    "plain": lambda rng, d: rng.normal(size=(N, d)),
    "near duplicates": near_duplicates,
    "offset": lambda rng, d: 1e4 + rng.normal(size=(N, d)),
    "tight and far": lambda rng, d: (
        1e6 * rng.normal(size=(3, d))[rng.integers(3, size=N)] + rng.normal(size=(N, d))
    ),
    "many magnitudes": lambda rng, d: rng.normal(size=(N, d)) * 10 ** rng.uniform(-20, 20, (N, 1)),
    "one long column": lambda rng, d: rng.normal(size=(N, d)) * np.append(1e5, np.ones(d - 1)),
    "equal distances": one_hot,
    "signs": lambda rng, d: rng.choice([-1.0, 1.0], (N, d)),
    "one far row": one_far_row,
}
weak_spots = pytest.mark.parametrize("shape", WEAK_SPOTS)


def rows(shape, d):
    return WEAK_SPOTS[shape](np.random.default_rng(0), d)


def exact_and_space(X, metric, job):
    space = describe(X, metric, {}, job).space
    return space.distances(np.arange(len(X)), np.arange(len(X))), space


@pytest.fixture
def always_sketch(small_pieces, monkeypatch):
    monkeypatch.setattr(_sketches, "is_sharp", lambda space, job: True)


@weak_spots
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "correlation"])
@pytest.mark.parametrize("d", [21, 384, 3001])
def test_bounds_are_below_distances(each_instruction_set, shape, metric, d):
    with Job() as job:
        D, space = exact_and_space(rows(shape, d), metric, job)
        sketch = _sketches.sketch_of(space, job)
    bounds = each_instruction_set(lambda: sketch.distances(np.arange(N), np.arange(N)))
    assert len({matrix.tobytes() for matrix in bounds}) == 1
    assert (bounds[0] <= D).all()
    if shape in ("plain", "offset", "signs") and metric == "euclidean":
        assert (bounds[0] >= 0.99 * D).all()


@pytest.mark.parametrize("scale", [1e-300, 1e-130, 1e130, 1e300])
def test_bounds_at_extreme_scales(scale):
    with Job() as job:
        D, space = exact_and_space(rows("plain", 30) * scale, "euclidean", job)
        bounds = _sketches.sketch_of(space, job).distances(np.arange(N), np.arange(N))
    assert ((bounds >= 0.999 * D) & (bounds <= D)).all()


@weak_spots
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
def test_products_differ_from_distances_only_by_rounding(shape, metric):
    with Job() as job:
        D, space = exact_and_space(rows(shape, 384), metric, job)
    products = ProductSpace(space).distances(np.arange(N), np.arange(N))
    np.testing.assert_allclose(products, D, rtol=2e-13, atol=0)


@weak_spots
@pytest.mark.parametrize(
    ("method", "metric", "algorithm"),
    [
        ("single", "euclidean", "boruvka"),
        ("complete", "cosine", "lists"),
        ("average", "euclidean", "lists"),
        ("average", "euclidean", "scan"),
        ("complete", "cosine", "scan"),
        ("centroid", "euclidean", "scan"),
        ("average", "cosine", "means"),
        ("weighted", "sqeuclidean", "means"),
        ("ward", "euclidean", "means"),
        ("centroid", "euclidean", "means"),
    ],
)
def test_trees_are_right(always_sketch, shape, method, metric, algorithm):
    X = rows(shape, 40)
    Z = fl.linkage(X, method, metric, algorithm=algorithm)
    replay(Z, distance.squareform(fl.pdist(X, metric)), method)


@weak_spots
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_graphs_and_centres_are_right(always_sketch, shape, metric):
    X = rows(shape, 40)
    D = distance.squareform(fl.pdist(X, metric))
    t = np.sort(D, axis=None)[8 * N]
    graph = fl.threshold_graph(X, t, metric=metric)
    np.testing.assert_array_equal(graph.edges, np.argwhere(np.triu(t >= D, 1)))
    labels = fl.cluster(X, threshold=t, method="single", metric=metric).labels
    np.testing.assert_array_equal(labels, graph.components())
    tree = fl.minimum_spanning_tree(X, metric, algorithm="boruvka")
    np.testing.assert_array_equal(tree.weights, D[*tree.edges.T])
    centers = fl.gonzalez(X, 110, metric=metric)
    assert_is_plain_scan(centers, D, [0], 110)
    np.testing.assert_array_equal(centers.assign(X), D[centers.centers].argmin(axis=0))


def test_complete_heights_of_wide_rows_are_distances_to_the_bit():
    X = np.random.default_rng(0).normal(size=(1500, 100))
    tree = fl.agglomerate(X, "complete", "cosine")
    assert tree.algorithm == "lists"
    assert np.isin(tree.Z[:, 2], fl.pdist(X, "cosine")).all()


def test_a_blunt_sketch_is_not_used():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(1500, 200))
    far = 1e6 * rng.normal(size=(2, 200))[rng.integers(2, size=1500)]
    assert fl.agglomerate(noise, "ward").algorithm == "means"
    assert fl.agglomerate(noise + far, "ward").algorithm != "means"


@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted"])
@pytest.mark.parametrize("threshold", [0.15, 0.95])
def test_groups_of_embeddings_are_scipys(method, threshold):
    """The second threshold makes one component of everything."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 48))[rng.integers(400, size=3100)] + 0.4 * rng.normal(size=(3100, 48))
    expected = hierarchy.fcluster(hierarchy.linkage(X, method, "cosine"), threshold, "distance")
    found = fl.cluster(X, threshold=threshold, method=method, metric="cosine")
    assert same_partition(found.labels, expected)
