"""Each item's nearest few, from one look at each pair of blocks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastlinkage._job import Job
from fastlinkage._kernels.candidates import Candidates
from fastlinkage._kernels.space import Space
from fastlinkage._types import Floats, Indices, Numbers
from fastlinkage.dask._blocks import Block, Rows, Ruler
from fastlinkage.dask._scheduler import Lazy, fetched, folded, shared


class Lists(NamedTuple):
    """What `Candidates` holds, in a form that can travel."""

    distances: Floats
    neighbors: Indices
    bounds: Floats


def nearest_lists(
    rows: Rows, scan: Callable[..., Candidates], by_item: Numbers, *arguments: object
) -> Candidates:
    """Merge what ``scan(ruler, blocks, by_item, *arguments, job)`` lists for each pair of blocks.

    There `by_item` is cut down to those blocks.
    """
    slices = [shared(by_item[first:last]) for first, last in rows.ranges]
    parts: list[list[Lazy]] = [[] for _ in rows.blocks]
    for sides in rows.sides():
        ranges, values = zip(*((rows.ranges[b], slices[b]) for b in sides), strict=True)
        found = rows.task_on(sides, _list_neighbors, ranges, list(values), scan, arguments)
        for place, side in enumerate(sides):
            parts[side].append(found[place])
    merged = fetched(folded(_merge_lists, block_parts) for block_parts in parts)

    lists = Candidates(Space(rows.size, 0, 0), merged[0].distances.shape[1])
    for whole, pieces in zip(lists.arrays(), zip(*merged, strict=True), strict=True):
        np.concatenate(pieces, out=whole)
    return lists


def _list_neighbors(
    ruler: Ruler,
    blocks: list[Block],
    ranges: Sequence[tuple[int, int]],
    slices: list[Numbers],
    scan: Callable[..., Candidates],
    arguments: tuple[object, ...],
    job: Job,
) -> list[Lists]:
    """The lists of each of the blocks."""
    distances, places, bounds = scan(
        ruler, blocks, np.concatenate(slices), *arguments, job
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
