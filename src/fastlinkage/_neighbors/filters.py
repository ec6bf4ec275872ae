"""Choosing the filters of a space, and building those of dense rows.

Dense rows have two filters, which can follow each other: their projection on a few axes, in 8 bits,
and all their coordinates, quantized to 16 bits. A trial on a seeded sample finds the cheapest
choice. No answer depends on it, so it may depend on the memory that is left.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import NamedTuple, Self

import numpy as np

from fastlinkage._kernels.distance.points import column_medians, sample_coordinates
from fastlinkage._kernels.distance.space import Filter, Space, Subspace
from fastlinkage._kernels.filters.filtered import Filtered
from fastlinkage._kernels.filters.projected import ProjectedRows
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._neighbors.compact_filters import behind_folds, with_prefix_index
from fastlinkage._neighbors.projection import Axes, principal_axes, rounded, work_of_axes
from fastlinkage._neighbors.string_filters import filtered_strings, has_strings
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.log import logger
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Floats, Indices

# The numbers of principal axes that are tried.
WIDTHS = (32, 64, 96, 128, 192, 256, 384, 512)
_MAX_DIMENSION_TO_ROTATE = 4096
# Any more products of two bytes could overflow their 32-bit sum.
_MAX_BYTES = 2**31 // 127**2
# A trial measures up to _TRIAL_ROWS rows of a sample against the rest of it.
_TRIAL_ROWS, _MIN_SAMPLE, _MAX_SAMPLE = 128, 256, 1024
ROWS_FOR_AXES = 4096
_BATCH_ROWS = 512
# A column is dominant if its range is this many times the length of a row without it.
_DOMINANCE = 8
# Rounding to 16 bits moves a row by up to 1e-4 of its length, which blurs gaps ten times that.
_RESOLUTION = 1e-3
# Each kind of row has a few bytes of fields, and is padded to a multiple of 64.
_QUANTIZED_OVERHEAD, _PROJECTED_OVERHEAD = 24 + 64, 20 + 64


class Query(NamedTuple):
    """What the passes over a space will ask for, which decides whether a filter pays."""

    n_pairs: float  # how many pairs they visit
    limit: float = math.inf  # no pair beyond this distance is wanted
    share: float = 1.0  # of an item's pairs, only this nearest share is wanted
    # Only so many leading items are typical of the pairs that are visited. None means all.
    n_typical: int | None = None
    # Cells leave this share of the pairs, which has nearly all those that pass a filter.
    share_visited: float = 1.0

    @classmethod
    def within(cls, size: int, limit: float) -> Self:
        return cls(size * size / 2, limit)

    @classmethod
    def nearest(cls, size: int, count: int, limit: float = math.inf) -> Self:
        """Ask for lists of `count` neighbours. Either item of a pair may want the other."""
        return cls(
            size * size / 2, limit, 2 * (_share_ever_listed(min(count, 4), size) + count / size)
        )

    @classmethod
    def nearest_center(cls, size: int, n_centers: int) -> Self:
        return cls(size * n_centers, math.inf, _share_ever_listed(1, n_centers))


def _share_ever_listed(count: int, n_met: int) -> float:
    """Return the share of items, met in random order, that enter a list of the nearest `count`.

    The k-th item enters with probability count / k, and those sum to a logarithm.
    """
    return count * (1 + math.log(max(1, n_met / max(1, count)))) / n_met


def quantized_memory(space: Space) -> float:
    """Return the bytes of a space's quantized rows and of its widest projected rows."""
    return space.size * (3 * space.euclidean_width + _QUANTIZED_OVERHEAD + _PROJECTED_OVERHEAD)


