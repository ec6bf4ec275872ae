"""HDBSCAN, against scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from forms import packed
from samples import needs_unfused_scipy, same_partition, sample, square
from scipy import sparse
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import squareform
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastlinkage as fl
from fastlinkage._dendrogram.cuts import stable_clusters
from fastlinkage.estimators import HDBSCAN


def theirs(X, *arguments, **options):
    return cluster.HDBSCAN(*arguments, copy=True, **options).fit(X)


def tree_of(model):
    return np.array(model._single_linkage_tree_.tolist(), float)


def assert_same_labels(a, b):
    assert same_partition(a, b)
    np.testing.assert_array_equal(np.minimum(a, 0), np.minimum(b, 0))


@parametrize_with_checks([HDBSCAN()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_it_has_every_parameter():
    assert cluster.HDBSCAN().get_params().keys() <= HDBSCAN().get_params().keys()


@pytest.mark.parametrize("shape", ["blobs", "uneven", "hubs"])
@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize("options", [{}, {"max_cluster_size": 30}, {"allow_single_cluster": True}])
def test_without_ties_every_option_is_scikit_learn_s(shape, method, options):
    X = sample(shape, 200, 2)
    options = {"cluster_selection_method": method, **options}
    for size in (4, 15, 150):
        ours = HDBSCAN(size, 1, store_centers="both", **options).fit(X)
        expected = theirs(X, size, 1, store_centers="both", **options)
        assert_same_labels(ours.labels_, expected.labels_)
        np.testing.assert_allclose(ours.probabilities_, expected.probabilities_)
        order = [expected.labels_[ours.labels_ == c][0] for c in range(ours.labels_.max() + 1)]
        np.testing.assert_allclose(ours.centroids_, expected.centroids_[order])
        np.testing.assert_array_equal(ours.medoids_, expected.medoids_[order])


@pytest.mark.parametrize("method", ["eom", "leaf"])
def test_clusters_that_part_below_epsilon_stay_together(method):
    # By the definition, since scikit-learn 1.9 fails on this option under NumPy 2.4.
    X = sample("uneven", 300, 2)
    plain = HDBSCAN(4, cluster_selection_method=method).fit(X)
    (rows,) = (plain.labels_ >= 0).nonzero()
    is_same = np.equal.outer(*2 * [plain.labels_[rows]])
    heights = squareform(plain.dendrogram_.cophenetic())[np.ix_(rows, rows)]
    for epsilon in np.quantile(np.unique(heights[~is_same]), [0.1, 0.4, 0.7]) * 1.000001:
        model = HDBSCAN(4, cluster_selection_method=method, cluster_selection_epsilon=epsilon)
        labels = model.fit_predict(X)[rows]
        assert labels.min() == 0
        np.testing.assert_array_equal(np.equal.outer(labels, labels), is_same | (heights < epsilon))
    whole = HDBSCAN(4, cluster_selection_epsilon=1e9, allow_single_cluster=True)
    assert (whole.fit_predict(X) == 0).all()


@pytest.mark.parametrize("shape", ["blobs", "uneven", "duplicates"])
@pytest.mark.parametrize(("d", "alpha"), [(2, 1), (2, 1.5), (9, 1), (9, 0.8)])
@needs_unfused_scipy
def test_with_ties_the_tree_and_the_choice_are_each_scikit_learn_s(shape, d, alpha):
    X = sample(shape, 500, d)
    ours, expected = HDBSCAN(12, alpha=alpha).fit(X), theirs(X, 12, alpha=alpha)
    np.testing.assert_allclose(ours.dendrogram_.cophenetic(), cophenet(tree_of(expected)), 1e-9)
    labels, strengths = stable_clusters(tree_of(expected), 12)
    assert_same_labels(labels, expected.labels_)
    np.testing.assert_allclose(strengths, expected.probabilities_)
    assert adjusted_rand_score(ours.labels_, expected.labels_) > 0.95
    height = ours.dendrogram_.Z[400, 2] * 1.0001
    assert_same_labels(ours.dbscan_clustering(height, 3), expected.dbscan_clustering(height, 3))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rows_that_cannot_be_measured_are_marked(form):
    X = sample("far clusters", 100, 2)
    X[3], X[5, 1], X[8, 0] = (np.inf, np.nan), np.inf, np.nan
    ours, expected = HDBSCAN(store_centers="both").fit(form(X)), theirs(X)
    assert ours.labels_[[3, 5, 8]].tolist() == [-3, -2, -3]
    assert_same_labels(ours.labels_, expected.labels_)
    np.testing.assert_allclose(ours.probabilities_, expected.probabilities_, 1e-6)
    assert_same_labels(ours.dbscan_clustering(99), expected.dbscan_clustering(99))
    assert ours.centroids_.shape == ours.medoids_.shape == (6, 2)
    with pytest.raises(ValueError, match="row 3"):
        HDBSCAN(nan_policy="raise").fit(form(X))


def test_every_form_of_input():
    rng, truth = np.random.default_rng(0), np.arange(60) % 3
    bits = (rng.random((3, 64)) < 0.5)[truth] ^ (rng.random((60, 64)) < 0.03)
    blanks = np.where(rng.random(bits.shape) < 0.05, np.nan, bits)
    frame = pd.DataFrame({"kind": np.array(list("abc"))[truth], "size": rng.random(60)})
    for X, options in [
        *((X, {"metric": "tanimoto"}) for X in (bits, packed(bits), sparse.csr_array(bits))),
        (bits, {"metric": "minkowski", "metric_params": {"p": 3}}),
        (blanks, {"nan_policy": "omit"}),
        (blanks, {"metric_params": {"nan_policy": "omit"}}),
        (frame, {"metric": "gower"}),
        (["a" * (1 + 9 * k) for k in truth], {"metric": lambda a, b: abs(len(a) - len(b))}),
    ]:
        model = HDBSCAN(12, 3, store_centers="medoid", **options).fit(X)
        assert model.labels_.tolist() == truth.tolist()
        assert len(model.medoids_) == 3
    graph = fl.threshold_graph(bits, 4)
    for X in (
        square(bits),
        graph,
        graph.to_scipy(),
        np.where(square(bits) > 4, np.inf, square(bits)),
    ):
        assert HDBSCAN(12, 3, metric="precomputed").fit_predict(X).tolist() == truth.tolist()


def test_it_is_the_stable_cut_of_the_function_s_tree():
    frame = pd.DataFrame(sample("uneven", 400, 3), index=[f"r{k}" for k in range(400)])
    model = pickle.loads(pickle.dumps(HDBSCAN(10, metric="cityblock").fit(frame)))
    tree = fl.agglomerate(frame, "single", "cityblock", min_samples=10)
    np.testing.assert_array_equal(model.labels_, tree.stable_cut(10))
    assert (model.dendrogram_.metric, model.dendrogram_.names[7]) == ("cityblock", "r7")


@pytest.mark.parametrize(
    "options",
    [
        {"min_cluster_size": 1},
        {"min_samples": 0},
        {"min_samples": 21},
        {"max_cluster_size": 0},
        {"cluster_selection_epsilon": -1},
        {"alpha": 0},
        {"algorithm": "prim"},
        {"cluster_selection_method": "best"},
        {"allow_single_cluster": "no"},
        {"metric_params": 3},
        {"store_centers": "mean"},
        {"store_centers": "both", "metric": "precomputed"},
    ],
)
def test_bad_parameters_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        HDBSCAN(**options).fit(sample("blobs", 20, 2))
