"""The clusters at a height, found without the tree above it."""

from fastlinkage._hierarchy import build_hierarchy
from fastlinkage._inputs import Dataset
from fastlinkage._job import Job
from fastlinkage._kernels import linkage_matrix
from fastlinkage._methods import Method
from fastlinkage._types import Floats, Indices


def labels_at_height(
    dataset: Dataset, method: Method, limit: float, algorithm: str, job: Job, weights: Floats
) -> Indices:
    """Label the rows after every merge that is no higher than `limit`."""
    Z = build_hierarchy(dataset, method, algorithm, job, weights).Z
    return linkage_matrix.flat_labels(Z, (linkage_matrix.highest_within(Z) <= limit).view("u1"))
