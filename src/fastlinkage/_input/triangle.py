"""Which distances are known to obey the triangle inequality."""

from fastlinkage._input.dataset import Dataset


def metric_power(dataset: Dataset) -> float | None:
    """The power of the distance that is known to obey the triangle inequality, if any."""
    return None if dataset.metric is None else dataset.metric.power
