"""A picture of a tree, or of its top."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastlinkage._dendrogram.layout import lay_out
from fastlinkage._kernels.dendrogram.linkage_matrix import first_positions
from fastlinkage._util.extras import optional_import
from fastlinkage._util.types import Floats, Indices, Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# Matplotlib's cycle without its grey, which is kept for the links above the cut.
_COLORS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "C8", "C9")
_GREY = "0.45"
_INCHES_PER_TIP = 0.16
_MOST_NAMED_TIPS = 400
_LONGEST_NAME = 40
# Where an infinite height is drawn, as a multiple of the greatest finite one.
INFINITY_AT = 1.15


def new_axes(width: float, height: float) -> "Axes":
    pyplot = optional_import("matplotlib.pyplot", "plot", "Plotting")
    ax: Axes = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    return ax


def finite_top(heights: Floats) -> float:
    """The greatest finite height; or 1, if that is 0 and infinity must be drawn above it."""
    is_finite = np.isfinite(heights)
    return float(heights.max(initial=0, where=is_finite)) or float(not is_finite.all())


def mark_infinity(axis: "Axis", top: float) -> None:
    """End the scale of heights at `top`, and give infinity a tick beyond it."""
    locator = optional_import("matplotlib.ticker", "plot", "Plotting").AutoLocator()
    ticks = [tick for tick in locator.tick_values(0, top) if 0 <= tick <= 1.04 * top]
    axis.set_ticks([*ticks, INFINITY_AT * top], [*(f"{tick:g}" for tick in ticks), "∞"])


def plot_tree(
    Z: Floats,
    names: Names | None,
    labels: Indices | None,
    level: float | None,
    max_leaves: int,
    ax: "Axes | None",
) -> "Axes":
    """Draw the last merges, coloured by `labels`, with a line across them at `level`."""
    n = len(Z) + 1
    first = max(n - max_leaves, 0)  # the merges before this one are folded into tips
    is_infinite = np.isinf(Z[:, 2])
    top = finite_top(Z[:, 2]) if is_infinite.any() else Z[first:, 2].max(initial=0)
    heights = np.where(is_infinite, INFINITY_AT * top, Z[:, 2])[first:]
    children = Z[first:, :2].astype(np.int64).tolist()
    layout = lay_out(children, heights.tolist(), 2 * n - 2, lambda node, _: node < n + first, float)
    tips = layout.leaves
    if ax is None:
        ax = new_axes(7, 1.2 + _INCHES_PER_TIP * min(max(len(tips), 8), _MOST_NAMED_TIPS))

    nodes = tips + sorted(layout.links)
    counts = np.append(np.ones(n, np.int64), Z[:, 3].astype(np.int64))
    shades = _colors(np.array(nodes), first_positions(Z), counts, labels)
    colors = dict(zip(nodes, shades, strict=True))
    lines: list[list[tuple[float, float]]] = []
    line_colors: list[str] = []
    for node, ys, xs in sorted(zip(layout.links, layout.positions, layout.heights, strict=True)):
        for child, end in zip(children[node - n - first], (0, 3), strict=True):
            corner = (xs[1], ys[end])
            lines += [(xs[end], ys[end]), corner], [corner, (xs[1], (ys[0] + ys[3]) / 2)]
            line_colors += colors[child], colors[node]
    if is_infinite.any():
        _draw_broken(ax, np.array(lines), line_colors, top)
    else:
        _draw(ax, lines, colors=line_colors, capstyle="projecting")

    if len(tips) <= _MOST_NAMED_TIPS:
        texts = [_tip_text(tip, counts[tip], names) for tip in tips]
        # Without parse_math, a name with two dollar signs would be typeset as a formula.
        ax.set_yticks(range(len(tips)), texts, fontsize=8, parse_math=False)
    else:
        ax.set_yticks([])
    end = heights.max(initial=top)
    if level is not None and (level <= top or end > top):
        ax.axvline(min(level, (top + end) / 2), color=_GREY, linestyle=":", linewidth=1)
    ax.set(xlim=(0, 1.03 * end or 1), ylim=(len(tips) - 0.3, -0.7), xlabel="merge height")
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "left", "right"]].set_visible(False)
    if first:
        ax.set_title(f"{n:,} rows, shown as {len(tips):,} branches", loc="left", fontsize=10)
    if labels is not None and labels.max() < len(_COLORS):
        _add_legend(ax, np.bincount(labels))
    return ax


def _draw(ax: "Axes", lines: Any, **style: Any) -> None:
    collections = optional_import("matplotlib.collections", "plot", "Plotting")
    ax.add_collection(collections.LineCollection(lines, **style))


def _draw_broken(ax: "Axes", lines: Floats, colors: list[str], top: float) -> None:
    """Draw the lines solid as far as `top`, and dashed from there to infinity."""
    edge = np.array([1.02 * top, np.inf])
    starts_below, ends_above = lines[:, 0, 0] <= top, lines[:, 1, 0] > top
    solid = np.minimum(lines[starts_below], edge)
    _draw(ax, solid, colors=np.array(colors)[starts_below], capstyle="projecting")
    stubs = lines[ends_above & starts_below]
    stubs[:, 0, 0] = edge[0]
    # The merges at infinity lie on one line, whose dashes would fill each other's gaps.
    places = lines[ends_above, :, 1]
    spine = [[INFINITY_AT * top, places.min()], [INFINITY_AT * top, places.max()]]
    _draw(ax, [*stubs, spine], colors=_GREY, linestyles="--", linewidths=1)
    mark_infinity(ax.xaxis, top)


def _colors(nodes: Indices, starts: Indices, counts: Indices, labels: Indices | None) -> list[str]:
    """A node that lies within one cluster takes its colour."""
    if labels is None:
        return [_COLORS[0]] * len(nodes)
    in_order = np.empty_like(labels)
    in_order[starts[: len(labels)]] = labels
    own, last = in_order[starts[nodes]], in_order[starts[nodes] + counts[nodes] - 1]
    # Where colours must repeat, they go by place, so that neighbours still differ.
    shades = own if labels.max() < len(_COLORS) else _ranks_by_place(own, own == last)
    return [
        _COLORS[shade % len(_COLORS)] if is_inside else _GREY
        for shade, is_inside in zip(shades.tolist(), own == last, strict=True)
    ]


def _ranks_by_place(labels: Indices, is_shown: NDArray[np.bool_]) -> Indices:
    ranks = {label: rank for rank, label in enumerate(dict.fromkeys(labels[is_shown].tolist()))}
    return np.array([ranks.get(label, 0) for label in labels.tolist()])


def _tip_text(node: int, count: int, names: Names | None) -> str:
    if count > 1:
        return f"({count:,} rows)"
    text = " ".join(str(node if names is None else names[node]).split())
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"


def _add_legend(ax: "Axes", sizes: Indices) -> None:
    line = optional_import("matplotlib.lines", "plot", "Plotting").Line2D
    ax.legend(
        [line([], [], color=color) for color in _COLORS[: len(sizes)]],
        [f"{label} ({size:,})" for label, size in enumerate(sizes)],
        title="cluster (rows)",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=8,
        title_fontsize=8,
    )
