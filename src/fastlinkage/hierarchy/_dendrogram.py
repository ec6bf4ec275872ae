"""SciPy's dendrogram, laid out with no recursion."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.cluster import hierarchy

from fastlinkage._drawing.heights import finite_top
from fastlinkage._util import arguments
from fastlinkage._util.types import Data, Floats
from fastlinkage.hierarchy._checked import checked
from fastlinkage.hierarchy._drawing import draw_contractions, draw_labels, draw_links
from fastlinkage.hierarchy._layout import Layout, lay_out, leaf_position

_DEFAULT_PALETTE = tuple(f"C{number}" for number in range(1, 10))
_palette = list(_DEFAULT_PALETTE)


def set_link_color_palette(palette: list[str] | tuple[str, ...] | None) -> None:
    """Set the colours that `dendrogram`, here and in SciPy, gives to clusters.

    Parameters
    ----------
    palette : list of str, or None
        Matplotlib colours. None restores the default.

    See Also
    --------
    dendrogram : Draws with these colours.

    Examples
    --------
    >>> from fastlinkage import hierarchy
    >>> hierarchy.set_link_color_palette(["navy", "gold"])
    >>> hierarchy.set_link_color_palette(None)
    """
    hierarchy.set_link_color_palette(palette)
    _palette[:] = _DEFAULT_PALETTE if palette is None else palette


def dendrogram(
    Z: Data,
    p: float = 30,
    truncate_mode: str | None = None,
    color_threshold: float | str | None = None,
    get_leaves: bool = True,
    orientation: str = "top",
    labels: Data = None,
    count_sort: bool | str = False,
    distance_sort: bool | str = False,
    show_leaf_counts: bool = True,
    no_plot: bool = False,
    no_labels: bool = False,
    leaf_font_size: float | None = None,
    leaf_rotation: float | None = None,
    leaf_label_func: Callable[[int], str] | None = None,
    show_contracted: bool = False,
    link_color_func: Callable[[int], str] | None = None,
    ax: Any = None,
    above_threshold_color: str = "C0",
) -> dict[str, Any]:
    """Draw a tree of any depth, as ``scipy.cluster.hierarchy.dendrogram`` does.

    Merges at infinite height are drawn above all the others, at a tick of their own.

    Parameters
    ----------
    Z : array_like of shape (n - 1, 4)
        A linkage matrix.
    p : int, default 30
        How many leaves or levels `truncate_mode` keeps.
    truncate_mode : {None, "lastp", "level"}, optional
        Show only the last `p` clusters, or the top `p` levels.
    color_threshold : float, optional
        Each subtree below this height has a colour. The default is 0.7 of the greatest.
    get_leaves : bool, default True
        Whether to return "leaves".
    orientation : {"top", "bottom", "left", "right"}, default "top"
        Where the root is.
    labels : array_like of shape (n,), optional
        A name for each row.
    count_sort : bool or {"ascending", "descending"}, default False
        Order the children of each merge by their counts of leaves.
    distance_sort : bool or {"ascending", "descending"}, default False
        Order them by their heights.
    show_leaf_counts : bool, default True
        Label a truncated branch with its count of rows.
    no_plot : bool, default False
        Only compute the result.
    no_labels : bool, default False
        Draw no labels.
    leaf_font_size : float, optional
        In points. The default depends on the number of leaves.
    leaf_rotation : float, optional
        In degrees. The default depends on the number of leaves.
    leaf_label_func : callable, optional
        Gives the label of a leaf from its node's number.
    show_contracted : bool, default False
        Mark the heights of the merges that truncation hides.
    link_color_func : callable, optional
        Gives the colour of a merge from its node's number.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is the current axes.
    above_threshold_color : str, default "C0"
        The colour of the merges above `color_threshold`.

    Returns
    -------
    dict
        SciPy's "icoord", "dcoord", "ivl", "leaves", "color_list" and "leaves_color_list".

    See Also
    --------
    fastlinkage.Dendrogram.plot : Suits large trees better.
    scipy.cluster.hierarchy.dendrogram : The original.

    Examples
    --------
    >>> from fastlinkage import hierarchy
    >>> Z = hierarchy.single([[0], [1], [3], [7]])
    >>> hierarchy.dendrogram(Z, no_plot=True)["leaves"]
    [3, 2, 0, 1]
    """
    arguments.one_of("orientation", orientation, ("top", "bottom", "left", "right"))
    if labels is not None and len(labels) != len(np.asarray(Z)) + 1:
        raise ValueError("Dimensions of Z and labels must be consistent.")
    matrix = checked(Z)
    n, top = len(matrix) + 1, finite_top(matrix[:, 2])
    if color_threshold is None or color_threshold == "default":
        color_threshold = 0.7 * top
    children, heights = _sorted_children(matrix, count_sort, distance_sort), matrix[:, 2].tolist()
    layout = lay_out(children, heights, _truncation(truncate_mode, p, n))
    if link_color_func is None:
        next_color = _color_source(float(color_threshold), above_threshold_color)
        by_node = {node: next_color(heights[node - n]) for node in layout.in_order}
        colors = [by_node[node] for node in layout.links]
    else:
        colors = [link_color_func(node) for node in layout.links]
        if not all(isinstance(color, str) for color in colors):
            raise TypeError("link_color_func must return a Matplotlib colour as a string")

    # A list, so that a Series is read by place and not by its index.
    names = [str(leaf) for leaf in range(n)] if labels is None else list(labels)
    names += [f"({count:.0f})" if show_leaf_counts else "" for count in matrix[:, 3]]
    texts = [(leaf_label_func or names.__getitem__)(node) for node in layout.leaves]
    if not no_plot:
        corners = np.stack([layout.positions, layout.heights], axis=-1).reshape(-1, 4, 2)
        ax = draw_links(ax, orientation, corners, colors, above_threshold_color, len(texts), top)
        draw_labels(ax, orientation, [] if no_labels else texts, leaf_font_size, leaf_rotation)
        if show_contracted:
            draw_contractions(ax, orientation, _hidden_merges(matrix, layout.leaves), top)
    return {
        "icoord": layout.positions,
        "dcoord": layout.heights,
        "ivl": texts,
        "leaves": layout.leaves if get_leaves else None,
        "color_list": colors,
        "leaves_color_list": _leaf_colors(layout, colors),
    }


def _sorted_children(Z: Floats, count_sort: object, distance_sort: object) -> list[list[int]]:
    children = Z[:, :2].astype(np.int64)
    for direction, column, of_leaf in ((count_sort, 3, 1), (distance_sort, 2, 0)):
        if direction is True or direction in ("ascending", "descending"):
            left, right = np.append(np.full(len(Z) + 1, of_leaf), Z[:, column])[children.T]
            is_swapped = (left > right) != (direction == "descending")
            children[is_swapped] = children[is_swapped, ::-1]
            break
    return list(children.tolist())


def _truncation(mode: str | None, p: float, n: int) -> Callable[[int, int], bool]:
    """A test of whether a node, at a depth, is drawn as a leaf."""
    if not isinstance(p, (int, float, np.integer)):
        raise TypeError(f"p must be a number, not {p!r}")
    limit = int(p)
    if mode is not None:
        arguments.one_of("truncate_mode", mode, ("lastp", "level", "mtica", "none"))
    if mode == "lastp" and limit != 0:
        return lambda node, depth: node < max(n, 2 * n - limit)
    if mode in ("level", "mtica") and limit > 0:
        # SciPy never hides the first merge.
        return lambda node, depth: node < n or (node > n and depth > limit)
    return lambda node, depth: node < n


def _color_source(threshold: float, above: str) -> Callable[[float], str]:
    """Colours links from left to right. One above the threshold ends a cluster's colour."""
    n_clusters, is_inside = 0, False

    def color(height: float) -> str:
        nonlocal n_clusters, is_inside
        was_inside, is_inside = is_inside, height < threshold
        n_clusters += was_inside and not is_inside
        return _palette[n_clusters % len(_palette)] if is_inside else above

    return color


def _leaf_colors(layout: Layout, link_colors: list[str]) -> list[str | None]:
    """Each leaf takes the colour of the first link that stands on it, which is its parent."""
    colors: dict[float, str] = {}
    for xs, ys, color in zip(layout.positions, layout.heights, link_colors, strict=True):
        for end in (0, 3):
            if ys[end] == 0:
                colors.setdefault(xs[end], color)
    return [colors.get(leaf_position(place)) for place in range(len(layout.leaves))]


def _hidden_merges(Z: Floats, leaves: Sequence[int]) -> Iterator[tuple[float, float]]:
    """The position and the height of each merge below a node that is drawn as a leaf."""
    n = len(Z) + 1
    for place, leaf in enumerate(leaves):
        stack = [leaf] if leaf >= n else []
        while stack:
            for child in Z[stack.pop() - n, :2].astype(int).tolist():
                if child >= n:
                    stack.append(child)
                    yield leaf_position(place), Z[child - n, 2]
