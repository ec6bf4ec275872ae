"""Which distances are known to obey the triangle inequality."""

from fastlinkage._input.dataset import Dataset

# These distances, raised to these powers, obey the triangle inequality.
_POWERS = {
    **dict.fromkeys(["euclidean", "cityblock", "chebyshev", "seuclidean", "canberra"], 1.0),
    **dict.fromkeys(["hamming", "jaccard", "haversine"], 1.0),
    **dict.fromkeys(["sqeuclidean", "cosine", "correlation", "spearman"], 0.5),
}


def metric_power(dataset: Dataset) -> float | None:
    """The power of the distance that is known to obey the triangle inequality, if any."""
    metric = dataset.metric
    if metric is None or metric.function is not None:
        return None
    if metric.name == "minkowski":
        return min(float(metric.parameters["p"]), 1.0)
    if metric.name in ("cosine", "correlation") and not metric.has_kernel:
        # SciPy subtracts these from one, which leaves small distances few right digits.
        return None
    return _POWERS.get(metric.name)
