"""Which distances are known to obey the triangle inequality."""

import math

from fastlinkage._input.dataset import Dataset


def metric_power(dataset: Dataset) -> float | None:
    """The power of the distance that is known to obey the triangle inequality, if any."""
    return None if dataset.metric is None else dataset.metric.power


def triangle_factor(dataset: Dataset) -> float:
    """Two items within r of a third are within this many times r of each other."""
    power = metric_power(dataset)
    # The slack is for rounding, of which haversine's near the antipode is the worst.
    return math.inf if power is None or power < 0.01 else 2 ** (1 / power) * (1 + 1e-6)
