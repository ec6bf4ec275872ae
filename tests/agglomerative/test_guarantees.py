"""What is proven about the objectives and the methods, and the instances that mark the limits.

The analysis of complete linkage is from Ackermann, Blömer, Kuntze and Sohler (arXiv 1012.3697).
"""

from itertools import product

import numpy as np
import pytest
from brute_force import optimum, random_matrix
from samples import SHAPES, line, same_partition, sample, square
from scipy.spatial import distance

import fastlinkage as fl

WIDTHS = ["diameter", "radius", "discrete_radius"]
ROUNDING = 1 + 1e-9


def assert_are_related(diameter, radius, discrete):
    assert discrete <= diameter <= 2 * discrete * ROUNDING
    assert discrete / 2 / ROUNDING <= radius <= discrete * ROUNDING


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
def test_the_three_widths_bound_each_other(shape, metric):
    X, labels = sample(shape, 40, 3), np.arange(40) % 3
    assert_are_related(*(fl.cost(X, labels, objective, metric=metric) for objective in WIDTHS))


@pytest.mark.parametrize("shape", SHAPES)
def test_gonzalez_is_within_two_of_each_optimum(shape):
    X = sample(shape, 7, 2)
    optima = [optimum(square(X), 3, objective, X) for objective in WIDTHS]
    assert_are_related(*optima)
    for start in range(7):
        found = fl.gonzalez(X, 3, start=start)
        assert found.radius <= min(optima[0], 2 * optima[1], 2 * optima[2]) * ROUNDING
        for objective, best in zip(WIDTHS, optima, strict=True):
            assert fl.cost(X, found.labels, objective) <= 2 * best * ROUNDING
    best_discrete = fl.solve(X, 3, "discrete_radius", np.inf)
    assert fl.cost(X, best_discrete.labels) <= 2 * optima[0] * ROUNDING


@pytest.mark.parametrize("seed", range(4))
def test_single_linkage_has_the_greatest_spacing_in_any_matrix(seed):
    D = random_matrix(7, seed)
    y = distance.squareform(D)
    for k in range(1, 8):
        assert fl.cost(y, fl.cluster(y, k, method="single"), "spacing") == optimum(D, k, "spacing")


@pytest.mark.parametrize("seed", range(4))
def test_gonzalez_leaves_witnesses_in_any_matrix(seed):
    D = random_matrix(8, seed)
    found = fl.gonzalez(D, 2, metric="precomputed")
    witnesses = [*found.centers, found.distances.argmax()]
    assert distance.squareform(D[np.ix_(witnesses, witnesses)]).min() >= found.radius
    assert optimum(D, 2, "diameter") >= found.radius
    assert optimum(D, 2, "discrete_radius") >= np.sort(D[witnesses], axis=0)[1].min()


def test_a_partition_can_be_tighter_than_its_covering_radius():
    X = line(0, 1, 2)
    found = fl.gonzalez(X, 1)
    assert (fl.cost(X, found.labels, "discrete_radius"), found.radius) == (1, 2)


@pytest.mark.parametrize("shape", SHAPES)
def test_clusters_at_a_threshold_in_terms_of_its_graph(shape):
    X = sample(shape, 60, 2)
    t = np.quantile(fl.pdist(X), 0.1)
    graph, tree = fl.threshold_graph(X, t), fl.minimum_spanning_tree(X)
    short = tree.edges[tree.weights <= t]
    components = graph.components()
    assert (components[short[:, 0]] == components[short[:, 1]]).all()
    assert len(set(components)) == len(X) - len(short)
    cliques, labels = list(map(set, graph.cliques())), fl.cluster(X, threshold=t).labels
    for label in set(labels):
        assert any(set(np.flatnonzero(labels == label)) <= clique for clique in cliques)


def test_complete_linkage_clusters_need_not_be_maximal_cliques():
    X = line(0, 10, 21, 30)
    assert sorted(fl.threshold_graph(X, 25).cliques()) == [[0, 1, 2], [1, 2, 3]]
    assert fl.cluster(X, threshold=25).labels.tolist() == [0, 0, 1, 1]


def test_complete_linkage_is_three_times_off_in_the_plane():
    inner = [(-15, 9994), (9975, -3), (-4, -9978), (-9984, -9)]
    X = np.array([*inner, (-10019, 19997), (19986, 9985), (9992, -19980), (-19997, -9998)])
    best = fl.solve(X, 4, time_limit=np.inf, metric="chebyshev")
    assert best.cost == optimum(square(X, "chebyshev"), 4, "diameter") == 10013
    assert fl.cost(X, fl.cluster(X, 4, metric="chebyshev"), metric="chebyshev") == 29965


@pytest.mark.parametrize(("k", "complete"), [(4, 2.001), (8, 3.003), (16, 4.006)])
@pytest.mark.parametrize(("s", "p"), [(1, 1), (0.503, 1), (1, 2), (1, 3)])
def test_complete_linkage_is_off_by_a_factor_that_grows_with_k(k, complete, s, p):
    n_bits = k.bit_length() - 1
    strings = np.array(list(product([0, 1], repeat=n_bits))) * (1 + np.arange(n_bits) / 1000)
    X = np.array([[*axis, *string] for axis in s * np.eye(k) for string in strings])
    norm = {"metric": "minkowski", "p": p}
    best, flat = fl.solve(X, k, time_limit=np.inf, **norm), fl.cluster(X, k, **norm)
    assert best.cost == pytest.approx(s * 2 ** (1 / p))
    assert fl.cost(X, np.arange(k * k) % k, **norm) == pytest.approx(best.cost)
    assert same_partition(flat.labels, np.arange(k * k) // k)
    assert fl.cost(X, flat, **norm) == pytest.approx(complete ** (1 / p), rel=1e-9 + (p > 1) / 500)


def test_without_a_metric_no_factor_holds_but_the_certificate_does():
    M = 10**6
    y = np.array([10, 14, M + 12, M + 8, M + 5, 9, 6, 1, M + 7, M + 11, 4, 2, 13, 15, 3])
    assert not fl.check_metric(y).ok
    best = fl.solve(y, 2, time_limit=np.inf)
    assert best.cost == optimum(distance.squareform(y), 2, "diameter") == 15
    for found in [fl.cluster(y, 2), *(fl.gonzalez(y, 2, start=row) for row in range(6))]:
        proof = fl.certify(y, found)
        assert proof.cost > M
        assert proof.ratio >= proof.cost / 15
