"""From a checked dataset to its linkage matrix."""

from typing import NamedTuple

import numpy as np

from fastlinkage._agglomerative.engine import follow_plan
from fastlinkage._agglomerative.merges import (
    NO_MERGES,
    Merges,
    merges_with_firsts,
    to_linkage_matrix,
)
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.rules import make_plan
from fastlinkage._input.copies import first_equals
from fastlinkage._input.dataset import Dataset
from fastlinkage._runtime.job import Job
from fastlinkage._util.log import logger
from fastlinkage._util.types import Floats, Indices

_BYTES_PER_COPY = 200


class Hierarchy(NamedTuple):
    Z: Floats
    route: str
    prototypes: Indices | None = None
    # With `min_samples`, the merges that join equal rows, which may be above height zero.
    copy_merges: Indices | None = None


class Distinct(NamedTuple):
    """A problem whose equal rows have been merged."""

    # Its items are the first of each set of equal rows, with the weight of the whole set.
    problem: Problem
    # The row that each item is, or None if no row has a copy.
    rows: Indices | None
    # The merges, at height zero, of each other row with the first that equals it.
    copies: Merges

    @property
    def bytes_of_copies(self) -> int:
        """What the copies add to a route's memory, until the linkage matrix is built."""
        return _BYTES_PER_COPY * len(self.copies.heights)

    def with_copies(self, merges: Merges) -> Merges:
        """The merges of all the rows, given those of the distinct ones."""
        return merges if self.rows is None else self.copies.then(merges, self.rows)

    def whole_tree(self, merges: Merges) -> Merges:
        """The same with no threshold, where a route stops early only if a height overflows."""
        if len(merges.heights) < self.problem.space.size - 1:
            raise self.problem.method.overflow_error()
        return self.with_copies(merges)


def build_hierarchy(
    dataset: Dataset, method: Method, algorithm: str, job: Job, weights: Floats | None = None
) -> Hierarchy:
    merges, route = find_merges(dataset, method, algorithm, job, weights)
    prototypes = merges.pairs[:, 0].copy() if method.has_prototypes else None
    return Hierarchy(to_linkage_matrix(merges, method), route, prototypes)


def find_merges(
    dataset: Dataset, method: Method, algorithm: str, job: Job, weights: Floats | None = None
) -> tuple[Merges, str]:
    """The raw merges, and the route. Those of single linkage are a minimum spanning tree."""
    distinct = without_copies(dataset, method, weights)
    with job.memory.holding(distinct.bytes_of_copies):
        plan = make_plan(distinct.problem, algorithm, job)
        merges, route = follow_plan(distinct.problem, plan, job)
    return distinct.whole_tree(merges), route


def without_copies(dataset: Dataset, method: Method, weights: Floats | None) -> Distinct:
    method.check(dataset)
    sizes = np.ones(dataset.size) if weights is None else weights
    problem = Problem(dataset.space, method, sizes, is_callable=dataset.has_function)
    return among_firsts(problem, first_equals(dataset))


def among_firsts(problem: Problem, firsts: Indices | None) -> Distinct:
    """Merge each item at height zero with the first that equals it, which takes its weight."""
    if firsts is None or (copies := merges_with_firsts(firsts)) is NO_MERGES:
        return Distinct(problem, None, NO_MERGES)
    sizes = np.bincount(firsts, problem.sizes).astype(np.float64)
    (rows,) = sizes.nonzero()
    logger.debug("%d rows are copies of others, and are merged first", len(copies.pairs))
    return Distinct(problem._replace(sizes=sizes).among(rows), rows, copies)
