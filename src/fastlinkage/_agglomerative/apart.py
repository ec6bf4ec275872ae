"""Linkage up to a threshold, where no cluster may have two rows from one source.

Two clusters within the threshold have a pair of rows within it, so they merge along the edges of
the threshold graph. A component with too many edges is solved in rounds. Each makes the merges up
to a height that leaves few edges, and drops the clusters that can merge no more. Once few clusters
remain, or a round achieves little, the rest merge on their matrix.
"""

import math
from dataclasses import replace

import numpy as np

from fastlinkage._agglomerative.build import Hierarchy, among_firsts
from fastlinkage._agglomerative.engine import solve_part
from fastlinkage._agglomerative.graph_hierarchy import (
    completed_tree,
    require_room_to_merge,
    rule_for,
)
from fastlinkage._agglomerative.merge_loops import run_chains
from fastlinkage._agglomerative.merges import NO_MERGES, Merges, up_to_height
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.parts import parts_of
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.records import ADVICE, Records, Sources, counting_up_to
from fastlinkage._input.copies import Copies, find_copies
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.graph import Graph
from fastlinkage._input.sources import NO_SOURCE
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.merge.apart_clusters import ApartGraph, ApartMatrix, SourceSets
from fastlinkage._neighbors.all_pairs import condensed
from fastlinkage._neighbors.components import threshold_components
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.log import logger
from fastlinkage._util.types import Floats, Indices

# An edge takes about 16 times the memory and the time of a matrix's cell.
_MIN_SHARE_FOR_MATRIX = 1 / 16
# The numbers of a row's copy, layer and source, its place in `SourceSets`, and its merge.
_BYTES_PER_ROW = 300
# A round lists this share of the edges that would make a component dense.
_SHARE_FOR_ROUND = 1 / 4
# The rounds end once one leaves more than this share of the pairs that might have merged.
_MAX_SHARE_LEFT = 0.7


def has_repeats(sources: Indices) -> bool:
    """Whether some source has two rows, so that there is a pair to keep apart."""
    return bool(np.bincount(sources[sources != NO_SOURCE]).max(initial=0) > 1)


def apart_hierarchy(
    given: Dataset | Graph,
    method: Method,
    limit: float,
    sources: Indices,
    job: Job,
    weights: Floats,
) -> Hierarchy:
    """The merges up to `limit`. The clusters that they leave are joined at infinite height."""
    merges = NO_MERGES
    job.memory.require(_BYTES_PER_ROW * given.size, "Keeping rows apart", given.size, 1)
    with job.memory.holding(_BYTES_PER_ROW * given.size):
        if limit >= 0 and isinstance(given, Graph):
            of_rows = Sources.of_rows(sources, np.arange(given.size))
            merges = _merge_along_edges(given, method, limit, of_rows, weights, None, job)
        elif limit >= 0 and isinstance(given, Dataset):
            merges = _merge_rows(given, method, limit, sources, weights, job)
    return completed_tree(given.size, merges, method, math.inf)


def _merge_rows(
    dataset: Dataset, method: Method, limit: float, sources: Indices, weights: Floats, job: Job
) -> Merges:
    # 1. Merge equal rows: the first from each source, then the second from each, and so on.
    copies = find_copies(dataset)
    layers = copies.split_by(_ranks_among_copies(copies, sources))
    problem = Problem(dataset.space, method, weights, limit, is_callable=dataset.has_function)
    distinct = among_firsts(problem, layers.distinct[layers.places])
    of_layers = Sources.of_rows(sources, layers.places)
    records = Records(distinct.problem, of_layers, copies.places[layers.distinct])

    # 2. Solve each dense component in rounds, and all the rest along their edges.
    merges, items = NO_MERGES, records.sources.unfinished(records.size)
    is_left = np.ones(len(items), bool)
    for part in _dense_components(records.among(items), job) if len(items) > 1 else []:
        merges = merges.then(_merge_in_rounds(records.among(items[part]), job), items[part])
        is_left[part] = False
    if len(items := items[is_left]) > 1:
        merges = merges.then(_merge_close_pairs(records.among(items), job), items)
    return distinct.with_copies(merges)


