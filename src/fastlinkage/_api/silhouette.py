"""How well rows fit their clusters, and which cut of a tree fits best."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlinkage._dendrogram.dendrogram import Dendrogram, require_dendrogram
from fastlinkage._dendrogram.origin import count_pieces
from fastlinkage._drawing.canvas import plot_by_k
from fastlinkage._input.labels import checked_labels
from fastlinkage._input.measurement import describe_for
from fastlinkage._kernels.dendrogram.linkage_matrix import first_positions
from fastlinkage._objectives.silhouettes import silhouettes
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.pickling import Versioned
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, Indices, MetricLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Choice(Versioned):
    """The result of `choose_k`.

    Attributes
    ----------
    k : int
        The number of clusters with the highest score; the lowest on a tie.
    ks : ndarray
        The numbers that were tried, ascending.
    scores : ndarray
        The mean silhouette of each of those cuts.
    """

    __module__ = "fastlinkage"

    ks: Indices
    scores: Floats

    @property
    def k(self) -> int:
        return int(self.ks[self.scores.argmax()])

    def __repr__(self) -> str:
        return (
            f"<Choice: k = {self.k:,} of {self.ks[0]:,} to {self.ks[-1]:,}, "
            f"mean silhouette {self.scores.max():.3g}>"
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the score against the number of clusters, and mark the best.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        ax = plot_by_k(ax, self.ks, self.scores, "number of clusters, k", "mean silhouette")
        ax.axvline(self.k, color="0.45", linestyle=":", linewidth=1, label=f"k = {self.k:,}")
        ax.legend(frameon=False)
        return ax


@checks_spelling
def silhouette(
    X: Data,
    labels: Data,
    *,
    metric: MetricLike = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Floats:
    """Say how much nearer each row is to its own cluster than to the next.

    Parameters
    ----------
    X : array_like
        Features or distances, as for `linkage`.
    labels : array_like of shape (n,)
        Each row's cluster, as for `cost`. There must be two clusters or more.
    metric : str or callable, optional
        As for `linkage`. If `labels` is a result, the default is its own, with its parameters.
    n_jobs : int, optional
        The number of threads, as for `linkage`.
    progress : bool, optional
        Whether to show a bar, as for `linkage`.
    max_memory : float, optional
        The bytes that the call may allocate, as for `linkage`.
    **metric_parameters
        The metric's own parameters, as for `linkage`.

    Returns
    -------
    ndarray of shape (n,)
        From -1 to 1; 0 for a row that is alone in its cluster, and NaN for one that is in none.
        ``np.nanmean`` gives the clustering's score.

    See Also
    --------
    choose_k : The mean for many cuts of a tree, in the time of one.

    Notes
    -----
    If a row's mean distance to the rest of its cluster is a, and its least mean distance to another
    cluster is b, its silhouette is (b - a) / max(a, b) [1]_. Every pair is measured, in linear
    memory.

    References
    ----------
    .. [1] P. J. Rousseeuw, "Silhouettes: a graphical aid to the interpretation and validation of
       cluster analysis", Journal of Computational and Applied Mathematics 20, 1987.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> fl.silhouette([[0], [1], [5], [99]], [0, 0, 1, -1])
    array([0.8 , 0.75, 0.  ,  nan])
    """
    with Job(n_jobs, progress, max_memory) as job:
        dataset = describe_for(labels, X, metric, metric_parameters, job)
        rows, numbers, clusters = checked_labels(labels, dataset.size)
        if len(clusters) < 2:
            raise ValueError("labels must name at least two clusters for a silhouette, not one")
        return silhouettes(dataset, rows, numbers, np.empty((0, 2), np.int64), job)[0]


@checks_spelling
def choose_k(
    X: Data,
    tree: Dendrogram,
    max_k: int = 20,
    *,
    metric: MetricLike = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Choice:
    """Score each cut of a tree by its mean silhouette.

    Parameters
    ----------
    X : array_like
        What the tree was built from.
    tree : Dendrogram
        The tree to cut.
    max_k : int, default 20
        The cuts tried have from 2 clusters to this many, or to n - 1 if that is fewer. Those that
        would keep a merge at infinite height are left out.
    metric : str or callable, optional
        The default is the tree's own, with its parameters.
    n_jobs : int, optional
        The number of threads, as for `linkage`.
    progress : bool, optional
        Whether to show a bar, as for `linkage`.
    max_memory : float, optional
        The bytes that the call may allocate, as for `linkage`.
    **metric_parameters
        The metric's own parameters, as for `linkage`.

    Returns
    -------
    Choice
        The best `k`, and the score of each.

    See Also
    --------
    silhouette : The value of each row.
    plot_costs : The widest cluster of each cut.
    Dendrogram.stable_cut : Clusters of any shape, with no `k`.

    Notes
    -----
    All the cuts share one pass over the pairs. The silhouette [1]_ favours round clusters that are
    well apart. A best score below about 0.25 means that the rows have few such.

    References
    ----------
    .. [1] P. J. Rousseeuw, "Silhouettes: a graphical aid to the interpretation and validation of
       cluster analysis", Journal of Computational and Applied Mathematics 20, 1987.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> X = [[0], [1], [10], [11], [20], [22]]
    >>> choice = fl.choose_k(X, fl.agglomerate(X))
    >>> choice.k, choice.ks
    (3, array([2, 3, 4, 5]))
    """
    require_dendrogram(tree)
    n, min_k = tree.n_leaves, max(2, count_pieces(tree._Z))
    max_k = min(arguments.integer("max_k", max_k, 2), n - 1)
    if n < 3:
        raise ValueError(f"choosing k needs at least 3 rows, but the tree has {n}")
    if max_k < min_k:
        raise InputError(
            f"the tree falls into {min_k:,} pieces that are infinitely far apart, so no cut into "
            f"{max_k:,} clusters or fewer can be scored",
            Remedy("", "raise max_k" if min_k < n else None),
        )
    with Job(n_jobs, progress, max_memory) as job:
        dataset = describe_for(tree, X, metric, metric_parameters, job)
        tree._require_rows(dataset.size)
        labels = tree.cut(max_k)
        # A node is named after the cluster of its first leaf, so a union keeps its left name.
        Z = tree._Z_to_cut
        children = Z[n - max_k : n - min_k, :2].astype(np.int64)
        merges = labels[tree.leaves()[first_positions(Z)[children]]]
        scores = silhouettes(dataset, np.arange(n), labels, merges, job)[1]
    return Choice(np.arange(min_k, max_k + 1), scores[::-1].copy())
