"""Linkage with SciPy's conventions, and with its merges where distances tie."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any, cast

import numpy as np
from scipy.cluster.hierarchy import ClusterWarning
from scipy.spatial import distance

from fastlinkage._agglomerative.build import build_hierarchy
from fastlinkage._agglomerative.footprints import heap_memory
from fastlinkage._agglomerative.methods import Method, resolve_method
from fastlinkage._dendrogram.leaf_order import optimally_ordered, require_room_for_ordering
from fastlinkage._input.arrays import Table, is_sparse
from fastlinkage._input.dataset import Dataset, checked_features, describe
from fastlinkage._input.kinds import Kind, appearance, as_given, kind_of, misreading
from fastlinkage._input.metrics import resolve_metric
from fastlinkage._input.metrics.blanks import BY_OMITTING
from fastlinkage._input.precomputed import condensed_space
from fastlinkage._input.questions import warn_of_similarities
from fastlinkage._input.tables import as_table
from fastlinkage._neighbors.all_pairs import condensed
from fastlinkage._runtime.job import Job
from fastlinkage._util.errors import InputError
from fastlinkage._util.log import logger
from fastlinkage._util.types import Data, Floats, MetricLike
from fastlinkage.hierarchy._checked import checked
from fastlinkage.hierarchy._near_ties import linkage_by_near_ties
from fastlinkage.hierarchy._scipy_distances import (
    METRICS_LEFT_TO_SCIPY,
    angle_space,
    has_accurate_angles,
)
from fastlinkage.hierarchy._to_the_bit import linkage_to_the_bit

_METHODS_WITH_SCIPYS_TIES = ("single", "complete", "average", "weighted", "ward")
# Up to this many rows, the plain route is about as quick as any, and gives SciPy's heights too.
MAX_ROWS_TO_THE_BIT = 2000


class _DefaultName(str):
    """SciPy's default, which can be told from the same name given by the caller."""


DEFAULT_METRIC = _DefaultName("euclidean")


def linkage(
    y: Data,
    method: str = "single",
    metric: MetricLike = DEFAULT_METRIC,
    optimal_ordering: bool = False,
) -> Floats:
    """Cluster hierarchically, as ``scipy.cluster.hierarchy.linkage`` does.

    Single, complete, average, weighted and Ward linkage give SciPy's own merges in its order, on
    tied data too. Up to 2,000 rows the heights are its own to the bit; above that, their last bits
    may differ. Where only the distance matrix can settle the ties and it would not fit in memory,
    the result is that of `fastlinkage.linkage`, which is as exact but may break a tie another way.
    On any processor these are the results of SciPy for x86-64: its Arm builds round otherwise.

    Parameters
    ----------
    y : array_like
        A condensed distance vector, or rows of features.
    method : str, default "single"
        As for `fastlinkage.linkage`.
    metric : str or callable, default "euclidean"
        The distance between rows. A condensed vector ignores it.
    optimal_ordering : bool, default False
        Apply `optimal_leaf_ordering`.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        The linkage matrix.

    See Also
    --------
    fastlinkage.linkage : Free to take the fastest route, and takes more kinds of input.
    scipy.cluster.hierarchy.linkage : The original.

    Notes
    -----
    As in SciPy, a square `y` is rows of features, with a warning if it looks like a value for each
    pair. Ties are broken by the order of Müllner's algorithms [1]_.

    References
    ----------
    .. [1] D. Müllner, "Modern hierarchical, agglomerative clustering algorithms", arXiv:1109.2378,
       2011.

    Examples
    --------
    >>> from fastlinkage import hierarchy
    >>> hierarchy.linkage([[0], [1], [3]], "complete")
    array([[0., 1., 1., 2.],
           [2., 3., 3., 3.]])
    """
    resolved = resolve_method(method)
    with Job(progress=None) as job:
        table = _checked_observations(y, metric, job)
        dataset = _described(table, metric, job) if _has_scipys_bits(table, metric) else None
        if optimal_ordering:
            require_room_for_ordering(len(table.values) if dataset is None else dataset.size, job)
        Z = None
        if method in _METHODS_WITH_SCIPYS_TIES:
            Z, dataset = _scipys_merges(table, dataset, resolved, metric, job)
        dataset = dataset or _described(table, metric, job)
        if Z is None:
            logger.debug("ties are broken as in fastlinkage.linkage, and not as in SciPy")
            Z = build_hierarchy(dataset, resolved, "auto", job).Z
        return optimally_ordered(Z, dataset.space, job) if optimal_ordering else Z


