"""The pictures that the options ask for, as the bytes of files."""

import io
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fastlinkage as fl
from fastlinkage._api.cost_plot import plot_radii
from fastlinkage._input.arrays import Table
from fastlinkage._util.extras import optional_import
from fastlinkage._util.types import Floats, Indices
from fastlinkage.cli._centrality import medoids
from fastlinkage.cli._reading.lookup import only
from fastlinkage.cli._reading.roles import reason_to_leave
from fastlinkage.cli._reading.values import read_numbers
from fastlinkage.cli._work import Work

_MAX_NAMED = 60


def check_pictures(work: Work) -> None:
    """Refuse, before the clustering, what could not be drawn after it."""
    options, source = work.options, work.source
    if options.map and (
        source.has_sites or not (source.has_measures and source.values.shape[1] == 2)
    ):
        raise ValueError("--map needs two columns of features: choose them with --columns")
    if options.heatmap:
        if (
            work.metric in ("gower", "haversine", "mismatches")
            or not isinstance(work.X, Table)
            or work.X.values.ndim != 2
        ):
            raise ValueError("--heatmap needs a table of numbers, or a square matrix")
        optional_import("seaborn", "plot", "A heat map")
    if options.plot_costs:
        work.require_all_pairs("--plot-costs")
    _annotation(work)


def _annotation(work: Work) -> dict[str, Any] | None:
    options, sheet = work.options, work.source.sheet
    if options.annotate is None:
        return None
    if sheet is None:
        raise ValueError("--annotate needs a column of the rows that are clustered, and has none")
    column = only(sheet, options.annotate, "--annotate")
    is_numeric = reason_to_leave(sheet, column) is None and column.vectors is None
    if is_numeric and len(column.cells.unique()) > 2:
        return {column.label: read_numbers(sheet, [column])[:, 0]}
    return {column.label: [cell or None for cell in column.cells.to_pylist()]}


def saved(work: Work, drawing: Any, path: Path) -> bytes:
    data = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        drawing.figure.savefig(data, format=path.suffix[1:].lower(), dpi=150)
    if any("Glyph" in str(warning.message) for warning in caught):
        work.source.notes.append(f"the font lacks some letters of the names in {path}")
    optional_import("matplotlib.pyplot", "plot", "Plotting").close(drawing.figure)
    return data.getvalue()


def _cut(work: Work, labels: Indices | None) -> dict[str, Any]:
    """A level cut is drawn as a line. Any other is given by its labels."""
    options = work.options
    if labels is not None and (options.min_size or options.max_size or options.previous):
        return {"labels": work.shown(labels)}
    return {"k": options.k, "height": work.limit, **({"strict": True} if options.strict else {})}


def _cluster_names(work: Work, labels: Indices | None) -> dict[int, str] | None:
    """For the largest clusters, the names of their medoids."""
    if labels is None or work.X is None or work.source.labels is None:
        return None
    largest = np.argsort(-np.bincount(labels + 1)[1:], kind="stable")[:_MAX_NAMED]
    rows, source = medoids(work, labels, largest), work.source
    texts = source.values if source.has_readable_strings else source.name_cells
    return dict(zip(work.shown(labels)[rows].tolist(), texts.take(rows).to_pylist(), strict=True))


def tree_picture(work: Work, tree: fl.Dendrogram, labels: Indices | None, path: Path) -> bytes:
    options, cut = work.options, _cut(work, labels)
    shared = {"annotate": _annotation(work), "unit": options.unit}
    shared |= {} if work.support is None else {"support": work.support}
    if path.suffix.lower() != ".html":
        looks: dict[str, Any] = {
            "max_leaves": options.max_leaves or 60,
            "orientation": options.orientation or "right",
            "cluster_names": _cluster_names(work, labels),
        }
        ax = tree.plot(**cut, **shared, **looks)
        return saved(work, ax, path)
    if "labels" in cut:
        work.source.notes.append(f"the cut in {path} is level, so it starts without yours")
        cut = {}
    title = None if options.file == "-" else Path(options.file).name
    return tree.to_html(**cut, **shared, title=title).encode()


def draw_tree(work: Work, tree: fl.Dendrogram, labels: Indices | None) -> None:
    options = work.options
    if options.plot:
        work.files[options.plot] = tree_picture(work, tree, labels, options.plot)
    if options.plot_costs:
        ax = fl.plot_costs(work.X, tree, objective=work.objective, **work.keywords)
        if (scale := work.scale) != 1:
            ax.set_ylabel(f"{ax.get_ylabel()} (radians)")
            both_ways = partial(np.multiply, scale), partial(np.multiply, 1 / scale)
            ax.secondary_yaxis("right", functions=both_ways).set_ylabel(options.unit)
        work.files[options.plot_costs] = saved(work, ax, options.plot_costs)
    if options.heatmap:
        grid = fl.plot_heatmap(
            work.X.values,
            tree,
            _column_tree(work, tree),
            **(
                {"labels": work.shown(labels)}
                if options.strict and labels is not None
                else _cut(work, labels)
            ),
            annotate=_annotation(work),
            z_score=options.z_score,
            cluster_names=_cluster_names(work, labels),
        )
        work.files[options.heatmap] = saved(work, grid, options.heatmap)


def _column_tree(work: Work, tree: fl.Dendrogram) -> fl.Dendrogram:
    """The columns, clustered as the rows were."""
    titles = work.source.columns
    if titles is None:
        return tree
    columns = Table(
        work.X.values.T, np.array(titles, object), numbers=np.arange(1, len(titles) + 1)
    )
    keywords = {**work.keywords, "metric": work.metric or "euclidean"}
    try:
        found = fl.agglomerate(
            columns,
            tree.method or "complete",
            optimal_ordering=bool(work.options.optimal_order),
            **keywords,
        )
    except ValueError as error:
        problem = getattr(error, "problem", error)
        raise ValueError(f"--heatmap clusters the columns as rows, and there {problem}") from error
    return found


def draw_radii(work: Work, radii: Floats) -> None:
    ax = plot_radii(radii)
    if "unit" in work.facts:
        ax.set_ylabel(f"{ax.get_ylabel()} ({work.facts['unit']})")
    work.files[work.options.plot] = saved(work, ax, work.options.plot)


def draw_map(work: Work, labels: Indices, centers: Indices, radius: float | None = None) -> None:
    """Circles are drawn only where they are true: on the axes that distances were measured on."""
    options, source = work.options, work.source
    is_on_earth = work.metric == "haversine"
    has_chosen_centers = options.command == "centers" or options.method == "butina"
    cluster_names = None if has_chosen_centers else _cluster_names(work, labels)
    if work.numbers is not None:
        labels = work.shown(labels)
        centers = centers[labels[centers].argsort()]
    is_rescaled = options.standardize or options.omit_missing or work.metric == "gower"
    ax = fl.plot_clusters(
        work.X.values if is_on_earth else source.values,
        labels,
        centers=centers,
        radius=None if is_rescaled else radius,
        metric=None if is_rescaled else work.metric or "euclidean",
        unit=options.unit,
        names=None if source.labels is None else source.names,
        cluster_names=cluster_names,
    )
    if source.columns and not is_on_earth:
        ax.set_xlabel(source.columns[0], parse_math=False)
        ax.set_ylabel(source.columns[1], parse_math=False)
    work.files[options.map] = saved(work, ax, options.map)
