"""SciPy's merges in SciPy's order, without its matrix.

We take the steps of SciPy's algorithms, but a fast route answers their searches. Its heights are
rounded otherwise than SciPy's, so they decide only where the answer is clear by more than rounding.
Anything closer is a near-tie: between two neighbours of a cluster, or between two merges for their
order in the result. It is settled by computing SciPy's values for just the clusters in it.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fastlinkage._agglomerative.build import build_hierarchy
from fastlinkage._agglomerative.footprints import MAX_COST_BY_ROW
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.one_chain import merge_by_chain, plan_for_chain
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.tight_edges import tight_edges
from fastlinkage._input.copies import first_equals
from fastlinkage._input.dataset import Dataset
from fastlinkage._kernels.graph.prim import prim_in_graph
from fastlinkage._kernels.merge.clusters import Clusters, OverBudget
from fastlinkage._kernels.merge.scipy_chain import NearTieChain
from fastlinkage._kernels.merge.scipy_values import ScipyValues
from fastlinkage._runtime.job import Job
from fastlinkage._util.log import logger
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Floats, Indices
from fastlinkage.hierarchy._scipy_distances import ScipyDistances, scipy_distances
from fastlinkage.hierarchy._to_the_bit import in_scipys_order, matrix_work

# The searches and the near-ties may take these shares of the matrix's work. Then it takes over, so
# that with the set-up a call takes no more than about 2.5 times as long as the matrix alone.
SHARE_FOR_SEARCHES, SHARE_FOR_NEAR_TIES = 1.0, 0.4
# If the matrix would not fit, the near-ties may take as long as so many distances for each row.
_DISTANCES_PER_ROW = 500
# Single linkage gives up if more edges than this tie for a place in the spanning tree.
MAX_EDGES_PER_ROW = 32
_BYTES_PER_EDGE, _BYTES_PER_ROW = 160, 400
# Fewer copies of a row are settled as any other ties are.
MIN_COPIES = 16
# The rows whose near-ties are counted before any work, and the searches of a chain for each row.
_SAMPLE_SIZE, _SEARCHES_PER_ROW = 16, 3
# A matrix of the rows that are not copies is worth its near-ties if they are at most this share.
_MAX_SHARE_OF_ROWS = 0.7


class _StandIns(NamedTuple):
    """Of a large set of equal rows, the first two stand in for all. `NearTieChain` explains why."""

    # For each row, the first that equals it.
    first_copies: Indices
    # For each row of a large set, the next in that set. It is -1 for the last, and for other rows.
    next_copies: Indices
    # How many rows each row stands for, which is zero if another stands in for it.
    weights: Floats

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        n, first_copies = dataset.size, first_equals(dataset)
        first_copies = np.arange(n) if first_copies is None else first_copies
        counts = np.bincount(first_copies)
        (members,) = (counts[first_copies] >= MIN_COPIES).nonzero()
        members = members[first_copies[members].argsort(kind="stable")]
        has_next = first_copies[members[:-1]] == first_copies[members[1:]]
        next_copies = np.full(n, -1)
        next_copies[members[:-1][has_next]] = members[1:][has_next]

        (firsts,) = (counts >= MIN_COPIES).nonzero()
        weights = np.ones(n)
        weights[members] = 0
        weights[firsts], weights[next_copies[firsts]] = 1, counts[firsts] - 1
        return cls(first_copies, next_copies, weights)


@dataclass
class _Attempt:
    """One try at SciPy's merges on a fast route."""

    dataset: Dataset
    method: Method
    scipys: ScipyDistances
    # Whether the matrix fits in memory, and so can take over.
    matrix_fits: bool

    @cached_property
    def stand_ins(self) -> _StandIns:
        return _StandIns.of(self.dataset)

    @property
    def search_budget(self) -> float:
        return SHARE_FOR_SEARCHES * matrix_work(self.scipys.space) if self.matrix_fits else math.inf

    @property
    def near_tie_budget(self) -> float:
        if self.matrix_fits:
            return SHARE_FOR_NEAR_TIES * matrix_work(self.scipys.space)
        return _DISTANCES_PER_ROW * self.dataset.size * self.scipys.space.pair_cost


def linkage_by_near_ties(
    dataset: Dataset, method: Method, matrix_fits: bool, job: Job
) -> Floats | None:
    """Returns None if the matrix is the quicker way to SciPy's merges, or the only one."""
    scipys = scipy_distances(dataset, method)
    if scipys is None:
        return None
    attempt = _Attempt(dataset, method, scipys, matrix_fits)
    try:
        # On wide rows a fast route starts with a pass over all pairs, which must not be in vain.
        if matrix_fits and scipys.space.cost > MAX_COST_BY_ROW:
            _check_sample(attempt)
        if method.is_single:
            return _by_prim(attempt, job)
        with job.memory.holding(_BYTES_PER_ROW * dataset.size):
            return _by_chain(attempt, job)
    except OverBudget as reason:
        logger.debug("the fast route to SciPy's merges gives up, since %s", reason)
        return None


