"""Following a plan with one nearest-neighbour chain, whose policy decides every tie.

The routes' own loops merge many pairs at a time, in whatever order their searches allow. One chain
merges in a fixed order instead, so it must be told any cluster's neighbour whenever it asks. The
clusters of the "tree" and "means" routes can do that as they are. Those of "lists" and "heap" have
variants that can.
"""

from collections.abc import Callable

import numpy as np

from fastlinkage._agglomerative import footprints
from fastlinkage._agglomerative.merge_loops import follow_chain
from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.plan import Plan
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.heap import chain_clusters, with_linkage_distances
from fastlinkage._agglomerative.routes.kdtree import kdtree_clusters, size_for_matrix
from fastlinkage._agglomerative.routes.lists import clusters_after, hybrid_clusters
from fastlinkage._agglomerative.routes.means import mean_clusters
from fastlinkage._agglomerative.rules import make_plan
from fastlinkage._kernels.merge.clusters import Clusters
from fastlinkage._kernels.merge.mean_clusters import AverageClusters
from fastlinkage._kernels.merge.scipy_bounds import BoundedComplete
from fastlinkage._kernels.merge.scipy_chain import NearTieChain
from fastlinkage._neighbors.all_pairs import materialize
from fastlinkage._neighbors.filters import quantize
from fastlinkage._neighbors.kdtree import kdtree_of
from fastlinkage._neighbors.radius_graph import share_within
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, triangle_ranges
from fastlinkage._util.log import logger
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Indices

# A cluster that outgrows its lists is measured against all the rows, so a chain's lists are longer.
_LIST_LENGTH_FACTOR = 3
# Loading the rows for that takes twice as long as measuring them. From about 80 columns, it also
# takes longer than storing and merging the whole matrix would.
_MAX_COST_FOR_LISTS = 14
# A pair in a clump is measured on its own by several searches. That takes about 25 times as long
# as a pair of the matrix does.
_MAX_SHARE_IN_CLUMPS, _SAMPLE_SIZE = 0.04, 64
# Where complete linkage searches bounds, such a pair takes some hundred times as long as another.
_MAX_SHARE_UNBOUNDED = 0.002
# A thread measures heights in a tile of 96 by 256 bounds, each of which may be a hit of 24 bytes.
_BYTES_OF_TILE = 96 * 256 * (8 + 24)


def plan_for_chain(problem: Problem, job: Job) -> Plan | None:
    """The usual plan, adapted to one chain. Returns None if that would not fit in memory."""
    plan = make_plan(problem, "auto", job)
    if plan.route == "tree":
        return plan
    on_matrix = Plan("heap", footprints.heap_memory(problem.space.size, problem.n_pairs))
    plans = [on_matrix]
    if plan.route == "means":
        plans = (
            [on_matrix, plan] if _share_in_clumps(problem, plan) > _MAX_SHARE_IN_CLUMPS else [plan]
        )
    # The variant of the lists route has no update for Ward's method.
    elif plan.route == "lists" and not problem.method.grows_with_size:
        if problem.method.is_complete and _share_in_clumps(problem, plan) <= _MAX_SHARE_UNBOUNDED:
            plan = plan._replace(clump_height=0)
        on_lists = _with_rows(problem, plan, job)
        is_small = on_matrix.n_bytes <= tuning.current.max_matrix_bytes
        is_wide = problem.space.cost > _MAX_COST_FOR_LISTS
        if not _searches_bounds(problem, plan):
            plans = [on_matrix, on_lists] if is_small or is_wide else [on_lists, on_matrix]
        else:
            n_bytes = on_matrix.n_bytes + footprints.quantized_rows_memory(problem)
            on_bounds = Plan("heap", n_bytes, quantizes=True)
            plans = [on_bounds, on_lists] if is_small else [on_lists, on_bounds]
    return next((plan for plan in plans if job.memory.allows(plan.n_bytes)), None)


def _searches_bounds(problem: Problem, plan: Plan) -> bool:
    """The greatest of some lower bounds is one too, so complete linkage can search on those."""
    return problem.method.is_complete and plan.quantizes and not plan.clump_height


