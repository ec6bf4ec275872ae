"""Heat maps and maps of clusters: the public functions."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlinkage._api.clustering import Clustering
from fastlinkage._api.flat import FlatResult, Labelling, StaleError
from fastlinkage._api.site_result import SiteResult
from fastlinkage._dendrogram.dendrogram import Dendrogram, require_dendrogram
from fastlinkage._drawing import planes
from fastlinkage._drawing.canvas import shortened
from fastlinkage._drawing.groups import (
    MAX_IN_LEGEND,
    Annotation,
    Clusters,
    require_clusters_to_name,
)
from fastlinkage._drawing.heatmap import Side, plot_table
from fastlinkage._drawing.points import plot_points
from fastlinkage._input.arrays import Table
from fastlinkage._input.dataset import describe_features
from fastlinkage._input.labels import is_reordering, require_same_order, require_same_row_numbers
from fastlinkage._input.measurement import Measurement
from fastlinkage._input.metrics import resolve_metric
from fastlinkage._input.metrics.dense import require_radians
from fastlinkage._input.questions import check_named_metric
from fastlinkage._input.tables import as_table
from fastlinkage._medoids.clusters import shown_medoids
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, Indices, Names
from fastlinkage._util.units import per_radian

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@checks_spelling
def plot_heatmap(
    X: Data,
    row_tree: Dendrogram | None = None,
    column_tree: Dendrogram | None = None,
    *,
    k: int | None = None,
    height: float | None = None,
    labels: Data = None,
    cluster_names: Data = None,
    annotate: Data = None,
    annotate_columns: Data = None,
    z_score: str | None = None,
    cmap: Any = None,
    vmin: float | None = None,
    vmax: float | None = None,
    figsize: tuple[float, float] | None = None,
) -> Any:
    """Draw a table as colours, with its rows and columns in the order of their trees.

    Parameters
    ----------
    X : array_like of shape (n, d)
        A frame or a dense array. A missing or infinite cell is left grey.
    row_tree : Dendrogram, optional
        The tree of the rows. Without one, they keep their order.
    column_tree : Dendrogram, optional
        The tree of the columns, such as ``agglomerate(X.T)``.
    k : int, optional
        Mark the clusters of this cut of `row_tree`.
    height : float, optional
        Instead of `k`, as for `Dendrogram.cut`.
    labels : array_like of shape (n,), optional
        Instead of `k`: any clusters of the rows. -1 is in no cluster.
    cluster_names : dict or list, optional
        Your own names for some or all of the clusters, by label.
    annotate : array_like of shape (n,), optional
        A value for each row, shown as a strip of colours, as for `Dendrogram.plot`.
    annotate_columns : array_like of shape (d,), optional
        The same for the columns.
    z_score : {"rows", "columns"}, optional
        Show each row, or each column, in standard deviations from its own mean.
    cmap : str or matplotlib.colors.Colormap, optional
        The default is blue to red for values that lie about zero, and otherwise viridis.
    vmin, vmax : float, optional
        The ends of the colour scale. By default, a hundredth of the cells may be beyond each.
    figsize : tuple of float, optional
        The width and height in inches. The default leaves room for the names.

    Returns
    -------
    seaborn.matrix.ClusterGrid
        With ``.figure``, ``.ax_heatmap`` and ``.savefig``. Its ``.data2d`` has the cells as drawn.

    See Also
    --------
    Dendrogram.plot : A tree alone.
    Dendrogram.optimally_ordered : An order in which neighbours are more alike.

    Notes
    -----
    Up to 100 rows or columns are all named, and of more, as many as `figsize` has room for. Beyond
    800, neighbours in the order are averaged into 800 bands, and a strip shows each band's
    commonest colour. A tree is folded into at most 300 branches.

    If the rows have names, and `row_tree` or `labels` says how they were measured, the legend names
    each cluster after its medoid in `X`.

    Examples
    --------
    >>> import numpy as np
    >>> import fastlinkage as fl
    >>> X = np.array([[0, 9, 1], [9, 0, 8], [1, 8, 2], [7, 0, 7]])
    >>> grid = fl.plot_heatmap(X, fl.agglomerate(X), fl.agglomerate(X.T), k=2)
    >>> [name.get_text() for name in grid.ax_heatmap.get_yticklabels()]
    ['0', '2', '1', '3']
    """
    require_same_row_numbers(X, labels=labels, annotate=annotate)
    table = as_table(X)
    if table.values.ndim != 2 or not table.values.size:
        raise ValueError(f"X must have rows and columns, but has shape {table.values.shape}")
    if z_score is not None:
        arguments.one_of("z_score", z_score, ("rows", "columns"))
    n, d = table.values.shape
    titles = None if table.columns is None else np.fromiter(table.columns, object)
    rows = _side("row", n, table.names, row_tree, annotate, "annotate")
    columns = _side("column", d, titles, column_tree, annotate_columns, "annotate_columns")
    if row_tree is not None:
        labels = row_tree._cut_to_show(k, height, False, labels)[0]
    elif k is not None or height is not None:
        raise ValueError("k and height cut row_tree, so give one; or give labels")
    require_clusters_to_name(labels, cluster_names)
    if labels is not None:
        require_same_order(rows.names, labels)
        clusters = Clusters.of(labels, n, cluster_names)
        own = getattr(labels, "_measurement", None) or getattr(row_tree, "_measurement", None)
        if own is not None and own.n_columns == d and isinstance(own.metric, str):
            clusters = _with_medoids(clusters, table, rows.names, own)
        rows = rows._replace(clusters=clusters)
    return plot_table(table.values, rows, columns, z_score, cmap, (vmin, vmax), figsize)


def _with_medoids(
    clusters: Clusters, table: Table, names: Names | None, measurement: Measurement
) -> Clusters:
    if names is None or len(clusters.sizes) > MAX_IN_LEGEND:
        return clusters
    # A table may be drawn with blanks that its metric does not take, and then has no medoids.
    with Job() as job, suppress(ValueError):
        dataset = describe_features(
            table, resolve_metric(measurement.metric, measurement.parameters), job
        )
        return clusters.named_after(shown_medoids(dataset, clusters.codes, job), names)
    return clusters


def _side(
    noun: str, n: int, names: Names | None, tree: Dendrogram | None, values: Data, argument: str
) -> Side:
    annotation = None if values is None else Annotation.of(values, n, argument, names)
    if tree is None:
        return Side(noun, np.arange(n), names, None, annotation)
    require_dendrogram(tree, f"{noun}_tree")
    if tree.n_leaves != n:
        raise ValueError(f"X has {n:,} {noun}s, but {noun}_tree has {tree.n_leaves:,} leaves")
    if tree.names is not None and names is not None and is_reordering(tree.names, names):
        raise ValueError(
            f"X has the {noun}s of {noun}_tree in another order: pass them as they were "
            f"clustered, which is the order of {noun}_tree.names"
        )
    return Side(
        noun, tree.leaves(), names if tree.names is None else tree.names, tree._Z, annotation
    )


@checks_spelling
def plot_clusters(
    X: Data,
    labels: Data,
    *,
    centers: Data = None,
    radius: float | None = None,
    metric: str | None = None,
    unit: str | None = None,
    names: Data = None,
    cluster_names: Data = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw rows of two columns as points, coloured by cluster, with centres and radii.

    Parameters
    ----------
    X : array_like of shape (n, 2)
        Where to draw each row. For "haversine", its latitude and longitude in radians.
    labels : array_like of shape (n,)
        Each row's cluster. Among integers, -1 is in no cluster, and is drawn pale. A result such as
        a `Clustering` also gives the defaults of `centers`, `metric` and `names`.
    centers : array_like of int, optional
        One row of each cluster, to mark as its centre.
    radius : float, optional
        The radius to draw about every centre. The default is that of each one's farthest member.
    metric : {"euclidean", "cityblock", "chebyshev", "haversine"}, optional
        How distance is measured in `X`. Without it no radius is drawn, and the two axes are scaled
        apart. "haversine" draws a map.
    unit : {"km", "mi", "m"}, optional
        How a map states its radius, by default in km. `radius` itself is in radians.
    names : array_like of shape (n,), optional
        The rows' names. The default is the index of a frame. The legend names each cluster after
        its medoid in `X`; or after its centre, if you or a method such as `gonzalez` chose those.
    cluster_names : dict or list, optional
        Your own names for some or all of the clusters, by label.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    Clustering.plot : The same, as a method of each flat result.

    Notes
    -----
    Past ten clusters the colours repeat, as far apart as they can. The 150 largest clusters that
    have room are numbered, and the 1,000 largest get a centre and a radius. Up to 30 clusters have
    a legend, with their sizes and names.

    If a few far rows would leave the rest less than a quarter of a new figure, the axes returned
    enlarge the rest, and smaller axes below show every row.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> X = [[0, 0], [3, 4], [20, 0], [21, 0], [50, 9]]
    >>> ax = fl.plot_clusters(X, [0, 0, 1, 1, -1], centers=[0, 2], metric="euclidean")
    >>> ax.get_title("left")
    '4 rows in 2 clusters, and 1 in none; largest radius 5'
    """
    # The centres of a Clustering played no part in making it, and are not its typical rows.
    has_chosen_centers = centers is not None or not isinstance(labels, Clustering)
    if isinstance(labels, Labelling):
        metric = drawn_metric(labels._measurement) if metric is None else metric
        names = labels.names if names is None else names
    # The centres of a SiteResult are not rows of X.
    if isinstance(labels, FlatResult) and not isinstance(labels, SiteResult) and centers is None:
        # Without its rows a result cannot find its centres, but its clusters can still be drawn.
        with suppress(StaleError):
            centers = labels.centers
    if metric is not None:
        metric = arguments.one_of("metric", resolve_metric(metric, {}).name, planes.METRICS)
    if radius is not None:
        if math.isinf(arguments.non_negative("radius", radius)):
            raise ValueError("an infinite radius cannot be drawn")
        if centers is None or metric is None:
            raise ValueError('radius needs centers and a metric, such as metric="euclidean"')
        check_named_metric(resolve_metric(metric, {}), 2, lambda: (0, 0), {"radius": radius})
    is_map = metric == "haversine"
    unit = "km" if is_map and unit is None else unit
    scale, table = per_radian(unit, is_map), as_table(X)
    rows = checked_points(table, is_map)
    require_same_order(table.names, labels)
    require_same_row_numbers(X, labels=labels)
    clusters = Clusters.of(labels, len(rows), cluster_names)
    names = table.names if names is None else np.fromiter(names, object)
    if names is not None and len(names) != len(rows):
        raise ValueError(f"names has {len(names):,} entries for {len(rows):,} rows")
    centers = None if centers is None else _center_of_each(clusters, centers)
    if centers is None or not has_chosen_centers:
        clusters = _with_medoids(clusters, Table(rows), names, Measurement(metric))
    elif names is not None and len(centers) <= MAX_IN_LEGEND:
        clusters = clusters.named_after(centers, names, "centre")
    titles = [shortened(title) for title in table.columns or ("column 0", "column 1")]
    plane = planes.Earth(rows) if is_map else planes.Plane(metric, titles)
    return plot_points(rows, clusters, plane, centers, radius, scale, unit, ax)