class Frame(NamedTuple):
    """Where the bulk of some points lie. Rows are comparable only if quantized in one frame."""

    center: Floats
    spread: float  # nine tenths of the points are this close to the centre in every column
    factors: Floats | None = None  # by which the columns are shrunk

    @classmethod
    def of(cls, space: Space) -> Self:
        points = sample_coordinates(space)
        center = column_medians(points)
        spreads = np.sort(np.abs(points - center).max(axis=1))
        return cls(center, float(spreads[9 * len(spreads) // 10]))

    def with_shrunk_columns(self, space: Space) -> Self | None:
        """Shrink the columns that dwarf the others, such as prices beside an embedding.

        A row's rounding error grows with its length, so such a column hides the differences between
        rows that agree in it. Shrinking it restores those, but loosens the bounds of far pairs.
        Returns None if there is no such column.
        """
        offsets = np.sort(np.abs(sample_coordinates(space) - self.center), axis=0)
        ranges = offsets[max(len(offsets) - 2, 0)]  # The largest offset may be a lone outlier.
        typical_length = np.median(ranges) * math.sqrt(len(ranges)) / 2
        if not 0 < _DOMINANCE * typical_length < ranges.max():
            return None
        return self._replace(factors=typical_length / np.maximum(ranges, typical_length))

    def centered_on_clump(self, space: Space) -> Self | None:
        """Move the centre into a clump of near-copies, whose rows are then short and so precise.

        Returns None unless an eighth of a sample are too close together for this frame to resolve.
        """
        points = sample_coordinates(space)
        # Near-copies are about equally far from the centre, so sorting brings them together.
        lengths = np.abs(points - self.center).sum(axis=1)
        order, count = lengths.argsort(), max(len(points) // 8, 1)
        if count >= len(points):
            return None
        first = (lengths[order[count:]] - lengths[order[:-count]]).argmin()
        clump = points[order[first : first + count + 1]]
        if np.ptp(clump, axis=0).sum() >= _RESOLUTION * lengths[order[first]]:
            return None
        return self._replace(center=clump[0].copy())


def quantize(
    space: Space, job: Job, terms: Floats | None = None, frame: Frame | None = None, **form: bool
) -> QuantizedRows:
    center, spread, factors = frame or Frame.of(space)
    quantized = QuantizedRows(space, center, spread, factors, **form)
    job.map(partial(quantized.fill, terms), even_ranges(space.size, 24 * space.cost * space.size))
    return quantized


def filtered(space: Space, query: Query, job: Job) -> Space:
    """Return the same distances, behind the filters that answer the query soonest.

    The job's budget keeps their memory until the enclosing `holding` block ends. So a function that
    may run many times in one call filters inside such a block.
    """
    n_pairs, limit, share, n_typical, _ = query
    typical = space if n_typical is None else Subspace(space, np.arange(n_typical))
    if space.foldable_words:
        return behind_folds(space, typical, n_pairs, limit, share, job)
    if has_strings(space):
        return filtered_strings(space, typical, n_pairs, limit, share, job)
    if space.is_sparse:
        return with_prefix_index(space, typical.size, n_pairs, limit, job)
    choice = choose_filters(typical, space.size, query, job)
    job.memory.keep(
        choice.bytes_each * space.size + (choice.axes.rows.nbytes if choice.axes else 0)
    )
    return choice.applied_to(space, job)


class DenseFilters(NamedTuple):
    """A choice of filters for dense rows: none, either kind, or projected and then quantized."""

    cost: float  # rough operations for each pair of the query
    bytes_each: int = 0  # for each row
    is_quantized: bool = False
    is_projected: bool = False
    axes: Axes | None = None  # None projects on all the columns
    frame: Frame | None = None  # None if the rows are quantized already

    def time(self) -> float:
        return self.cost

    def applied_to(self, space: Space, job: Job) -> Space:
        """Return the same distances, behind these filters."""
        if self.is_quantized:
            quantized = quantize(space, job, frame=self.frame)
            if self.is_projected:
                return Filtered(Filtered(_project(quantized, self.axes, job), quantized), space)
            return Filtered(quantized, space)
        if self.is_projected:
            return Filtered(QuantizedSource(space, self.frame, job).projected(self.axes), space)
        return space

    def __str__(self) -> str:
        stages = []
        if self.is_projected:
            stages.append(f"8 bits on {len(self.axes.rows)} axes" if self.axes else "8 bits")
        if self.is_quantized:
            stages.append("16 bits")
        if self.frame is not None and self.frame.factors is not None:
            stages.insert(0, "dominant columns shrunk")
        return ", then ".join(stages) or "none"


def choose_filters(space: Space, n: int, query: Query, job: Job) -> DenseFilters:
    """Choose for `n` points by a trial. The space holds all of them, or a sample."""
    dimension = space.dimension if isinstance(space, QuantizedRows) else space.euclidean_width
    # For each sampled row, a trial holds a column of bounds or of hits, and its records.
    bytes_to_try = 32 * _TRIAL_ROWS + 8 * dimension
    count = int(job.memory.room_for(bytes_to_try * min(n // 16, _MAX_SAMPLE)) / bytes_to_try)
    count = min(space.size, max(_MIN_SAMPLE, count))
    work_to_choose = (n + 4 * count) * (100 + 6 * dimension) + 1e6
    if (
        space.size < 2
        or not dimension
        or query.n_pairs * space.cost < tuning.current.min_filter_return * work_to_choose
        or not job.memory.allows(count * bytes_to_try)
    ):
        return DenseFilters(space.cost)
    choices = _trials(
        [QuantizedSource(space, frame, job) for frame in _frames(space)], count, n, query, job
    )
    fitting = (c for c in choices if not c.bytes_each or job.memory.allows(n * c.bytes_each))
    best = min(fitting, key=DenseFilters.time)
    logger.debug(
        "filters of %d rows: %s; a pair costs %.3g of %.3g", n, best, best.cost, space.cost
    )
    return best


def _frames(space: Space) -> list[Frame | None]:
    """List the frames that are worth a trial. Rows that are quantized already need none."""
    if not space.euclidean_width:
        return [None]
    frame = Frame.of(space)
    others = frame.with_shrunk_columns(space), frame.centered_on_clump(space)
    return [frame, *(other for other in others if other is not None)]


class QuantizedSource:
    """Gives quantized rows, from a space of points or from one that is quantized already."""

    def __init__(self, space: Space, frame: Frame | None, job: Job) -> None:
        self.space, self.frame, self._job = space, frame, job

    @classmethod
    def of(cls, space: Space, job: Job) -> Self:
        return cls(space, Frame.of(space) if space.euclidean_width else None, job)

    def sample(self, count: int, seed: int) -> QuantizedRows:
        return self.take(sample_of(count, self.space.size, seed))

    def projected(self, axes: Axes | None) -> ProjectedRows:
        """Project a batch at a time, so that the quantized rows need not all be held."""
        n, like = self.space.size, self.sample(1, 0)
        projected = ProjectedRows(n, like, *(axes or ()))

        def fill(first: int, last: int) -> None:
            for start in range(first, last, _BATCH_ROWS):
                batch = self.take(np.arange(start, min(start + _BATCH_ROWS, last)))
                projected.fill(batch, start, 0, batch.size)

        ranges = even_ranges(n, n * _work_to_project(like, axes))
        self._job.map(fill, ranges, None, _BATCH_ROWS * like.words.nbytes)
        return projected

    def all_rows(self) -> QuantizedRows:
        if isinstance(self.space, QuantizedRows):
            return self.space
        if self.frame is None:
            return self.take(np.arange(self.space.size))
        return quantize(self.space, self._job, frame=self.frame)

    def take(self, items: Indices) -> QuantizedRows:
        part = Subspace(self.space, items)
        if isinstance(part.whole, QuantizedRows):
            return part.whole.take(part.chosen)
        assert self.frame is not None
        quantized = QuantizedRows(part, *self.frame)
        quantized.fill(None, 0, len(items))
        return quantized


def _project(quantized: QuantizedRows, axes: Axes | None, job: Job) -> ProjectedRows:
    projected = ProjectedRows(quantized.size, quantized, *(axes or ()))
    ranges = even_ranges(quantized.size, quantized.size * _work_to_project(quantized, axes))
    job.map(partial(projected.fill, quantized, 0), ranges)
    return projected


def _work_to_project(like: QuantizedRows, axes: Axes | None) -> float:
    dimension = like.dimension
    return 6 * dimension if axes is None else len(axes.rows) * _work_for_an_axis(dimension)


def _work_for_an_axis(dimension: int) -> float:
    return 15 + dimension / 10


def _trials(
    sources: list[QuantizedSource], count: int, n: int, query: Query, job: Job
) -> Iterator[DenseFilters]:
    """Yield the choices that are worth a trial, each with what it costs on `count` rows."""
    yield DenseFilters(query.share_visited * sources[0].space.cost)
    samples = [source.sample(count, 0) for source in sources]
    rows, columns = np.split(np.arange(count), [min(_TRIAL_ROWS, (count + 1) // 3)])
    # The tightest bounds stand in for the distances, from which each row's limit follows.
    bounds = reduce(np.maximum, (sample.distances(rows, columns) for sample in samples))
    rank = min(int(query.share * len(columns)), len(columns) - 1)
    bounds.partition(rank)
    limits = np.nextafter(bounds[:, rank].clip(max=query.limit), np.inf)
    del bounds

    def share_kept(candidate: Filter) -> float:
        return len(candidate.pairs_below(rows, columns, limits)) / (len(rows) * len(columns))

    for source, sample in zip(sources, samples, strict=True):
        yield from _trials_in_frame(source, sample, share_kept, n, query, job)


def _trials_in_frame(
    source: QuantizedSource,
    sample: QuantizedRows,
    share_kept: Callable[[Filter], float],
    n: int,
    query: Query,
    job: Job,
) -> Iterator[DenseFilters]:
    space, items_per_pair = source.space, n / query.n_pairs
    quantized, tile_cost = None, query.share_visited * sample.cost
    if space.euclidean_width:
        n_bytes = 2 * sample.dimension + _QUANTIZED_OVERHEAD
        cost_to_build = 3 * n_bytes * items_per_pair
        cost = tile_cost + _cost_to_refine(space, share_kept(sample)) + cost_to_build
        quantized = DenseFilters(cost, n_bytes, is_quantized=True, frame=source.frame)
        yield quantized

    min_cost = math.inf
    for axes in _axes_to_try(source, sample.dimension, n, query, job):
        projected = _project(sample, axes, job)
        cost = query.share_visited * projected.cost
        cost += _work_to_project(sample, axes) * items_per_pair
        if axes is not None and cost > min_cost:
            return  # More axes would cost still more.
        share, n_bytes = share_kept(projected), _bytes_of_projected(projected.width)
        alone = cost + _cost_to_refine(space, share)
        choices = [DenseFilters(alone, n_bytes, False, True, axes, source.frame)]
        if quantized is not None:
            # The quantized rows then measure only the pairs that the projected rows keep.
            both = cost + _cost_to_refine(sample, share) + quantized.cost - tile_cost
            n_bytes += quantized.bytes_each
            choices.append(DenseFilters(both, n_bytes, True, True, axes, source.frame))
        min_cost = min(min_cost, *map(DenseFilters.time, choices))
        yield from choices


def _bytes_of_projected(width: int) -> int:
    return (width - 1) // 64 * 64 + _PROJECTED_OVERHEAD


def _cost_to_refine(fine: Space, share: float) -> float:
    """Return the cost, for each pair of a tile, of measuring this share of its pairs."""
    # If a tile has fewer pairs to measure than it has columns, each misses the cache.
    return min(fine.cost, fine.pair_cost * (share + min(share, 1 / 256)))


def _axes_to_try(
    source: QuantizedSource, dimension: int, n: int, query: Query, job: Job
) -> Iterator[Axes | None]:
    """Yield None, for all the columns as they are, and then ever more principal axes."""
    if dimension <= _MAX_BYTES:
        yield None
    count = min(source.space.size, max(dimension, min(n // 16, ROWS_FOR_AXES)))

    def may_pay(width: int) -> bool:
        work = tuning.current.min_filter_return * work_of_axes(count, dimension, width)
        return work + n * width * _work_for_an_axis(dimension) <= query.n_pairs * dimension / 150

    fitting = (w for w in WIDTHS if 3 * w <= 2 * dimension <= 2 * _MAX_DIMENSION_TO_ROTATE)
    widths = [width for width in fitting if may_pay(width)]
    if widths and job.memory.allows(8 * dimension * (count + 6 * dimension)):
        axes = principal_axes(source.sample(count, 1), widths[-1], job)
        candidates = (rounded(axes[:width], job) for width in widths)
        yield from (axes for axes in candidates if axes.distortion < 0.1)
