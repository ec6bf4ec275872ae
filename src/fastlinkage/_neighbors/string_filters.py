"""The filters of strings.

Close pairs are found by folds of their q-grams, and within a few edits by an index of segments.
Folds tell little about farther pairs, which a quicker distance may bound instead.
"""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from fastlinkage._kernels.distance.space import Filter, Space, Subspace, rows_of, whole_of
from fastlinkage._kernels.distance.string_space import StringFormula, StringSpace
from fastlinkage._kernels.filters.folded_grams import FoldedGrams
from fastlinkage._kernels.filters.segment_index import SegmentIndex
from fastlinkage._neighbors.compact_filters import behind_best_folds, can_repay, index_pays
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Floats, Indices

_WIDTHS = (1, 2, 4, 8, 12)
# Longer strings than this hold most pairs of letters, so longer grams are tried too.
_LONG_STRING = 100
# A search reads about k ** 3 / 3 lists for k edits.
_MAX_INDEXED_EDITS = 16
_WORK_PER_CHARACTER, _WORK_PER_SEGMENT = 10, 200
_ROWS_FOR_CUTS, _ROUNDS_FOR_CUTS = 4096, 5
# Besides its fold, a segment has a bucket, a place in the table and a posting.
_BYTES_PER_SEGMENT, _BYTES_PER_STRING = 4 + 4 + 4, 24


def has_strings(space: Space) -> bool:
    return isinstance(whole_of(space), StringSpace)


def _strings_of(space: Space) -> StringSpace:
    strings = whole_of(space)
    assert isinstance(strings, StringSpace)
    return strings


def filtered_strings(
    space: Space, typical: Space, n_pairs: float, limit: float, share: float, job: Job
) -> Space:
    """Put strings behind the filters that do best in a trial on the `typical` ones, if any do."""
    strings = _strings_of(space)
    fold = cache(partial(folded, job=job))  # The tiles and the index may want the same folds.
    folders: list[tuple[int, Callable[[Space], Filter]]] = [
        (width, partial(fold, width=width, q=q)) for width, q in _fold_shapes(strings)
    ]
    if (bounds := strings.lower_bounds) is not None:
        folders.insert(0, (0, lambda part: Subspace(bounds, rows_of(part))))
    # A filter keeps the pairs below its limit, and those at this one are wanted too.
    above = math.nextafter(limit, math.inf)
    tiles, tile_cost = behind_best_folds(space, typical, folders, n_pairs, above, share, job)
    # The index serves only sweeps over all the pairs.
    if strings.counts_edits and 0 <= limit <= _MAX_INDEXED_EDITS and n_pairs >= space.size**2 / 2:
        return _with_index(tiles, tile_cost, space, typical.size, limit, fold, job)
    return tiles


def _fold_shapes(strings: StringSpace) -> list[tuple[int, int]]:
    """The widths, and the lengths of grams, that are worth a trial."""
    sizes = [1, 2, 5] if strings.mean_length > _LONG_STRING else [1, 2]
    if strings.formula == StringFormula.JARO_WINKLER:
        sizes = [1]
    narrowest = _WIDTHS.index(_narrowest_width(strings))
    return [(width, q) for width in _WIDTHS[narrowest : narrowest + 3] for q in sizes]


def _narrowest_width(strings: StringSpace) -> int:
    """The words of a fold that has two bits for each token, or else of the widest."""
    return next((width for width in _WIDTHS if 64 * width >= 2 * strings.mean_length), _WIDTHS[-1])


def folded(space: Space, width: int, q: int, job: Job) -> FoldedGrams:
    grams = FoldedGrams(space, width, q)
    work = _WORK_PER_CHARACTER * space.size * _strings_of(space).mean_length
    job.map(grams.fill, even_ranges(space.size, work))
    return grams


def _with_index(
    tiles: Space,
    tile_cost: float,
    space: Space,
    n_typical: int,
    limit: float,
    fold: Callable[..., FoldedGrams],
    job: Job,
) -> Space:
    """Give the filtered `tiles` an index of their pairs within the limit, if that costs less."""
    n, n_segments, strings = space.size, int(limit) + 1, _strings_of(space)
    width, work = _narrowest_width(strings), _WORK_PER_SEGMENT * n * n_segments
    n_bytes = n * (8 * width + _BYTES_PER_STRING + n_segments * (8 * width + _BYTES_PER_SEGMENT))
    if not can_repay(work, n * n / 2 * tile_cost) or n * n_segments >= 1 << 31:
        return tiles
    if not job.memory.allows(n_bytes):
        return tiles
    # Short strings that share a segment are told apart best by their letters.
    index = SegmentIndex(tiles, limit, tile_cost, fold(space, width=width, q=min(width, 2)))
    index.cut(_best_shares(index, sample_of(min(_ROWS_FOR_CUTS, n_typical), n_typical), n_segments))
    buckets = np.empty((n, n_segments), np.int32)

    def hash_segments(first: int, last: int) -> None:
        index.hash_segments(np.arange(first, last), buckets[first:last])

    job.map(hash_segments, even_ranges(n, work))
    index.post(buckets)
    return index if index_pays(index, "segments", n_typical, tile_cost, n_bytes, job) else tiles


def _best_shares(index: SegmentIndex, sample: Indices, n_segments: int) -> Floats:
    """Lengthen the segments that many strings share, such as a usual start or ending."""
    shares, trials = np.ones(n_segments), []
    buckets = np.empty((len(sample), n_segments), np.int32)
    # A search looks for a middle segment at more places than for an outer one.
    n_probes = (2 * np.arange(n_segments) + 1) * (2 * np.arange(n_segments)[::-1] + 1)
    for _ in range(_ROUNDS_FOR_CUTS):
        index.cut(shares)
        index.hash_segments(sample, buckets)
        counts = (np.unique(column, return_counts=True)[1] for column in buckets.T)
        n_alike = np.array([np.sum(count * (count - 1)) + 1 for count in counts])
        n_read = n_alike * n_probes / n_probes.max()
        trials.append((n_read.sum(), shares))
        # Each round goes half way to segments that carry equal information.
        information = 1 + np.log(len(sample) ** 2 / n_read)
        shares = shares / np.sqrt(information)
    return min(trials, key=lambda trial: trial[0])[1]
