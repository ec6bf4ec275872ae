"""How a problem will be solved."""

import math
from typing import NamedTuple


class Plan(NamedTuple):
    """Every choice that could change the bits of a result. `rules.make_plan` makes it.

    It is made before any work, from the input and the memory limit, and never from the number of
    threads. After that a check of memory can only refuse the call, or leave out a filter.
    """

    route: str
    # The most that the route allocates on one thread, apart from its filters.
    n_bytes: float
    # How much of that is for a matrix of the clusters that remain, or for some of its rows.
    matrix_bytes: float = 0
    # How many neighbours each item lists.
    list_length: int = 0
    # Whether the items are first put in random order, which spares their lists most insertions.
    shuffles: bool = False
    # Whether rows that are quantized to 16 bits stand in for the distances, as lower bounds.
    quantizes: bool = False
    # Whether complete linkage also has room to bound clusters by their means and by witnesses.
    bounds_clusters: bool = False
    # Whether distances come from dot products, which is quicker but changes their last bits.
    uses_products: bool = False
    # Whether to look first for balls of near-copies, which merge unmeasured below a threshold.
    merges_balls: bool = False
    # The merges up to this height are made first, in each of some groups that lie far apart.
    island_height: float = 0
    # Failing that, the merges up to this height are made first, in each clump of near-copies.
    clump_height: float = 0
    # After this many operations the route gives up, and the `fallback` solves the problem.
    max_work: float = math.inf
    fallback: "Plan | None" = None
