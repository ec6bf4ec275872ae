"""Groups that are far apart are solved first, and the gaps between them are proven."""

from unittest import mock

import numpy as np
import pytest
from replay import replay
from samples import REDUCIBLE, sample
from scipy.cluster import hierarchy
from scipy.spatial import distance
from weak_spots import WEAK_SPOTS, exact_and_space, rows

import fastlinkage as fl
from fastlinkage._agglomerative.routes import islands
from fastlinkage._agglomerative.separated_groups import find_islands
from fastlinkage._runtime.job import Job

METRICS = ["euclidean", "sqeuclidean", "cosine"]


def count_proven_islands(X, metric):
    with Job() as job:
        D, space = exact_and_space(X, metric, job)
        labels, separations = find_islands(space, job)
    assert (
        separations[labels] <= D.min(axis=1, where=labels != labels[:, None], initial=np.inf)
    ).all()
    return len(separations)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("shape", WEAK_SPOTS)
@pytest.mark.parametrize("d", [2, 40])
def test_no_distance_is_below_the_separation_bound(small_pieces, d, shape, metric):
    X = rows(shape, d)
    if count_proven_islands(X, metric) == 1:
        # One island has no separation to check, so pull the even rows and the odd ones apart.
        X[:, 0] += 30 * np.abs(X).max(axis=1) * (-1) ** np.arange(len(X))
        assert count_proven_islands(X, metric) > 1


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("scale", [1e-130, 1, 1e130])
def test_blobs_are_islands(metric, scale):
    assert count_proven_islands(scale * sample("blobs", 400, 60), metric) == 5


def test_the_separation_on_a_line_is_the_gap_itself():
    X = np.append(np.arange(50.0), np.arange(50) + 79.0)[:, None]
    with Job() as job:
        separations = find_islands(exact_and_space(X, "euclidean", job)[1], job).separations
    np.testing.assert_allclose(separations, [30, 30], rtol=1e-7)


@pytest.mark.parametrize("method", REDUCIBLE[1:])
def test_an_island_may_be_longer_than_its_separation(small_pieces, method):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(0, 30, 300), 4.0 * rng.integers(3, size=300)])
    assert count_proven_islands(X, "euclidean") > 1
    for weights in (np.ones(300), 10 ** rng.uniform(-3, 0, 300)):
        Z = fl.linkage(X, method, weights=weights, algorithm="islands")
        replay(Z, distance.squareform(fl.pdist(X)), method, weights)


@pytest.mark.parametrize("method", REDUCIBLE[1:])
@pytest.mark.parametrize("shape", ["grid", "few values", "duplicates", "even line", "offset"])
@pytest.mark.parametrize("gap", [3, 1000])
def test_islands_of_ties_copies_and_offsets(small_pieces, method, shape, gap):
    """The islands are shifted copies, so their heights tie with each other's too."""
    X = sample(shape, 60, 7)
    step = np.ptp(X[:, 0]) + gap * np.ceil(np.median(distance.pdist(X)) / 2)
    X = np.vstack([X + np.eye(7)[0] * step * copy for copy in range(3)])
    with mock.patch.object(islands, "merges_in_parts", wraps=islands.merges_in_parts) as in_parts:
        Z = fl.linkage(X, method, algorithm="islands")
    in_parts.assert_called()
    replay(Z, distance.squareform(distance.pdist(X)), method)


@pytest.mark.parametrize(("method", "metric"), [("ward", "euclidean"), ("average", "cosine")])
def test_islands_have_the_bits_of_the_means_route(method, metric):
    X = sample("blobs", 900, 50)
    ours, plain = (fl.linkage(X, method, metric, algorithm=name) for name in ("islands", "means"))
    np.testing.assert_array_equal(ours, plain)


@pytest.mark.parametrize(("shape", "method"), [("blobs", "complete"), ("far clusters", "ward")])
def test_auto_finds_islands_on_a_large_input(shape, method):
    X = sample(shape, 4000, 64)
    tree = fl.agglomerate(X, method)
    assert tree.algorithm == "islands"
    np.testing.assert_allclose(tree.Z, hierarchy.linkage(fl.pdist(X), method), rtol=1e-9)


def test_one_cloud_has_no_islands():
    assert fl.agglomerate(sample("offset", 4000, 24), "ward").algorithm != "islands"


def test_a_tree_is_kept_for_islands_that_are_flat():
    rng = np.random.default_rng(0)
    X = (rng.random((6000, 2)) + 9 * rng.integers(2, size=(6000, 1))) @ rng.normal(size=(2, 16))
    assert fl.agglomerate(X, "complete").algorithm == "tree"


def test_many_clusters_under_loose_bounds_are_left_to_lists():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 24)) + 1e7 * rng.integers(2, size=(1200, 1))
    # One light row lowers every separation bound, so that nothing merges within an island.
    weights = np.append(np.ones(1199), 1e-12)
    X[:, 0] += 30 * rng.integers(2, size=1200)
    with mock.patch.object(islands, "by_lists", wraps=islands.by_lists) as by_lists:
        Z = fl.linkage(X, "ward", weights=weights, algorithm="islands")
    by_lists.assert_called_once()
    np.testing.assert_allclose(Z, fl.linkage(X, "ward", weights=weights, algorithm="heap"), 1e-9)