def _ranks_among_copies(copies: Copies, sources: Indices) -> Indices:
    """How many earlier rows are equal to each row, and from its source."""
    alike = copies.split_by(sources)
    ranks = np.empty(len(sources), np.int64)
    ranks[alike.places.argsort(kind="stable")] = counting_up_to(alike.sizes)
    return np.where(sources == NO_SOURCE, 0, ranks)


def _dense_components(records: Records, job: Job) -> list[Indices]:
    """The components of the threshold graph that may have too many edges, if the whole does."""
    if records.sample_pairs().n_within(records.problem.threshold) <= _max_edges(records):
        return []
    space, places = records.without_copies()
    with job.memory.holding(0):  # until the filters are dropped
        labels = threshold_components(space, records.problem.threshold, job)[places]
    return [part for part in parts_of(labels) if len(part) > tuning.current.max_degree_apart]


def _max_edges(records: Records) -> float:
    return tuning.current.max_degree_apart * records.size / 2


def _merge_in_rounds(records: Records, job: Job) -> Merges:
    problem, max_edges = records.problem, _max_edges(records)
    if not has_repeats(records.sources.numbers):
        return up_to_height(solve_part(problem, job), problem.method, problem.threshold)
    merges, n_open_before = NO_MERGES, math.inf
    left, names = records.unfinished_after(merges)
    while left.size > 1:
        sample, n_pairs = left.sample_pairs(), left.problem.n_pairs
        n_edges = sample.n_within(problem.threshold)
        n_open = left.n_open_pairs()
        is_large = min(n_edges, _MIN_SHARE_FOR_MATRIX * n_pairs) > max_edges
        height = None
        if is_large and n_open <= _MAX_SHARE_LEFT * n_open_before:
            height = sample.limit_for(_SHARE_FOR_ROUND * max_edges)
        if height is None:
            is_full = n_edges >= _MIN_SHARE_FOR_MATRIX * n_pairs
            rest = _merge_on_matrix(left, job) if is_full else _merge_close_pairs(left, job)
            return merges.then(rest, names)
        logger.debug("apart: a round takes %d clusters up to %g", left.size, height)
        merges = merges.then(_merge_close_pairs(left.up_to(height), job), names)
        left, names = records.unfinished_after(merges)
        n_open_before = n_open
    return merges


def _merge_on_matrix(records: Records, job: Job) -> Merges:
    problem, n = records.problem, records.size
    logger.debug("apart: %d items merge on their matrix", n)
    job.memory.require(4 * n * (n - 1), "The matrix of a dense component", n, 2, ADVICE)
    matrix, sets = condensed(problem.space, job), SourceSets(n, *records.sources)
    magnitude = problem.space.magnitude
    clusters = ApartMatrix(matrix, problem.method.linkage, problem.sizes, magnitude, sets)
    return up_to_height(
        run_chains(clusters, job, problem.threshold), problem.method, problem.threshold
    )


def _merge_close_pairs(records: Records, job: Job) -> Merges:
    if not records.n_open_pairs():
        return NO_MERGES
    problem, graph = records.problem, records.close_pairs(job)
    logger.debug("apart: %d items merge along %d edges", graph.size, len(graph.edges))
    measured = None
    if problem.method.is_mean:
        # A mean may be within the threshold though some of its pairs are beyond it.
        graph = replace(graph, missing=math.nextafter(problem.threshold, math.inf))
        measured = problem.space if graph.missing < math.inf else None
    return _merge_along_edges(
        graph, problem.method, problem.threshold, records.sources, problem.sizes, measured, job
    )


def _merge_along_edges(
    graph: Graph,
    method: Method,
    limit: float,
    sources: Sources,
    weights: Floats,
    measured: Space | None,
    job: Job,
) -> Merges:
    """An absent pair is as far as `graph.missing`, or as the space `measured` says."""
    require_room_to_merge(graph.size, graph.edges, 4 * len(graph.edges), job)
    if not method.is_mean:
        # Only a mean could come within the limit by way of an absent pair.
        graph = replace(
            graph, missing=math.inf, ignores_missing=graph.ignores_missing or method.is_single
        )
    clusters = ApartGraph(
        graph.edges,
        graph.lengths,
        method.linkage,
        weights,
        graph.longest if math.isinf(graph.missing) else graph.missing,
        rule_for(graph, method),
        graph.missing,
        tuning.current.hub_degree,
        SourceSets(graph.size, *sources),
        measured,
    )
    return up_to_height(run_chains(clusters, job, limit), method, limit)
