"""Where the leaves and links of a dendrogram go."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

LEAF_WIDTH = 10.0


class Layout(NamedTuple):
    leaves: list[int]  # the nodes drawn as leaves, from left to right
    in_order: list[int]  # the other nodes, each between its children
    # The same nodes, each after its children; and the four corners of each one's link.
    links: list[int]
    positions: list[list[float]]
    heights: list[list[float]]


def leaf_position(place: int) -> float:
    return LEAF_WIDTH * (place + 0.5)


def lay_out(
    children: Sequence[Sequence[int]],
    heights: Sequence[float],
    is_leaf: Callable[[int, int], bool],
) -> Layout:
    """Walk from the root down to where ``is_leaf(node, depth)``.

    The i-th leaf stands at ``leaf_position(i)``, and every other node midway between its children.
    """
    n, layout = len(children) + 1, Layout([], [], [], [], [])
    tips: list[tuple[float, float]] = []  # the top of each subtree whose parent is still to come
    # A link is visited three times: before, between and after its children.
    stack = [(2 * n - 2, 0, 0)]
    while stack:
        node, depth, visit = stack.pop()
        if is_leaf(node, depth):
            tips.append((leaf_position(len(layout.leaves)), 0.0))
            layout.leaves.append(node)
            continue
        merge = node - n
        if visit == 1:
            layout.in_order.append(node)
        if visit < 2:
            stack += (node, depth, visit + 1), (children[merge][visit], depth + 1, 0)
            continue
        (left, left_height), (right, right_height) = tips[-2:]
        tips[-2:] = [((left + right) / 2, heights[merge])]
        layout.links.append(node)
        layout.positions.append([left, left, right, right])
        layout.heights.append([left_height, heights[merge], heights[merge], right_height])
    return layout
