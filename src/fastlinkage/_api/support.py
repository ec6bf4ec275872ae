"""How well the columns of a table support each branch of its tree."""

import warnings
from typing import Any

import numpy as np

from fastlinkage._agglomerative.build import build_hierarchy
from fastlinkage._agglomerative.methods import resolve_method
from fastlinkage._dendrogram.bootstrap import Tally, count_clusters, unbiased_p_values
from fastlinkage._dendrogram.dendrogram import Dendrogram, require_dendrogram
from fastlinkage._dendrogram.support import Support, sorted_children
from fastlinkage._input.labels import require_same_order, require_same_row_numbers
from fastlinkage._input.measurement import describe_for
from fastlinkage._input.resampling import columns_of
from fastlinkage._input.weights import checked_weights
from fastlinkage._kernels.dendrogram.linkage_matrix import first_positions
from fastlinkage._kernels.dendrogram.shared_clusters import ClusterTable
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, MetricLike


@checks_spelling
def support(
    X: Data,
    tree: Dendrogram,
    n_resamples: int = 1000,
    seed: int = 0,
    *,
    method: str | None = None,
    metric: MetricLike = None,
    weights: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> Support:
    """Say how often each branch of a tree comes back when the columns are resampled.

    Parameters
    ----------
    X : array_like of shape (n, d)
        The rows that the tree was built from, or aligned sequences under ``"mismatches"``.
    tree : Dendrogram
        The tree to test.
    n_resamples : int, default 1000
        The number of resamples of each size. There are ten sizes, from 0.5 d to 1.4 d columns.
    seed : int, default 0
        One seed gives the same bits for any `n_jobs`.
    method : str, optional
        The linkage method. The default is the tree's own, and it is then an error if `X` does not
        give the tree again. Name one to test a tree from elsewhere.
    metric : str or callable, optional
        The default is the tree's own, with its parameters.
    weights : array_like of shape (n,), optional
        The weights that the tree was built with.
    n_jobs : int, optional
        The number of threads, as for `linkage`. Each builds whole trees.
    progress : bool, optional
        Whether to show a bar, as for `linkage`.
    max_memory : float, optional
        The bytes that the call may allocate, as for `linkage`.
    **metric_parameters
        The metric's own parameters, as for `linkage`. `w` and `V` are drawn with their columns.

    Returns
    -------
    Support
        The bootstrap probability `bp` and the p-value `au` of each merge.

    Warns
    -----
    UserWarning
        If some resamples are left out, since they leave a distance undefined: a row may be constant
        in the columns that were drawn. It is an error if most of those of d columns are.

    See Also
    --------
    Dendrogram.plot : Shows the values, as `to_html` and `to_newick` do.
    Dendrogram.dynamic_cut : Clusters by the shape of the branches.

    Notes
    -----
    Columns are drawn with replacement, so they should be independent observations of the rows. A
    tree holds a cluster only if it has exactly the same rows, so one stray row can take a large
    cluster's support to zero. Ties are broken at random.

    `bp` [1]_ is biased, and mostly too low. `au` corrects it from how it changes with the number of
    columns [2]_, as R's pvclust does [3]_. It is rough with few resamples, or where `bp` is near 0.

    References
    ----------
    .. [1] J. Felsenstein, "Confidence limits on phylogenies: an approach using the bootstrap",
       Evolution 39(4), 1985.
    .. [2] H. Shimodaira, "Approximately unbiased tests of regions using multistep-multiscale
       bootstrap resampling", The Annals of Statistics 32(6), 2004.
    .. [3] R. Suzuki and H. Shimodaira, "Pvclust: an R package for assessing the uncertainty in
       hierarchical clustering", Bioinformatics 22(12), 2006.

    Examples
    --------
    >>> import numpy as np
    >>> import fastlinkage as fl
    >>> X = np.random.default_rng(0).normal(size=(6, 50))
    >>> X[3:] += 3
    >>> tree = fl.agglomerate(X, "average")
    >>> found = fl.support(X, tree, 100)
    >>> tree.Z[found.bp > 0.95, 3]  # The sizes of the two groups, and of the root
    array([3., 3., 6.])
    """
    require_dendrogram(tree)
    n_resamples = arguments.integer("n_resamples", n_resamples, 1)
    seed = arguments.integer("seed", seed, 0)
    if (name := tree.method if method is None else method) is None:
        raise InputError(
            "the tree does not say how it was built",
            Remedy("", 'name the linkage method, such as method="average"'),
        )
    require_same_row_numbers(X, weights=weights)
    resolved, Z = resolve_method(name), tree._Z
    with Job(n_jobs, progress, max_memory) as job:
        dataset = describe_for(tree, X, metric, metric_parameters, job)
        tree._require_rows(dataset.size)
        require_same_order(dataset.names, weights, "weights")
        weights = checked_weights(weights, dataset.size)
        columns = columns_of(dataset, job)
        # Any error in the whole table is raised here, and so is not taken for that of a resample.
        rebuilt = build_hierarchy(dataset, resolved, "auto", job, weights).Z
        if method is None:
            _require_same_clusters(Z, rebuilt)
        tally = count_clusters(Z, dataset, columns, resolved, weights, n_resamples, seed, job)

    full = int(tally.sizes.searchsorted(columns.width))
    _report_failures(tally, full, n_resamples)
    is_kept = 2 * tally.n_trees >= n_resamples
    scales = tally.sizes[is_kept] / columns.width
    au = unbiased_p_values(scales, tally.counts[is_kept], tally.n_trees[is_kept])
    return Support(tally.counts[full] / tally.n_trees[full], au, sorted_children(Z))


def _require_same_clusters(Z: Floats, rebuilt: Floats) -> None:
    n = len(Z) + 1
    is_found = np.zeros(n - 1, np.int64)
    ClusterTable(Z, first_positions(Z)).count_shared(rebuilt, np.arange(n), is_found)
    # A merge that is as high as its parent may be made in another order.
    parent_heights = np.full(2 * n - 1, np.nan)
    parent_heights[sorted_children(Z)] = Z[:, 2:3]
    if count := np.count_nonzero((is_found == 0) & (parent_heights[n:] != Z[:, 2])):
        raise InputError(
            f"clustering X again does not give {count:,} of the tree's {n - 1:,} clusters, so "
            "its resamples would test another tree",
            Remedy("", "pass the rows, metric and weights that the tree was built with"),
            Remedy(
                "If it was built with min_samples, connectivity or apart",
                "build it without them",
                "leave that option out",
            ),
            Remedy("To test it against the trees of X all the same", "pass method="),
        )


def _report_failures(tally: Tally, full: int, n_resamples: int) -> None:
    """Raise or warn if some resamples gave no tree. `full` is the place of X's own size."""
    if tally.first_error is None:
        return
    n_drawn = n_resamples * len(tally.sizes)
    problem = (
        f"{n_drawn - tally.n_trees.sum():,} of {n_drawn:,} resamples of the columns give no tree"
    )
    if 2 * tally.n_trees[full] < n_resamples:
        raise ValueError(f"{problem}. In one, {tally.first_error}")
    warnings.warn(f"{problem}, and are left out. In one, {tally.first_error}", stacklevel=4)
