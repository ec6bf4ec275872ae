"""Centres from candidate sites, against brute force and an integer program."""

import ast
import itertools
import math
import pickle
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from advice import followed
from forms import packed, peak_memory
from scipy import optimize, sparse
from scipy.spatial.distance import cdist

import fastlinkage as fl
from fastlinkage._input import site_distances
from fastlinkage._input.dataset import describe
from fastlinkage._runtime.job import Job
from fastlinkage._solver import ball_search, site_radius, site_search

TABLE = {"metric": "precomputed", "candidates": "columns"}


def radius_of(D, sites, weights, spare):
    """The least radius at which these sites leave out at most the `spare` weight."""
    gaps = D[:, list(sites)].min(axis=1, initial=np.inf)
    return next(r for r in np.sort(gaps) if weights[gaps > r].sum() <= spare)


def least_radii(D, existing, weights, spare):
    """The best radius for each number of new sites, from none to all."""
    free = [site for site in range(D.shape[1]) if site not in existing]
    return [
        min(
            radius_of(D, [*existing, *new], weights, spare)
            for new in itertools.combinations(free, k)
        )
        for k in range(len(free) + 1)
    ]


def fewest_by_program(is_near, weights, spare):
    n, m = is_near.shape
    costs = np.repeat([1.0, 0.0], [m, n])
    rules = [
        (sparse.hstack([sparse.csr_array(is_near * 1.0), sparse.eye_array(n)]), 1, np.inf),
        (np.append(np.zeros(m), weights), 0, spare),
    ]
    return round(optimize.milp(costs, integrality=costs, bounds=(0, 1), constraints=rules).fun)


def check_labels(found, D, existing, radius):
    """`D` has a column for each candidate, and `existing` are numbers of its columns too."""
    assert (np.diff(found.centers) > 0).all()
    assert not set(found.centers) & set(existing)
    opened = np.array([*found.centers, *existing], int)
    gaps = D[:, opened].min(axis=1, initial=np.inf)
    np.testing.assert_allclose(found.distances, gaps, rtol=1e-9, atol=1e-12)
    is_served = found.labels >= 0
    np.testing.assert_array_equal(is_served, (found.distances <= radius) & np.isfinite(gaps))
    own = D[is_served, opened[found.labels[is_served]]]
    np.testing.assert_allclose(own, gaps[is_served], rtol=1e-9, atol=1e-12)
    sizes = [np.count_nonzero(found.labels == label) for label in range(len(opened))]
    assert found.sizes.tolist() == sizes


def as_sparse(D):
    rows, columns = np.isfinite(D).nonzero()
    order = np.random.default_rng(0).permutation(len(rows))
    return sparse.coo_array((D[rows, columns][order], (rows[order], columns[order])), D.shape)


@pytest.fixture(params=["listed", "witnesses", "exact"])
def route(request, monkeypatch):
    if request.param == "witnesses":
        monkeypatch.setattr(site_radius, "MAX_CELLS_TO_LIST", 0)
        monkeypatch.setattr(site_search, "MAX_ENTRIES", 10)
        monkeypatch.setattr(site_search, "SAMPLE_ENTRIES", 10)
        monkeypatch.setattr(site_search, "POOL_ENTRIES", 20)
    if request.param == "exact":
        monkeypatch.setattr(ball_search, "STEPS_PER_ROW", 0)
        monkeypatch.setattr(site_distances, "MIN_PAIRS_FOR_KDTREE", 0)


@pytest.mark.parametrize("seed", range(8))
def test_small_tables_against_brute_force(route, seed):
    rng = np.random.default_rng(seed)
    # Whole numbers give ties and zeros.
    D = rng.integers(0, 40, (16, 7)).astype(float)
    D[rng.random(D.shape) < 0.15 * (seed % 3)] = np.inf
    existing = [5, 2][: seed % 3]
    weights, spare = (np.ones(16), 0) if seed < 3 else (rng.integers(0, 9, 16), 3 * seed - 8)
    options = {**TABLE, "existing": existing, "weights": weights, "outliers": spare}
    radii = least_radii(D, existing, weights, spare)
    X = as_sparse(D) if seed % 2 else D
    for k, best in list(enumerate(radii))[1:]:
        if math.isinf(best):
            with pytest.raises(ValueError, match="cannot reach"):
                fl.solve(X, k, "discrete_radius", **options)
            continue
        found = fl.solve(X, k, "discrete_radius", math.inf, **options)
        assert (len(found.centers), found.cost, found.lower_bound) == (k, best, best)
        assert found.optimal
        check_labels(found, D, existing, best)
        first = fl.solve(X, k, "discrete_radius", 0, **options)
        assert first.lower_bound <= best <= first.cost
        assert first.cost == radius_of(D, [*existing, *first.centers], weights, spare)
    for radius in {*radii, math.inf}:
        fewest = next(k for k, best in enumerate(radii) if best <= radius and best < math.inf)
        for seconds in 0, math.inf:
            found = fl.cover(X, radius, time_limit=seconds, **options)
            check_labels(found, D, existing, radius)
            assert weights[found.labels < 0].sum() <= spare
            assert found.lower_bound <= fewest <= len(found.centers)
        assert found.optimal


