"""Hierarchical density-based clustering."""

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._agglomerative.reachability import reachability_tree
from fastlinkage._api.trees import as_dendrogram
from fastlinkage._dendrogram.cuts import labels_below, without_small
from fastlinkage._dendrogram.stable_clusters import StableClusters, stable_clusters
from fastlinkage._input.arrays import is_sparse, tile_ranges
from fastlinkage._input.bit_rows import PackedBits
from fastlinkage._input.code_rows import is_mismatches
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.graph import describe_with_gaps, is_graph
from fastlinkage._input.kinds import is_precomputed
from fastlinkage._input.labels import members_of
from fastlinkage._input.metrics import is_string_metric
from fastlinkage._input.metrics.gower import is_gower
from fastlinkage._input.questions import warn_of_similarities
from fastlinkage._input.tables import index_names
from fastlinkage._medoids.clusters import medoids
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.pickling import Versioned
from fastlinkage._util.types import Data, Floats, Indices, MetricLike
from fastlinkage.estimators._hdbscan_metrics import native_metric
from fastlinkage.estimators._validation import metric_parameters, validated

# scikit-learn's labels for the rows that cannot be measured.
_INFINITE, _MISSING = -2, -3


class HDBSCAN(Versioned, ClusterMixin, BaseEstimator):
    """Exact HDBSCAN, with the interface of scikit-learn's class of this name.

    Parameters
    ----------
    min_cluster_size : int, default 5
        The fewest rows that make a cluster.
    min_samples : int, optional
        As for `fastlinkage.linkage`: the row counts itself. The default is `min_cluster_size`.
    cluster_selection_epsilon : float, default 0
        Clusters that part below this distance stay together.
    max_cluster_size : int, optional
        No larger cluster is chosen by excess of mass. As in scikit-learn, it does not bind leaf
        selection or `cluster_selection_epsilon`. A warning says if a larger cluster results.
    metric : str or callable, default "euclidean"
        As for `fastlinkage.linkage`. With "precomputed", X is a square matrix of distances, which
        may be sparse or hold +inf. An absent pair is infinitely far. scikit-learn's names "p",
        "infinity", "sokalmichener", "nan_euclidean" and "pyfunc" mean what they do there.
    metric_params : dict, optional
        The metric's own parameters. Mahalanobis distance takes the covariance `V` or its inverse
        `VI`. With a sparse matrix of distances, `max_distance` is the height at which a row that
        has too few neighbours joins those that it has.
    alpha : float, default 1
        The distances between rows are divided by this, but their core distances are not.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default "auto"
        Ignored: the fastest exact route is always taken.
    leaf_size : int, default 40
        Ignored.
    n_jobs : int, optional
        As for `fastlinkage.linkage`.
    cluster_selection_method : {"eom", "leaf"}, default "eom"
        Choose the clusters by excess of mass, or take those that never split.
    allow_single_cluster : bool, default False
        Whether excess of mass, or `cluster_selection_epsilon`, may choose the whole as the cluster.
    store_centers : {"centroid", "medoid", "both"}, optional
        Which of `centroids_` and `medoids_` to find.
    copy : bool, default True
        Ignored: X is never changed.
    nan_policy : {"raise", "omit"}, optional
        As for `fastlinkage.linkage`. By default, a row with a blank is labelled -3, unless the
        metric is "gower" or a function.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered from 0 in order of first appearance. Noise is -1. As in
        scikit-learn, a row with an infinite value is -2, and one with a blank is -3.
    probabilities_ : ndarray of shape (n_samples,)
        How long each row stays in its cluster, from 0 to 1. It is 0 for noise, and NaN for -3.
    centroids_, medoids_ : ndarray of shape (n_clusters, n_features)
        Each cluster's mean, and its row with the least total distance to the others. Both weigh
        the rows by `probabilities_`.
    dendrogram_ : fastlinkage.Dendrogram
        Single linkage on mutual reachability, of the rows not labelled -2 or -3.

    See Also
    --------
    fastlinkage.Dendrogram.stable_cut : The same choice of clusters, on any tree.

    Notes
    -----
    Many merges of the tree [1]_ tie, since a row meets all its denser neighbours at its own core
    distance. As in the paper, the merges at one height are undone together. So equal rows get
    the same label, and the order of the rows changes no cluster. scikit-learn undoes them one at
    a time, so some of its labels differ from these, and from its own for another order.

    References
    ----------
    .. [1] R. J. G. B. Campello, D. Moulavi and J. Sander, "Density-based clustering based on
       hierarchical density estimates", PAKDD, 2013.

    Examples
    --------
    >>> from fastlinkage.estimators import HDBSCAN
    >>> HDBSCAN(3).fit_predict([[0], [1], [2], [20], [22], [24], [99]])
    array([ 0,  0,  0,  1,  1,  1, -1])
    """

    __module__ = "fastlinkage.estimators"

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: MetricLike = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool | str = True,
        *,
        nan_policy: str | None = None,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.nan_policy = nan_policy

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = is_precomputed(self.metric)
        tags.input_tags.allow_nan = not is_precomputed(self.metric) and self.nan_policy != "raise"
        return tags

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the clusters and the noise among the rows of `X`.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            Rows of features: dense, sparse or packed. With ``metric="precomputed"``, a square
            matrix of distances, or a graph.
        y : None
            Ignored.

        Returns
        -------
        HDBSCAN
            This estimator, fitted.
        """
        self._check_parameters()
        metric, parameters = native_metric(self.metric, self._metric_parameters())
        max_distance = self._take_max_distance(X, parameters)
        names = index_names(X)
        X, marks = self._measurable(X, parameters.get("nan_policy"))
        (rows,) = (marks == 0).nonzero()
        min_samples = self.min_samples or self.min_cluster_size
        if len(rows) < max(2, min_samples):
            raise ValueError(
                f"n_samples={len(rows)} is too few: HDBSCAN needs at least 2, and at least "
                f"min_samples={min_samples}"
            )

        with Job(self.n_jobs, None) as job:
            given = describe_with_gaps(X, metric, parameters, job)
            warn_of_similarities(given, stacklevel=2)
            hierarchy = reachability_tree(
                given, min_samples, "auto", job, alpha=self.alpha, max_distance=max_distance
            ).hierarchy()
            labels, probabilities = self._select_clusters(hierarchy.Z)
            self.__dict__.pop("centroids_", None)
            self.__dict__.pop("medoids_", None)
            if self.store_centers is not None:
                assert isinstance(given, Dataset)
                self._store_centers(X, given, labels, probabilities, job)

        tree = as_dendrogram(hierarchy, given, None, METHODS["single"], metric, parameters)
        if names is not None:
            tree.names = names[rows]
        self.dendrogram_ = tree
        self.labels_, self.probabilities_ = marks, np.where(marks == _MISSING, np.nan, 0)
        self.labels_[rows], self.probabilities_[rows] = labels, probabilities
        return self

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Indices:
        """Cut the tree at one height, which gives DBSCAN's clusters without their border rows.

        Parameters
        ----------
        cut_distance : float
            Clusters merge only below this mutual reachability distance, and not at it.
        min_cluster_size : int, default 5
            Smaller clusters are noise. With 1, each row that would be noise is a cluster, which
            only its copies share.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels, as in `labels_`.
        """
        check_is_fitted(self)
        height = arguments.non_negative("cut_distance", cut_distance)
        size = arguments.integer("min_cluster_size", min_cluster_size, 1)
        tree, labels = self.dendrogram_, self.labels_.copy()
        Z = tree.Z
        if size == 1 and tree._copy_merges is not None:
            Z[tree._copy_merges, 2] = 0
        labels[labels > _INFINITE] = without_small(labels_below(Z, height), size)
        return labels

    def _metric_parameters(self) -> dict[str, Any]:
        given, own = self.metric_params or {}, metric_parameters(self)
        if any(given.get(key, value) != value for key, value in own.items()):
            raise ValueError("nan_policy differs from the one in metric_params: give it once")
        return {**given, **own}

    def _take_max_distance(self, X: Data, parameters: dict[str, Any]) -> float:
        """Remove it from the parameters, since it is not the metric's. Zero stands for none."""
        if not is_precomputed(self.metric) or "max_distance" not in parameters:
            return math.inf
        max_distance = arguments.non_negative("max_distance", parameters.pop("max_distance"))
        if max_distance and not is_graph(X, self.metric):
            warnings.warn(
                "max_distance has no effect, since it applies only to a sparse matrix of distances",
                stacklevel=3,
            )
            return math.inf
        return max_distance or math.inf

    def _select_clusters(self, Z: Floats) -> StableClusters:
        max_size = self.max_cluster_size or math.inf
        found = stable_clusters(
            Z,
            self.min_cluster_size,
            takes_leaves=self.cluster_selection_method == "leaf",
            epsilon=self.cluster_selection_epsilon,
            max_size=max_size,
            allows_root=self.allow_single_cluster,
        )
        if (largest := np.bincount(found.labels + 1)[1:].max(initial=0)) > max_size:
            warnings.warn(
                f"a cluster has {largest:,} rows, although max_cluster_size={max_size}: that binds "
                'only cluster_selection_method="eom" with no cluster_selection_epsilon',
                stacklevel=3,
            )
        return found

    def _measurable(self, X: Data, nan_policy: str | None) -> tuple[Data, Indices]:
        """The rows that can be measured; and for every row 0, or the label that says why not."""
        if is_graph(X, self.metric) or isinstance(X, PackedBits):
            validate_data(self, X, skip_check_array=True)
            return X, np.zeros(X.n_rows if hasattr(X, "n_rows") else X.shape[0], np.int64)
        X = validated(self, X, accept_sparse="csr", ensure_all_finite=False)
        marks = np.zeros(X.shape[0], np.int64)
        reads_blanks = callable(self.metric) or is_gower(self.metric) or nan_policy
        if is_precomputed(self.metric) or reads_blanks or X.dtype == object:
            return X, marks
        if is_sparse(X):
            for label, is_flawed in (_INFINITE, np.isinf), (_MISSING, np.isnan):
                marks[X.indptr.searchsorted(is_flawed(X.data).nonzero()[0], "right") - 1] = label
        else:
            for first, last in tile_ranges(*X.shape):
                if not np.isfinite(tile := X[first:last]).all():
                    marks[first:last][np.isinf(tile).any(axis=1)] = _INFINITE
                    marks[first:last][np.isnan(tile).any(axis=1)] = _MISSING
        return X[marks == 0] if marks.any() else X, marks

    def _store_centers(
        self, X: Data, dataset: Dataset, labels: Indices, probabilities: Floats, job: Job
    ) -> None:
        def dense(rows: Indices) -> Any:
            part = (X.iloc if hasattr(X, "iloc") else X)[rows]
            return part.toarray() if hasattr(part, "toarray") else part

        clusters = members_of(labels + 1)[1:]
        if self.store_centers != "medoid":
            means = [_centroid(dense(rows), probabilities[rows]) for rows in clusters]
            self.centroids_ = np.reshape(means, (len(clusters), self.n_features_in_))
        if self.store_centers != "centroid":
            rows = medoids(dataset, labels, probabilities, job) if clusters else labels[:0]
            self.medoids_ = dense(rows)

    def _check_parameters(self) -> None:
        arguments.integer("min_cluster_size", self.min_cluster_size, 2)
        arguments.integer("leaf_size", self.leaf_size, 1)
        for name in ("min_samples", "max_cluster_size"):
            if getattr(self, name) is not None:
                arguments.integer(name, getattr(self, name), 1)
        arguments.non_negative("cluster_selection_epsilon", self.cluster_selection_epsilon)
        if arguments.non_negative("alpha", self.alpha) in (0, math.inf):
            raise ValueError(f"alpha must be above zero and finite, not {self.alpha}")
        arguments.one_of("algorithm", self.algorithm, ("auto", "brute", "kd_tree", "ball_tree"))
        arguments.one_of("cluster_selection_method", self.cluster_selection_method, ("eom", "leaf"))
        arguments.flag("allow_single_cluster", self.allow_single_cluster)
        # "warn" is scikit-learn's default, which a copy of its parameters carries.
        if self.copy != "warn":
            arguments.flag("copy", self.copy)
        if not isinstance(self.metric_params, dict | None):
            raise TypeError(f"metric_params must be a dict, not {self.metric_params!r}")
        if self.store_centers is not None:
            arguments.one_of("store_centers", self.store_centers, ("centroid", "medoid", "both"))
            if is_precomputed(self.metric):
                raise ValueError('store_centers needs rows of features, but metric="precomputed"')
            if is_string_metric(self.metric) and self.store_centers != "medoid":
                raise ValueError('strings have no mean: set store_centers to "medoid"')
            if is_gower(self.metric) and self.store_centers != "medoid":
                raise ValueError('mixed columns have no mean: set store_centers to "medoid"')
            if is_mismatches(self.metric) and self.store_centers != "medoid":
                raise ValueError('codes have no mean: set store_centers to "medoid"')


def _centroid(rows: Data, weights: Floats) -> Floats:
    """The weighted mean of each column's values. It is NaN only if the column has none."""
    cells = np.ma.masked_invalid(np.asarray(rows, np.float64))
    mean: Floats = np.ma.filled(np.ma.average(cells, 0, weights), np.nan)
    return mean
