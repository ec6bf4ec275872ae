"""The fewest centres that reach every row: the public function and its result."""

import math
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlinkage._api.flat import FlatResult
from fastlinkage._api.site_result import SiteResult
from fastlinkage._api.sites import (
    Sites,
    checked_demand,
    describe_sites,
    refuse_table_of_sites,
    require_reach,
)
from fastlinkage._input.copies import Copies, find_copies, with_twins
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.graph import Graph, describe_with_gaps
from fastlinkage._input.labels import NO_CLUSTER, require_same_row_numbers
from fastlinkage._input.measurement import Measurement
from fastlinkage._input.questions import check_question
from fastlinkage._input.triangle import triangle_factor
from fastlinkage._neighbors.adjacency import NeighborLists
from fastlinkage._neighbors.nearest import nearest_items
from fastlinkage._runtime.deadline import TimedJob
from fastlinkage._solver.ball_search import BYTES_PER_ROW, PATIENCE, BallSearch
from fastlinkage._solver.balls import Balls
from fastlinkage._solver.cover_search import CoverSearch
from fastlinkage._solver.demand import Demand
from fastlinkage._solver.site_search import Service, SiteSearch
from fastlinkage._util import arguments
from fastlinkage._util.cutoffs import limit_for
from fastlinkage._util.extras import optional_import
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, Indices, MetricLike

_BYTES_PER_EDGE = 120


@dataclass(frozen=True, eq=False)
class Cover(FlatResult):
    """The result of `cover`.

    Attributes
    ----------
    centers : ndarray of shape (k,)
        The rows that are centres, ascending.
    labels : ndarray of shape (n,)
        Each row's nearest centre, as a place in `centers`; or -1, if that is beyond the radius.
        The earlier centre wins a tie, but a centre always belongs to itself.
    distances : ndarray of shape (n,)
        Each row's distance to its nearest centre, within the radius or not.
    lower_bound : int
        It is proven that no fewer centres will do.
    optimal : bool
        Whether there are just so many.
    sizes : ndarray of shape (k,)
        The number of rows in each cluster.
    names : ndarray of shape (n,), or None
        The index of the frame that was covered.
    metric : str, callable or None
        As for `Clustering`.
    """

    __module__ = "fastlinkage"

    centers: Indices
    distances: Floats
    lower_bound: int

    @property
    def optimal(self) -> bool:
        return len(self.centers) == self.lower_bound

    def __repr__(self) -> str:
        n_out = np.count_nonzero(self.labels == NO_CLUSTER)
        left_out = f", {n_out:,} left out" if n_out else ""
        rows = f"{len(self.centers):,} of {len(self.labels):,} rows"
        return f"<Cover: {rows}{left_out}, {self._verdict()}>"

    def _verdict(self) -> str:
        return "optimal" if self.optimal else f"at least {self.lower_bound:,} needed"


@dataclass(frozen=True, eq=False)
class SiteCover(SiteResult, Cover):
    """The result of `cover` with `candidates` or `existing`. It is a `Cover` of sites.

    Attributes
    ----------
    centers : ndarray of shape (k,)
        The sites to open, as ascending places in `candidates`, or as column numbers.
    labels : ndarray of shape (n,)
        Each row's nearest open site: j for ``centers[j]``, ``k + j`` for ``existing[j]``, or -1 if
        the row is left out. An existing site wins a tie, and then the earlier one.
    distances : ndarray of shape (n,)
        Each row's distance to its nearest open site, even if it is left out.
    sizes : ndarray of shape (k + len(existing),)
        The number of rows that each open site serves, which may be 0.
    candidate_names, existing_names : ndarray or None
        The index of each frame of sites, or the titles of their columns in a table.
    lower_bound : int
        It is proven that no fewer new sites will do.
    optimal : bool
        Whether there are just so many.
    names, metric
        As for `Cover`.
    """

    __module__ = "fastlinkage"

    def __repr__(self) -> str:
        return f"<SiteCover: {self._summary()}, {self._verdict()}>"