@pytest.mark.parametrize("share", [0, 0.04])
def test_places_against_an_integer_program(route, share):
    rng = np.random.default_rng(1)
    X, sites, weights = rng.random((200, 2)), rng.random((70, 2)), rng.lognormal(size=200)
    X[100:] += 3
    sites[35:] += 3
    D, existing = cdist(X, sites), [67, 68, 69]
    radius = 1.05 * D.min(axis=1).max()
    is_left = D[:, existing].min(axis=1) > radius
    best = fewest_by_program(D[is_left] <= radius, weights[is_left], share * weights.sum())
    options = {"candidates": sites[:67], "existing": sites[67:], "time_limit": math.inf}
    options |= {"weights": weights, "outliers": share}
    found = fl.cover(X, radius, **options)
    assert len(found.centers) == found.lower_bound == best
    assert weights[found.labels < 0].sum() <= share * weights.sum()
    check_labels(found, D, existing, radius)
    fewer, same = (fl.solve(X, k, "discrete_radius", **options) for k in (best - 1, best))
    assert same.cost == same.lower_bound <= radius < fewer.lower_bound == fewer.cost


@pytest.mark.parametrize("form", ["rows", "matrix", "graph"])
def test_weights_without_sites(form):
    rng = np.random.default_rng(2)
    X, weights = rng.integers(0, 12, (70, 2)), rng.integers(0, 1000, 70) * (rng.random(70) < 0.7)
    D = cdist(X, X)
    given = {"rows": X, "matrix": D, "graph": as_sparse(np.where(D < 3, D, np.inf))}[form]
    metric = None if form == "rows" else "precomputed"
    found = fl.cover(given, 2.1, outliers=0.1, weights=weights, metric=metric, time_limit=math.inf)
    assert weights[found.labels < 0].sum() <= 0.1 * weights.sum()
    best = fewest_by_program(D <= 2.1, weights, 0.1 * weights.sum())
    assert len(found.centers) == found.lower_bound == best
    assert fl.cover(given, 2.1, weights=weights, metric=metric, time_limit=0).labels.min() == 0


@pytest.mark.parametrize("scale", [1, 0.1, 1e-7, 1e9])
def test_a_share_of_weights_is_met_exactly(scale):
    X, weights = [[0], [10], [20]], scale * np.array([29, 30, 41])
    counts = [len(fl.cover(X, 1, outliers=s, weights=weights).centers) for s in (0.289, 0.29, 0.59)]
    assert counts == [3, 2, 1]


def test_existing_sites_are_labelled_last_and_win_ties():
    X, options = [[0], [4], [8], [20]], {"candidates": [[50], [2]], "existing": [[90], [21], [6]]}
    for found in fl.cover(X, 2, **options), fl.solve(X, 1, "discrete_radius", **options):
        assert (found.centers.tolist(), found.labels.tolist()) == ([1], [0, 3, 3, 2])
        assert found.sizes.tolist() == [1, 0, 1, 2]
    none = fl.cover(X, 6, **options)
    assert repr(none) == "<SiteCover: 0 of 2 sites beside 3 existing, for 4 rows, optimal>"
    rows = fl.cover(X, 4, existing=[[24]])
    assert (rows.centers.tolist(), rows.labels.tolist()) == ([1], [0, 0, 0, 1])


@pytest.mark.parametrize(
    "metric", ["cosine", "seuclidean", "mahalanobis", "canberra", lambda a, b: abs(a - b).max()]
)
def test_a_metric_is_fitted_to_the_rows_alone(metric):
    rng = np.random.default_rng(3)
    X, sites = rng.random((30, 3)), 2 * rng.random((7, 3))
    fitted = {
        "seuclidean": {"V": X.var(0, ddof=1)},
        "mahalanobis": {"VI": np.linalg.inv(np.cov(X.T))},
    }
    D = cdist(X, sites, metric, **fitted.get(metric, {}))
    found = fl.solve(
        X, 2, "discrete_radius", candidates=sites[:6], existing=sites[6:], metric=metric
    )
    assert found.cost == pytest.approx(least_radii(D, [6], np.ones(30), 0)[2], rel=1e-9)
    check_labels(found, D, [6], found.cost)


