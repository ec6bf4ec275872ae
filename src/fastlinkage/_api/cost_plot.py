"""Pictures of cost against the number of clusters."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastlinkage._dendrogram.dendrogram import Dendrogram, require_dendrogram
from fastlinkage._dendrogram.origin import count_pieces
from fastlinkage._drawing.canvas import plot_by_k
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.measurement import describe_for
from fastlinkage._objectives.bounds import nested_bounds
from fastlinkage._objectives.nested import nested_costs
from fastlinkage._objectives.partition import OBJECTIVES, spacing, spanning_edges
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, MetricLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@checks_spelling
def plot_costs(
    X: Data,
    tree: Dendrogram,
    max_k: int = 20,
    *,
    objective: str = "diameter",
    metric: MetricLike = None,
    ax: "Axes | None" = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
    **metric_parameters: Any,
) -> "Axes":
    """Plot the cost of each cut of a tree, with a certified bound on the best possible cost.

    A good k is one after which the cost levels off. Where the two curves meet, no other
    clustering is better.

    Parameters
    ----------
    X : array_like
        What the tree was built from.
    tree : Dendrogram
        The tree to cut.
    max_k : int, default 20
        The most clusters to try.
    objective : str, default "diameter"
        As for `cost`.
    metric : str or callable, optional
        The default is the tree's own, with its parameters.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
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
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    certify : The cost and the bound of one cut.
    Dendrogram.plot : The tree itself.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> X = [[0], [1], [3], [7]]
    >>> fl.plot_costs(X, fl.agglomerate(X)).lines[0].get_ydata()
    array([7., 3., 1., 0.])
    """
    require_dendrogram(tree)
    is_spacing = arguments.one_of("objective", objective, OBJECTIVES) == "spacing"
    # One cluster has no spacing.
    ks = range(
        max(1 + is_spacing, count_pieces(tree._Z)),
        min(arguments.integer("max_k", max_k, 1), tree.n_leaves) + 1,
    )
    with Job(n_jobs, progress, max_memory) as job:
        dataset = describe_for(tree, X, metric, metric_parameters, job)
        tree._require_rows(dataset.size)
        costs, bounds = _curves(dataset, tree, ks, objective, job) if ks else ([], [])

    ylabel = objective.replace("_", " ")
    ax = plot_by_k(ax, np.array(ks), costs, "number of clusters, k", ylabel, label="this tree")
    side = "upper" if is_spacing else "lower"
    ax.plot(ks, bounds, "--", color="0.45", label=f"certified {side} bound on the best")
    ax.fill_between(ks, bounds, costs, alpha=0.12, linewidth=0)
    ax.legend(frameon=False)
    ax.set_ylim(bottom=0)
    return ax


def _curves(
    dataset: Dataset, tree: Dendrogram, ks: range, objective: str, job: Job
) -> tuple[list[float], list[float]]:
    """The cost of each cut, and the bound on the best."""
    if objective == "spacing":
        edges = spanning_edges(dataset, "auto", job)
        return [spacing(edges, tree.cut(k)) for k in ks], [edges.heights[1 - k] for k in ks]
    costs = list(nested_costs(dataset, map(tree.cut, ks[::-1]), objective, job))[::-1]
    # Rounding can leave a radius just below half of a distance.
    return costs, np.minimum(nested_bounds(dataset.space, ks, objective, job), costs).tolist()


def plot_radii(radii: Floats) -> "Axes":
    """The covering radius after each of Gonzalez's picks."""
    ks = np.arange(1, len(radii) + 1)
    ax = plot_by_k(None, ks, radii, "number of centres, k", "covering radius")
    ax.set_ylim(bottom=0)
    return ax