@checks_spelling
def cover(
    X: Data,
    radius: float,
    *,
    candidates: Data = None,
    existing: Data = None,
    outliers: float = 0,
    weights: Data = None,
    time_limit: float = 10,
    metric: MetricLike = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Cover:
    """Search for the fewest centres that have every row within `radius`, and prove a bound.

    The search ends when the answer is proven optimal, or when time or memory runs out. So under a
    finite limit the centres can depend on the machine's speed.

    Parameters
    ----------
    X : array_like
        As for `linkage`. In a graph, a centre reaches only the rows that it has an edge to.
    radius : float
        The greatest distance from a row to its centre.
    candidates : array_like of shape (m, d), or "columns", optional
        The sites that may be centres, as rows of the same kind as `X`. The default is the rows of
        `X`. With ``metric="precomputed"``, "columns" says that `X` is a table of distances from
        rows to sites, dense or sparse. It need not be square or symmetric. A site cannot serve a
        row where the cell is infinite, or is not stored.
    existing : array_like, optional
        Sites that are open already, and are not counted: rows of the same kind as `X`, or the
        numbers of columns of a table.
    outliers : int or float, default 0
        How many rows may be left out: a count, or a share below 1, which is rounded down. A row
        that no site reaches is an error, unless this allows for it.
    weights : array_like of shape (n,), optional
        How many rows each stands for, such as its population. `outliers` is then a share of their
        sum, or a part of it. A weight may be 0. With no outliers, every row is covered.
    time_limit : float, default 10
        Seconds; it may be infinite. A first answer and its bound are found whatever the limit.
    metric : str or callable, optional
        As for `linkage`.
    n_jobs : int, optional
        The number of threads, as for `linkage`.
    progress : bool, optional
        Whether to show a bar, as for `linkage`.
    max_memory : float, optional
        The bytes that the call may allocate, as for `linkage`.
    **metric_parameters
        The metric's own parameters, as for `linkage`.

    Returns
    -------
    Cover
        The centres, each row's nearest, the bound, and whether the count has met it. With
        `candidates` or `existing` it is a `SiteCover`.

    See Also
    --------
    gonzalez : A quick cover, with more centres.
    solve : The least radius for a given number of centres.

    Notes
    -----
    This is set cover, which is NP-hard. A greedy cover is improved by local search [1]_, and the
    bound comes from the linear relaxation. It holds for any distance. With SciPy, small problems
    are then solved exactly.

    Where tens of millions of pairs are within `radius`, the bound comes from the rows that are
    hardest to cover, and the centres are chosen from a pool of those that serve them well.

    References
    ----------
    .. [1] C. Gao, X. Yao, T. Weise and J. Li, "An efficient local search heuristic with row
       weighting for the unicost set covering problem", European Journal of Operational Research
       246(3), 2015.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> X = [[0], [1], [2], [7], [8], [9], [30]]
    >>> fl.cover(X, 1)
    <Cover: 3 of 7 rows, optimal>
    >>> found = fl.cover(X, 1, outliers=1)
    >>> found.centers, found.labels
    (array([1, 4]), array([ 0,  0,  0,  1,  1,  1, -1]))
    >>> depots = fl.cover(X, 2, candidates=[[-3], [2], [5], [7]], existing=[[31]])
    >>> depots.centers, depots.labels
    (array([1, 3]), array([0, 0, 0, 1, 1, 1, 2]))
    """
    limit = limit_for("radius", radius)
    seconds = arguments.non_negative("time_limit", time_limit)
    if seconds == math.inf:
        optional_import("scipy.optimize", "scipy", "cover with no time limit")
    require_same_row_numbers(X, weights=weights)
    with TimedJob(seconds, n_jobs, progress, max_memory) as job:
        if candidates is not None or existing is not None:
            sites = describe_sites(X, candidates, existing, metric, metric_parameters, job, radius)
            return _cover_by_sites(sites, min(limit, sys.float_info.max), weights, outliers, job)
        refuse_table_of_sites(X, metric)
        given = describe_with_gaps(X, metric, metric_parameters, job)
        check_question(given, radius=radius)
        demand = checked_demand(weights, outliers, given.size, given.names)
        if isinstance(given, Graph):
            centers, bound = _cover_graph(given, limit, demand, job)
            labels, distances = _nearest_in_graph(given, centers)
        else:
            copies = find_copies(given)
            centers, bound = _cover_rows(given, copies, limit, demand, job)
            labels, distances = _nearest_rows(given, copies, centers, job)
    labels[(distances > limit) | np.isinf(distances)] = NO_CLUSTER
    measurement = Measurement.of(given, metric, metric_parameters)
    return Cover(labels, centers, distances, bound, names=given.names, _measurement=measurement)


def _cover_by_sites(
    sites: Sites, limit: float, weights: Data, outliers: float, job: TimedJob
) -> SiteCover:
    demand = checked_demand(weights, outliers, sites.distances.n_rows, sites.names)
    service = Service.of(sites.distances, sites.existing, job)
    require_reach(service, limit, demand, weights, sites.names)
    rows, demand = service.left_to_cover(limit, demand)
    centers, bound = rows[:0], 0
    if not demand.excuses(rows):
        search = SiteSearch(sites.distances, limit, rows, demand, job)
        search.begin()
        with job.until(1), suppress(MemoryError):
            search.close_gap()
        assert search.centers is not None
        centers, bound = np.sort(search.centers), search.bound
    return SiteCover(centers=centers, lower_bound=bound, **sites.result_fields(centers, limit))


def _cover_rows(
    dataset: Dataset, copies: Copies, radius: float, demand: Demand, job: TimedJob
) -> tuple[Indices, int]:
    # Rows with the same neighbours are covered together, so one stands for them all.
    twins = with_twins(copies, dataset, radius, job)
    (rows, places), space = twins, twins.distinct_space(dataset.space)
    # Even with no allowance, a row that weighs nothing may stand for one that must be covered.
    is_all_needed = not demand.allowance and demand.is_required.all()
    demand = demand.among(rows) if is_all_needed else demand.merged(places, len(rows))
    search = CoverSearch(space, radius, demand, triangle_factor(dataset), job)
    # There is an answer to return, whatever memory is left.
    with job.until(1), suppress(MemoryError):
        search.close_gap()
    return rows[np.sort(search.centers)], search.bound


def _nearest_rows(
    dataset: Dataset, copies: Copies, centers: Indices, job: TimedJob
) -> tuple[Indices, Floats]:
    labels, distances = nearest_items(dataset.space, copies.distinct, centers, job)
    labels, distances = labels[copies.places], distances[copies.places]
    labels[centers], distances[centers] = np.arange(len(centers)), 0
    return labels, distances


def _cover_graph(graph: Graph, radius: float, demand: Demand, job: TimedJob) -> tuple[Indices, int]:
    n_bytes = BYTES_PER_ROW * graph.size + _BYTES_PER_EDGE * len(graph.edges)
    job.memory.require(n_bytes, "Finding a cover", graph.size, 1)
    balls = NeighborLists.of_edges(graph.size, graph.edges[graph.lengths <= radius])
    search = BallSearch(Balls.around_rows(balls, demand), job)
    with job.until(1), suppress(MemoryError):
        search.advance(PATIENCE)
        search.solve_exactly()
        search.advance(math.inf)
    return np.sort(search.centers), search.bound


def _nearest_in_graph(graph: Graph, centers: Indices) -> tuple[Indices, Floats]:
    labels, distances = np.full(graph.size, NO_CLUSTER), np.full(graph.size, np.inf)
    labels[centers], distances[centers] = np.arange(len(centers)), 0
    ends, lengths = np.concatenate([graph.edges, graph.edges[:, ::-1]]), np.tile(graph.lengths, 2)
    leads_to_center = (labels[ends[:, 0]] == NO_CLUSTER) & (labels[ends[:, 1]] != NO_CLUSTER)
    (rows, targets), lengths = ends[leads_to_center].T, lengths[leads_to_center]
    order = np.lexsort((targets, lengths, rows))
    best = order[np.unique(rows[order], return_index=True)[1]]
    labels[rows[best]], distances[rows[best]] = labels[targets[best]], lengths[best]
    return labels, distances
