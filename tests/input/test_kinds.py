"""Nothing is read as the wrong kind of thing, and following an error gives the right answer."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from advice import followed
from numpy.testing import assert_allclose, assert_array_equal
from samples import same_partition, sample, square
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn import cluster as sklearn_cluster
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.neighbors import kneighbors_graph

import fastlinkage as fl
import fastlinkage.dask as fld
from fastlinkage import hierarchy
from fastlinkage._util.errors import InputError
from fastlinkage.estimators import AgglomerativeClustering, KCenter

ROWS = sample("blobs", 21, 6)
D, R = square(ROWS), np.corrcoef(ROWS)
THIRDS = np.arange(21) % 3
TREE = fl.Dendrogram(fl.linkage(ROWS))

CALLS = {
    "linkage": lambda X, **more: fl.linkage(X, "average", **more),
    "cluster": lambda X, **more: fl.cluster(X, 3, **more).centers,
    "gonzalez": lambda X, **more: fl.gonzalez(X, 3, **more).distances,
    "diameter": fl.diameter,
    "discrete_radius": fl.discrete_radius,
    "cost": lambda X, **more: fl.cost(X, THIRDS, **more),
    "certify": lambda X, **more: fl.certify(X, THIRDS, **more).lower_bound,
    "solve": lambda X, **more: fl.solve(X, 2, **more).cost,
    "spanning_tree": lambda X, **more: fl.minimum_spanning_tree(X, **more).weights,
    "threshold_graph": lambda X, **more: fl.threshold_graph(X, 4, **more).weights,
    "optimally_ordered": lambda X, **more: TREE.optimally_ordered(X, **more).cophenetic(),
    "pdist": lambda X, metric=None: fl.pdist(X, metric),
}


@pytest.fixture(params=CALLS)
def call(request):
    return CALLS[request.param]


def noisy_root():
    r = np.corrcoef(ROWS, dtype=np.float32)
    np.fill_diagonal(r, np.float32(1 - 1.2e-7))
    return np.sqrt((1 - r) / 2)


def upper(matrix):
    return matrix[np.triu_indices(len(matrix), 1)]


DISTANCES = {
    "upper": (np.triu(D), upper(D)),
    "lower": (np.tril(D), upper(D)),
    "lower, column-major": (np.asfortranarray(np.tril(D)), upper(D)),
    "lower, integers": (np.tril(D).astype(int), upper(D).astype(int)),
    "lower, NaN above": (pd.DataFrame(D).where(np.tri(21, k=-1, dtype=bool)), upper(D)),
    "upper, masked below": (np.ma.array(D, mask=np.tri(21)), upper(D)),
    "upper, inf below": (np.where(np.tri(21, k=-1), np.inf, D), upper(D)),
    "root in float32": (noisy_root(), upper(noisy_root())),
    "root, widened": (noisy_root().astype(float), upper(noisy_root())),
}


@pytest.mark.parametrize("name", DISTANCES)
def test_distances_need_their_name(call, name):
    given, condensed = DISTANCES[name]
    expected = call(squareform(condensed), metric="precomputed")
    assert_array_equal(followed(call, given, "holds distances"), expected)


SIMILARITIES = {
    "correlation": (R, 1),
    "float32 cosine": (cosine_similarity(ROWS.astype(np.float32)), 1),
    "kernel, in a frame": (pd.DataFrame(rbf_kernel(ROWS, gamma=0.01)), 1),
    "percent identity": ((100 - D.round()).astype(np.uint8), 100),
    "negated distances": (-D, 0),
}


@pytest.mark.parametrize("metric", [None, "precomputed"])
@pytest.mark.parametrize("name", SIMILARITIES)
def test_similarities_are_converted_by_the_advice(call, name, metric):
    given, top = SIMILARITIES[name]
    expected = call(squareform(upper(top - np.asarray(given, float))), metric="precomputed")
    assert_allclose(followed(call, given, "similarities", metric=metric), expected, atol=1e-6)


@pytest.mark.parametrize("side", [np.tril, np.triu])
@pytest.mark.parametrize("metric", [None, "precomputed"])
def test_one_triangle_of_similarities(side, metric):
    found = followed(CALLS["linkage"], side(R), "similarities", metric=metric)
    assert_allclose(found, fl.linkage(upper(1 - R), "average"))


@pytest.mark.parametrize("given", [D, np.tril(D), R], ids=["distances", "triangle", "similarities"])
def test_any_square_can_be_named_features(call, given):
    assert_allclose(followed(call, given, "features"), call(square(given), metric="precomputed"))


@pytest.mark.parametrize(
    "given",
    [
        np.eye(6),
        np.ones((4, 4)),
        [[0, 0], [1, 0]],
        [[0, 0, 0], [1, 0, 0], [5, 0, 0]],
        [[1, 0, 1], [1, 1, 0], [0, 1, 1]],
        sample("blobs", 30, 30),
        np.random.default_rng(0).random((30, 30)) + 1e9 * (np.arange(900) == 7).reshape(30, 30),
        np.random.default_rng(0).poisson(0.5, (30, 30)),
        sparse.random_array((30, 30), density=0.3, rng=np.random.default_rng(0)),
    ],
)
def test_ordinary_square_features_need_no_name(given):
    assert_array_equal(fl.linkage(given), fl.linkage(given, metric="euclidean"))


@pytest.mark.parametrize("metric", [None, "precomputed"])
def test_two_directions_are_averaged_by_the_advice(metric):
    tilt = 0.1 * (np.tri(21) - np.tri(21).T)
    found = followed(CALLS["linkage"], D + tilt, "average", metric=metric)
    assert_allclose(found, fl.linkage(ROWS, "average"))


@pytest.mark.parametrize("metric", [None, "precomputed"])
def test_a_frame_sorted_by_rows_alone(metric):
    names = [f"s{row}" for row in range(21)]
    frame = pd.DataFrame(D, names, names).sort_index()
    found = followed(fl.linkage, frame, "each pair", metric=metric)
    assert_allclose(found, fl.linkage(ROWS[np.argsort(names)]))
    features = pd.DataFrame(sample("blobs", 21, 21))[::-1]
    assert_array_equal(fl.linkage(features), fl.linkage(features.to_numpy()))


def test_a_noisy_diagonal_is_still_no_feature():
    with pytest.raises(ValueError, match="looks like a distance matrix"):
        fl.linkage(D + 0.1 * np.eye(21))
    with pytest.raises(ValueError, match="set its diagonal to zero"):
        fl.linkage(D + 0.1 * np.eye(21), metric="precomputed")


def test_one_neighbour_each_is_a_graph_unless_it_is_one_hot():
    nearest = kneighbors_graph(ROWS, 1, mode="distance")
    found = followed(fl.linkage, nearest.toarray(), "absent pair")
    assert_array_equal(found, fl.linkage(nearest, metric="precomputed"))
    assert len(fl.linkage(np.roll(np.eye(6), 1, axis=0))) == 5


NEIGHBOURS = kneighbors_graph(ROWS, 10, mode="distance")


@pytest.mark.parametrize(
    "given",
    [NEIGHBOURS, NEIGHBOURS.toarray(), sparse.coo_array(np.triu(D)), sparse.csc_array(np.tril(D))],
)
def test_a_graph_needs_its_name(given):
    assert_allclose(followed(fl.linkage, given, "holds distances"), fl.linkage(ROWS))
    assert_allclose(followed(fl.linkage, given, "features"), fl.linkage(given, metric="euclidean"))


def test_no_function_advises_a_graph_that_it_cannot_take():
    with pytest.raises(ValueError, match="the rows that it was made from") as caught:
        fl.gonzalez(NEIGHBOURS, 2)
    assert "precomputed" not in str(caught.value)


@pytest.mark.parametrize("metric", [None, "precomputed"])
def test_a_graph_of_similarities_is_converted_by_the_advice(metric):
    found = followed(fl.linkage, sparse.csr_array(R), "similarities", metric=metric)
    assert_allclose(found, fl.linkage(upper(1 - R)), atol=1e-12)


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pd.Index, pa.array])
def test_a_series_is_what_the_caller_says(call, make):
    assert_array_equal(followed(call, make(ROWS[:, 0]), "each value"), call(ROWS[:, :1]))
    if call is not CALLS["pdist"]:
        assert_array_equal(followed(call, make(upper(D)), "holds distances"), call(upper(D)))


def test_a_series_keeps_its_names_and_takes_new_rows():
    found = fl.gonzalez(pd.Series([0, 1, 9], list("abc")), 2, metric="cityblock")
    assert found.names.tolist() == list("abc")
    assert found.assign(pd.Series([8, 2])).tolist() == [1, 0]


@pytest.mark.parametrize("given", [[0, 1, 3, 7], pd.Series([0, 1, 3, 7])])
def test_points_on_a_line(given):
    found = followed(
        fl.linkage, given, "on a line", metric="precomputed" if hasattr(given, "iloc") else None
    )
    assert found[:, 2].tolist() == [1, 2, 4]


def test_the_advice_is_in_the_callers_language_and_pickles():
    with pytest.raises(InputError) as caught:
        fl.linkage(R)
    error = pickle.loads(pickle.dumps(caught.value))
    assert 'pass 1.0 - X with metric="precomputed"' in str(error)
    assert "--" not in str(error)
    assert "--similarity" in error.for_command()
    assert "--metric euclidean" in error.for_command()
    assert not {"X", "="} & set(error.for_command())


def test_the_drop_in_asks_about_a_series():
    assert_array_equal(
        followed(hierarchy.linkage, pd.Series(ROWS[:, 0]), "each value"), fl.linkage(ROWS[:, :1])
    )
    assert_array_equal(
        followed(hierarchy.linkage, pd.Series(upper(D)), "holds distances"), fl.linkage(upper(D))
    )


@pytest.mark.parametrize("given", [D, np.tril(D), R])
def test_adapters_keep_their_originals_reading_and_warn(given):
    expected = fl.linkage(given, metric="euclidean")
    with pytest.warns(hierarchy.ClusterWarning, match="precomputed.* to fastlinkage.linkage"):
        assert_allclose(hierarchy.linkage(given), expected)
    for model in (AgglomerativeClustering(), KCenter(2)):
        with pytest.warns(UserWarning, match="taken as observations.*precomputed"):
            model.fit(given)


def test_the_drop_in_trusts_a_named_metric():
    assert_allclose(hierarchy.linkage(R, metric="euclidean"), fl.linkage(R, metric="euclidean"))


@pytest.mark.parametrize("given", [np.triu(D), np.tril(D), np.triu(D) + 9 * np.tril(D[::-1], -1)])
def test_the_estimator_reads_the_upper_triangle_unless_it_is_empty(given):
    keywords = {"metric": "precomputed", "linkage": "average", "compute_distances": True}
    ours = AgglomerativeClustering(3, **keywords).fit(given)
    theirs = sklearn_cluster.AgglomerativeClustering(3, **keywords).fit(D)
    assert_allclose(ours.distances_, theirs.distances_)
    assert same_partition(ours.labels_, theirs.labels_)


@pytest.mark.parametrize("given", [D, np.tril(D), R, noisy_root()])
def test_dask_asks_too(given):
    found = followed(fld.linkage, da.from_array(given, chunks=8), "features")
    assert_allclose(found, fl.linkage(given, metric="euclidean"))


def test_dask_takes_square_counts():
    counts = np.random.default_rng(0).poisson(3, (30, 30))
    assert_array_equal(fld.linkage(da.from_array(counts, chunks=8))[:, 2], fl.linkage(counts)[:, 2])
