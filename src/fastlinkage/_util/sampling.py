"""Samples that are the same on every run."""

import numpy as np

from fastlinkage._util.types import Indices


def evenly_spaced(count: int, size: int) -> Indices:
    """So many of the numbers below `size`: a sample that is the same on every run."""
    return np.arange(count) * size // count
