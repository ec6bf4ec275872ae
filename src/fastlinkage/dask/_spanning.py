"""The minimum spanning tree: Borůvka's rounds on the driver, over the workers' distances."""

import math

import numpy as np

from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.routes.spanning import grow_forest
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.graph.boruvka import Forest
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Indices
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric, pairs_between
from fastlinkage.dask._forests import forest_by_routes, suits_trees
from fastlinkage.dask._lists import Lists, fill_lists, lists_across, nearest_lists
from fastlinkage.dask._scheduler import shared, task


def spanning_tree(rows: BlockedRows) -> Merges:
    if len(rows.blocks) == 1 or suits_trees(rows):
        return forest_by_routes(rows, math.inf)
    forest = Forest(rows.size)
    lists = nearest_lists(rows, _scan, forest.labels, tuning.current.spanning_list_length)
    with Job(1) as job:
        while len(seekers := grow_forest(forest, lists, job)):
            if 2 * len(seekers) > rows.size:
                lists = nearest_lists(rows, _scan, forest.labels, lists.length)
            else:
                _rescan(rows, seekers, forest.labels, lists)
    return Merges(*forest.edges())


def _scan(
    fitted: FittedMetric, blocks: list[Block], labels: Indices, length: int, job: Job
) -> Candidates:
    space = fitted.dataset(blocks, job).space
    lists = Candidates(filtered(space, Query.nearest(space.size, length), job), length, labels)
    lists.scan(*pairs_between(blocks))
    return lists


def _rescan(rows: BlockedRows, seekers: Indices, labels: Indices, lists: Candidates) -> None:
    """List afresh the seekers' nearest with another label."""
    seeking = rows.among(seekers)
    groups = np.split(seekers, seeking.starts[1:-1])
    theirs = [shared(labels[first:last].copy()) for first, last in rows.ranges]
    parts = [
        [
            task(_scan_for, rows.fitted, [block, other], [own, their], first, lists.length)
            for other, their, (first, _) in zip(rows.blocks, theirs, rows.ranges, strict=True)
        ]
        for block, own in zip(seeking.blocks, (shared(labels[g]) for g in groups), strict=True)
    ]
    fill_lists(lists, groups, parts)


def _scan_for(
    fitted: FittedMetric,
    blocks: list[Block],
    labels: list[Indices],
    first: int,
    length: int,
    job: Job,
) -> Lists:
    names = first + np.arange(len(blocks[1]))
    return lists_across(
        fitted.dataset(blocks, job).space, np.concatenate(labels), names, length, job
    )
