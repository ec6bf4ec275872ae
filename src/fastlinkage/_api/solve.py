"""The best clustering that can be found in a given time: the public function and its result."""

import math
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from fastlinkage._agglomerative.build import build_hierarchy
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._api.certify import bound_ratio, rounded_up
from fastlinkage._api.clustering import CenterFinder, Clustering
from fastlinkage._api.site_result import SiteResult
from fastlinkage._api.sites import (
    Sites,
    checked_demand,
    describe_sites,
    refuse_table_of_sites,
    require_reach,
)
from fastlinkage._dendrogram.dendrogram import Dendrogram
from fastlinkage._input.dataset import Dataset, describe
from fastlinkage._input.labels import renumbered, require_same_row_numbers
from fastlinkage._input.measurement import Measurement
from fastlinkage._input.questions import check_question
from fastlinkage._kernels.graph.components import component_labels
from fastlinkage._objectives.balls import is_half_diameter, norm_of
from fastlinkage._objectives.bounds import traversal_bounds
from fastlinkage._objectives.partition import OBJECTIVES, spacing, spanning_edges
from fastlinkage._runtime.deadline import TimedJob
from fastlinkage._solver.center_search import DiscreteRadiusSearch
from fastlinkage._solver.searches import DiameterSearch, PartitionSearch, RadiusSearch
from fastlinkage._solver.site_radius import SiteRadiusSearch
from fastlinkage._solver.site_search import Service
from fastlinkage._util import arguments
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.extras import optional_import
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Indices, MetricLike

_LINKAGES = ("complete", "minimax", "average", "single")
# The linkages are tried only if measuring all pairs takes at most this work for each second.
_LINKAGE_WORK_PER_SECOND = 2e7
# They are cut short after this share of the time.
_LINKAGE_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Solution(Clustering):
    """The result of `solve`.

    Attributes
    ----------
    objective : str
        What was optimised.
    labels : ndarray of shape (n,)
        Exactly `k` clusters, numbered from 0 in order of first appearance.
    cost : float
        Their cost.
    lower_bound : float
        The best cost of any `k` clusters is proven to be at least this.
    ratio : float
        ``cost / lower_bound``: the most by which the clustering can be off.
    optimal : bool
        Whether it is proven that no clustering is better; for "radius", by a relative 1e-9.
    sizes, centers : ndarray of shape (k,)
        As for `Clustering`.
    names : ndarray of shape (n,), or None
        The index of the frame that was clustered.
    metric : str, callable or None
        As for `Clustering`.
    """

    __module__ = "fastlinkage"

    objective: str
    cost: float
    lower_bound: float
    optimal: bool

    @property
    def ratio(self) -> float:
        return bound_ratio(self.lower_bound, self.cost)

    def __repr__(self) -> str:
        return f"<Solution: {self.objective} {self.cost:.6g}, {self._verdict()}>"

    def _verdict(self) -> str:
        if self.optimal:
            return "optimal"
        return f"within a factor {rounded_up(self.ratio)} of the best"


@dataclass(frozen=True, eq=False, kw_only=True)
class SiteSolution(SiteResult, Solution):
    """The result of `solve` with `candidates`, `existing` or `outliers`: a `Solution` of sites.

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
    cost : float
        The greatest distance of a row that is not left out. It is infinite if a table lacks some
        distances, and time ran out before k sites were found that reach the rows.
    objective, lower_bound, ratio, optimal, names, metric
        As for `Solution`.
    """

    __module__ = "fastlinkage"

    _centers: Indices = field(repr=False)

    def __repr__(self) -> str:
        return f"<SiteSolution: {self._summary()}, radius {self.cost:.6g}, {self._verdict()}>"


