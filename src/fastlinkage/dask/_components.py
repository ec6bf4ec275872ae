"""The clusters at a height: find the components of the close pairs, and solve each in a task.

No merge up to that height crosses two components, so each can be solved alone.
"""

import numpy as np

from fastlinkage._agglomerative.build import without_copies
from fastlinkage._agglomerative.engine import solve_part
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.parts import merges_in_components, parts_of
from fastlinkage._kernels.graph.components import component_labels
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric
from fastlinkage.dask._close_pairs import Links, close_pairs
from fastlinkage.dask._copies import distinct_problem, find_copies


def labels_at_height(
    rows: BlockedRows, method: Method, limit: float, weights: Floats, max_task_rows: int
) -> Indices:
    """Label the rows after every merge that is no higher than `limit`."""
    if limit < 0:
        return np.arange(rows.size)
    copies = find_copies(rows)
    firsts, distinct = copies.distinct, distinct_problem(copies, method, weights)
    reach = (
        limit if method.is_single else distinct.problem._replace(threshold=limit).link_distance()
    )
    links = close_pairs(rows, firsts, Links(reach))
    labels = component_labels(len(firsts), copies.places[links])
    if method.is_single:
        return labels[copies.places]
    if (largest := np.bincount(labels).max()) > max_task_rows:
        raise NotImplementedError(
            f"the pairs within the threshold link {largest:,} distinct rows, and "
            f"{method.name} linkage of one such component is not distributed. Lower the "
            f"threshold, or raise max_task_rows from {max_task_rows:,} to let one worker solve it."
        )
    components, sizes = np.arange(rows.size) + len(firsts), np.zeros(rows.size)
    components[firsts], sizes[firsts] = labels, distinct.problem.sizes
    solved = rows.map_clusters(_solve_components, components, [sizes], method, limit)
    pairs = [distinct.copies.pairs, *(items[places] for items, places in solved)]
    return component_labels(rows.size, np.concatenate(pairs))


def _solve_components(
    fitted: FittedMetric,
    block: Block,
    labels: Indices,
    sizes: Floats,
    method: Method,
    limit: float,
    job: Job,
) -> Indices:
    distinct = without_copies(fitted.dataset([block], job), method, sizes)
    components = parts_of(labels if distinct.rows is None else labels[distinct.rows])
    problem = distinct.problem._replace(threshold=limit, is_flat=True)
    return distinct.with_copies(merges_in_components(problem, components, solve_part, job)).pairs
