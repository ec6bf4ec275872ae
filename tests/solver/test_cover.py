"""The fewest centres within a radius, against brute force and an integer programme."""

import itertools
import math
import time

import numpy as np
import pytest
from forms import packed, peak_memory
from samples import SHAPES, line, sample
from scipy import optimize, sparse
from scipy.spatial.distance import squareform

import fastlinkage as fl
from fastlinkage._neighbors.adjacency import NeighborLists
from fastlinkage._runtime.deadline import TimedJob
from fastlinkage._solver import ball_search, cover_search, site_search
from fastlinkage._solver.balls import Balls
from fastlinkage._solver.demand import Demand


def fewest(is_near, n_spare):
    n = len(is_near)
    for k in itertools.count(1):
        subsets = np.array(list(itertools.combinations(range(n), k)))
        if is_near[subsets].any(axis=1).sum(axis=1).max() >= n - n_spare:
            return k


def by_programme(is_near, n_spare, is_whole=True):
    n = len(is_near)
    costs = np.repeat([1.0, 0.0], n)
    rules = [(np.hstack([is_near, np.eye(n)]), 1, np.inf), (1 - costs, 0, n_spare)]
    return optimize.milp(costs, integrality=costs * is_whole, bounds=(0, 1), constraints=rules).fun


def check(found, D, radius, n_spare, best):
    gaps = D[:, found.centers]
    assert (np.diff(found.centers) > 0).all()
    np.testing.assert_array_equal(found.distances, gaps.min(axis=1))
    expected = np.where(found.distances <= radius, gaps.argmin(axis=1), -1)
    expected[found.centers] = np.arange(len(found.centers))
    np.testing.assert_array_equal(found.labels, expected)
    assert np.count_nonzero(found.labels < 0) <= n_spare
    assert 1 <= found.lower_bound <= best <= len(found.centers)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n_spare", [0, 1, 4])
def test_small_covers_are_the_least(shape, n_spare):
    X = sample(shape, 14, 2)
    distances = fl.pdist(X)
    for radius in [0, *np.sort(distances)[[8, 25, 60]]]:
        D = squareform(distances)
        best = fewest(radius >= D, n_spare)
        found = fl.cover(X, radius, outliers=n_spare, time_limit=math.inf)
        check(found, D, radius, n_spare, best)
        assert found.optimal
        check(fl.cover(X, radius, outliers=n_spare, time_limit=0), D, radius, n_spare, best)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("n_spare", [0, 2])
