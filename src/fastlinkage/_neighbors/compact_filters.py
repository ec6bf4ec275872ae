"""The filters of packed and of sparse rows. A trial on a sample says whether one pays."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fastlinkage._kernels.distance.space import Filter, Space, Subspace
from fastlinkage._kernels.filters.filtered import Filtered
from fastlinkage._kernels.filters.folded import FoldedBits
from fastlinkage._kernels.filters.prefix_index import PrefixIndex, indexable_entries
from fastlinkage._kernels.filters.segment_index import SegmentIndex
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.log import logger
from fastlinkage._util.sampling import sample_of

# The widths of the folds that are tried, and what each row takes besides its fold.
FOLD_WORDS = (1, 2, 3, 4, 6, 8, 12)
_BYTES_PER_FOLD = 24
_TRIAL_ROWS, _TRIAL_COLUMNS = 96, 1024
# What it takes to build a prefix index. An entry has a term of 8 bytes and a posting of up to 24.
_WORK_PER_ENTRY, _BYTES_PER_ENTRY, _BYTES_PER_ROW = 200, 40, 72


def behind_folds(
    space: Space, typical: Space, n_pairs: float, limit: float, share: float, job: Job
) -> Space:
    """Put rows of bits behind the best folds that are at most half as wide as they are."""
    widths = [width for width in FOLD_WORDS if 2 * width <= space.foldable_words]
    folders = [(width, partial(FoldedBits, width=width)) for width in widths]
    return behind_best_folds(space, typical, folders, n_pairs, limit, share, job)[0]


def behind_best_folds(
    space: Space,
    typical: Space,
    folders: Sequence[tuple[int, Callable[[Space], Filter]]],
    n_pairs: float,
    limit: float,
    share: float,
    job: Job,
) -> tuple[Space, float]:
    """Put a space behind the folds that do best in a trial on its `typical` rows, if any do.

    Each folder is a width, in ascending order, and a function that makes such folds. Width 0 is for
    a filter that stores nothing. The passes will want each row's nearest `share`, among those
    within the limit. Also returns what a pair then costs, with its share of the measuring.
    """
    n = space.size
    count = min(typical.size, _TRIAL_COLUMNS, max(128, n // 16))
    sample = Subspace(typical, sample_of(count, typical.size))
    rows, columns = np.split(np.arange(count), [min(_TRIAL_ROWS, (count + 2) // 4)])
    work = (2 * len(rows) * len(columns) + 4 * n) * space.cost + 1e6
    if not folders or not len(rows) or not can_repay(work, n_pairs * space.cost):
        return space, space.cost
    if not job.memory.allows(
        48 * len(rows) * len(columns) + n * (8 * folders[-1][0] + _BYTES_PER_FOLD)
    ):
        return space, space.cost
    limits = np.full(len(rows), float(limit))
    if share < 1:
        rank = int(share * len(columns))
        limits = np.partition(sample.distances(rows, columns), rank)[:, rank].clip(max=limit)

    def cost_of(folds: Filter) -> float:
        n_left = len(folds.pairs_below(rows, columns, limits))
        return folds.cost + space.pair_cost * n_left / (len(rows) * len(columns))

    cost, best = min((cost_of(fold(sample)), place) for place, (_, fold) in enumerate(folders))
    width, fold = folders[best]
    if cost >= space.cost:
        return space, space.cost
    logger.debug(
        "filter of %d rows: folds of %d words; a pair costs %.3g of %.3g",
        n,
        width,
        cost,
        space.cost,
    )
    job.memory.keep(n * (8 * width + _BYTES_PER_FOLD))
    return Filtered(fold(space), space), cost


def with_prefix_index(
    space: Space, n_typical: int, n_pairs: float, limit: float, job: Job
) -> Space:
    """Give sparse rows an index of their pairs within the limit, if it does well in a trial."""
    n = space.size
    if n_pairs < n * n / 2:
        return space  # The index serves only sweeps over all the pairs.
    n_entries = indexable_entries(space, limit)
    tile_cost = tuning.current.sparse_tile_share * space.cost
    work = _WORK_PER_ENTRY * n_entries
    if not n_entries or not can_repay(work, n_pairs * tile_cost):
        return space
    n_bytes = _BYTES_PER_ENTRY * n_entries + _BYTES_PER_ROW * n
    if not job.memory.allows(n_bytes):
        return space
    index = PrefixIndex(space, limit, tile_cost)
    job.map(index.order_rows, even_ranges(n, work))
    index.post()
    return index if index_pays(index, "prefixes", n_typical, tile_cost, n_bytes, job) else space


def index_pays(
    index: PrefixIndex | SegmentIndex,
    name: str,
    n_typical: int,
    tile_cost: float,
    n_bytes: float,
    job: Job,
) -> bool:
    """Try an index on a few typical rows. If it is quicker than tiles, count its bytes as kept."""
    n = index.size
    index.set_cost(sample_of(min(1 + n // 1000, _TRIAL_ROWS, n_typical), n_typical))
    if index.cost >= tile_cost:
        return False
    logger.debug("filter of %d rows: %s; a pair costs %.3g of %.3g", n, name, index.cost, tile_cost)
    job.memory.keep(n_bytes)
    return True


def can_repay(work: float, unfiltered_work: float) -> bool:
    return unfiltered_work >= tuning.current.min_filter_return * work