def _scipys_merges(
    table: Table, dataset: Dataset | None, method: Method, metric: MetricLike, job: Job
) -> tuple[Floats | None, Dataset | None]:
    """SciPy's linkage matrix, or None if there is no room to settle its ties.

    `dataset` is given if our distances are SciPy's to the bit. The dataset that was used in the end
    is returned too, so that the caller need not measure the rows again.
    """
    has_bits, n = dataset is not None, len(table.values) if dataset is None else dataset.size
    if dataset is not None:
        method.check(dataset)
    elif method.needs_euclidean:
        method.check_metric(resolve_metric(metric, {}))
    matrix_fits = job.memory.allows(_matrix_memory(n, table, method, has_bits))
    if n > MAX_ROWS_TO_THE_BIT and (has_bits or _is_angle(table, metric)):
        dataset = dataset or _described(table, metric, job)
        if (Z := linkage_by_near_ties(dataset, method, matrix_fits, job)) is not None:
            return Z, dataset
    if not matrix_fits:
        return None, dataset
    if dataset is None or not has_bits:
        dataset = Dataset(condensed_space(Table(_pdist_as_scipy(table, metric, job)), job))
    return linkage_to_the_bit(dataset.space, method, job), dataset


def _matrix_memory(n: int, table: Table, method: Method, has_bits: bool) -> float:
    """The bytes that the plain route needs."""
    if method.is_single:
        # Prim's loop can do without the matrix, but on wide rows it is then ten times slower.
        return 0 if table.is_flat_numbers else 8 * n * n / 2
    # The chain measures our own distances as it reads them, so only SciPy's are stored.
    return heap_memory(n, 0 if has_bits else n * n / 2)


def observations(y: Data, metric: MetricLike) -> Table:
    """`y` as a table, in which a Series is one column or a condensed vector, as `metric` says."""
    given = as_table(y) if is_sparse(y) or _is_vector_of_numbers(y) else as_given(y, metric)
    table = given if isinstance(given, Table) else Table(given.toarray())
    if not table.is_series:
        return table
    kind = kind_of(table, None if metric is DEFAULT_METRIC else metric, Job())
    values = table.values if kind is Kind.CONDENSED else table.values[:, None]
    return replace(table, values=values, is_series=False)


def _is_vector_of_numbers(y: Data) -> bool:
    """SciPy reads that as condensed distances, whatever the metric is called."""
    if isinstance(y, np.ndarray):
        return y.ndim == 1 and y.dtype.kind in "biuf"
    return isinstance(y, list | tuple) and len(y) > 0 and isinstance(y[0], Real)


def _checked_observations(y: Data, metric: MetricLike, job: Job) -> Table:
    table = observations(y, metric)
    if table.is_flat_numbers:
        return table
    if len(table.values) < 2:
        raise ValueError(f"linkage needs at least two observations, not {len(table.values)}")
    if callable(metric):
        warn_of_similarities(describe(table, metric, {}, job), 3, ClusterWarning)
    elif metric is not DEFAULT_METRIC:
        resolve_metric(metric, {})  # an unknown name is the first thing to report
    kind = appearance(table, job)
    # SciPy's own warning for a distance matrix takes no account of the metric.
    if kind is Kind.DISTANCES or (kind is not Kind.FEATURES and metric is DEFAULT_METRIC):
        warnings.warn(
            misreading(table, kind, " to fastlinkage.linkage"), ClusterWarning, stacklevel=3
        )
    return table


