"""Ward's method and its like. The workers list the neighbours, and the driver merges."""

import numpy as np

from fastlinkage import _plan
from fastlinkage._engines import run_rounds
from fastlinkage._hierarchy import Distinct, run_route, without_copies
from fastlinkage._job import Job
from fastlinkage._kernels.candidates import Candidates
from fastlinkage._kernels.sketch import Sketch
from fastlinkage._kernels.sketched_means import SketchedMeans, single_terms
from fastlinkage._kernels.space import Space, rows_of
from fastlinkage._merges import Merges
from fastlinkage._methods import Method
from fastlinkage._metrics import Metric
from fastlinkage._sketches import sketch_of
from fastlinkage._types import Floats
from fastlinkage.dask._blocks import Block, Rows, Ruler, pairs_between
from fastlinkage.dask._lists import nearest_lists
from fastlinkage.dask._reading import Reading
from fastlinkage.dask._scheduler import fetched

_SQUARED = ("cosine", "correlation", "spearman", "sqeuclidean")


def has_means(method: Method, metric: Metric) -> bool:
    """Whether a mean sums up a cluster, and the method is reducible."""
    if method.name in ("average", "weighted"):
        return metric.has_kernel and metric.name in _SQUARED
    return method.name == "ward" and metric.has_kernel


def merges_by_means(reading: Reading, method: Method, weights: Floats, job: Job) -> Merges:
    rows = reading.rows
    job.memory.require(
        2 * reading.n_bytes,  # the fetched blocks, and their stack
        f"Holding the rows on the driver, for {method.name} linkage,",
        rows.size,
        1,
        "Single linkage, and clustering by a threshold, leave them on the workers.",
    )
    dataset = rows.ruler.dataset(fetched(rows.blocks), job)
    distinct = without_copies(dataset, method, weights)
    route = _plan.choose_route(distinct.task, "auto", job)
    if route in ("lists", "scan"):
        raise NotImplementedError(
            f'{method.name} linkage of these rows takes the "{route}" route, which is not '
            "distributed: give X.compute() to fastlinkage.linkage"
        )
    # The other routes have no pass over all the pairs, or one that is too short to share.
    merges = (
        _spread(rows, distinct, job) if route == "means" else run_route(route, distinct.task, job)
    )
    if len(merges.heights) < distinct.task.space.size - 1:
        raise ValueError(f"{method.name} heights of X are outside the range of float64: rescale X")
    return distinct.restored(merges)


def _spread(rows: Rows, distinct: Distinct, job: Job) -> Merges:
    task, method = distinct.task, distinct.task.method
    rows = rows.among(rows_of(task.space))
    lists = nearest_lists(rows, _scan, task.sizes, method, _plan.MEANS_LIST_LENGTH)
    sketch = _sketch(task.space, task.sizes, method, job)
    return run_rounds(SketchedMeans(sketch, lists, method.formula, task.sizes), np.inf, job)


def _scan(
    ruler: Ruler, blocks: list[Block], sizes: Floats, method: Method, length: int, job: Job
) -> Candidates:
    lists = Candidates(_sketch(ruler.dataset(blocks, job).space, sizes, method, job), length)
    lists.scan(*pairs_between(blocks))
    return lists


def _sketch(space: Space, sizes: Floats, method: Method, job: Job) -> Sketch:
    terms = single_terms(method.formula, sizes)
    return sketch_of(space, job, terms, in_coordinates=True, is_ward=method.name == "ward")
