"""The minimum spanning tree, from the workers' lists of neighbours or from their own forests."""

import numpy as np

from fastlinkage._agglomerative.build import find_merges
from fastlinkage._agglomerative.core_distances import SPARE_NEIGHBORS, most_needed, wanted_weight
from fastlinkage._agglomerative.merges import NO_MERGES, Merges
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._agglomerative.reachability import (
    ReachabilityTree,
    checked_min_samples,
    tree_of_all_rows,
    with_loops,
)
from fastlinkage._agglomerative.routes.boruvka import run_rounds
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.graph.boruvka import Forest
from fastlinkage._kernels.graph.core_distances import listed_cores
from fastlinkage._kernels.graph.reachability import relist
from fastlinkage._kernels.graph.spanning_forest import spanning_forest
from fastlinkage._neighbors.filters import Query
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric, block_size
from fastlinkage.dask._copies import distinct_problem, find_copies
from fastlinkage.dask._filters import BlockFilters, suits_trees, with_cores
from fastlinkage.dask._lists import Lister
from fastlinkage.dask._scheduler import fetched, folded

_SINGLE = METHODS["single"]


def spanning_tree(rows: BlockedRows) -> Merges:
    copies = find_copies(rows)
    items, distinct = copies.distinct, distinct_problem(copies, _SINGLE, np.ones(rows.size))
    n, length = len(items), tuning.current.spanning_list_length
    order = np.arange(n) if n <= block_size(n) else sample_of(n, n)
    shuffled = rows.among(items[order])
    if len(shuffled.blocks) == 1 or suits_trees(shuffled):
        forests = [shuffled.task_on(sides, _span) for sides in shuffled.unions()]
        (tree,) = fetched([folded(_lightest_forest, forests)])
        return distinct.with_copies(tree.renamed(copies.places))
    filters, everyone = BlockFilters(rows, items, Query.nearest(n, length)), np.arange(n)
    lister, lists = _lister_of(shuffled, filters), _empty_lists(n, length)
    lister.renew(lists, everyone, everyone)
    return distinct.with_copies(_by_boruvka(lists, lister).renamed(order))


def reachability_tree(rows: BlockedRows, min_samples: int, sizes: Floats) -> ReachabilityTree:
    """The minimum spanning tree of all the rows, under mutual reachability."""
    wanted = wanted_weight(checked_min_samples(min_samples, sizes))
    copies, extended = find_copies(rows), NO_MERGES
    items, distinct = copies.distinct, distinct_problem(copies, _SINGLE, sizes)
    if (n := len(items)) > 1:
        order = sample_of(n, n)
        sizes = distinct.problem.sizes[order]
        nearest = _empty_lists(n, min(most_needed(sizes, wanted) + SPARE_NEIGHBORS, n - 1))
        filters = BlockFilters(rows, items, Query.nearest(n, nearest.length))
        lister = _lister_of(rows.among(items[order]), filters)
        cores = _core_distances(nearest, lister, sizes, wanted)
        # The lists that gave the core distances spare Borůvka's algorithm its first pass.
        lists = _empty_lists(n, tuning.current.spanning_list_length)
        relist(nearest, cores, lists, 0, n)
        del nearest
        reachable = Lister(
            with_cores(lister.blocks, cores),
            lambda seekers: with_cores(lister.blocks_of(seekers), cores[seekers]),
        )
        extended = with_loops(_by_boruvka(lists, reachable), cores).renamed(order)
    return tree_of_all_rows(extended, distinct, rows.size, "dask")


def _lister_of(rows: BlockedRows, filters: BlockFilters) -> Lister:
    return Lister(filters.applied_to(rows), lambda items: filters.applied_to(rows.among(items)))


def _empty_lists(n: int, length: int) -> Candidates:
    return Candidates(Space(n, 0, 0), length)


def _core_distances(nearest: Candidates, lister: Lister, sizes: Floats, wanted: float) -> Floats:
    everyone = np.arange(len(sizes))
    lister.renew(nearest, everyone, everyone)
    if len(short := np.flatnonzero(np.isinf(listed_cores(nearest, sizes, wanted)))):
        lister.renew(nearest, short, everyone, may_guess=False)
    cores = listed_cores(nearest, sizes, wanted)
    if np.isinf(cores).any():
        raise _SINGLE.overflow_error()
    return cores


def _by_boruvka(lists: Candidates, lister: Lister) -> Merges:
    def renew(unproven: Indices) -> Candidates:
        lister.renew(lists, unproven, forest.labels)
        return lists

    forest = Forest(lister.blocks.size)
    forest.use_lists(lists)
    with Job(1) as job:
        run_rounds(forest, renew, job)
    return Merges(*forest.edges())


def _span(fitted: FittedMetric, blocks: list[Block], job: Job) -> Merges:
    tree, _ = find_merges(fitted.dataset(blocks, job), _SINGLE, "auto", job)
    return tree.renamed(np.concatenate([block.numbers for block in blocks]))


def _lightest_forest(parts: list[Merges], job: Job) -> Merges:
    """By the cycle property, an edge that some blocks can do without is not needed by the whole.

    Karloff, Suri and Vassilvitskii, "A model of computation for MapReduce", 2010.
    """
    edges, weights = map(np.concatenate, zip(*parts, strict=True))
    chosen = spanning_forest(edges.max(initial=0) + 1, np.ascontiguousarray(edges), weights)
    return Merges(edges[chosen], weights[chosen])
