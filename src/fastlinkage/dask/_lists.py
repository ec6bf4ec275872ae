"""Each item's nearest few, from one look at each pair of filtered blocks.

The items are in random order, so a block need list only about its share of an item's nearest.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.filters.cell_lists import Schedule
from fastlinkage._neighbors.all_pairs import nearest_lists
from fastlinkage._neighbors.cells import ListRequest, fill_lists
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Blocks, pairs_between
from fastlinkage.dask._filters import FilteredBlock, joined
from fastlinkage.dask._scheduler import Lazy, fetched, folded, task


class _Lists(NamedTuple):
    """What `Candidates` holds, in a form that can travel. Unused places are left out."""

    distances: Floats
    neighbors: Indices
    bounds: Floats


class Lister(NamedTuple):
    """Filtered blocks, and a function that gives blocks like them of a few of their items."""

    blocks: Blocks
    blocks_of: Callable[[Indices], Blocks]
    # What the lists call each item, if not by its place in the blocks.
    names: Indices | None = None

    def renew(
        self, lists: Candidates, items: Indices, labels: Indices, may_guess: bool = True
    ) -> None:
        """List afresh the nearest with another label, for these items or, if they are many, all.

        Unless it `may_guess` a block's share of the nearest, no list is cut short.
        """
        blocks, slices = self.blocks, self.blocks.slices_of(labels)
        rest = lists.length, 1 / len(slices) if may_guess else 1
        sides = list(zip(blocks.blocks, blocks.starts.tolist(), slices, strict=False))
        if may_guess and 2 * len(items) > blocks.size:
            items, seekers, parts = np.arange(blocks.size), blocks, _of_all(sides, *rest)
        else:
            seekers = self.blocks_of(items)
            # No distance is below the bound of the second block, whose items want no neighbours.
            parts = [
                [_between((block, 0, own), side, [np.inf, -np.inf], *rest)[0] for side in sides]
                for block, own in zip(seekers.blocks, seekers.slices_of(labels[items]), strict=True)
            ]
        # An empty place, which holds -1, stays one.
        names = np.append(np.arange(blocks.size) if self.names is None else self.names, -1)
        distances, neighbors, bounds = lists.arrays()
        merged = fetched(folded(_merge_lists, own, lists.length) for own in parts)
        for (first, last), found in zip(seekers.ranges, merged, strict=True):
            own, width = names[items[first:last]], found.distances.shape[1]
            distances[own, width:], neighbors[own, width:] = np.inf, -1
            distances[own, :width], bounds[own] = found.distances, found.bounds
            neighbors[own, :width] = names[found.neighbors]


# A block, the place of its first item, and its items' labels.
_Side = tuple[Lazy, int, Lazy]


def _of_all(sides: list[_Side], length: int, share: float) -> list[list[Lazy]]:
    """Return each block's partial lists.

    A block meets itself first. That gives each item a bound, with which the filter rules out
    nearly all of any other block.
    """
    parts = [[task(_list_within, *side, length, share)] for side in sides]
    bounds = [own.bounds for (own,) in parts]
    for a, b in combinations(range(len(sides)), 2):
        found = _between(sides[a], sides[b], [bounds[a], bounds[b]], length, share)
        parts[a].append(found[0])
        parts[b].append(found[1])
    return parts


def _between(one: _Side, other: _Side, bounds: list[Lazy], length: int, share: float) -> Lazy:
    blocks, firsts, labels = map(list, zip(one, other, strict=True))
    return task(_list_neighbors, blocks, firsts, labels, bounds, length, share)


def _list_within(
    block: FilteredBlock, first: int, labels: Indices, length: int, share: float, job: Job
) -> _Lists:
    # Even so short a list has a bound that leaves the other blocks, as a rule, enough to fill it.
    length = min(length, 2 + int(length * share))
    lists = nearest_lists(joined([block], job), length, job, labels, is_shuffled=True)
    distances, places, bounds = lists.arrays()
    return _Lists(distances.copy(), np.where(places < 0, -1, first + places), bounds)


def _list_neighbors(
    blocks: list[FilteredBlock],
    firsts: list[int],
    labels: list[Indices],
    bounds: list[Floats | float],
    length: int,
    share: float,
    job: Job,
) -> list[_Lists]:
    """Each block's lists among the other's items, which are numbered from `firsts`."""
    space, all_labels = joined(blocks, job), np.concatenate(labels)
    lists, sides = (
        Candidates(space, length, all_labels),
        np.split(np.arange(space.size), [len(blocks[0])]),
    )
    distances, places, limits = lists.arrays()
    for side, bound in zip(sides, bounds, strict=True):
        limits[side] = bound
    if not _by_cells(lists, sides, all_labels, share, job):
        lists.scan(*pairs_between(blocks), share)
    width = np.count_nonzero((places >= 0).any(axis=0))
    names = (first + np.arange(len(block)) for first, block in zip(firsts, blocks, strict=True))
    neighbors = np.concatenate([*names, [-1]])[places[:, :width]]  # an empty place stays one
    return [_Lists(distances[s, :width], neighbors[s], limits[s]) for s in sides]


def _by_cells(
    lists: Candidates, sides: list[Indices], labels: Indices, share: float, job: Job
) -> bool:
    """Fill the lists as a scan of the two sides would, if cells pay for each side that seeks."""
    bounds, tiles = lists.arrays()[2].copy(), np.zeros(len(labels), np.int32)
    schedule = partial(Schedule, tiles, tiles, np.zeros((1, 1), np.int32), np.array([share], float))
    searches = [(own, other) for own, other in (sides, sides[::-1]) if bounds[own].max() > 0]
    n_pairs = len(sides[0]) * len(sides[1]) / max(len(searches), 1)
    for done, (own, other) in enumerate(searches):
        if not fill_lists(
            lists.space, ListRequest(lists, own, other, n_pairs, schedule, labels), job
        ):
            if done:
                lists.empty(other, bounds[other])
            return False
    return True


def _merge_lists(parts: list[_Lists], length: int, job: Job) -> _Lists:
    distances = np.hstack([part.distances for part in parts])
    order = distances.argsort(axis=1, kind="stable")[:, : length + 1]
    nearest = np.take_along_axis(distances, order, axis=1)
    neighbors = np.take_along_axis(np.hstack([part.neighbors for part in parts]), order, axis=1)
    bounds = np.min([*nearest[:, length:].T, *(part.bounds for part in parts)], axis=0)
    # As on one machine, nothing is listed beyond its bound.
    is_beyond = nearest > bounds[:, None]
    nearest[is_beyond], neighbors[is_beyond] = np.inf, -1
    return _Lists(nearest[:, :length].copy(), neighbors[:, :length].copy(), bounds)
