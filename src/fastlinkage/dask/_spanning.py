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
from fastlinkage.dask._blocks import Block, BlockedRows, Blocks, FittedMetric, block_size
from fastlinkage.dask._cells import order_by_cell
from fastlinkage.dask._copies import distinct_problem, find_copies
from fastlinkage.dask._filters import FilteredBlock, prepared
from fastlinkage.dask._lists import Lister
from fastlinkage.dask._plan import plan_for, suits_trees
from fastlinkage.dask._scheduler import fetched, folded, kept, task

_SINGLE = METHODS["single"]


def spanning_tree(rows: BlockedRows) -> Merges:
    copies = find_copies(rows)
    items, distinct = copies.distinct, distinct_problem(copies, _SINGLE, np.ones(rows.size))
    n, length = len(items), tuning.current.spanning_list_length
    if n <= block_size(n) or suits_trees(rows.fitted, rows.sample(items, block_size(n))):
        rows = rows.among(items)
        forests = [rows.task_on(sides, _span) for sides in rows.unions()]
        (tree,) = fetched([folded(_lightest_forest, forests)])
        return distinct.with_copies(tree.renamed(copies.places))
    lists, lister, order = _first_lists(rows, items, length)
    return distinct.with_copies(_by_boruvka(lists, lister).renamed(order))


def reachability_tree(rows: BlockedRows, min_samples: int, sizes: Floats) -> ReachabilityTree:
    """The minimum spanning tree of all the rows, under mutual reachability."""
    wanted = wanted_weight(checked_min_samples(min_samples, sizes))
    copies, extended = find_copies(rows), NO_MERGES
    items, distinct = copies.distinct, distinct_problem(copies, _SINGLE, sizes)
    if (n := len(items)) > 1:
        sizes = distinct.problem.sizes
        length = min(most_needed(sizes, wanted) + SPARE_NEIGHBORS, n - 1)
        nearest, lister, order = _first_lists(rows, items, length)
        cores = _core_distances(nearest, lister, sizes[order], wanted)
        # The lists that gave the core distances spare Borůvka's algorithm its first pass.
        lists = _empty_lists(n, tuning.current.spanning_list_length)
        relist(nearest, cores, lists, 0, n)
        del nearest
        reachable = Lister(
            _with_cores(lister.blocks, cores),
            lambda seekers: _with_cores(lister.blocks_of(seekers), cores[seekers]),
            lister.plan,
        )
        extended = with_loops(_by_boruvka(lists, reachable), cores).renamed(order)
    return tree_of_all_rows(extended, distinct, rows.size, "dask")


def _first_lists(
    rows: BlockedRows, items: Indices, length: int
) -> tuple[Candidates, Lister, Indices]:
    """Put the items in a new order, and list their nearest. Returns that order last."""
    n, everyone = len(items), np.arange(len(items))
    plan = plan_for(rows, items, Query.nearest(n, length), length)
    if plan.centers is None:
        order = sample_of(n, n)
    else:
        order, _ = order_by_cell(prepared(rows.in_place(), plan), items, plan)
    rows, lists = rows.among(items[order]), _empty_lists(n, length)
    lister = Lister(prepared(rows, plan), lambda some: prepared(rows.among(some), plan), plan)
    lister.renew(lists, everyone, everyone)
    return lists, lister, order


def _empty_lists(n: int, length: int) -> Candidates:
    return Candidates(Space(n, 0, 0), length)


def _core_distances(nearest: Candidates, lister: Lister, sizes: Floats, wanted: float) -> Floats:
    if len(short := np.flatnonzero(np.isinf(listed_cores(nearest, sizes, wanted)))):
        lister.renew(nearest, short, np.arange(len(sizes)), may_guess=False)
    cores = listed_cores(nearest, sizes, wanted)
    if np.isinf(cores).any():
        raise _SINGLE.overflow_error()
    return cores


def _with_cores(blocks: Blocks, cores: Floats) -> Blocks:
    parts = zip(blocks.blocks, blocks.slices_of(cores), strict=True)
    return Blocks(kept(task(_add_cores, *part) for part in parts), blocks.starts)


def _add_cores(block: FilteredBlock, cores: Floats, job: Job) -> FilteredBlock:
    return FilteredBlock(block.content, block.bytes_each, {**block.by_item, "cores": cores})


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
