import numpy as np
import pandas as pd
import pytest
from samples import line, same_partition, sample, square
from scipy.spatial import distance
from sklearn import cluster
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastlinkage as fl
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage.estimators import AgglomerativeClustering, KCenter

X = sample("blobs", 80, 3)


@parametrize_with_checks([AgglomerativeClustering(), KCenter(3)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_parameters_are_scikit_learns():
    expected = cluster.AgglomerativeClustering().get_params()
    assert AgglomerativeClustering().get_params() == {
        **expected,
        "nan_policy": None,
        "n_jobs": None,
    }


@pytest.mark.parametrize("linkage", ["ward", "complete", "average", "single"])
@pytest.mark.parametrize("cut", [{"n_clusters": 4}, {"n_clusters": None, "distance_threshold": 2}])
def test_the_attributes_are_scikit_learns(linkage, cut):
    ours, theirs = (
        estimator(linkage=linkage, compute_distances=True, **cut).fit(X)
        for estimator in (AgglomerativeClustering, cluster.AgglomerativeClustering)
    )
    assert same_partition(ours.labels_, theirs.labels_)
    np.testing.assert_array_equal(ours.children_, np.sort(theirs.children_))
    np.testing.assert_allclose(ours.distances_, theirs.distances_)
    for name in ("n_clusters_", "n_leaves_", "n_connected_components_", "n_features_in_"):
        assert getattr(ours, name) == getattr(theirs, name)


def test_the_threshold_is_strict():
    model = AgglomerativeClustering(None, linkage="single", distance_threshold=2)
    assert model.fit_predict(line(0, 1, 3, 7)).tolist() == [0, 0, 1, 2]
    model.set_params(n_clusters=2, distance_threshold=None).fit(X)
    assert not hasattr(model, "distances_")


@pytest.mark.parametrize("linkage", METHODS)
def test_every_method_in_a_pipeline(linkage, tmp_path):
    model = AgglomerativeClustering(5, linkage=linkage, memory=str(tmp_path))
    expected = fl.cluster(scale(X), 5, method=linkage).labels
    np.testing.assert_array_equal(make_pipeline(StandardScaler(), model).fit_predict(X), expected)
    assert list(tmp_path.rglob("output.pkl"))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AgglomerativeClustering(connectivity=np.eye(8)), "connectivity has 8 rows"),
        (AgglomerativeClustering(distance_threshold=1), "the other to None"),
        (AgglomerativeClustering(81), "n_clusters must be from 1 to 80"),
        (AgglomerativeClustering(linkage="mean"), "linkage must be one of"),
        (AgglomerativeClustering(None, distance_threshold=1, compute_full_tree=False), "full_tree"),
        (AgglomerativeClustering(metric="cosine"), "only for Euclidean"),
        (KCenter(radius=1), "the other to None"),
        (KCenter(81), "n_samples=80"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "seuclidean"])
def test_kcenter_measures_new_rows_as_it_did_the_old(metric):
    model, new = KCenter(6, metric=metric).fit(X), sample("blobs", 30, 3, 1)
    fixed = {"V": X.var(axis=0, ddof=1)} if metric == "seuclidean" else {}
    expected = distance.cdist(new, X[fl.gonzalez(X, 6, metric=metric).centers], metric, **fixed)
    np.testing.assert_allclose(model.transform(new), expected)
    np.testing.assert_array_equal(model.predict(new), expected.argmin(axis=1))


def test_a_precomputed_matrix():
    D, plain = square(X), KCenter(None, radius=3).fit(X)
    model = KCenter(None, radius=3, metric="precomputed").fit(D)
    assert model.radius_ <= 3
    np.testing.assert_allclose(model.transform(D[:9]), plain.transform(X[:9]))
    np.testing.assert_array_equal(model.predict(D), plain.labels_)
    labels = AgglomerativeClustering(3, metric="precomputed", linkage="average").fit_predict(D)
    np.testing.assert_array_equal(labels, fl.cluster(X, 3, method="average").labels)


def test_kcenter_makes_features_for_a_pipeline():
    frame, y = pd.DataFrame(X, columns=list("abc")), X[:, 0] > np.median(X[:, 0])
    pipeline = make_pipeline(KCenter(5).set_output(transform="pandas"), LogisticRegression())
    assert pipeline.fit(frame, y).score(frame, y) > 0.8
    assert list(pipeline[1].feature_names_in_) == [f"kcenter{place}" for place in range(5)]


@pytest.mark.parametrize("metric", ["jaccard", "Tanimoto", "hamming", "dice"])
def test_packed_bits_stay_packed(monkeypatch, metric):
    bits = np.random.default_rng(0).random((60, 100)) < 0.3
    packed = fl.PackedBits(np.packbits(bits, axis=1), 100)
    centers = KCenter(5, metric=metric).fit(packed)
    expected = KCenter(5, metric=metric).fit(bits)
    np.testing.assert_array_equal(centers.cluster_centers_, expected.cluster_centers_)
    np.testing.assert_array_equal(expected.transform(packed), centers.transform(bits))

    monkeypatch.setattr(fl.PackedBits, "toarray", None)
    np.testing.assert_array_equal(centers.predict(packed), expected.labels_)
    for options in {"n_clusters": 4}, {"n_clusters": None, "distance_threshold": 0.5}:
        model = AgglomerativeClustering(linkage="average", metric=metric, **options)
        labels, children = model.fit(bits).labels_, model.children_
        np.testing.assert_array_equal(model.fit(packed).labels_, labels)
        np.testing.assert_array_equal(model.children_, children)
        assert model.n_features_in_ == 100


@pytest.mark.parametrize("metric", ["hamming", "matching", "hamm", "ha", "H"])
def test_large_codes_stay_distinct_under_every_name_of_hamming(metric):
    X = 2**60 + np.array([[0, 0], [1, 0], [2, 3]])
    fitted = AgglomerativeClustering(metric=metric, linkage="complete", compute_distances=True)
    assert fitted.fit(X).distances_.tolist() == [0.5, 1.0]
