"""Agglomerative clustering of columns."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fastlinkage._input.labels import members_of
from fastlinkage._util import arguments
from fastlinkage._util.pickling import Versioned
from fastlinkage._util.types import Data, MetricLike, Numbers
from fastlinkage.estimators._agglomerative import AgglomerativeClustering
from fastlinkage.estimators._validation import omits_blanks

_FITTED = (
    "labels_",
    "n_clusters_",
    "n_leaves_",
    "n_connected_components_",
    "children_",
    "distances_",
    "dendrogram_",
)


class _WholeTree(AgglomerativeClustering):
    """Never defers the tree. That of the columns is smaller than the copy of X it would keep."""

    def _below_threshold(self, X: Data, metric: MetricLike) -> None:
        return None


class FeatureAgglomeration(
    Versioned, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """Cluster the columns, and pool each cluster into one, as scikit-learn's class of this name.

    Parameters
    ----------
    n_clusters : int or None, default 2
        The number of columns to make. It must be None if `distance_threshold` is given.
    metric : str or callable, default "euclidean"
        The distance between two columns, as for `AgglomerativeClustering`.
    memory : str or joblib.Memory, optional
        As for `AgglomerativeClustering`.
    connectivity : sparse matrix, array_like or callable, optional
        Which columns may join, as for `AgglomerativeClustering`.
    compute_full_tree : "auto" or bool, default "auto"
        As for `AgglomerativeClustering`.
    linkage : str, default "ward"
        Any method of `fastlinkage.linkage`.
    pooling_func : callable, default np.mean
        Makes one column of a cluster's, when it is called with them and ``axis=1``.
    distance_threshold : float, optional
        Clusters merge only below this height, and not at it.
    compute_distances : bool, default False
        Set `distances_` even without a threshold.
    nan_policy : {"raise", "omit"}, optional
        As for `fastlinkage.linkage`. To pool without the blanks too, pass ``np.nanmean``.
    n_jobs : int, optional
        As for `fastlinkage.linkage`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_features,)
        Each column's cluster, numbered from 0 in order of first appearance.
    n_clusters_, n_leaves_, n_connected_components_, children_, distances_
        As for `AgglomerativeClustering`.
    dendrogram_ : fastlinkage.Dendrogram
        The tree of the columns, with their names if X was a frame.

    See Also
    --------
    AgglomerativeClustering : The same for rows.

    Notes
    -----
    The clusters are scikit-learn's, but they are numbered in order of first appearance, so the
    columns that `transform` makes may come in another order.

    Examples
    --------
    >>> from fastlinkage.estimators import FeatureAgglomeration
    >>> FeatureAgglomeration(2).fit_transform([[0, 9, 2], [1, 7, 1]])
    array([[1., 9.],
           [1., 7.]])
    """

    __module__ = "fastlinkage.estimators"

    labels_: Any
    n_clusters_: int

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: MetricLike = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        pooling_func: Callable[..., Any] = np.mean,
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        nan_policy: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.pooling_func = pooling_func
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.nan_policy = nan_policy
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = omits_blanks(self)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Data, y: Data = None) -> Self:
        """Build the tree of the columns of `X`, and cut it.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            Rows of features or, with ``metric="precomputed"``, the distances between the columns.
        y : None
            Ignored.

        Returns
        -------
        FeatureAgglomeration
            This estimator, fitted.
        """
        if not callable(self.pooling_func):
            raise TypeError(f"pooling_func must be a function, not {self.pooling_func!r}")
        X = validate_data(self, X, ensure_min_features=2, ensure_all_finite=self._finiteness())
        if self.n_clusters is not None:
            arguments.integer("n_clusters", self.n_clusters, 1, X.shape[1])
        parameters = self.get_params(deep=False)
        del parameters["pooling_func"]
        fitted = vars(_WholeTree(**parameters).fit(X.T))
        self.__dict__.pop("distances_", None)
        self.__dict__.update((name, fitted[name]) for name in _FITTED if name in fitted)
        fitted["dendrogram_"].names = getattr(self, "feature_names_in_", None)
        self._n_features_out = self.n_clusters_
        return self

    def transform(self, X: Data) -> Numbers:
        """Pool the columns of each cluster.

        Parameters
        ----------
        X : array_like of shape (n_new, n_features)
            Rows of features.

        Returns
        -------
        ndarray of shape (n_new, n_clusters)
            A column for each cluster.
        """
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, ensure_all_finite=self._finiteness())
        clusters = members_of(self.labels_)
        return np.column_stack([self.pooling_func(X[:, columns], axis=1) for columns in clusters])

    def inverse_transform(self, X: Data) -> Numbers:
        """Give each column the value of its cluster.

        Parameters
        ----------
        X : array_like of shape (n_new, n_clusters) or (n_clusters,)
            Pooled rows, or one.

        Returns
        -------
        ndarray of shape (n_new, n_features) or (n_features,)
            Rows as wide as those that were fitted.
        """
        check_is_fitted(self)
        pooled = check_array(X, dtype=None, ensure_2d=False, ensure_all_finite=False)
        if pooled.shape[-1] != self.n_clusters_:
            raise ValueError(
                f"X must have a column for each of the {self.n_clusters_} clusters, "
                f"not {pooled.shape[-1]}"
            )
        return np.asarray(pooled[..., self.labels_])

    def _finiteness(self) -> bool | str:
        return "allow-nan" if omits_blanks(self) else True
