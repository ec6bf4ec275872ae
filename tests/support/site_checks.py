"""The campaign's checks of `cover` and `solve` among sites, against every choice of sites."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pytest
from cases import ANGLES, LAYOUTS, draw_threshold, pick
from job_checks import draw_rows_to_split
from scipy import sparse

import fastlinkage as fl
from fastlinkage._input import site_distances
from fastlinkage._solver import site_radius, site_search
from fastlinkage._util.cutoffs import limit_for

MAX_CANDIDATES = 11


@dataclass
class Siting:
    """A call's input, and the distances from its rows to its candidates and its existing sites."""

    X: Any = field(repr=False)
    keywords: dict[str, Any] = field(repr=False)
    to_candidates: np.ndarray = field(repr=False)
    to_existing: np.ndarray = field(repr=False)
    form: str
    # These are the candidates that are open already.
    opened: list[int] = field(default_factory=list)


def draw_siting(rng, note, draw):
    case = note(draw(rng))
    # Weighted columns are mapped about the centre of the rows, which moves a distance's last bits.
    is_mapped = "w" in case.keywords and case.keywords["metric"] == "euclidean"
    if (n := len(case.D)) < 3 or is_mapped:
        return draw_siting(rng, note, draw)
    X, D, form = case.X, case.D, pick(rng, ["rows", "rows", "own rows", "table", "sparse table"])
    m = int(rng.integers(1, min(n - 1, MAX_CANDIDATES + 1)))
    first = m + int(rng.integers(min(n - m, 3)))
    # Without the rows that have blanks, cosines come from another formula, with other last bits.
    if form == "own rows" and case.keywords["metric"] not in ANGLES:
        last = min(n, first + MAX_CANDIDATES)
        keywords = case.keywords | {"existing": X[:first]}
        return Siting(
            X[first:last], keywords, D[first:last, first:last], D[first:last, :first], form
        )
    if "table" not in form or draw is not draw_rows_to_split:
        keywords = case.keywords | {
            "candidates": X[:m],
            "existing": X[m:first] if first > m else None,
        }
        return Siting(X[first:], keywords, D[first:, :m], D[first:, m:first], "rows")
    table = np.where(rng.random((n, m)) < pick(rng, [0, 0.2, 0.6]), np.inf, D[:, :m])
    stored = (table < np.inf).nonzero()
    X = LAYOUTS[pick(rng, LAYOUTS)](table)
    if form == "sparse table":
        X = sparse.coo_array((table[stored], stored), table.shape).asformat(
            pick(rng, ["coo", "csc"])
        )
    opened = rng.permutation(m)[: min(first - m, m - 1)].tolist()
    keywords = {"metric": "precomputed", "candidates": "columns", "existing": opened}
    return Siting(X, keywords, table, table[:, opened], form, opened)


def draw_demand(rng, n):
    """The keywords, what each row weighs, and the most that may be left out."""
    weights = pick(rng, [np.ones(n), rng.integers(4, size=n), rng.integers(40, size=n) / 8])
    weights[rng.integers(n)] += 1
    share = pick(rng, [0.01, 0.125, 0.3, 0.9])
    outliers = pick(rng, [0, 0, share, int(share * weights.sum())])
    if not outliers:
        return {}, np.ones(n), 0
    allowance = outliers if isinstance(outliers, int) else share * weights.sum() * (1 + 1e-12)
    return {"outliers": outliers, "weights": weights}, weights, allowance


def shrink_searches(rng, monkeypatch):
    """Have a few rows be too many to list, so that the searches go by witnesses and pools."""
    entries = pick(rng, [1, 10, 60, 10**6])
    for name in ("MAX_ENTRIES", "SAMPLE_ENTRIES", "POOL_ENTRIES"):
        monkeypatch.setattr(site_search, name, entries)
    monkeypatch.setattr(site_radius, "MAX_CELLS_TO_LIST", entries)
    monkeypatch.setattr(site_distances, "MIN_PAIRS_FOR_KDTREE", pick(rng, [0, 150]))
    monkeypatch.setattr(site_distances, "_CELLS_PER_BAND", pick(rng, [20, 1 << 16]))