def test_rows_and_sites_may_differ_in_form():
    bits = np.random.default_rng(4).random((37, 20)) < 0.4
    D, forms = cdist(bits[:30], bits[30:], "jaccard"), (np.asarray, packed, sparse.csr_array)
    best = least_radii(D, [6], np.ones(30), 0)[2]
    for first, second, third in itertools.product(forms, repeat=3):
        sites = {"candidates": second(bits[30:36]), "existing": third(bits[36:])}
        found = fl.solve(first(bits[:30]), 2, "discrete_radius", metric="jaccard", **sites)
        assert found.cost == pytest.approx(best)
        check_labels(found, D, [6], found.cost)


def test_strings_codes_and_mixed_tables():
    words, sites = ["cart", "card", "moon", "mood"], ["zzzz", "mool", "care"]
    for metric in "levenshtein", "mismatches":
        found = fl.cover(words, 1, candidates=sites, metric=metric)
        assert (found.centers.tolist(), found.labels.tolist()) == ([1, 2], [1, 1, 0, 0])
    X = pd.DataFrame({"kind": ["a", "a", "b"], "size": [0.0, 2, 10]})
    offered = pd.DataFrame({"kind": ["c", "b", "a"], "size": [1.0, 9, 1]})
    found = fl.cover(X, 0.1, candidates=offered, metric="gower")
    assert found.centers.tolist() == [1, 2]
    np.testing.assert_allclose(found.distances, 0.05)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "haversine"])
def test_a_kdtree_lists_the_same_sites_at_a_tie(monkeypatch, metric):
    X = np.random.default_rng(6).integers(0, 9, (150, 2)) / 10
    with Job() as job:
        space = describe(X, metric, {}, job).space
        distances = site_distances.MeasuredDistances(
            space, np.arange(100), np.arange(100, 150), job
        )
        rows = np.arange(99, 0, -2)
        D = distances.between(rows, distances.sites)
        monkeypatch.setattr(site_distances, "MIN_PAIRS_FOR_KDTREE", 0)
        for limit in *np.unique(D)[:12], sys.float_info.max:
            lists = distances.within(rows, limit)
            assert lists.sizes.tolist() == (limit >= D).sum(axis=1).tolist()
            assert lists.members.tolist() == (limit >= D).nonzero()[1].tolist()


def test_a_row_serves_itself_whatever_the_metric():
    found = fl.cover(np.eye(4)[:3], 0.1, existing=np.eye(4)[3:], metric="russellrao")
    assert (found.labels.tolist(), found.optimal) == ([0, 1, 2], True)


def test_a_square_table_is_read_from_rows_to_columns():
    D = np.array([[0, 9, 9], [1, 0, 9], [1, 9, 0]])
    assert fl.cover(D, 1, **TABLE).centers.tolist() == [0]
    assert fl.cover(D.T, 1, **TABLE).centers.tolist() == [1, 2]


def test_names_and_pickles():
    table = pd.DataFrame([[1, 9, 9], [9, 1, 9]], ["Ayr", "Elgin"], ["north", "south", "west"])
    options = {**TABLE, "existing": [1]}
    for found in fl.cover(table, 2, **options), fl.solve(table, 1, "discrete_radius", **options):
        copy = pickle.loads(pickle.dumps(found))
        assert repr(copy) == repr(found)
        assert copy.candidate_names[copy.centers].tolist() == ["north"]
        assert (copy.existing_names.tolist(), copy.names.tolist()) == (["south"], ["Ayr", "Elgin"])
        assert (copy.metric, copy.sizes.tolist()) == ("precomputed", [1, 1])
    with pytest.raises(ValueError, match="another order"):
        fl.cover(table, 2, outliers=1, weights=pd.Series([1, 5], ["Elgin", "Ayr"]), **TABLE)


@pytest.mark.parametrize("weights", [None, [1, 1, 1], [5, 0, 5], [0.2, 0.1, 0.7]])
def test_a_row_out_of_reach_is_named_with_remedies_that_work(weights):
    table = pd.DataFrame([[1, 9], [7.5, 8], [9, 1]], ["Ayr", "Wick", "Elgin"])
    with pytest.raises(ValueError, match=r"no site reaches row 1 \('Wick'\)") as caught:
        fl.cover(table, 2, weights=weights, **TABLE)
    leave_out, widen = (remedy.python for remedy in caught.value.remedies)
    outliers = ast.literal_eval(leave_out.partition("=")[2])
    assert fl.cover(table, 2, weights=weights, outliers=outliers, **TABLE).labels[1] == -1
    assert widen.endswith("7.5")
    with pytest.raises(ValueError, match="no site reaches row 1"):
        fl.solve(sparse.csr_array([[1, 2], [0, 0]]), 1, "discrete_radius", **TABLE)


