"""Far pairs behind the filter, and the cuts of one tree measured together."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from samples import HARD_SHAPES, SHAPES, sample, square
from scipy.spatial import distance
from tuning import prefer

import fastlinkage as fl
from fastlinkage._objectives import bounds, extents

EVERY_SHAPE = {**SHAPES, **HARD_SHAPES}


@pytest.fixture(autouse=True)
def _few_items(monkeypatch, small_pieces):
    monkeypatch.setattr(extents, "FEW_ITEMS", 12)


def curves(X, tree, max_k, objective):
    ax = fl.plot_costs(X, tree, max_k, objective=objective, ax=Figure().subplots())
    return ax.lines[0].get_xdata(), *(line.get_ydata().tolist() for line in ax.lines)


@pytest.mark.parametrize("shape", EVERY_SHAPE)
def test_wide_rows_have_the_matrixs_diameter_and_spacing(shape):
    X, labels = EVERY_SHAPE[shape](np.random.default_rng(0), 500, 70), np.arange(500) % 7
    for rows, metric in [(X, "euclidean"), (1e-30 * X, "sqeuclidean"), (X + 1, "cosine")]:
        D = distance.squareform(fl.pdist(rows, metric))
        assert fl.diameter(rows, metric) == D.max()
        assert fl.cost(rows, labels, "spacing", metric=metric) == D[labels != labels[:, None]].min()


@pytest.mark.parametrize("excess", [1e-3, 1e-7, 1e-13])
def test_a_pair_that_is_barely_the_farthest(excess):
    half = np.random.default_rng(0).normal(size=(300, 40))
    half /= np.linalg.norm(half, axis=1, keepdims=True)
    half[217] *= 1 + excess
    X = np.concatenate([half, -half]) + 5
    assert fl.diameter(X) == fl.pdist(X).max()


@pytest.mark.parametrize("objective", ["diameter", "radius", "discrete_radius", "spacing"])
@pytest.mark.parametrize(
    ("shape", "d", "method"),
    [("blobs", 30, "ward"), ("uneven", 2, "centroid"), ("duplicates", 9, "single")],
)
def test_the_plot_shows_each_cuts_certificate(shape, d, method, objective):
    X = sample(shape, 200, d)
    tree = fl.agglomerate(X, method)
    ks, costs, bounds = curves(X, tree, 9, objective)
    proofs = [fl.certify(X, tree.cut(k), objective) for k in ks]
    assert costs == pytest.approx([proof.cost for proof in proofs], rel=1e-9)
    expected = [p.upper_bound if objective == "spacing" else p.lower_bound for p in proofs]
    # With fewer than four picks, `certify` starts its other traversals elsewhere.
    assert bounds[3:] == pytest.approx(expected[3:], rel=1e-9)


@pytest.mark.parametrize("objective", ["diameter", "discrete_radius"])
def test_a_matrix_is_plotted_down_to_single_rows(objective):
    D = square(sample("few values", 40, 3))
    tree = fl.agglomerate(D, "average", "precomputed")
    ks, costs, bounds = curves(D, tree, 99, objective)
    assert costs == [fl.cost(D, tree.cut(k), objective, metric="precomputed") for k in ks]
    assert (ks[-1], bounds[0] > 0, bounds[-1]) == (40, True, 0)
    with pytest.raises(ValueError, match="X has 39 rows, but the tree 40 leaves"):
        curves(D[1:, 1:], tree, 5, objective)


@pytest.mark.parametrize("objective", ["diameter", "radius", "discrete_radius"])
def test_many_clusters_take_one_traversal_of_the_rows_with_neighbours(monkeypatch, objective):
    picks, traverse = [], bounds.traverse
    monkeypatch.setattr(bounds, "traverse", lambda *a: picks.append(a[2]) or traverse(*a))
    monkeypatch.setattr(bounds, "FREE_WORK", 0)
    prefer(monkeypatch, "sweep")
    X = np.random.default_rng(0).normal(size=(400, 60))
    X[::8] = X[1::8] + 0.1 * X[::8]
    flat = fl.cluster(X, 360)
    proof = fl.certify(X, flat.labels, objective)
    assert len(picks) == 1
    assert picks[0] <= 60
    assert len(set(proof.witnesses)) == 361
    least = distance.pdist(X[proof.witnesses]).min()
    reach_of_two = np.sort(square(X)[proof.witnesses], axis=0)[1].min()
    proven = {"diameter": least, "radius": least / 2, "discrete_radius": reach_of_two}
    assert proof.lower_bound == pytest.approx(proven[objective], rel=1e-12)
    assert proof.ratio < 1.05


@pytest.mark.parametrize("route", ["tree", "sweep"])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
@pytest.mark.parametrize("shape", ["blobs", "grid", "duplicates"])
def test_the_reach_of_two_witnesses(monkeypatch, route, metric, shape):
    prefer(monkeypatch, route)
    X = sample(shape, 400, 3) + 1
    D = distance.squareform(fl.pdist(X, metric))
    for k in (3, 50, 390):
        proof = fl.certify(X, np.arange(400) % k, "discrete_radius", metric=metric)
        assert proof.lower_bound == np.sort(D[proof.witnesses], axis=0)[1].min()
