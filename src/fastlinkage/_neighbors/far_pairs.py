"""The greatest distance between two large sets of Euclidean rows, on all the threads.

No two rows are farther apart than the sum of their distances from a third point. With that point
halfway between the two sets, this leaves about one pair in a hundred of images. It leaves nearly
all those of text, which then go through the filters of _kernels/filters/far_pairs.pyx.
"""

import numpy as np

from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.filters.cells import Centers
from fastlinkage._kernels.filters.far_pairs import FarPairs
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Floats, Indices

# A task has a band of this many rows of one set, and at most so many of the other.
_BAND, _MAX_WIDTH = 256, 4096
# The point halfway is the mean of this many rows of each set.
_ROWS_FOR_CENTER = 64
# Once the searches have visited this share of all the pairs, they will probably visit most.
_SHARE_FOR_FILTER = 1 / 16


class FarthestSearch:
    """Serves many searches among the same rows. The job's budget keeps the memory of its filter."""

    def __init__(self, space: Space, quantized: QuantizedRows, job: Job) -> None:
        n = space.size
        self.pairs = FarPairs(space, quantized)
        job.map(self.pairs.fill, even_ranges(n, 4 * n * quantized.dimension))
        self._quantized, self._job = quantized, job
        self._pairs_until_filter = _SHARE_FOR_FILTER * n * n / 2

    def between(self, rows: Indices, columns: Indices, bound: float) -> tuple[float, float]:
        """Return that distance, which must be at least the `bound`, and the operations it took."""
        row_radii, column_radii = self._radii(rows, columns)
        work, gap = (
            8 * self._quantized.cost * (len(rows) + len(columns)),
            self.pairs.gap_below(bound),
        )
        rows, row_radii = _outermost_first(rows, row_radii, gap - column_radii.max())
        columns, column_radii = _outermost_first(columns, column_radii, gap - row_radii[0])
        tasks = []
        for top in range(0, len(rows), _BAND):
            width = np.count_nonzero(column_radii >= gap - row_radii[top])
            for left in range(0, width, _MAX_WIDTH):
                others = columns[left : min(left + _MAX_WIDTH, width)]
                tasks.append((rows[top : top + _BAND], others, bound))
        self._count(sum(len(band) * len(others) for band, others, _ in tasks), bound)
        distances, works = zip(*self._job.map(self.pairs.greatest_between, tasks), strict=True)
        return max(distances), work + sum(works)

    def _radii(self, rows: Indices, columns: Indices) -> list[Floats]:
        """Return no less than each row's gap from the point halfway between the sets."""
        quantized, items = self._quantized, np.concatenate([rows, columns])
        steps = np.arange(_ROWS_FOR_CENTER)
        sample = np.concatenate([each[steps * len(each) // len(steps)] for each in (rows, columns)])
        center = Centers(quantized, sample[:1])
        center.move_to_means(quantized, sample, np.zeros(len(sample), np.int64))
        _, squares = center.assign(quantized, items)
        return np.split(np.sqrt(squares) + self.pairs.margins[items], [len(rows)])

    def _count(self, n_pairs: int, bound: float) -> None:
        if 0 <= self._pairs_until_filter < n_pairs:
            n = self._quantized.size
            query = Query(n * n / 2, self.pairs.limit_for(bound), share=0)
            self.pairs.search = filtered(self.pairs.mirrored, query, self._job)
        self._pairs_until_filter -= n_pairs


def _outermost_first(items: Indices, radii: Floats, min_radius: float) -> tuple[Indices, Floats]:
    (places,) = (radii >= min_radius).nonzero()
    places = places[(-radii[places]).argsort(kind="stable")]
    return items[places], radii[places]