def _share_in_clumps(problem: Problem, plan: Plan) -> float:
    """One chain cannot solve the clumps first, so each search in one measures all its pairs."""
    return share_within(problem.space, plan.clump_height, _SAMPLE_SIZE) if plan.clump_height else 0


def _with_rows(problem: Problem, plan: Plan, job: Job) -> Plan:
    """A plan of the lists route, with memory for the rows of the clusters that outgrow them."""
    n = problem.space.size
    length = min(_LIST_LENGTH_FACTOR * tuning.current.list_length, n - 1)
    n_bytes = footprints.lists_memory(n, length)
    if plan.quantizes:
        n_bytes += footprints.quantized_rows_memory(problem)
    # The rows may take half of what is left. The other half is for filters and threads.
    row_bytes = max(0.0, job.memory.room_for(n_bytes + 2 * 8 * n * n) - n_bytes) / 2
    return plan._replace(n_bytes=n_bytes + row_bytes, list_length=length, matrix_bytes=row_bytes)


def merge_by_chain(
    problem: Problem,
    plan: Plan,
    max_work: float,
    new_chain: Callable[[Clusters, Indices], NearTieChain],
    job: Job,
) -> Merges:
    """All the merges. Raises `OverBudget` if the searches take over `max_work` operations.

    `new_chain` is given the clusters, and which of the problem's items each of them is.
    """
    logger.debug("one chain merges %d items: %s", problem.space.size, plan)
    with job.memory.holding(plan.n_bytes):
        clusters, items = _set_up(problem, plan, job)
        clusters.budget = max_work
        chain = new_chain(clusters, items)
        if isinstance(clusters, AverageClusters):
            follow_chain(chain, job, size_for_matrix(clusters.n_items))
            _move_to_matrix(chain, problem.among(items), job)
        follow_chain(chain, job)
        if isinstance(clusters, BoundedComplete):
            _measure_heights(chain, clusters, job)
    return Merges(*chain.merges())


def _set_up(problem: Problem, plan: Plan, job: Job) -> tuple[Clusters, Indices]:
    n = problem.space.size
    if plan.route == "tree":
        tree = kdtree_of(problem.space, job)
        items = tree.renumber()
        return kdtree_clusters(tree, problem.among(items)), items
    items = np.arange(n)
    if plan.route != "heap":
        items = sample_of(n, n)
        problem = problem.shuffled(items)
    if _searches_bounds(problem, plan):
        return _bounded_clusters(problem, plan, job), items
    if plan.route == "heap":
        return chain_clusters(with_linkage_distances(problem), job, as_scipy=True), items
    if plan.route == "means":
        return mean_clusters(problem, plan, job)[0], items
    return hybrid_clusters(problem, plan, items.argsort(), job), items


def _bounded_clusters(problem: Problem, plan: Plan, job: Job) -> BoundedComplete:
    quantized = quantize(problem.space, job)
    bounds: Clusters
    if plan.route == "heap":
        bounds = chain_clusters(problem._replace(space=materialize(quantized, job)), job)
    else:
        as_stored, as_given = np.arange(quantized.size), plan._replace(quantizes=False)
        bounds = hybrid_clusters(problem._replace(space=quantized), as_given, as_stored, job)
    return BoundedComplete(bounds, problem.space, quantized)


def _measure_heights(chain: NearTieChain, clusters: BoundedComplete, job: Job) -> None:
    ranges = triangle_ranges(clusters.n_items, clusters.quantized.cost)
    job.map(clusters.measure_heights, ranges, "heights", _BYTES_OF_TILE + 8 * clusters.n_items)
    chain.replace_heights(clusters.heights)


def _move_to_matrix(chain: NearTieChain, problem: Problem, job: Job) -> None:
    rest, clusters = clusters_after(problem, Merges(*chain.clusters.merges()))
    logger.debug("storing the matrix of %d clusters", rest.space.size)
    rest = rest._replace(space=materialize(rest.space, job))
    chain.move_to(chain_clusters(rest, job, as_scipy=True), chain.names_of(clusters))
