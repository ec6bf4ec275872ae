"""How wide a set or a clustering is: the public functions."""

from typing import Any

import numpy as np

from fastlinkage._input.dataset import Dataset, describe
from fastlinkage._objectives.partition import OBJECTIVES, Partition, checked_labels
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.types import Data, MetricLike


def diameter(
    X: Data,
    metric: MetricLike = None,
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> float:
    """The greatest distance between two rows.

    It is ``pdist(X).max()``, found in linear memory and, for most metrics, from few of the pairs.

    Parameters
    ----------
    X, metric, n_jobs, progress, max_memory, **metric_parameters
        As for `linkage`.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> fl.diameter([[0, 0], [6, 0], [3, 1]])
    6.0
    """
    with Job(n_jobs, progress, max_memory) as job:
        return _whole(describe(X, metric, metric_parameters, job), job).cost("diameter")


def radius(
    X: Data,
    metric: MetricLike = None,
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> float:
    """The radius of the smallest ball, centred anywhere, that holds every row.

    It is right to a relative 1e-9. The metric must be Euclidean, Chebyshev or cityblock, and the
    last needs SciPy for more than two columns. For any other distance, see `discrete_radius`.

    Parameters
    ----------
    X, metric, n_jobs, progress, max_memory, **metric_parameters
        As for `linkage`.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> fl.radius([[0, 0], [6, 0], [3, 1]])
    3.0
    """
    with Job(n_jobs, progress, max_memory) as job:
        return _whole(describe(X, metric, metric_parameters, job), job).cost("radius")


def discrete_radius(
    X: Data,
    metric: MetricLike = None,
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> float:
    """The radius of the smallest ball, centred on a row, that holds every row.

    It is exact for any distance, whether or not that obeys the triangle inequality.

    Parameters
    ----------
    X, metric, n_jobs, progress, max_memory, **metric_parameters
        As for `linkage`.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> fl.discrete_radius([[0], [1], [3], [7]])
    4.0
    """
    with Job(n_jobs, progress, max_memory) as job:
        return _whole(describe(X, metric, metric_parameters, job), job).cost("discrete_radius")


def _whole(dataset: Dataset, job: Job) -> Partition:
    return Partition(dataset, np.zeros(dataset.size, np.int64), job)


def cost(
    X: Data,
    labels: Data,
    objective: str = "diameter",
    *,
    metric: MetricLike = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> float:
    """Measure a clustering by its worst cluster, or by its spacing.

    Parameters
    ----------
    X : array_like
        As for `linkage`.
    labels : array_like of shape (n,)
        Each row's cluster: numbers, strings, or a result that has ``.labels``. Every distinct
        label is one cluster, -1 too.
    objective : str, default "diameter"
        "diameter", "radius" or "discrete_radius": the greatest over the clusters. Or "spacing":
        the least distance between two clusters, which is infinite if there is only one.
    metric, n_jobs, progress, max_memory, **metric_parameters
        As for `linkage`.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> X, labels = [[0], [1], [3], [7]], ["a", "a", "a", "b"]
    >>> fl.cost(X, labels), fl.cost(X, labels, "radius"), fl.cost(X, labels, "spacing")
    (3.0, 1.5, 4.0)
    """
    arguments.one_of("objective", objective, OBJECTIVES)
    with Job(n_jobs, progress, max_memory) as job:
        dataset = describe(X, metric, metric_parameters, job)
        return Partition(dataset, checked_labels(labels, dataset.size), job).cost(objective)
