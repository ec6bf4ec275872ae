"""With a threshold, the tree above it waits until it is read."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from replay import replay
from samples import REDUCIBLE, sample, square
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastlinkage as fl
from fastlinkage._api.trees import adapters_tree
from fastlinkage.estimators import AgglomerativeClustering, _deferred

X = sample("blobs", 80, 3)


def model_at(threshold, linkage="ward", **parameters):
    return AgglomerativeClustering(
        None, distance_threshold=threshold, linkage=linkage, **parameters
    )


@pytest.fixture
def trees_built(monkeypatch):
    built = []
    monkeypatch.setattr(
        _deferred, "adapters_tree", lambda *a: built.append(a[1]) or adapters_tree(*a)
    )
    return built


class WithoutCount(AgglomerativeClustering):
    """Some checks set `n_clusters`, which a threshold rules out."""

    def fit(self, X, y=None):
        count, self.n_clusters = self.n_clusters, None
        try:
            return super().fit(X)
        finally:
            self.n_clusters = count


@parametrize_with_checks([WithoutCount(None, distance_threshold=4.0)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["children_", "distances_", "dendrogram_"])
def test_the_tree_is_built_once_and_only_when_read(trees_built, name):
    model = model_at(2)
    assert not hasattr(model, name)
    model.fit(X)
    fresh = clone(model)
    assert model._repr_html_()
    assert not hasattr(model, "centers_")
    assert not hasattr(fresh, name)
    assert trees_built == []
    getattr(model, name)
    assert_array_equal(model.dendrogram_.Z, fl.linkage(X, "ward"))
    assert_array_equal(model.dendrogram_.cut(height=2, strict=True), model.labels_)
    assert trees_built == ["ward"]


def test_a_pickle_holds_the_whole_tree_and_no_rows(trees_built):
    data = pickle.dumps(model_at(2).fit(X))
    assert not any(value.tobytes() in data for value in X.flat)
    assert_array_equal(pickle.loads(data).dendrogram_.Z, fl.linkage(X, "ward"))
    assert trees_built == ["ward"]


def test_later_changes_leave_the_tree_as_it_was_fitted():
    rows = X.copy()
    frame = pd.DataFrame({"size": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")})
    expected = fl.linkage(X, "ward"), fl.linkage(frame, "average", "gower")
    models = model_at(2).fit(rows), model_at(0.1, "average", metric="gower").fit(frame)
    rows[:], frame.loc[:, "size"] = 0, 0.0
    for model, Z in zip(models, expected, strict=True):
        model.set_params(linkage="single", metric="cityblock", distance_threshold=9)
        assert_array_equal(copy.copy(model).distances_, Z[:, 2])
        assert_array_equal(model.distances_, Z[:, 2])


def test_another_fit_forgets_the_deferred_tree():
    model = model_at(2).fit(X)
    assert len(model.children_) == 79
    assert len(model.fit(X[:30]).children_) == 29
    model.fit(X).set_params(n_clusters=2, distance_threshold=None).fit(X[:9])
    assert not hasattr(model, "distances_")
    assert len(model.children_) == 8


@pytest.mark.parametrize("linkage", REDUCIBLE)
def test_a_threshold_taken_from_the_heights_leaves_that_merge_out(small_pieces, linkage):
    rows = sample("blobs", 300, 24)
    heights = fl.linkage(rows, linkage)[:, 2]
    for count in range(5, 299, 21):
        assert model_at(heights[count], linkage).fit(rows).n_clusters_ == 300 - count


@pytest.mark.parametrize("linkage", REDUCIBLE)
def test_the_tree_agrees_with_the_labels_on_ties(monkeypatch, linkage):
    rows = sample("grid", 200, 2)
    model = model_at(1.9, linkage).fit(rows)

    def mirrored(rows, method, *defaults):
        Z = fl.linkage(rows[::-1], method)
        Z[:, :2] = np.where(Z[:, :2] < 200, 199 - Z[:, :2], Z[:, :2])
        return fl.Dendrogram(Z)

    is_same = np.array_equal(mirrored(rows, linkage).cut(height=1.9), model.labels_)
    assert is_same == (linkage == "single")
    monkeypatch.setattr(_deferred, "adapters_tree", mirrored)
    assert_array_equal(model.dendrogram_.cut(height=1.9), model.labels_)
    if not is_same:
        replay(model.dendrogram_.Z, square(rows), linkage)
