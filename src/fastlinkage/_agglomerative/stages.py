"""The stages that a plan will go through, and the work of each, for the progress bar.

The work is in the nanoseconds that the rules expect, but the bar uses only its proportions.
"""

import math
from collections.abc import Iterator

from fastlinkage._agglomerative.plan import Plan
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.kdtree import size_for_matrix
from fastlinkage._agglomerative.rules import NANOSECONDS_PER_PAIR_ON_MATRIX
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._neighbors.kdtree_rule import Effort, passes_time
from fastlinkage._runtime import tuning
from fastlinkage._runtime.progress import PART, Stage
from fastlinkage._util.types import Indices

# A pass over Euclidean rows is filtered by 8 bits of each coordinate. Bounds read 16, distances 64.
_PASSES_FOR_BOUNDS, _PASSES_FOR_DISTANCES = 16 / 8, 64 / 8
# The lists of one pass prove about enough merges to halve the clusters.
_SHARE_LEFT_BY_LISTS = 1 / 2


def planned_stages(problem: Problem, plan: Plan) -> Iterator[Stage]:
    space, method, n = problem.space, problem.method, problem.space.size
    if n < tuning.current.min_size_to_plan:
        return
    on_items = _time_of(space, 0)
    one_pass = _time_of(space, 1) - on_items
    all_distances = one_pass * (_PASSES_FOR_DISTANCES if space.euclidean_width else 1)
    # A kd-tree has a fallback only where it may be as slow as a pass.
    in_tree = on_items + (one_pass if plan.fallback else 0)
    if plan.route == "components" or plan.island_height or plan.clump_height:
        yield Stage("pairs", one_pass)
        yield Stage(PART, 0 if method.is_single else on_items)
    match plan.route:
        case "heap" | "prim":
            yield Stage("distances", 0 if space.is_matrix else all_distances)
            yield Stage("merging", _on_matrix(n))
        case "tree" if method.is_mean and not problem.has_means:
            # The tree stops where the matrix would take as long as it has, and every pair is left.
            yield Stage("merging", in_tree + _on_matrix(size_for_matrix(n)))
            if problem.threshold == math.inf:
                yield Stage("distances", all_distances)
                yield Stage("merging", _on_matrix(size_for_matrix(n)))
        case "tree" if method.is_complete or method.has_prototypes:
            yield Stage("merging", in_tree, _by_surfaces)
        case "tree":
            # In single linkage each item searches first, and only some search again.
            yield Stage("neighbours", in_tree)
            yield Stage("merging", in_tree / 2 if method.is_single else in_tree)
        case "boruvka":
            yield Stage("neighbours", one_pass)
        case "means":
            # The unions are as many as the items, and each meets the half that are left on average.
            yield Stage("neighbours", one_pass)
            yield Stage("merging", on_items + one_pass)
        case "scan" | "lists" if plan.route == "scan" or method.has_prototypes:
            # Each pair is measured by the time that its two items are in one cluster.
            yield Stage("neighbours", one_pass)
            merging = Stage("merging", all_distances + on_items)
            yield merging._replace(share_done=_by_halvings) if method.has_prototypes else merging
        case "lists":
            if plan.quantizes and method.is_complete:
                yield from _stages_by_means(problem, one_pass)
            else:
                yield from _stages_of_lists(problem, plan, one_pass, all_distances)


def stages_of_parts(
    problem: Problem, large: list[Indices], small: list[Indices]
) -> Iterator[Stage]:
    """Each large part has a plan of its own. The small ones follow, each on its matrix."""
    for items in large:
        yield Stage(PART, _time_of(Subspace(problem.space, items), _PASSES_FOR_DISTANCES))
    yield Stage("parts", sum(_on_matrix(len(items)) for items in small))


def _stages_of_lists(
    problem: Problem, plan: Plan, first_pass: float, last_pass: float
) -> Iterator[Stage]:
    """Passes until the clusters' matrix fits. Each reads every pair of the items."""
    n_clusters, a_pass = float(problem.space.size), first_pass
    max_bytes = min(plan.matrix_bytes, tuning.current.max_matrix_bytes)
    if problem.space.is_stored:
        max_bytes = plan.matrix_bytes
    while True:
        yield Stage("neighbours", a_pass)
        yield Stage("merging", _time_of(problem.space, 0))
        n_clusters *= _SHARE_LEFT_BY_LISTS
        if 4 * n_clusters**2 <= max_bytes or n_clusters <= tuning.current.max_clusters_for_heap:
            break
        a_pass = _PASSES_FOR_BOUNDS * first_pass if plan.quantizes else last_pass
    yield Stage("distances", last_pass)
    yield Stage("merging", _on_matrix(n_clusters))


def _stages_by_means(problem: Problem, first_pass: float) -> Iterator[Stage]:
    """Complete linkage, whose later passes read only the pairs of the clusters' means."""
    n, on_items, share_left = problem.space.size, _time_of(problem.space, 0), 1.0
    while True:
        # The lists hold as many entries in every pass.
        yield Stage("neighbours", first_pass * share_left**2 + on_items)
        yield Stage("merging", on_items)
        share_left *= _SHARE_LEFT_BY_LISTS
        if share_left * n * _SHARE_LEFT_BY_LISTS <= tuning.current.min_merges_by_means:
            break
    # Each item meets half the means, and as many witnesses.
    yield Stage("distances", 2 * share_left * _PASSES_FOR_BOUNDS * first_pass)
    # The last merges measure most pairs of text, and few of images.
    yield Stage("merging", _on_matrix(share_left * n) + first_pass / 2)


def _by_surfaces(n_made: int, n_merges: int) -> float:
    """For searches that visit k clusters' surfaces: k (n / k)^(2/3) items, in three dimensions."""
    return 1 - math.cbrt(1 - n_made / n_merges)


def _by_halvings(n_made: int, n_merges: int) -> float:
    """For searches that visit every member, so that each halving of the clusters costs the same."""
    return 1 - math.log1p(n_merges - n_made) / math.log1p(n_merges)


def _time_of(space: Space, n_passes: float) -> float:
    return passes_time(space, Effort(searches=0, passes=n_passes))


def _on_matrix(n_clusters: float) -> float:
    return NANOSECONDS_PER_PAIR_ON_MATRIX * n_clusters**2 / 2
