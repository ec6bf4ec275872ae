"""FeatureAgglomeration, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from samples import same_partition, sample
from sklearn import cluster
from sklearn.feature_extraction import grid_to_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastlinkage.estimators import FeatureAgglomeration

X = sample("blobs", 36, 20).T


@parametrize_with_checks([FeatureAgglomeration()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 5},
        {"n_clusters": 7, "linkage": "average", "metric": "cosine", "pooling_func": np.median},
        {"n_clusters": None, "distance_threshold": 7.0, "linkage": "complete"},
        {"n_clusters": 6, "connectivity": grid_to_graph(6, 6), "compute_distances": True},
    ],
)
def test_it_pools_as_scikit_learn_does(options):
    ours, theirs = FeatureAgglomeration(**options), cluster.FeatureAgglomeration(**options)
    restored = [model.fit(X).inverse_transform(model.transform(X + 1)) for model in (ours, theirs)]
    np.testing.assert_allclose(*restored)
    assert same_partition(ours.labels_, theirs.labels_)
    assert {name for name in vars(theirs) if name.endswith("_")} <= vars(ours).keys()
    assert ours.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()
    np.testing.assert_array_equal(ours.inverse_transform(np.arange(ours.n_clusters_)), ours.labels_)


def test_frames_and_blanks():
    frame = pd.DataFrame({"a": [0, 1, np.nan], "b": [9.0, 7, 8], "c": [2.0, 1, 3]})
    model = FeatureAgglomeration(nan_policy="omit", pooling_func=np.nanmean)
    pooled = model.set_output(transform="pandas").fit_transform(frame)
    assert pooled.to_numpy().tolist() == [[1, 9], [1, 7], [3, 8]]
    assert model.dendrogram_.names.tolist() == ["a", "b", "c"]


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="pooling_func"):
        FeatureAgglomeration(pooling_func="mean").fit(X)
    with pytest.raises(ValueError, match="n_clusters must be from 1 to 36"):
        FeatureAgglomeration(37).fit(X)
    with pytest.raises(ValueError, match="each of the 2 clusters"):
        FeatureAgglomeration().fit(X).inverse_transform(X)
