"""The sizes of a search by cells, with the work and the memory that follow from them."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastlinkage._kernels.distance.space import Space, whole_of
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._runtime import tuning
from fastlinkage._util.types import Floats, Indices

# The trial takes this many rounds of k-means, on so many sampled rows for each centre. If cells
# pay, further rounds on a larger sample improve them.
TRIAL_ROUNDS, TRIAL_ROWS_PER_CENTER, TRIAL_TARGETS = 2, 10, 512
FURTHER_ROUNDS, ROWS_PER_CENTER = 2, 32
# The search may have these multiples of the trial's centres, if each keeps so many rows. On real
# rows, the share of the pairs that survive falls as about this power of their number.
_MULTIPLES, _MIN_ROWS_PER_CENTER, _POWER_OF_CENTERS = (1.5, 2, 3, 4, 6), 100, -0.6
# Tiles cover this many pairs for each that survives the trial, whose centres are rough.
_PAIRS_PER_SURVIVOR = 1.3
# No cell has more than this many times the mean number of members.
_MAX_CELL_RATIO = 2
# There are this many tasks for the threads to share, unless each would then have too few cells.
_MIN_TASKS, _MIN_CELLS_PER_TASK = 16, 12
# Rough operations, as in `Space.cost`: for the steps of a trial that do not grow with the rows, to
# quantize one coordinate, to put an item in its cell, and for two cells to meet.
MIN_TRIAL_WORK, _WORK_TO_QUANTIZE, _WORK_PER_ITEM, _WORK_PER_MEETING = 2e7, 20, 500, 2000
# An item has 16 bytes in the cells, and up to five numbers more while those are sorted.
_BYTES_PER_ITEM = 16 + 40
# A thread has a tile of hits, and ten numbers for each row of its search.
_BYTES_OF_TILE, _BYTES_PER_ROW = 1 << 20, 80


class Search(NamedTuple):
    """What cells would be asked, which decides whether they pay."""

    queries: Indices
    targets: Indices
    # Given some places among the queries, this returns about how far each must look.
    limits_of: Callable[[Indices], Floats]
    plain_work: float  # of the pass over all pairs
    # Whether the queries are the targets, and each pair is visited from one side only.
    is_symmetric: bool = False
    list_length: int = 0

    @property
    def n_pairs(self) -> float:
        return len(self.queries) * len(self.targets) / (1 + self.is_symmetric)


class Layout(NamedTuple):
    dimension: int
    n_centers: int
    # A task has at most so many query cells, with at most so many rows.
    cells_per_task: int
    rows_per_task: int
    # Whether all the quantized rows are held. If not, each task reads and quantizes every target.
    holds_rows: bool
    fixed_work: float  # of the search, apart from its surviving pairs
    n_bytes: float
    bytes_per_task: float

    @property
    def min_bytes(self) -> float:
        return self.n_bytes + self.bytes_per_task


def count_centers(n_queries: int, n_targets: int) -> int:
    """Return how many centres a trial has."""
    root = math.sqrt(2 / (1 / n_queries + 1 / n_targets))
    return min(math.ceil(tuning.current.centers_per_root * root), n_targets)


def layouts(rows: Space, search: Search, n_centers: int) -> Iterator[Layout]:
    """Yield ways to search these points or quantized rows, each smaller but slower."""
    count = max(n_centers // _MIN_TASKS, _MIN_CELLS_PER_TASK)
    yield _layout(rows, search, n_centers, min(count, tuning.current.cells_per_group), True)
    while count and rows.euclidean_width:
        yield _layout(rows, search, n_centers, count, False)
        count //= 2


def finer_counts(n_centers: int, search: Search) -> list[int]:
    """List the greater numbers of centres that are worth weighing."""
    counts = (round(multiple * n_centers) for multiple in _MULTIPLES)
    return [count for count in counts if count * _MIN_ROWS_PER_CENTER <= len(search.targets)]


def share_visited(share_surviving: float, n_tried: int, n_centers: int) -> float:
    """Predict the share of the pairs that tiles cover, from a trial with `n_tried` centres."""
    # Where most pairs survive, more centres are no help either.
    power = _POWER_OF_CENTERS * (1 - share_surviving**2)
    return float(min(_PAIRS_PER_SURVIVOR * share_surviving * (n_centers / n_tried) ** power, 1))


def work_of_trial(n_centers: int, dimension: int) -> float:
    return MIN_TRIAL_WORK + TRIAL_ROWS_PER_CENTER * n_centers * (
        TRIAL_ROUNDS * n_centers * _work_of_product(dimension) + _WORK_TO_QUANTIZE * dimension
    )


def _work_of_product(dimension: int) -> float:
    return 1.5 + dimension / 40


def _layout(
    rows: Space, search: Search, n_centers: int, cells_per_task: int, holds_rows: bool
) -> Layout:
    n_queries, n_targets, whole = len(search.queries), len(search.targets), whole_of(rows)
    dimension = whole.dimension if isinstance(whole, QuantizedRows) else rows.euclidean_width
    n_sides = 1 + search.is_symmetric
    n_assigned = n_targets + (0 if search.queries is search.targets else n_queries)
    n_trained = (
        FURTHER_ROUNDS * ROWS_PER_CENTER + TRIAL_ROUNDS * TRIAL_ROWS_PER_CENTER
    ) * n_centers
    n_multiplied = n_trained + n_assigned + (n_queries + n_targets) / n_sides
    n_held = rows.size if holds_rows and rows.euclidean_width else 0
    n_passes = n_centers / cells_per_task / n_sides
    n_quantized = n_held if holds_rows else n_assigned + n_passes * n_targets
    fixed_work = (
        n_quantized * _WORK_TO_QUANTIZE * dimension
        + n_assigned * _WORK_PER_ITEM
        + n_centers * n_multiplied * _work_of_product(dimension)
        + n_centers**2 * _WORK_PER_MEETING / n_sides
    )

    row_bytes = _bytes_of_row(dimension)
    group, read_bytes = tuning.current.cells_per_group, 0 if holds_rows else row_bytes
    # The centres' sums and the trial's squares are float64.
    sample_bytes = max(ROWS_PER_CENTER * read_bytes, 2 * TRIAL_ROWS_PER_CENTER * row_bytes)
    sample_bytes += 8 * dimension + 16 * TRIAL_TARGETS
    n_bytes = n_held * row_bytes + n_centers * _bytes_of_row(dimension)
    n_bytes += max(_BYTES_PER_ITEM * rows.size, n_centers * sample_bytes)
    n_rows = min(n_queries, math.ceil((cells_per_task + _MAX_CELL_RATIO) * n_queries / n_centers))
    bytes_per_task = (
        _BYTES_OF_TILE
        + n_rows * (_BYTES_PER_ROW + 16 * search.list_length + read_bytes)
        + group * max_members(n_queries, n_centers) * 4
        + group * max_members(n_targets, n_centers) * (24 + 4 * cells_per_task + read_bytes)
    )
    sizes = dimension, n_centers, cells_per_task, n_rows, holds_rows
    return Layout(*sizes, fixed_work, n_bytes, bytes_per_task)


def max_members(n_items: int, n_centers: int) -> int:
    return math.ceil(_MAX_CELL_RATIO * n_items / n_centers)


def _bytes_of_row(dimension: int) -> int:
    return 2 * dimension + 80