def drawn_metric(measurement: Measurement | None) -> str | None:
    """The metric's name, if it measured two columns and the shape of its balls is known."""
    if measurement is None or measurement.n_columns != 2 or not isinstance(measurement.metric, str):
        return None
    metric = resolve_metric(measurement.metric, measurement.parameters)
    return metric.name if metric.name in planes.METRICS and "w" not in metric.parameters else None


def checked_points(table: Table, is_map: bool) -> Floats:
    if table.values.shape[1:] != (2,):
        raise ValueError(
            f"X must have two columns to be drawn, but has shape {table.values.shape}: pass two "
            "of its columns, or its first two principal components"
        )
    rows = table.values.astype(np.float64)
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0].tolist()
        raise ValueError(f"{table.cell(row, column)} is {rows[row, column]}, so it cannot be drawn")
    if is_map:
        require_radians(table, "a map")
    return rows


def _center_of_each(clusters: Clusters, centers: Data) -> Indices:
    rows, k = np.asarray(centers), len(clusters.sizes)
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        raise TypeError("centers must be a list of the numbers of rows of X")
    if ((rows < 0) | (rows >= len(clusters.codes))).any():
        raise ValueError(f"centers must be rows from 0 to {len(clusters.codes) - 1}")
    order = clusters.codes[rows].argsort()
    if not np.array_equal(clusters.codes[rows[order]], np.arange(k)):
        raise ValueError(f"centers must have one row of each of the {k:,} clusters")
    return np.array(rows[order], np.int64)