def test_any_distances_and_graphs_are_solved(monkeypatch, seed, n_spare):
    # With no local search, the exact methods have to find the cover as well as prove it.
    monkeypatch.setattr(ball_search, "STEPS_PER_ROW", seed % 2)
    D = squareform(np.random.default_rng(seed).random(30 * 29 // 2))
    best = round(by_programme(D <= 0.15, n_spare))
    graph = np.where(D > 0.3, np.inf, D)
    for X, seen in (D, D), (graph, graph), (sparse.csr_array(D * (D <= 0.3)), graph):
        found = fl.cover(X, 0.15, outliers=n_spare, metric="precomputed", time_limit=math.inf)
        check(found, seen, 0.15, n_spare, best)
        assert found.optimal


@pytest.mark.parametrize("n_spare", [0, 12])
def test_the_search_alone_meets_the_relaxation_and_beats_greed(n_spare):
    X = np.random.default_rng(0).random((250, 2))
    is_near = squareform(fl.pdist(X)) <= 0.12
    with TimedJob(math.inf, 1, False, None) as job:
        balls = NeighborLists.of_edges(250, np.argwhere(np.triu(is_near, 1)))
        demand = Demand.of(np.ones(250), n_spare)
        search = ball_search.BallSearch(Balls.around_rows(balls, demand), job)
        n_greedy = len(search.centers)
        search.advance(20)
    assert (is_near @ search.weights).max() <= 1 + 1e-12
    assert search.bound == math.ceil(by_programme(is_near, n_spare, is_whole=False))
    assert is_near[search.centers].any(axis=0).sum() >= 250 - n_spare
    assert len(search.centers) <= min(n_greedy - 2, search.bound + 2)


@pytest.mark.parametrize("n_spare", [0, 2, 30])
def test_witnesses_stand_in_where_there_are_too_many_pairs(small_pieces, monkeypatch, n_spare):
    monkeypatch.setattr(cover_search, "MAX_PAIRS", 0)
    monkeypatch.setattr(cover_search, "MAX_PAIRS_PER_ROW", 4)
    monkeypatch.setattr(site_search, "SAMPLE_ENTRIES", 3000)
    monkeypatch.setattr(site_search, "POOL_ENTRIES", 3000)
    monkeypatch.setattr(cover_search, "_WITNESSES_PER_CENTER", 2)
    X = np.append(np.random.default_rng(0).random((300, 2)), [[5, 5], [9, 9]], axis=0)
    D = squareform(fl.pdist(X))
    best = round(by_programme(D <= 0.3, n_spare))
    found = fl.cover(X, 0.3, outliers=n_spare, time_limit=math.inf)
    check(found, D, 0.3, n_spare, best)
    assert found.optimal


def test_every_form_and_thread_count_agrees():
    bits = np.random.default_rng(0).random((40, 12)) < 0.4
    D = squareform(fl.pdist(bits, "jaccard"))
    best, results = round(by_programme(D <= 0.5, 0)), []
    for X, n_jobs in (bits, 1), (packed(bits), 2), (sparse.csr_array(bits), 3):
        results.append(fl.cover(X, 0.5, metric="jaccard", time_limit=math.inf, n_jobs=n_jobs))
        check(results[-1], D, 0.5, 0, best)
    assert len({found.centers.tobytes() for found in results}) == 1


def test_the_limits_of_time_and_memory_hold():
    X, start = np.random.default_rng(0).random((5000, 2)), time.process_time()
    found = fl.cover(X, 0.03, time_limit=0.3, n_jobs=1)
    assert time.process_time() - start < 3
    assert not found.optimal
    assert found.distances.max() <= 0.03
    assert peak_memory(lambda: fl.cover(X, 0.3, time_limit=0.5, max_memory=5e6, n_jobs=1)) < 5e6


def test_a_share_of_outliers_is_rounded_down():
    X = line(*range(100))
    assert len(fl.cover(X, 0.1, outliers=0.29).centers) == 71
    assert repr(fl.cover(X, 0.1, outliers=0.299)) == "<Cover: 71 of 100 rows, 29 left out, optimal>"
    assert fl.cover([[3.0]], math.inf).labels.tolist() == [0]


@pytest.mark.parametrize(
    "options",
    [
        *({"outliers": value} for value in (-1, 3, 1.0, True, "1%", math.nan)),
        {"radius": -1},
        {"time_limit": -1},
    ],
)
def test_bad_arguments_are_named(options):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(options))} must be"):
        fl.cover(line(0, 1, 2), **{"radius": 1, **options})


def test_threads_change_nothing_where_memory_binds(small_pieces):
    X = np.random.default_rng(0).random((1500, 2))
    assert 36 * np.count_nonzero(fl.pdist(X) <= 0.4) > 6e6
    covers = [fl.cover(X, 0.4, time_limit=math.inf, max_memory=6e6, n_jobs=n) for n in (1, 16)]
    np.testing.assert_array_equal(covers[0].centers, covers[1].centers)


def test_a_whole_number_of_outliers_is_exact_at_any_total_weight():
    X, weights = [[0.0]] * 5 + [[10.0]] * 4, [1e12] * 8 + [1]
    assert len(fl.cover(X, 1, outliers=3 * 10**12, weights=weights).centers) == 2
    assert len(fl.cover(X, 1, outliers=3 * 10**12 + 1, weights=weights).centers) == 1
