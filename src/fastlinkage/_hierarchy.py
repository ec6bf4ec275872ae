"""From a checked dataset to its linkage matrix."""

from typing import NamedTuple

import numpy as np

from fastlinkage._inputs import Dataset
from fastlinkage._job import Job
from fastlinkage._kernels.matrix import MatrixSpace
from fastlinkage._kernels.space import Subspace
from fastlinkage._merges import NO_MERGES, Merges, to_linkage_matrix
from fastlinkage._methods import Method
from fastlinkage._plan import Problem, choose_route
from fastlinkage._routes import RUNNERS
from fastlinkage._types import Floats, Indices


class Hierarchy(NamedTuple):
    Z: Floats
    route: str
    prototypes: Indices | None = None


def build_hierarchy(
    dataset: Dataset, method: Method, algorithm: str, job: Job, weights: Floats | None = None
) -> Hierarchy:
    merges, route = find_merges(dataset, method, algorithm, job, weights)
    return Hierarchy(to_linkage_matrix(merges, method), route)


def find_merges(
    dataset: Dataset, method: Method, algorithm: str, job: Job, weights: Floats | None = None
) -> tuple[Merges, str]:
    """The raw merges, and the route. Those of single linkage are a minimum spanning tree."""
    method.check(dataset)
    space, sizes = dataset.space, np.ones(dataset.size) if weights is None else weights
    copies, distinct = NO_MERGES, None
    if (firsts := dataset.first_equals()) is not None:
        (repeats,) = (firsts != np.arange(dataset.size)).nonzero()
        if len(repeats):
            copies = Merges(np.column_stack([firsts[repeats], repeats]), np.zeros(len(repeats)))
            sizes = np.bincount(firsts, sizes)
            (distinct,) = sizes.nonzero()
            space, sizes = Subspace(space, distinct), sizes[distinct]

    is_callable = dataset.metric is not None and dataset.metric.function is not None
    problem = Problem(space.size, method, isinstance(space, MatrixSpace), is_callable)
    route = choose_route(problem, algorithm, job.memory)
    merges = RUNNERS[route](space, method, sizes, job) if space.size > 1 else NO_MERGES
    if distinct is not None:
        merges = copies.then(merges, distinct)
    return merges, route
