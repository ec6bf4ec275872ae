"""Putting a laid-out dendrogram on Matplotlib's axes, with SciPy's look."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastlinkage._drawing.canvas import matplotlib
from fastlinkage._drawing.heights import INFINITY_AT, mark_infinity
from fastlinkage._drawing.tree import OPPOSITE
from fastlinkage._util.types import Floats
from fastlinkage.hierarchy._layout import LEAF_WIDTH, leaf_position


def _is_upright(orientation: str) -> bool:
    return orientation in ("top", "bottom")


def draw_links(
    ax: Any,
    orientation: str,
    corners: Floats,
    colors: Sequence[str],
    uppermost: str,
    n_leaves: int,
    top: float,
) -> Any:
    """Draw one collection for each colour, and return the axes."""
    if ax is None:
        ax = matplotlib("pyplot").gca()
    if np.isinf(corners).any():
        mark_infinity(ax.yaxis if _is_upright(orientation) else ax.xaxis, top)
        top *= INFINITY_AT
        corners = np.nan_to_num(corners, posinf=top)
    across, along = (0.0, LEAF_WIDTH * n_leaves), (0.0, 1.05 * top or 1)
    if orientation in ("bottom", "left"):
        along = along[::-1]
    if _is_upright(orientation):
        ax.set(xlim=across, ylim=along)
    else:
        ax.set(xlim=along, ylim=across)
        corners = corners[..., ::-1]
    links: dict[str, list[Floats]] = {}
    for color, link in zip(colors, corners, strict=True):
        links.setdefault(color, []).append(link)
    for color in sorted(links, key=lambda color: color == uppermost):
        ax.add_collection(matplotlib("collections").LineCollection(links[color], colors=[color]))
    return ax


def draw_labels(
    ax: Any, orientation: str, texts: Sequence[Any], size: float | None, rotation: float | None
) -> None:
    axis = ax.xaxis if _is_upright(orientation) else ax.yaxis
    if size is None:
        size = (12, 10, 8, 6, 5)[bisect_left((20, 30, 50, 85), len(texts))]
    if rotation is None:
        rotation = 45 * bisect_left((20, 40), len(texts)) if _is_upright(orientation) else 0
    axis.set_ticks_position(OPPOSITE[orientation])
    axis.set_ticks([leaf_position(place) for place in range(len(texts))])
    axis.set_ticklabels(texts, size=size, rotation=rotation)
    for tick in axis.get_ticklines():
        tick.set_visible(False)


def draw_contractions(
    ax: Any, orientation: str, marks: Iterable[tuple[float, float]], top: float
) -> None:
    step = 1 if _is_upright(orientation) else -1
    ellipse, extent = matplotlib("patches").Ellipse, (1.0, 0.0105 * top)[::step]
    for position, height in marks:
        mark = position, min(height, INFINITY_AT * top)
        ax.add_artist(ellipse(mark[::step], *extent, facecolor="k", alpha=0.5))
