"""Each item's nearest few, from one look at each pair of blocks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.space import Space
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices, Numbers
from fastlinkage.dask._blocks import Block, BlockedRows, FittedMetric
from fastlinkage.dask._scheduler import Lazy, fetched, folded, shared


class Lists(NamedTuple):
    """What `Candidates` holds, in a form that can travel."""

    distances: Floats
    neighbors: Indices
    bounds: Floats


def nearest_lists(
    rows: BlockedRows,
    scan: Callable[..., Candidates],
    by_item: Numbers,
    length: int,
    *arguments: object,
) -> Candidates:
    """Merge what ``scan(fitted, blocks, by_item, length, *arguments, job)`` lists.

    It is called for each pair of blocks, with `by_item` cut down to them.
    """
    slices = [shared(by_item[first:last]) for first, last in rows.ranges]
    parts: list[list[Lazy]] = [[] for _ in rows.blocks]
    for sides in rows.sides():
        ranges, values = zip(*((rows.ranges[b], slices[b]) for b in sides), strict=True)
        found = rows.task_on(
            sides, _list_neighbors, ranges, list(values), scan, (length, *arguments)
        )
        for place, side in enumerate(sides):
            parts[side].append(found[place])
    lists = Candidates(Space(rows.size, 0, 0), length)
    fill_lists(lists, [np.arange(*ends) for ends in rows.ranges], parts)
    return lists


def fill_lists(lists: Candidates, blocks: list[Indices], parts: list[list[Lazy]]) -> None:
    """Give each block of items the best of the partial `Lists` that the workers make for it."""
    merged = fetched(folded(_merge_lists, block_parts) for block_parts in parts)
    for items, found in zip(blocks, merged, strict=True):
        for whole, part in zip(lists.arrays(), found, strict=True):
            whole[items] = part


def lists_across(space: Space, labels: Indices, names: Indices, length: int, job: Job) -> Lists:
    """The lists of a space's first items, among its last ones, which have these `names`."""
    count = space.size - len(names)
    query = Query.nearest(space.size, length)._replace(n_pairs=count * len(names))
    lists = Candidates(filtered(space, query, job), length, labels)
    distances, places, bounds = lists.arrays()
    bounds[count:] = -np.inf  # these want no neighbours
    lists.scan(0, count, count, space.size)
    neighbors = np.where(places[:count] < 0, -1, names[(places[:count] - count).clip(0)])
    return Lists(distances[:count].copy(), neighbors, bounds[:count])


def _list_neighbors(
    fitted: FittedMetric,
    blocks: list[Block],
    ranges: Sequence[tuple[int, int]],
    slices: list[Numbers],
    scan: Callable[..., Candidates],
    arguments: tuple[object, ...],
    job: Job,
) -> list[Lists]:
    """The lists of each of the blocks."""
    distances, places, bounds = scan(
        fitted, blocks, np.concatenate(slices), *arguments, job
    ).arrays()
    # An empty place, which is -1, stays one.
    neighbors = np.concatenate([*(np.arange(*ends) for ends in ranges), [-1]])[places]
    sides = [slice(len(blocks[0])), slice(len(blocks[0]), None)][: len(blocks)]
    return [Lists(distances[side].copy(), neighbors[side], bounds[side]) for side in sides]


def _merge_lists(parts: list[Lists], job: Job) -> Lists:
    if len(parts) == 1:
        return parts[0]
    length = parts[0].distances.shape[1]
    distances = np.hstack([part.distances for part in parts])
    order = distances.argsort(axis=1, kind="stable")[:, : length + 1]
    nearest = np.take_along_axis(distances, order, axis=1)
    neighbors = np.take_along_axis(np.hstack([part.neighbors for part in parts]), order, axis=1)
    bounds = np.min([nearest[:, length], *(part.bounds for part in parts)], axis=0)
    return Lists(nearest[:, :length].copy(), neighbors[:, :length].copy(), bounds)
