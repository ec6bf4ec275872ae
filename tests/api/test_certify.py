import numpy as np
import pytest
from brute_force import optimum, partition_cost, random_matrix
from samples import SHAPES, line, sample, square
from scipy.spatial import distance

import fastlinkage as fl


def assert_is_proof(proof, D, labels, X=None):
    """Check the certificate as a user would, and then against the true optimum."""
    n, k, objective, witnesses = len(D), len(set(labels)), proof.objective, proof.witnesses
    assert proof.k == k
    assert proof.cost == pytest.approx(partition_cost(D, labels, objective, X), rel=1e-9)
    if objective == "spacing":
        ends = np.eye(n)[witnesses]
        assert len(witnesses) == np.linalg.matrix_rank(ends[:, 0] - ends[:, 1]) == n - k + 1
        assert proof.upper_bound == D[*witnesses.T].max() == optimum(D, k, objective)
        assert proof.lower_bound == proof.cost
        return
    assert len(set(witnesses)) == k + 1
    least = distance.squareform(D[np.ix_(witnesses, witnesses)]).min()
    reach_of_two = np.sort(D[witnesses], axis=0)[1].min()
    bounds = {"diameter": least, "radius": least / 2, "discrete_radius": reach_of_two}
    assert proof.lower_bound == pytest.approx(bounds[objective], rel=1e-12)
    assert proof.lower_bound <= optimum(D, k, objective, X) * (1 + 1e-9)
    assert proof.upper_bound == proof.cost


@pytest.mark.parametrize("objective", ["diameter", "radius", "discrete_radius", "spacing"])
@pytest.mark.parametrize("shape", SHAPES)
def test_witnesses_prove_the_bound(shape, objective):
    X, labels = sample(shape, 6, 2), np.arange(6) % 3
    assert_is_proof(fl.certify(X, labels, objective), square(X), labels, X)


@pytest.mark.parametrize("objective", ["diameter", "discrete_radius", "spacing"])
@pytest.mark.parametrize("seed", range(6))
def test_bounds_need_no_triangle_inequality(seed, objective):
    D, labels = random_matrix(7, seed), np.arange(7) % (2 + seed % 3)
    assert_is_proof(fl.certify(D, labels, objective, metric="precomputed"), D, labels)


def test_more_starts_give_a_better_bound():
    X = line(5, 0, 10)
    assert fl.gonzalez(X, 1).radius == 5
    assert fl.certify(X, [0, 0, 0]).lower_bound == 10


def test_ratio_at_the_extremes():
    X = line(0, 0, 5)
    assert fl.certify(X, [0, 1, 2]).ratio == fl.certify(X, [0, 0, 1]).ratio == 1
    assert fl.certify(X, [0, 1, 1]).ratio == fl.certify(X, [0, 1, 1], "spacing").ratio == np.inf
    assert fl.certify(X, [0, 0, 0], "spacing").ratio == 1
    assert "within a factor 1.334" in repr(fl.certify(line(0, 1, 3, 7), list("aabb")))
