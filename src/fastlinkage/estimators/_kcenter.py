"""k-center clustering."""

from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted

from fastlinkage._api.kcenter import gonzalez
from fastlinkage._api.new_rows import center_distances
from fastlinkage._input.bit_rows import PackedBits
from fastlinkage._input.dataset import as_new_rows
from fastlinkage._input.exchange import loaded
from fastlinkage._input.kinds import is_precomputed
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.pickling import Versioned
from fastlinkage._util.types import Data, Floats, Indices, MetricLike
from fastlinkage.estimators._validation import metric_parameters, omits_blanks, validated


class KCenter(
    Versioned, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """Gonzalez's farthest-point traversal, for k-center clustering.

    Parameters
    ----------
    n_clusters : int or None, default 8
        The number of centres. It must be None if `radius` is given.
    radius : float, optional
        Pick centres until every row is within this distance of one.
    metric : str or callable, default "euclidean"
        As for `fastlinkage.linkage`. With "precomputed", `fit` takes a square matrix, and
        `predict` and `transform` take each new row's distances to the fitted rows.
    start : int or sequence of int, default 0
        The rows that are the first centres.
    nan_policy : {"raise", "omit"}, optional
        As for `fastlinkage.linkage`.
    n_jobs : int, optional
        As for `fastlinkage.linkage`.

    Attributes
    ----------
    center_indices_ : ndarray of shape (n_clusters,)
        The rows picked, in order.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Those rows of X.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre.
    n_clusters_ : int
        The number of centres.
    radius_ : float
        The greatest distance from a row to its centre.

    See Also
    --------
    fastlinkage.gonzalez : The same picks, from more kinds of input.

    Notes
    -----
    In a metric, and from one start, the radius is within twice the least possible [1]_.

    References
    ----------
    .. [1] T. F. Gonzalez, "Clustering to minimize the maximum intercluster distance", Theoretical
       Computer Science 38, 1985.

    Examples
    --------
    >>> from fastlinkage.estimators import KCenter
    >>> model = KCenter(2).fit([[0], [1], [3], [7]])
    >>> model.predict([[2], [6]]), model.transform([[2]])
    (array([0, 1]), array([[2., 5.]]))
    """

    __module__ = "fastlinkage.estimators"
    _state_version = 2

    def __init__(
        self,
        n_clusters: int | None = 8,
        *,
        radius: float | None = None,
        metric: MetricLike = "euclidean",
        start: Any = 0,
        nan_policy: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.radius = radius
        self.metric = metric
        self.start = start
        self.nan_policy = nan_policy
        self.n_jobs = n_jobs

    @classmethod
    def _from_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        return {"nan_policy": None, **state}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.allow_nan = omits_blanks(self)
        return tags

    def fit(self, X: Data, y: Data = None) -> Self:
        """Pick centres among the rows of `X`.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            Rows of features or, with ``metric="precomputed"``, a square matrix of distances.
        y : None
            Ignored.

        Returns
        -------
        KCenter
            This estimator, fitted.
        """
        X = validated(self, X, ensure_all_finite=not is_precomputed(self.metric))
        if (self.n_clusters is None) == (self.radius is None):
            raise ValueError("set one of n_clusters and radius, and the other to None")
        if self.n_clusters is not None:
            arguments.integer("n_clusters", self.n_clusters, 1)
            if self.n_clusters > len(X):
                raise ValueError(f"n_clusters={self.n_clusters} is more than n_samples={len(X)}")
        result = self._result = gonzalez(
            X,
            self.n_clusters,
            radius=self.radius,
            start=self.start,
            metric=self.metric,
            n_jobs=self.n_jobs,
            **metric_parameters(self),
        )
        self.center_indices_ = result.centers
        centers = (X.iloc if hasattr(X, "iloc") else X)[result.centers]
        self.cluster_centers_ = np.asarray(centers, float) if isinstance(X, PackedBits) else centers
        self.labels_ = result.labels
        self.n_clusters_ = self._n_features_out = len(result.centers)
        self.radius_ = result.radius
        return self

    def predict(self, X: Data) -> Indices:
        """Label each row of `X` with its nearest centre.

        Parameters
        ----------
        X : array_like of shape (n_new, n_features)
            New rows or, with ``metric="precomputed"``, their distances to the fitted rows.

        Returns
        -------
        ndarray of shape (n_new,)
            Places in `center_indices_`. The earlier centre wins a tie.
        """
        rows = self._new_rows(X)
        return self._result.assign(rows, n_jobs=self.n_jobs)

    def transform(self, X: Data) -> Floats:
        """Measure each row of `X` against each centre.

        Parameters
        ----------
        X : array_like of shape (n_new, n_features)
            New rows or, with ``metric="precomputed"``, their distances to the fitted rows.

        Returns
        -------
        ndarray of shape (n_new, n_clusters)
            The distances.
        """
        rows, metric = self._new_rows(X), self._result._metric
        if metric is None:
            return np.asarray(rows[:, self.center_indices_], np.float64)
        with Job(self.n_jobs, None) as job:
            given, centers = as_new_rows(rows, metric), self._result._rows
            assert centers is not None
            return center_distances(given, self.center_indices_, centers, metric, job)

    def fit_transform(self, X: Data, y: Data = None) -> Floats:
        """Pick the centres, and measure each row of `X` against each.

        Parameters
        ----------
        X : array_like
            As for `fit`. A stream is read only once.
        y : None
            Ignored.

        Returns
        -------
        ndarray of shape (n, n_clusters)
            The distances.
        """
        X = loaded(X)
        return self.fit(X).transform(X)

    def _new_rows(self, X: Data) -> Data:
        check_is_fitted(self)
        return validated(self, X, reset=False)
