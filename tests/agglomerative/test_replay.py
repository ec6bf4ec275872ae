"""The checker accepts right trees and rejects wrong ones."""

import numpy as np
import pytest
from replay import WrongTree, replay
from samples import METHODS, line, sample, square
from scipy.cluster import hierarchy

X = sample("blobs", 40, 3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", ["blobs", "grid", "duplicates"])
def test_accepts_scipy(method, shape):
    points = sample(shape, 40, 3)
    replay(hierarchy.linkage(points, method), square(points), method)


@pytest.mark.parametrize("method", METHODS)
def test_rejects_every_other_method(method):
    for other in set(METHODS) - {method}:
        with pytest.raises(WrongTree):
            replay(hierarchy.linkage(X, other), square(X), method)


def test_accepts_either_side_of_a_tie():
    D = square(line(0, 1, 2))
    replay(np.array([[0, 1, 1, 2], [2, 3, 2, 3.0]]), D, "complete")
    replay(np.array([[1, 2, 1, 2], [0, 3, 2, 3.0]]), D, "complete")


def test_rejects_a_true_height_for_a_pair_that_is_not_closest():
    with pytest.raises(WrongTree, match="but a pair is at 1"):
        replay(np.array([[1, 2, 2, 2], [0, 3, 3, 3.0]]), square(line(0, 1, 3)), "complete")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        (2, lambda value: value * (1 + 1e-7), "has height"),
        (2, lambda value: np.nan, "has height"),
        (3, lambda value: value + 1, "wrong count"),
        (0, lambda value: 40, "live clusters"),
    ],
)
def test_rejects_a_damaged_last_merge(method, column, change, message):
    Z = hierarchy.linkage(X, method)
    Z[-1, column] = change(Z[-1, column])
    with pytest.raises(WrongTree, match=message):
        replay(Z, square(X), method)


def test_rejects_a_short_tree():
    with pytest.raises(WrongTree, match="shape"):
        replay(hierarchy.linkage(X)[:-1], square(X), "single")