def radii(siting, choices, weights, allowance):
    """For each choice of candidates, the least radius that leaves out no more than is allowed."""
    gaps = siting.to_candidates.T[np.array(choices, int)].min(axis=1, initial=np.inf)
    gaps = np.minimum(gaps, siting.to_existing.min(axis=1, initial=np.inf))
    order = np.argsort(-gaps, axis=1)
    n_left_out = (weights[order].cumsum(axis=1) <= allowance).sum(axis=1)
    return np.take_along_axis(gaps, order, axis=1)[range(len(gaps)), n_left_out]


def least_radius(siting, k, weights, allowance):
    choices = list(combinations(range(siting.to_candidates.shape[1]), k))
    return radii(siting, choices, weights, allowance).min()


def assert_rows_go_to_their_nearest(found, siting, limit):
    centers, k, n_existing = found.centers.tolist(), len(found.centers), siting.to_existing.shape[1]
    assert centers == sorted(set(centers) - set(siting.opened))
    table = np.c_[siting.to_existing, siting.to_candidates[:, centers]]
    labels = np.r_[k : k + n_existing, :k][table.argmin(axis=1)]
    gaps = table.min(axis=1)
    np.testing.assert_array_equal(found.distances, gaps)
    np.testing.assert_array_equal(
        found.labels, np.where((gaps > limit) | np.isinf(gaps), -1, labels)
    )


def check_site_cover(rng, note, draw=draw_rows_to_split):
    siting = note(draw_siting(rng, note, draw))
    (n, m), seconds = siting.to_candidates.shape, pick(rng, [0, np.inf])
    options, *demand = draw_demand(rng, n)
    # Most radii are ones at which the fewest sites change.
    radius = least_radius(siting, int(rng.integers(1, m + 1)), *demand)
    if radius < np.inf and rng.random() < 0.3:
        radius = draw_threshold(rng, siting.to_candidates[siting.to_candidates < np.inf].clip(0))
    limit = min(limit_for("radius", radius), np.finfo(float).max)
    least = next((k for k in range(m + 1) if least_radius(siting, k, *demand) <= limit), None)
    with pytest.MonkeyPatch.context() as monkeypatch:
        shrink_searches(rng, monkeypatch)
        if least is None:
            with pytest.raises(ValueError, match="no site reaches"):
                fl.cover(siting.X, radius, **options, **siting.keywords)
            return "cover by sites, refused"
        found = fl.cover(siting.X, radius, time_limit=seconds, **options, **siting.keywords)
    assert radii(siting, [found.centers], *demand) <= limit
    assert found.lower_bound <= least <= len(found.centers)
    assert found.optimal or not seconds
    assert_rows_go_to_their_nearest(found, siting, limit)
    return f"cover by sites, of {siting.form}"


def check_site_radius(rng, note, draw=draw_rows_to_split):
    siting = note(draw_siting(rng, note, draw))
    (n, m), seconds = siting.to_candidates.shape, pick(rng, [0, np.inf, np.inf])
    options, *demand = draw_demand(rng, n)
    k = int(rng.integers(1, min(m - len(siting.opened), 5) + 1))
    least = least_radius(siting, k, *demand)
    with pytest.MonkeyPatch.context() as monkeypatch:
        shrink_searches(rng, monkeypatch)
        if least == np.inf:
            with pytest.raises(ValueError, match=r"no site reaches|cannot reach"):
                fl.solve(siting.X, k, "discrete_radius", np.inf, **options, **siting.keywords)
            return "radius by sites, refused"
        found = fl.solve(siting.X, k, "discrete_radius", seconds, **options, **siting.keywords)
    assert len(found.centers) == k
    assert found.lower_bound <= least <= found.cost == radii(siting, [found.centers], *demand)
    assert found.optimal == (found.lower_bound == found.cost)
    assert found.optimal or not seconds
    assert_rows_go_to_their_nearest(found, siting, found.cost)
    return f"radius by sites, of {siting.form}"