@checks_spelling
def solve(
    X: Data,
    k: int,
    objective: str = "diameter",
    time_limit: float = 10,
    *,
    candidates: Data = None,
    existing: Data = None,
    outliers: float = 0,
    weights: Data = None,
    metric: MetricLike = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Solution:
    """Search for the best `k` clusters, and prove how far from the best the answer can be.

    The search starts from Gonzalez's traversal and from those linkages that there is time for.
    It ends when the answer is proven optimal, or when time or memory runs out. So under a finite
    limit the labels can depend on the machine's speed. It needs SciPy, except for "spacing".

    Parameters
    ----------
    X : array_like
        As for `linkage`.
    k : int
        The number of clusters, or of new sites.
    objective : str, default "diameter"
        As for `cost`. "spacing" is always solved exactly. "radius" needs the Euclidean or the
        Chebyshev metric, or cityblock in the plane.
    time_limit : float, default 10
        Seconds; it may be infinite. A first answer and its bound are found whatever the limit.
    candidates, existing : array_like, optional
        For "discrete_radius": the sites that may be centres, and those that are open already, as
        for `cover`. This is the p-center problem.
    outliers : int or float, default 0
        For "discrete_radius": how many rows may be left out, as for `cover`.
    weights : array_like of shape (n,), optional
        How many rows each stands for among the `outliers`, as for `cover`.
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
    Solution
        The labels, their cost, the bound, and whether the two have met. With `candidates`,
        `existing` or `outliers` it is a `SiteSolution`.

    See Also
    --------
    gonzalez : A quick answer, within twice the best in a metric.
    certify : A bound for a clustering from any source.

    Notes
    -----
    But for spacing, the problems are NP-hard [1]_. The search asks whether a few rows can be
    clustered within a limit, by set cover or graph colouring, and adds the rows that break each
    answer. Its time depends on `k` and the dimension more than on the number of rows.

    References
    ----------
    .. [1] T. F. Gonzalez, "Clustering to minimize the maximum intercluster distance", Theoretical
       Computer Science 38, 1985.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> best = fl.solve([[0], [4], [6], [11]], k=2)
    >>> best.labels, best.cost, best.optimal
    (array([0, 0, 1, 1]), 5.0, True)
    >>> minutes = [[4, 9, 20], [12, 3, 8], [30, 11, 5]]  # from three towns to three sites
    >>> best = fl.solve(minutes, 2, "discrete_radius", metric="precomputed", candidates="columns")
    >>> best.centers, best.labels, best.cost
    (array([0, 2]), array([0, 1, 1]), 8.0)
    """
    arguments.one_of("objective", objective, OBJECTIVES)
    seconds = arguments.non_negative("time_limit", time_limit)
    has_sites = candidates is not None or existing is not None or outliers != 0
    if objective != "discrete_radius" and (has_sites or weights is not None):
        raise ValueError(
            f"candidates, existing, outliers and weights do not apply to the {objective}: "
            'pass objective="discrete_radius"'
        )
    if weights is not None and not has_sites:
        raise ValueError("weights apply only to outliers: give outliers, or leave weights out")
    require_same_row_numbers(X, weights=weights)
    with TimedJob(seconds, n_jobs, progress, max_memory) as job:
        if has_sites:
            sites = describe_sites(X, candidates, existing, metric, metric_parameters, job)
            return _solve_by_sites(sites, k, weights, outliers, job)
        refuse_table_of_sites(X, metric)
        dataset = describe(X, metric, metric_parameters, job)
        check_question(dataset)
        n = dataset.size
        k = arguments.integer("k", k, 1, n)
        solution = partial(
            Solution,
            names=dataset.names,
            _measurement=Measurement.of(dataset, metric, metric_parameters),
            _source=CenterFinder(dataset, job),
        )
        if objective == "spacing":
            tree = spanning_edges(dataset, "auto", job)
            labels = component_labels(n, tree.pairs[: n - k])
            best = spacing(tree, labels)
            return solution(labels, objective, best, best, True)
        search = _search_for(dataset, objective)(dataset, k, job)
        if k == n:
            return solution(np.arange(n), objective, 0.0, 0.0, True)
        optional_import("scipy.optimize", "scipy", "solve")
        _run(search, job)
    # Where balls are boxes, the search was for the diameter, and the radius is half of it.
    factor = 1 if search.objective == objective else 0.5
    cost, bound = factor * search.cost, factor * min(search.bound, search.cost)
    return solution(renumbered(search.labels), objective, cost, bound, search.is_proven)


def _solve_by_sites(
    sites: Sites, k: int, weights: Data, outliers: float, job: TimedJob
) -> SiteSolution:
    if not sites.n_free:
        raise ValueError("existing names every column, so there is no site left to open")
    k = arguments.integer("k", k, 1, sites.n_free)
    demand = checked_demand(weights, outliers, sites.distances.n_rows, sites.names)
    optional_import("scipy.optimize", "scipy", "solve")
    service = Service.of(sites.distances, sites.existing, job)
    require_reach(service, sys.float_info.max, demand, weights, sites.names)
    search = SiteRadiusSearch(service, demand, k, job)
    with job.until(1), suppress(MemoryError):
        search.close_gap()
    if math.isinf(search.bound):
        raise InputError(
            f"X lacks so many distances that k = {k} sites cannot reach the rows",
            Remedy(
                "To find how many can",
                "use cover with radius=np.inf",
                "pass --radius inf in place of -k",
            ),
            Remedy("To leave some rows out", "pass more outliers", "pass more --outliers"),
        )
    return SiteSolution(
        objective="discrete_radius",
        cost=search.cost,
        lower_bound=min(search.bound, search.cost),
        optimal=search.is_proven,
        _centers=search.centers,
        **sites.result_fields(search.centers, search.cost),
    )


def _search_for(dataset: Dataset, objective: str) -> type[PartitionSearch]:
    if objective == "discrete_radius":
        return DiscreteRadiusSearch
    if objective == "diameter" or is_half_diameter(dataset):
        return DiameterSearch
    if norm_of(dataset) == "cityblock":
        raise ValueError(
            "solve has no search for the cityblock radius in more than two dimensions: "
            'use objective="discrete_radius" or "diameter"'
        )
    return RadiusSearch


def _run(search: PartitionSearch, job: TimedJob) -> None:
    dataset, k = search.dataset, search.k
    if k == 1:
        search.bound = search.offer(np.zeros(dataset.size, np.int64))
        return
    bounds = traversal_bounds(dataset.space, k, search.objective, job)
    search.bound, search.witnesses, _ = max(bounds, key=lambda bound: bound.value)
    search.offer(bounds[0].traversal.labels)
    # From here on there is an answer to return, whatever memory is left.
    with suppress(MemoryError):
        for bound in bounds[1:]:
            search.offer(bound.traversal.labels)
    work = dataset.space.cost * math.comb(dataset.size, 2)
    if work <= _LINKAGE_WORK_PER_SECOND * job.seconds:
        with job.until(_LINKAGE_SHARE):
            _offer_linkages(search, job)
    with job.until(1), suppress(MemoryError):
        if not search.is_proven:
            search.improve(search.labels)
        search.close_gap()


def _offer_linkages(search: PartitionSearch, job: TimedJob) -> None:
    for name in _LINKAGES:
        if search.is_proven:
            return
        with suppress(MemoryError):
            hierarchy = build_hierarchy(search.dataset, METHODS[name], "auto", job)
            search.offer(Dendrogram._built(*hierarchy).cut(search.k))
