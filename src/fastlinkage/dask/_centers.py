"""The centres of a clustering of a Dask array."""

from collections.abc import Callable

import numpy as np

from fastlinkage._api.clustering import CenterFinder
from fastlinkage._api.flat import StaleError
from fastlinkage._objectives.partition import Partition
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Indices
from fastlinkage.dask._blocks import Block, FittedMetric
from fastlinkage.dask._reading import Reading


class _OutOfReach(NotImplementedError, StaleError):
    """As with stale data, a clustering is then pickled without its centres."""


class DaskCenterFinder(CenterFinder):
    """It reads X again when asked, so that a result holds no memory on the workers."""

    def __init__(self, read: Callable[[], Reading], checksums: list[int], most_rows: int) -> None:
        self._read = read
        self._checksums = checksums
        self._most_rows = most_rows

    def centers(self, labels: Indices) -> Indices:
        _, centers, numbers, sizes = np.unique(labels, True, True, True)
        if sizes.max() > self._most_rows:
            raise _OutOfReach(
                f"finding the centre of a cluster of {sizes.max():,} rows is not distributed: "
                f"raise max_task_rows from {self._most_rows:,} to let one worker find it"
            )
        rows, _, checksums = self._read()
        if checksums != self._checksums:
            raise StaleError(
                "X has changed since it was clustered, so the centres cannot be found: "
                "read .centers before changing X, or cluster X.persist()"
            )
        for items, places in rows.map_clusters(_find_centers, numbers):
            centers[numbers[items[places]]] = items[places]
        return centers


def _find_centers(fitted: FittedMetric, block: Block, labels: Indices, job: Job) -> Indices:
    return Partition(fitted.dataset([block], job), labels, job).centers()