def _described(table: Table, metric: MetricLike, job: Job) -> Dataset:
    try:
        # As in SciPy, a condensed vector ignores the metric.
        return describe(table, None if table.is_flat_numbers else metric, {}, job)
    except InputError as error:
        if BY_OMITTING not in error.remedies:
            raise
        # SciPy's signature has no such keyword.
        ours = BY_OMITTING._replace(python='call fastlinkage.linkage with nan_policy="omit"')
        remedies = [ours if remedy == BY_OMITTING else remedy for remedy in error.remedies]
        raise InputError(error.problem, *remedies) from None


def _pdist_as_scipy(table: Table, metric: MetricLike, job: Job) -> Floats:
    if callable(metric):
        return condensed(describe(table, metric, {}, job).space, job)
    checked_features(table, job)
    rows, name = table.values, resolve_metric(metric, {}).name
    if len(rows) > MAX_ROWS_TO_THE_BIT and has_accurate_angles(rows, name):
        # Ctrl-C can end the work between two blocks.
        return condensed(angle_space(rows, name), job)
    return distance.pdist(rows.astype(float), cast(Any, name))


def _has_scipys_bits(table: Table, metric: MetricLike) -> bool:
    """Whether our own distances will do: they are SciPy's, or SciPy has none to differ from."""
    if metric is DEFAULT_METRIC or table.is_flat_numbers:
        return True
    if callable(metric):
        return False
    return resolve_metric(metric, {}).name not in METRICS_LEFT_TO_SCIPY


def _is_angle(table: Table, metric: MetricLike) -> bool:
    return not callable(metric) and has_accurate_angles(
        table.values, resolve_metric(metric, {}).name
    )


def optimal_leaf_ordering(Z: Data, y: Data, metric: MetricLike = DEFAULT_METRIC) -> Floats:
    """Flip branches so that the distances between neighbouring leaves have the least sum.

    The order is optimal, so it is sometimes shorter than SciPy's, and never longer.

    Parameters
    ----------
    Z : array_like of shape (n - 1, 4)
        A linkage matrix.
    y : array_like
        As for `linkage`.
    metric : str or callable, default "euclidean"
        As for `linkage`.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        A copy of `Z` with the children of some merges swapped.

    See Also
    --------
    fastlinkage.Dendrogram.optimally_ordered : The same for a tree.
    scipy.cluster.hierarchy.optimal_leaf_ordering : The original.

    Notes
    -----
    The dynamic programme [1]_ takes cubic time at worst, and 16 n² bytes.

    References
    ----------
    .. [1] Z. Bar-Joseph, D. K. Gifford and T. S. Jaakkola, "Fast optimal leaf ordering for
       hierarchical clustering", Bioinformatics 17(Suppl. 1), 2001.

    Examples
    --------
    >>> from fastlinkage import hierarchy
    >>> X = [[0], [1], [3], [7]]
    >>> hierarchy.leaves_list(hierarchy.optimal_leaf_ordering(hierarchy.complete(X), X)).tolist()
    [3, 2, 1, 0]
    """
    matrix = checked(Z)
    with Job(progress=None) as job:
        dataset = _described(_checked_observations(y, metric, job), metric, job)
        if dataset.size != len(matrix) + 1:
            raise ValueError(f"Z has {len(matrix) + 1} leaves, but y {dataset.size} observations")
        return optimally_ordered(matrix, dataset.space, job)


_SHORTHAND_DOC = """Cluster by {method} linkage.

Parameters
----------
y : array_like
    A condensed distance vector, or rows of features.

Returns
-------
ndarray of shape (n - 1, 4)
    What ``linkage(y, method="{method}")`` returns.

See Also
--------
linkage : With a choice of metric.

Examples
--------
>>> from fastlinkage import hierarchy
>>> hierarchy.{method}([[0], [2]])
array([[0., 1., 2., 2.]])
"""


def _shorthand(method: str) -> Callable[[Data], Floats]:
    def shorthand(y: Data) -> Floats:
        return linkage(y, method)

    shorthand.__name__ = shorthand.__qualname__ = method
    shorthand.__doc__ = _SHORTHAND_DOC.format(method=method)
    return shorthand


single = _shorthand("single")
complete = _shorthand("complete")
average = _shorthand("average")
weighted = _shorthand("weighted")
ward = _shorthand("ward")
centroid = _shorthand("centroid")
median = _shorthand("median")