def _check_sample(attempt: _Attempt) -> None:
    """Raise `OverBudget` now, if the near-ties of a few rows show that it would come later."""
    space, scipys = attempt.dataset.space, attempt.scipys
    (distinct,) = (attempt.stand_ins.first_copies == np.arange(space.size)).nonzero()
    n, margin = len(distinct), 2 * scipys.absolute_error
    places = sample_of(min(_SAMPLE_SIZE, n), n)
    distances = space.distances(distinct[places], distinct)
    distances[np.arange(len(places)), places] = np.inf
    limits = distances.min(axis=1, keepdims=True) * (1 + 2 * scipys.relative_error) + margin
    n_tied = np.count_nonzero(distances <= limits, axis=1)
    n_tied[n_tied == 1] = 0

    if attempt.method.is_single:
        n_edges = n * n_tied.mean() / 2
        has_too_many_edges = n_edges > MAX_EDGES_PER_ROW * space.size
        # Only edges whose weights we round otherwise than SciPy are measured again.
        work = n_edges * scipys.call_cost if margin else 0
    else:
        has_too_many_edges = False
        work_per_search = (n_tied > 0) * scipys.call_cost + n_tied * scipys.space.pair_cost
        work = _SEARCHES_PER_ROW * n * work_per_search.mean()
    if has_too_many_edges or work > attempt.near_tie_budget:
        raise OverBudget("a sample shows too many near-ties")


def _by_chain(attempt: _Attempt, job: Job) -> Floats | None:
    dataset, scipys, stand_ins = attempt.dataset, attempt.scipys, attempt.stand_ins
    (rows,) = stand_ins.weights.nonzero()
    problem = Problem(dataset.space, attempt.method, stand_ins.weights)
    problem = problem.among(rows) if len(rows) < dataset.size else problem
    plan = plan_for_chain(problem, job)
    if plan is None:
        return None
    # A matrix of SciPy's own distances needs no settling. Ours is quicker only if it is far
    # smaller, if it holds only bounds, or if SciPy's code would have to measure them.
    is_no_quicker = len(rows) > _MAX_SHARE_OF_ROWS * dataset.size and scipys.space is dataset.space
    if plan.route == "heap" and not plan.quantizes and attempt.matrix_fits and is_no_quicker:
        return None

    values = ScipyValues(
        scipys.space,
        attempt.method.linkage,
        stand_ins.first_copies,
        scipys.relative_error,
        scipys.absolute_error,
        scipys.call_cost,
        attempt.near_tie_budget,
    )

    def new_chain(clusters: Clusters, items: Indices) -> NearTieChain:
        return NearTieChain(clusters, rows[items], values, stand_ins.next_copies)

    pairs, heights = merge_by_chain(problem, plan, attempt.search_budget, new_chain, job)
    values.settle_heights(_nearly_tied(heights, values.height_errors(heights)), heights)
    return in_scipys_order(pairs, heights)


def _by_prim(attempt: _Attempt, job: Job) -> Floats:
    """Prim's algorithm takes only edges of minimum spanning trees, so it needs no others."""
    dataset, error = attempt.dataset, attempt.scipys.absolute_error
    single = build_hierarchy(dataset, attempt.method, "auto", job)
    if not len(_nearly_tied(single.Z[:, 2], error)):
        return single.Z

    first_copies, is_searched = attempt.stand_ins.first_copies, attempt.stand_ins.weights > 0
    n_bytes = job.memory.room_for(_BYTES_PER_EDGE * MAX_EDGES_PER_ROW * dataset.size)
    # Both an edge and the height that it is compared with may be off, so the error counts twice.
    margin, max_edges = 2 * error, n_bytes / _BYTES_PER_EDGE
    edges, weights = tight_edges(dataset.space, single, is_searched, margin, max_edges, job)

    # Prim's algorithm reaches the first of any copies first, and then takes the others from it,
    # unless rounding makes some other row just as near.
    (left_out,) = (~is_searched).nonzero()
    if error:
        ends = first_copies[edges[weights <= margin]]
        if np.isin(ends[ends[:, 0] != ends[:, 1]], first_copies[left_out]).any():
            raise OverBudget("a row is as near to a copy as the next copy is")
    edges = np.concatenate([edges, np.column_stack([first_copies[left_out], left_out])])
    weights = np.concatenate([weights, np.zeros(len(left_out))])

    if error:
        tied = _nearly_tied(weights, error)
        weights[tied] = _scipys_weights(first_copies[edges[tied]], attempt)
    return in_scipys_order(*prim_in_graph(*_as_csr(dataset.size, edges, weights), as_path=True))


def _scipys_weights(edges: Indices, attempt: _Attempt) -> Floats:
    distinct, places = np.unique(edges, axis=0, return_inverse=True)
    if len(distinct) * attempt.scipys.call_cost > attempt.near_tie_budget:
        raise OverBudget("too many near-ties need settling")
    space = attempt.scipys.space
    weights = [space.distances(edge[:1], edge[1:]).item() for edge in distinct.copy("C")]
    return np.array(weights, np.float64)[places.ravel()]


def _as_csr(n_items: int, edges: Indices, weights: Floats) -> tuple[Indices, Indices, Floats]:
    """Where each item's edges start, and their other ends and their weights."""
    ends = edges.ravel()
    order = ends.argsort()
    starts = ends[order].searchsorted(np.arange(n_items + 1))
    # The two ends of edge k are at 2 k and 2 k + 1.
    return starts, ends[order ^ 1], weights[order // 2]


def _nearly_tied(heights: Floats, errors: Floats | float) -> Indices:
    """The places of the heights that could change their order, if each moved by its error."""
    order = heights.argsort()
    low, high = (heights - errors)[order], (heights + errors)[order]
    # Between each two heights in order: does any before the gap reach any after it?
    highest_before = np.maximum.accumulate(high)[:-1]
    lowest_after = np.minimum.accumulate(low[::-1])[::-1][1:]
    overlaps = highest_before >= lowest_after
    return np.sort(order[np.append(overlaps, False) | np.append(False, overlaps)])