@pytest.mark.parametrize("form", [list, np.array, pd.DataFrame, sparse.csr_array])
def test_a_table_without_candidates_gets_the_call(form):
    X = form([[1, 2], [3, 4], [5, 6]])
    with pytest.raises(ValueError, match='candidates="columns"'):
        fl.cover(X, 9, metric="precomputed")
    with pytest.raises(ValueError, match='candidates="columns"'):
        fl.solve(X, 1, "discrete_radius", metric="precomputed")


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1, np.nan]], TABLE, "row 0, column 1.*np.inf"),
        ([[1, 2], [-1, 2]], TABLE, "-1.* at row 1, column 0"),
        (sparse.csr_array([[0, 1], [0, -2]]), TABLE, "-2 at row 1, column 1"),
        (sparse.coo_array(([1, 2], ([0, 0], [1, 1]))), TABLE, "row 0, column 1 more than once"),
        (sparse.dia_array(np.eye(2)), TABLE, "DIA"),
        ([1, 2, 3], TABLE, "rows by sites"),
        ([[1, 2]], {**TABLE, "existing": [2]}, "existing must be from 0 to 1"),
        ([[1, 2]], {**TABLE, "existing": [True, False]}, "existing must be an integer"),
        ([[1, 2]], {**TABLE, "existing": ["north"]}, "column numbers"),
        ([[1, 2]], {**TABLE, "metric": "cosine"}, 'must be "precomputed"'),
        ([[1, 2]], {**TABLE, "weights": [0]}, "weights must not all be 0"),
        ([[1, 2]], {**TABLE, "weights": [-1]}, r"weights\[0\] is -1"),
        ([[1, 2]], {"candidates": "rows"}, "candidates must be"),
        ([[1, 2]], {"candidates": []}, "candidates has no rows"),
        ([[1, 2]], {"candidates": [[1, 2, 3]]}, "candidates must be a table with 2 columns"),
        ([[1, 2]], {"existing": [[1, np.nan]]}, "existing holds nan"),
        ([[0, 1], [1, 0]], {"metric": "precomputed", "existing": [0]}, 'candidates="columns"'),
        ([[0, 1]], {"metric": "haversine", "candidates": [[0, 1]], "radius": 50}, "in km"),
        ([[0, 1]], {"metric": "haversine", "candidates": [[40, -3]]}, "candidates"),
    ],
)
def test_bad_input_is_named(X, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fl.cover(X, **{"radius": 3, **options})


def test_solve_refuses_sites_that_it_cannot_use():
    with pytest.raises(ValueError, match='objective="discrete_radius"'):
        fl.solve([[1, 2]], 1, **TABLE)
    with pytest.raises(ValueError, match="k must be from 1 to 1"):
        fl.solve([[1, 2]], 2, "discrete_radius", existing=[0], **TABLE)


def test_threads_change_nothing_and_memory_is_kept():
    rng = np.random.default_rng(5)
    X, sites = rng.random((4000, 2)), rng.random((600, 2))

    def call(**options):
        return fl.cover(X, 0.35, candidates=sites, time_limit=math.inf, **options)

    assert call(n_jobs=1).centers.tolist() == call(n_jobs=3).centers.tolist()
    assert peak_memory(lambda: call(max_memory=6e6, n_jobs=1)) < 6e6


def test_a_row_is_covered_though_its_first_copy_weighs_nothing():
    # A tenth of the weight is less than any row has, so only a row of no weight may be left out.
    found = fl.cover([[0], [9], [9]], 1, weights=[3, 0, 5], outliers=0.1)
    assert found.labels.tolist() == [0, 1, 1]


def test_existing_sites_that_may_be_titles_or_places_are_a_question():
    table = pd.DataFrame([[1, 9, 9], [9, 1, 9], [9, 9, 1]], columns=[2, 0, 1])
    cover = partial(fl.cover, radius=1, candidates="columns")
    for condition, name in ("places", "2"), ("titles", "0"):
        found = followed(cover, table, condition, {"existing": [0]}, existing=[0])
        assert found.existing_names.tolist() == [name]
    assert cover(table.add_prefix("site "), existing=[0]).existing_names.tolist() == ["site 2"]
