"""Agglomerative clustering of rows."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClusterMixin,
)
from sklearn.utils.validation import check_memory, validate_data

from fastlinkage._agglomerative.methods import METHODS, resolve_method
from fastlinkage._api.trees import adapters_tree
from fastlinkage._dendrogram.cuts import labels_below
from fastlinkage._dendrogram.dendrogram import Dendrogram
from fastlinkage._dendrogram.origin import count_pieces
from fastlinkage._input.callables import returns_matrix
from fastlinkage._input.connectivity import adjacent_pairs, bridges
from fastlinkage._input.dataset import describe
from fastlinkage._input.edge_list import EdgeList
from fastlinkage._input.graph import is_graph
from fastlinkage._input.kinds import is_precomputed
from fastlinkage._input.measurement import Measurement
from fastlinkage._input.metrics import resolve_metric
from fastlinkage._input.precomputed import mirrored_upper_triangle
from fastlinkage._input.tables import as_table
from fastlinkage._kernels.graph.components import component_labels
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.pickling import Versioned
from fastlinkage._util.types import Data, MetricLike
from fastlinkage.estimators._deferred import HEIGHT_TOLERANCE, DeferredTree
from fastlinkage.estimators._validation import metric_parameters, omits_blanks, validated

_TREE_ATTRIBUTES = ("dendrogram_", "children_", "distances_")


class AgglomerativeClustering(Versioned, ClusterMixin, BaseEstimator):
    """Exact agglomerative clustering, with the interface of scikit-learn's class of this name.

    Parameters
    ----------
    n_clusters : int or None, default 2
        The number of clusters. It must be None if `distance_threshold` is given.
    metric : str or callable, default "euclidean"
        As for `fastlinkage.linkage`. With "precomputed", X is a square matrix of distances, which
        may be sparse or hold +inf. An absent pair is infinitely far. As in scikit-learn, the upper
        triangle of a dense one is read, unless it is empty; and a function that can be called with
        X alone returns that matrix.
    memory : str or joblib.Memory, optional
        Where to cache the tree, so that fitting again with another cut is quick.
    connectivity : sparse matrix, array_like or callable, optional
        Which rows may join, or a function of X that says so. As in scikit-learn, a graph in
        several pieces is completed, with a warning, by the closest pair between every two.
    compute_full_tree : "auto" or bool, default "auto"
        The tree is always whole. As in scikit-learn, False rules out a threshold.
    linkage : str, default "ward"
        Any method of `fastlinkage.linkage`.
    distance_threshold : float, optional
        Clusters merge only below this height, and not at it.
    compute_distances : bool, default False
        Set `distances_` even without a threshold.
    nan_policy : {"raise", "omit"}, optional
        As for `fastlinkage.linkage`.
    n_jobs : int, optional
        As for `fastlinkage.linkage`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered from 0 in order of first appearance.
    n_clusters_, n_leaves_, n_connected_components_ : int
        The numbers of clusters, of rows, and of pieces of `connectivity`.
    children_ : ndarray of shape (n_samples - 1, 2)
        The nodes that each merge joins. Merge ``i`` makes node ``n_samples + i``.
    distances_ : ndarray of shape (n_samples - 1,)
        The heights of the merges, given a threshold or `compute_distances`.
    dendrogram_ : fastlinkage.Dendrogram
        The tree, to cut again or to plot.

    See Also
    --------
    fastlinkage.agglomerate : The same tree, from more kinds of input.

    Notes
    -----
    Unlike scikit-learn's, the labels are numbered in order of first appearance, and tied distances
    may be merged in another order.

    Given rows of features and a `distance_threshold`, `fit` makes only the merges below it, unless
    it has a `memory` or a `connectivity`, or the linkage is centroid, median or minimax. The rest
    are made when `children_`, `distances_` or `dendrogram_` is first read, or when the estimator is
    pickled. Until then it keeps a copy of the rows in memory; a pickle holds none.

    Examples
    --------
    >>> from fastlinkage.estimators import AgglomerativeClustering
    >>> AgglomerativeClustering(2).fit_predict([[0], [1], [3], [7]])
    array([0, 0, 0, 1])
    """

    __module__ = "fastlinkage.estimators"
    _state_version = 3

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: MetricLike = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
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
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.nan_policy = nan_policy
        self.n_jobs = n_jobs

    def _to_state(self) -> dict[str, Any]:
        # Like scikit-learn's, a pickle holds the whole tree and none of the rows.
        self._finish_tree()
        return super()._to_state()

    @classmethod
    def _from_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        return {"nan_policy": None, **state}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = self.metric == "precomputed"
        tags.input_tags.allow_nan = omits_blanks(self)
        return tags

    def fit(self, X: Data, y: Data = None) -> Self:
        """Build the tree of the rows of `X`, and cut it.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            Rows of features or, with ``metric="precomputed"``, a square matrix of distances.
        y : None
            Ignored.

        Returns
        -------
        AgglomerativeClustering
            This estimator, fitted.
        """
        if is_graph(X, self.metric):
            # Converting a sparse matrix would add up its repeated cells.
            validate_data(self, X, skip_check_array=True)
        else:
            must_be_finite = not is_precomputed(self.metric)
            X = validated(self, X, ensure_min_samples=2, ensure_all_finite=must_be_finite)
        n = X.n_rows if isinstance(X, EdgeList) else X.shape[0]
        self._check_parameters(n)
        given = self.connectivity(X) if callable(self.connectivity) else self.connectivity
        X, metric = self._distances_or_rows(X)
        n_columns = getattr(self, "n_features_in_", 1)
        connectivity, self.n_connected_components_ = self._completed(given, X, metric, n)
        for name in ("_deferred", *_TREE_ATTRIBUTES):
            self.__dict__.pop(name, None)
        self.n_leaves_ = n
        if connectivity is None and (deferred := self._below_threshold(X, metric)) is not None:
            self._deferred, self.labels_ = deferred._asdict(), deferred.labels()
            self.n_clusters_ = int(self.labels_.max()) + 1
            return self
        build = check_memory(self.memory).cache(adapters_tree, ignore=["n_jobs"])
        tree = build(X, self.linkage, metric, metric_parameters(self), connectivity, self.n_jobs)
        if metric is not self.metric:
            tree._origin = tree._origin._replace(
                measurement=Measurement(self.metric, {}, n_columns)
            )
        Z = tree.Z
        if self.distance_threshold is not None and connectivity is not None:
            # Where heights fall, scikit-learn undoes as many of the last merges as are too high.
            self.labels_ = tree.cut(1 + np.count_nonzero(Z[:, 2] >= self.distance_threshold))
        elif self.n_clusters is not None and self.n_clusters < (count := count_pieces(Z)):
            raise InputError(
                f"the tree falls into {count:,} pieces that are infinitely far apart, so "
                f"{self.n_clusters:,} clusters would be arbitrary",
                Remedy("To keep the pieces", f"set n_clusters to {count} or more"),
                Remedy(
                    "If only the pairs that are present should count",
                    'call fastlinkage.cluster with missing="ignore"',
                ),
            )
        elif self.distance_threshold is not None:
            self.labels_ = labels_below(Z, self.distance_threshold)
        else:
            self.labels_ = tree.cut(self.n_clusters)
        self.n_clusters_ = int(self.labels_.max()) + 1
        self._keep(tree, self.compute_distances or self.distance_threshold is not None)
        return self

    def _below_threshold(self, X: Data, metric: MetricLike) -> DeferredTree | None:
        # Deferring does not pay for a matrix, which takes as long to copy as to cluster, nor for a
        # function, which would be called twice for each pair.
        is_named = isinstance(metric, str) and not is_precomputed(metric)
        is_deferred = is_named and self.memory is None and self.linkage in HEIGHT_TOLERANCE
        if self.distance_threshold is None or not is_deferred:
            return None
        options = metric_parameters(self), float(self.distance_threshold), self.n_jobs
        return DeferredTree.begin(X, self.linkage, str(metric), *options)

    def _keep(self, tree: Dendrogram, with_distances: bool) -> None:
        self.dendrogram_, self.children_ = tree, tree.Z[:, :2].astype(np.intp)
        if with_distances:
            self.distances_ = tree.Z[:, 2].copy()

    def __getattr__(self, name: str) -> Any:
        """Finish the tree when it is first asked for."""
        if name in _TREE_ATTRIBUTES:
            self._finish_tree()
        return object.__getattribute__(self, name)

    def _finish_tree(self) -> None:
        if (deferred := vars(self).get("_deferred")) is not None:
            self._keep(DeferredTree(**deferred).finish(self.n_jobs), True)
            self.__dict__.pop("_deferred", None)

    def _distances_or_rows(self, X: Data) -> tuple[Data, MetricLike]:
        """What to cluster, and its metric, as scikit-learn reads them."""
        metric = self.metric
        if callable(metric) and returns_matrix(metric):
            resolve_method(self.linkage).check_metric(resolve_metric(metric, {}))
            distances = as_table(metric(X)).values
            if distances.shape != (len(X), len(X)):
                raise ValueError(
                    "metric takes a table, so it must return a matrix of shape "
                    f"{(len(X), len(X))}, not {distances.shape}"
                )
            X, metric = distances, "precomputed"
        if is_precomputed(metric) and not is_graph(X, metric):
            with Job(self.n_jobs, None) as job:
                X = mirrored_upper_triangle(X, job)
        return X, metric

    def _completed(
        self, given: Data, X: Data, metric: MetricLike, n: int
    ) -> tuple[EdgeList | None, int]:
        """The constraint as one connected graph, and the number of pieces that it came in."""
        if given is None:
            return None, 1
        with Job(self.n_jobs, None) as job:
            pairs = adjacent_pairs(given, n, job)
            labels = component_labels(n, pairs)
            count = int(labels.max()) + 1
            # `agglomerate` refuses to constrain a graph, and says why.
            if count > 1 and not is_graph(X, metric):
                warnings.warn(
                    f"the number of connected components of the connectivity matrix is {count} > 1."
                    " Completing it; fastlinkage.agglomerate would keep them apart.",
                    stacklevel=3,
                )
                dataset = describe(X, metric, metric_parameters(self), job)
                pairs = np.concatenate([pairs, bridges(dataset, labels, job)])
        return EdgeList(n, pairs, np.zeros(len(pairs))), count

    def _check_parameters(self, n_samples: int) -> None:
        arguments.one_of("linkage", self.linkage, METHODS)
        arguments.flag("compute_distances", self.compute_distances)
        is_flag = isinstance(self.compute_full_tree, bool | np.bool_)
        if not is_flag and self.compute_full_tree != "auto":
            raise ValueError(
                f'compute_full_tree must be "auto", True or False, not {self.compute_full_tree!r}'
            )
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError("set one of n_clusters and distance_threshold, and the other to None")
        if self.n_clusters is not None:
            arguments.integer("n_clusters", self.n_clusters, 1, n_samples)
        else:
            arguments.non_negative("distance_threshold", self.distance_threshold)
            if not self.compute_full_tree:
                raise ValueError("compute_full_tree must not be False with a distance_threshold")
