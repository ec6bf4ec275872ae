"""Writing a tree as Newick text."""

import re
from itertools import repeat

import numpy as np

from fastlinkage._dendrogram.newick_parser import COPIES_MARK
from fastlinkage._kernels.dendrogram.linkage_matrix import first_positions
from fastlinkage._kernels.dendrogram.walks import post_order
from fastlinkage._util.types import Floats, Indices, Names

# Some readers make a space of an underscore outside quotes, and some give meaning to = and {}. A
# backslash is safer without quotes, since Biopython takes it to escape the closing one.
_NEEDS_QUOTES = re.compile(r"""[\s()\[\]{}'":;,_=]|^$""")


def to_newick(
    Z: Floats, names: Names | None, merge_labels: list[str] | None, copy_merges: Indices | None
) -> str:
    n = len(Z) + 1
    # A node stands at half its height, so that the path between two leaves is the whole of it.
    heights = np.append(np.zeros(n), Z[:, 2] / 2)
    parent_heights = heights.copy()
    parent_heights[Z[:, :2].astype(np.int64)] = heights[n:, None]
    # Two infinite heights are equal, though their difference is NaN.
    lengths = np.zeros_like(heights)
    np.subtract(parent_heights, heights, out=lengths, where=parent_heights != heights)
    # Everything is put in the order of writing first, so that the strings are made in order.
    nodes = post_order(Z)[:-1]
    leaves = nodes[nodes < n] if n > 1 else np.zeros(1, np.int64)
    labels = map(str, leaves.tolist()) if names is None else map(_quoted, names[leaves])
    if n == 1:
        return f"{next(labels)};"
    # Before each leaf, a bracket opens for every merge that has it as its first leaf.
    brackets = iter(np.bincount(first_positions(Z)[n:], minlength=n).tolist())
    texts = map(_decimal if np.isinf(lengths).any() else repr, lengths[nodes].tolist())
    inner = repeat("") if merge_labels is None else (merge_labels[k] for k in nodes[nodes >= n] - n)
    pieces = [
        f",{'(' * next(brackets)}{next(labels)}:{length}" if is_leaf else f"){next(inner)}:{length}"
        for is_leaf, length in zip((nodes < n).tolist(), texts, strict=True)
    ]
    if copy_merges is not None:
        for place in np.flatnonzero(np.isin(nodes, n + copy_merges)):
            pieces[place] += COPIES_MARK
    return "".join(pieces)[1:] + ");"


def _decimal(length: float) -> str:
    # Newick has no word for infinity, but this number overflows to it.
    return repr(length).replace("inf", "1e999")


def _quoted(name: object) -> str:
    text = str(name)
    return "'" + text.replace("'", "''") + "'" if _NEEDS_QUOTES.search(text) else text
