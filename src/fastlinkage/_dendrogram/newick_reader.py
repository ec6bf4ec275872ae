"""The linkage matrix of an ultrametric tree in Newick format."""

import math
from typing import NamedTuple

import numpy as np

from fastlinkage._dendrogram.linkage_order import with_merges_in_order
from fastlinkage._dendrogram.newick_parser import NewickTree, parse_newick
from fastlinkage._kernels.dendrogram.linkage_matrix import highest_within
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Floats, Indices

# The writer's own arithmetic may leave two paths this share of the tree's depth apart. It is the
# root of float64's epsilon, which is also the default tolerance of R's `all.equal`.
_ARITHMETIC_MARGIN = 1.5e-8
# Rounding could explain (a:1,b:2) and (a:0.1,b:0.2), but such lengths are counted or typed. Where
# rounding is that unlikely a cause, it excuses at most this share of the tree's depth.
_MAX_UNLIKELY_ROUNDING = 0.02


class _Path(NamedTuple):
    """The way from a node down to one of its leaves."""

    error: float  # the most that rounding can have changed the length by
    length: float
    leaf: int


def read_newick(text: str) -> tuple[Floats, Indices, list[str] | None]:
    """The linkage matrix, its merges of equal rows, and the leaves' names if they have any."""
    tree = parse_newick(text)
    leaves = tree.ordered_leaves()
    return *_linkage_matrix(tree, _heights(tree), leaves), tree.names_of(leaves)


def _heights(tree: NewickTree) -> list[float]:
    """Twice each node's distance from its leaves, which must agree to within their rounding."""
    best_paths: list[_Path] = []
    disagreements: list[tuple[_Path, _Path]] = []
    for node, children in enumerate(tree.children):
        paths = [_extended(best_paths[child], tree.lengths[child], tree) for child in children]
        best = min(paths, default=_Path(0.0, 0.0, node))
        best_paths.append(best)
        disagreements += [(best, path) for path in paths if path.length != best.length]

    depth = max(abs(path.length) for path in best_paths if math.isfinite(path.length))
    for best, other in disagreements:
        if not _may_be_equal(best, other, tree, depth):
            raise _not_ultrametric_error(best, other, tree)
    for path in best_paths:
        if path.length < -_ARITHMETIC_MARGIN * depth:
            raise ValueError(
                f"negative lengths put a node {-path.length:.9g} beyond "
                f"{_leaf_name(tree, path.leaf)}, but a height cannot be negative"
            )

    heights = [2 * path.length if path.length > 0 else 0.0 for path in best_paths]
    _remove_rounding_between_nodes(heights, tree)
    return heights


def _extended(path: _Path, branch: float, tree: NewickTree) -> _Path:
    length = path.length + branch
    # Infinite lengths of both signs have no sum. They are reported as negative.
    if math.isnan(length):
        length = -math.inf
    return _Path(path.error + _last_place(branch, tree) / 2, length, path.leaf)


def _last_place(length: float, tree: NewickTree) -> float:
    """The value of the last digit that the writer kept.

    Writers keep a fixed count of either decimals or significant digits, and may drop final zeros.
    So the counts are those of the longest number in the text, and the coarser of the two applies.
    """
    exponent = -tree.max_decimals
    if 0 < abs(length) < math.inf:
        exponent = max(exponent, math.floor(math.log10(abs(length))) + 1 - tree.max_digits)
    return 10.0**exponent


def _may_be_equal(a: _Path, b: _Path, tree: NewickTree, depth: float) -> bool:
    gap, error = abs(a.length - b.length), a.error + b.error
    margin = _ARITHMETIC_MARGIN * depth
    # To make up the whole error, every length would have had to fall exactly on a half.
    is_likely = tree.max_decimals > 0 and gap < error - margin
    return is_likely or gap <= margin + min(error, _MAX_UNLIKELY_ROUNDING * depth)


def _not_ultrametric_error(a: _Path, b: _Path, tree: NewickTree) -> InputError:
    return InputError(
        f"the tree is not ultrametric, so its merges have no heights: {_leaf_name(tree, a.leaf)} "
        f"is {a.length:.9g} below the node that joins it to {_leaf_name(tree, b.leaf)}, which is "
        f"{b.length:.9g} below",
        Remedy(
            "To cluster the distances between its leaves",
            "call `distances, names = fastlinkage.newick_distances(text)`, and then "
            "`fastlinkage.agglomerate(distances)`",
            "run `fastlinkage cluster` or `fastlinkage tree` on it",
        ),
    )


def _leaf_name(tree: NewickTree, leaf: int) -> str:
    name = tree.names[leaf]
    return repr(name[:40]) if name else f"leaf {list(tree.names).index(leaf)}"


def _remove_rounding_between_nodes(heights: list[float], tree: NewickTree) -> None:
    """Only a negative branch makes an inversion, and a branch of length zero makes an exact tie."""
    for node, children in enumerate(tree.children):
        for child in children:
            if tree.lengths[child] >= 0:
                heights[node] = max(heights[node], heights[child])
    for node in reversed(range(len(heights))):
        for child in tree.children[node]:
            if tree.lengths[child] == 0:
                heights[child] = heights[node]


def _linkage_matrix(
    tree: NewickTree, heights: list[float], leaves: list[int]
) -> tuple[Floats, Indices]:
    """A node with several children becomes as many merges at its height as it takes."""
    # The cluster of each node: its number in the linkage matrix, and its count of leaves.
    clusters = {leaf: (row, 1) for row, leaf in enumerate(leaves)}
    merges: list[tuple[int, int, float, int]] = []
    joins_copies: list[bool] = []
    for node, children in enumerate(tree.children):
        if not children:
            continue
        number, count = clusters[children[0]]
        for child in children[1:]:
            other, other_count = clusters[child]
            count += other_count
            merges.append((number, other, heights[node], count))
            joins_copies.append(node in tree.copies)
            number = len(leaves) + len(merges) - 1
        clusters[node] = number, count
    Z = np.array(merges, np.float64).reshape(-1, 4)
    order = highest_within(Z).argsort(kind="stable")
    return with_merges_in_order(Z, order), np.flatnonzero(np.array(joins_copies, bool)[order])
