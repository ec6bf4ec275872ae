"""The planner ranks routes by their costs, and runs a probe only if it can change the choice."""

from typing import NamedTuple

import numpy as np
import pytest
from tuning import tune

import fastlinkage as fl
from fastlinkage._kernels.distance.space import Space
from fastlinkage._neighbors.planner import Route, choose, rank
from fastlinkage._neighbors.profile import Probe, Profile
from fastlinkage._runtime.job import Job
from fastlinkage._util.sampling import sample_of


class Work(NamedTuple):
    profile: Profile
    n_pairs: float
    kind: str = "test"


def work(n):
    return Work(Profile(Space(n, 1, 1)), n * n / 2)


@pytest.fixture
def routes(monkeypatch):
    """A quadratic route, and a linear one that must probe; and the list of that probe's runs."""
    tune(monkeypatch, costs={"test": {"plain": {"pairs": 1}, "clever": {"items": 100}}})
    runs = []
    probe = Probe(lambda space, job: runs.append(space.size) or space.size % 2, True, lambda _: 1e4)
    clever = Route("clever", None, (), suits=lambda work: work.profile[probe], probes=(probe,))
    return [Route("plain", None, (), memory=lambda work: 8 * work.n_pairs), clever], runs


def test_ranking_runs_no_probe(routes):
    routes, runs = routes
    assert [(time, route.name) for time, route in rank(routes, work(1000))] == [
        (140_000, "clever"),
        (500_000, "plain"),
    ]
    assert not runs


@pytest.mark.parametrize(
    ("n", "name", "n_runs"), [(301, "plain", 0), (1001, "clever", 1), (1000, "plain", 1)]
)
def test_a_probe_runs_once_and_only_if_it_matters(routes, n, name, n_runs):
    (routes, runs), same = routes, work(n)
    assert [choose(routes, same, Job()).name for _ in range(2)] == [name, name]
    assert len(runs) == n_runs


def test_a_last_resort_is_taken_if_nothing_else_fits(routes):
    assert choose(routes[0], work(1000), Job(max_memory=1e6)).name == "clever"
    assert choose(routes[0][:1], work(1000), Job(max_memory=1e6)) is None


@pytest.mark.parametrize(("count", "size"), [(1, 1), (7, 7), (50, 51), (1000, 16_000)])
def test_a_sample_has_no_repeats(count, size):
    sample = sample_of(count, size)
    assert len(set(sample)) == count
    assert set(sample) <= set(range(size))


@pytest.mark.parametrize("period", [2, 4, 16])
def test_a_sample_meets_each_phase_of_periodic_rows(period):
    counts = np.bincount(sample_of(4000, 16_000) % period)
    np.testing.assert_allclose(counts, 4000 / period, rtol=0.2)


def test_periodic_rows_do_not_pass_for_a_plane():
    X = np.random.default_rng(0).normal(size=(8000, 64))
    X[::4, 2:] = 0
    assert fl.agglomerate(X, "ward").algorithm == "means"


@pytest.mark.parametrize("method", ["single", "complete", "average", "ward", "centroid"])
def test_a_plane_takes_the_kdtree(method):
    X = np.random.default_rng(0).random((5000, 2))
    assert fl.agglomerate(X, method).algorithm == "tree"
