"""A flat clustering."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastlinkage._types import Indices, Names


@dataclass(frozen=True, eq=False)
class Clustering:
    """A partition of the rows.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        Each row's cluster, numbered from 0 in order of first appearance.
    sizes : ndarray of shape (k,)
        The number of rows in each cluster.
    names : ndarray of shape (n,), or None
        The index of the frame that was clustered.
    """

    labels: Indices
    names: Names | None = None

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.labels)

    def __repr__(self) -> str:
        return f"<Clustering: {len(self.labels):,} rows in {len(self.sizes):,} clusters>"
