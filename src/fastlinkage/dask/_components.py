"""The clusters at a height: find the components of the close pairs, and solve each in a task.

No merge up to that height crosses two components, so each can be solved alone.
"""

from dataclasses import replace

import numpy as np

from fastlinkage._agglomerative.build import without_copies
from fastlinkage._agglomerative.merges import NO_MERGES, Merges
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.plan import by_best_route
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.parts import merges_in_components, parts_of
from fastlinkage._kernels.distance.close_pairs import link_close_pairs
from fastlinkage._kernels.graph.graph import component_labels
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric, block_size, pairs_between
from fastlinkage.dask._copies import distinct_rows
from fastlinkage.dask._forests import forest_by_routes, forest_of_union, suits_trees
from fastlinkage.dask._spanning import spanning_tree


def labels_at_height(
    rows: BlockedRows, method: Method, limit: float, weights: Floats, max_task_rows: int
) -> Indices:
    """Label the rows after every merge that is no higher than `limit`."""
    if limit < 0:
        return np.arange(rows.size)
    firsts, distinct = distinct_rows(rows, method, weights)
    merges = _merges_below(firsts, replace(distinct.problem, threshold=limit), max_task_rows)
    return component_labels(rows.size, distinct.restored(merges).pairs)


def _merges_below(rows: BlockedRows, problem: Problem, max_task_rows: int) -> Merges:
    method, limit, reach = problem.method, problem.threshold, problem.reach()
    is_single = method.is_least
    if not suits_trees(rows):
        links = forest_of_union(rows, list(rows.sides()), _link, reach)
    elif is_single:
        return forest_by_routes(rows, limit)
    else:
        links = forest_by_routes(rows, reach)

    most = min(max_task_rows, block_size(rows.size)) if is_single else max_task_rows
    merges, small = NO_MERGES, []
    for items in parts_of(component_labels(rows.size, links.pairs)):
        if len(items) <= most:
            small.append(items)
        elif is_single:
            edges, heights = spanning_tree(rows.among(items))
            merges = merges.then(Merges(edges[heights <= limit], heights[heights <= limit]), items)
        else:
            raise NotImplementedError(
                f"the pairs within the threshold link {len(items):,} distinct rows, and "
                f"{method.name} linkage of one such component is not distributed. Lower the "
                f"threshold, or raise max_task_rows from {most:,} to let one worker solve it."
            )
    solved = rows.map_groups(_solve_components, small, [problem.sizes], method, limit)
    parts = [merges, *(Merges(items[found.pairs], found.heights) for items, found in solved)]
    return Merges(*map(np.concatenate, zip(*parts, strict=True)))


def _link(fitted: FittedMetric, blocks: list[Block], reach: float, job: Job) -> Merges:
    """Edges that span the close pairs."""
    space = fitted.dataset(blocks, job).space
    space = filtered(space, Query.within(space.size, reach), job)
    parents = np.arange(space.size)
    link_close_pairs(space, reach, parents, *pairs_between(blocks)[:3])
    (children,) = np.nonzero(parents != np.arange(space.size))
    return Merges(np.column_stack([parents[children], children]), np.zeros(len(children)))


def _solve_components(
    fitted: FittedMetric,
    block: Block,
    labels: Indices,
    sizes: Floats,
    method: Method,
    limit: float,
    job: Job,
) -> Merges:
    distinct = without_copies(fitted.dataset([block], job), method, sizes)
    components = parts_of(labels if distinct.rows is None else labels[distinct.rows])
    problem = replace(distinct.problem, threshold=limit)
    return distinct.restored(merges_in_components(problem, components, by_best_route, job))
