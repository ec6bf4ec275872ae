"""Each item's nearest few, from one look at each pair of filtered blocks.

Where cells pay, the blocks are groups of cells. Otherwise the items are in random order, so a block
need list only about its share of an item's nearest.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.filters.cell_lists import ListSearch
from fastlinkage._neighbors.all_pairs import nearest_lists
from fastlinkage._neighbors.cells import scan_schedule
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices
from fastlinkage.dask._blocks import Blocks, pairs_between
from fastlinkage.dask._filters import FilteredBlock, joined
from fastlinkage.dask._plan import Plan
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
    plan: Plan | None  # None for quantized rows that the driver sent
    # What the lists call each item, if not by its place in the blocks.
    names: Indices | None = None

    def renew(
        self, lists: Candidates, items: Indices, labels: Indices, may_guess: bool = True
    ) -> None:
        """List afresh the nearest with another label, for these items or, if they are many, all.

        Unless it `may_guess` a block's share of the nearest, no list is cut short.
        """
        blocks, slices = self.blocks, self.blocks.slices_of(labels)
        is_shuffled = self.plan is None or self.plan.centers is None
        share = 1 / len(slices) if may_guess and is_shuffled else 1
        rest = self.plan and self.plan.sent, lists.length, share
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


def _of_all(sides: list[_Side], *rest: object) -> list[list[Lazy]]:
    """Return each block's partial lists.

    A block meets itself first. That gives each item a bound, with which the filter rules out
    nearly all of any other block.
    """
    parts = [[task(_list_within, *side, *rest)] for side in sides]
    bounds = [own.bounds for (own,) in parts]
    for a, b in combinations(range(len(sides)), 2):
        found = _between(sides[a], sides[b], [bounds[a], bounds[b]], *rest)
        parts[a].append(found[0])
        parts[b].append(found[1])
    return parts


def _between(one: _Side, other: _Side, bounds: list[Lazy], *rest: object) -> Lazy:
    blocks, firsts, labels = map(list, zip(one, other, strict=True))
    return task(_list_neighbors, blocks, firsts, labels, bounds, *rest)


def _list_within(
    block: FilteredBlock,
    first: int,
    labels: Indices,
    plan: Plan | None,
    length: int,
    share: float,
    job: Job,
) -> _Lists:
    # Even so short a list has a bound that leaves the other blocks, as a rule, enough to fill it.
    length = min(length, 2 + int(length * share))
    lists = nearest_lists(joined(plan, [block], job).space, length, job, labels, np.inf, share < 1)
    distances, places, bounds = lists.arrays()
    return _Lists(distances.copy(), np.where(places < 0, -1, first + places), bounds)


def _list_neighbors(
    blocks: list[FilteredBlock],
    firsts: list[int],
    labels: list[Indices],
    bounds: list[Floats | float],
    plan: Plan | None,
    length: int,
    share: float,
    job: Job,
) -> list[_Lists]:
    """Each block's lists among the other's items, which are numbered from `firsts`."""
    both, all_labels = joined(plan, blocks, job), np.concatenate(labels)
    lists, items = Candidates(both.space, length, all_labels), np.arange(len(both))
    (distances, places, limits), sides = lists.arrays(), np.split(items, [len(blocks[0])])
    limits[sides[0]], limits[sides[1]] = bounds
    if plan is None or plan.centers is None:
        lists.scan(*pairs_between(blocks), share)
    else:
        start = partial(ListSearch, lists, scan_schedule(len(both), False), items, all_labels)
        for own, other in (pair for pair in (sides, sides[::-1]) if limits[pair[0]].max() > 0):
            index = both.index(plan, lists.space, own, other)
            for search in (start(*index.task(*cells)) for cells in index.ranges):
                search.run(tuning.current.cells_per_group)
                search.offer_in_turns()
    width = np.count_nonzero((places >= 0).any(axis=0))
    names = (first + np.arange(len(block)) for first, block in zip(firsts, blocks, strict=True))
    neighbors = np.concatenate([*names, [-1]])[places[:, :width]]  # an empty place stays one
    return [_Lists(distances[s, :width], neighbors[s], limits[s]) for s in sides]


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
