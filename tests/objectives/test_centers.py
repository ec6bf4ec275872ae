import pickle

import numpy as np
import pytest
from samples import SHAPES, line, sample, square
from scipy.spatial import distance

import fastlinkage as fl
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._objectives import extents


def plain_centers(D, labels):
    clusters = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    return [rows[D[np.ix_(rows, rows)].max(axis=1).argmin()] for rows in clusters]


@pytest.mark.parametrize("shape", SHAPES)
def test_centers_of_every_method(monkeypatch, shape):
    monkeypatch.setattr(extents, "FEW_ITEMS", 30)
    X = sample(shape, 120, 2)
    for method in METHODS:
        flat = fl.cluster(X, 6, method=method)
        assert flat.centers.tolist() == plain_centers(square(X), flat.labels)


def test_an_offset_does_not_move_the_centers():
    X = np.round(1024 * sample("blobs", 200, 2)) / 1024
    for offset in (1e8, [5e5, 5e6]):
        np.testing.assert_array_equal(fl.cluster(X + offset, 4).centers, fl.cluster(X, 4).centers)


@pytest.mark.parametrize(
    ("form", "metric"),
    [
        (lambda X: X, None),
        (lambda X: X.astype(np.float32), lambda a, b: abs(a - b).sum()),
        (distance.pdist, None),
        (square, "precomputed"),
        (lambda X: np.asfortranarray(square(X)), "precomputed"),
        (lambda X: np.pad(square(X), 1)[1:-1, 1:-1], "precomputed"),
    ],
)
def test_a_change_to_x_never_gives_wrong_centers(form, metric):
    X = form(line(0, 1, 3, 20, 24, 25))
    read, pickled, unread = (fl.cluster(X, 2, metric=metric) for _ in range(3))
    assert read.centers.tolist() == [1, 4]
    stored = pickle.dumps(pickled)
    X[[0, 1]] = X[[1, 0]]
    assert read.centers.tolist() == pickle.loads(stored).centers.tolist() == [1, 4]
    with pytest.raises(RuntimeError, match="X has changed"):
        _ = unread.centers
    copy = pickle.loads(pickle.dumps(unread))
    assert copy.labels.tolist() == [0, 0, 0, 1, 1, 1]
    with pytest.raises(RuntimeError, match="no centres"):
        _ = copy.centers
