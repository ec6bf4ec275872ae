"""The rules that make a plan. docs/routes.md lists them for users.

Every route is exact, so a rule decides only the time and the memory. Where a rule needs to know the
data, it measures a seeded sample. None looks at a clock or at the number of threads, so a call
always gets the same plan. Where two routes take about as long on two cores, the rules choose the
one that shares its work better among many.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain

from fastlinkage._agglomerative import footprints
from fastlinkage._agglomerative.islands import gap_between_islands
from fastlinkage._agglomerative.plan import Plan
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._neighbors.kdtree_rule import (
    CLOSE_PAIRS,
    Effort,
    pairs_with_cells,
    passes_time,
    prefers_kdtree,
)
from fastlinkage._neighbors.quantization_trial import QuantizationTrial, try_quantizing
from fastlinkage._neighbors.radius_graph import share_within
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.log import logger

# The values of `algorithm`. If no preferred route fits in memory, the others are tried in order.
ROUTES = ("heap", "lists", "scan", "means", "tree", "prim", "boruvka")

# How many searches of a kd-tree each item takes, and how many passes over the pairs take as long
# as the route without one. A search for a cluster counts as several for a point, since the
# farthest member, or the mean over members, prunes less than the nearest does.
_SINGLE = Effort(searches=1.2, passes=1, has_cells=True)
_MEANS = Effort(searches=2.1, passes=1)
_AVERAGE = Effort(searches=3.5, passes=1)
_MINIMAX = Effort(searches=6, passes=3)
_COMPLETE = Effort(searches=13, passes=7)
# Wide rows have quantized bounds, and cells serve the passes over them and their clusters' means.
_WIDE_COMPLETE = Effort(searches=13, passes=4, has_cells=True)
# Two threads do about ten operations a nanosecond. The kd-tree gets half as much again as the next
# route should take, so that a wrong choice costs at most 2.5 times that route.
_OPERATIONS_PER_NANOSECOND = 15
NANOSECONDS_PER_PAIR_ON_MATRIX = 12
# With more neighbours than this for each item, one component holds most of the items.
_MAX_DEGREE = 30
# Pairs that are this many times nearer than the threshold are in clumps, and link nothing new.
_CLUMP_RATIO = 8
# Lists measure most pairs twice, and the heap once, but its merges take 200 operations a pair.
_MIN_COST_FOR_HEAP = 200
# Minimax linkage stays on the heap for this many times the items that other methods do, and for
# more if its lists would have no Euclidean bounds.
_MINIMAX_HEAP_FACTOR, _MINIMAX_HEAP_FACTOR_WITHOUT_BOUNDS = 1.5, 3
_MIN_SIZE_FOR_LONG_LISTS = 4000
_MAX_WIDTH_FOR_SHORT_LISTS, _MIN_SIZE_FOR_SHORT_LISTS = 64, 50_000
# A matrix leaves this share of the memory for more threads' tiles.
_SHARE_FOR_THREADS = 1 / 8

Trial = Callable[[], QuantizationTrial]


def make_plan(problem: Problem, algorithm: str, job: Job, is_part: bool = False) -> Plan:
    """Plan the preferred route that fits, or the one asked for. Raises MemoryError if none fits.

    A problem that `is_part` of another is one of its components, and is not split into them again.
    """
    n = problem.space.size
    if algorithm == "auto" and n < tuning.current.min_size_to_plan:
        n_bytes = footprints.heap_memory(n, problem.n_pairs)
        if job.memory.allows(n_bytes) and not problem.method.has_prototypes:
            route = "prim" if problem.method.is_single else "heap"
            return _logged(problem, Plan(route, n_bytes, matrix_bytes=n_bytes))
    trial = cache(partial(try_quantizing, problem.space, job))
    if algorithm != "auto":
        requested = iter([_requested(problem, algorithm)])
        return _logged(problem, _first_that_fits(problem, requested, trial, job))
    routes = _by_preference(problem, is_part, trial, job)
    plan = _first_that_fits(problem, routes, trial, job)
    # In up to three columns a kd-tree is quick on any data.
    if plan.route == "tree" and problem.space.kdtree_width > 3:
        plan = _with_fallback(problem, plan, routes, trial, job)
    return _logged(problem, plan)


def _by_preference(problem: Problem, is_part: bool, trial: Trial, job: Job) -> Iterator[str]:
    """The routes that serve the problem, the quickest first."""
    if problem.space.size >= tuning.current.min_size_to_plan and not problem.is_callable:
        is_low = not is_part and _has_low_threshold(problem)
        # Minimax linkage searches a kd-tree on one thread, however low the threshold.
        is_quick = is_low and not problem.method.has_prototypes
        effort = CLOSE_PAIRS if is_quick else _effort_of(problem, trial)
        if (
            _suits_kdtree(problem)
            and prefers_kdtree(problem.space, effort, job)
            and (is_low or not _has_wide_islands(problem, job))
        ):
            yield "tree"
        if is_low:
            yield "components"
    yield from _without_kdtree(problem, trial)


def _with_fallback(
    problem: Problem, plan: Plan, routes: Iterator[str], trial: Trial, job: Job
) -> Plan:
    """A sample can mislead, so the next of the routes takes over from a kd-tree that is slow."""
    # The kd-tree may be the only route that fits.
    fallback = _first_that_fits(problem, chain(routes, ["tree"]), trial, job)
    if fallback.route == "tree":
        return plan
    nanoseconds = passes_time(problem.space, _effort_of(problem, trial))
    if fallback.route in ("heap", "scan", "prim"):
        nanoseconds = max(nanoseconds, NANOSECONDS_PER_PAIR_ON_MATRIX * problem.n_pairs)
    return plan._replace(max_work=_OPERATIONS_PER_NANOSECOND * nanoseconds, fallback=fallback)


def _without_kdtree(problem: Problem, trial: Trial) -> Iterator[str]:
    n, method, limits = problem.space.size, problem.method, tuning.current
    is_costly = problem.space.cost >= _MIN_COST_FOR_HEAP and not problem.space.euclidean_width
    has_small_matrix = _has_small_matrix(problem)
    if method.is_single:
        # Prim's algorithm measures each pair once, but on one thread.
        yield "prim" if n <= limits.cached_size or problem.is_callable else "boruvka"
    elif problem.is_callable or (has_small_matrix and (n <= limits.max_size_for_heap or is_costly)):
        yield "heap"
    if method.has_prototypes and _suits_minimax_heap(problem, trial):
        yield "heap"
    if problem.has_means and (trial().is_tight or trial().has_clumps):
        yield "means"
    if serves("lists", problem):
        yield "lists"
    if not method.is_reducible:
        yield "heap" if has_small_matrix or problem.space.is_stored else "scan"
    yield from (route for route in ROUTES if serves(route, problem))


def _has_small_matrix(problem: Problem) -> bool:
    return 8 * problem.n_pairs <= tuning.current.max_matrix_bytes


def _suits_minimax_heap(problem: Problem, trial: Trial) -> bool:
    """Minimax lists measure most pairs several times, so they need many rows or tight bounds."""
    space, limits = problem.space, tuning.current
    if space.is_stored:
        return True
    # Lists skip the pairs beyond a threshold, and the heap measures them all.
    if not _has_small_matrix(problem) or problem.threshold < math.inf:
        return False
    factor = _MINIMAX_HEAP_FACTOR if space.euclidean_width else _MINIMAX_HEAP_FACTOR_WITHOUT_BOUNDS
    if space.size <= factor * limits.max_size_for_heap:
        return True
    return space.euclidean_width >= limits.min_width_to_quantize and not trial().is_tight


def serves(route: str, problem: Problem) -> bool:
    method = problem.method
    match route:
        case "prim" | "boruvka":
            return method.is_single
        case "lists":
            return method.is_reducible and method.follows_from_members and not method.is_single
        case "scan":
            return method.follows_from_members and not method.is_single
        case "means":
            return problem.has_means
        case "tree":
            return method.follows_from_members and problem.space.kdtree_width > 0
    return True


def _requested(problem: Problem, algorithm: str) -> str:
    route = arguments.one_of("algorithm", algorithm, ["auto", *ROUTES, "islands"])
    # Both of these solve the groups that are far apart on their own.
    if route == "islands":
        route = "means" if problem.has_means else "lists"
    if not serves(route, problem):
        able = ", ".join(route for route in ROUTES if serves(route, problem))
        raise ValueError(
            f'algorithm="{algorithm}" cannot do {problem.method.name} linkage of this input: '
            f"choose from auto, {able}"
        )
    return route


def _has_low_threshold(problem: Problem) -> bool:
    """Whether the graph of the pairs within the threshold falls into small components."""
    n, method = problem.space.size, problem.method
    # After a merge, centroid and median linkage can join clusters that had no close pair.
    if problem.threshold == math.inf or not method.is_reducible:
        return False
    if method.is_single:
        return problem.is_flat
    within = partial(share_within, problem.space, max_rows=32 + math.isqrt(n))
    share = within(problem.link_distance())
    if n * share > _MAX_DEGREE and problem.is_flat:
        share -= within(problem.link_distance() / _CLUMP_RATIO)
    return n * share <= _MAX_DEGREE


def _effort_of(problem: Problem, trial: Trial) -> Effort:
    method = problem.method
    if method.is_single:
        return _SINGLE
    if method.is_complete:
        is_wide = problem.space.euclidean_width >= tuning.current.min_width_to_quantize
        return _WIDE_COMPLETE if is_wide else _COMPLETE
    if method.has_prototypes:
        return _MINIMAX
    if not problem.has_means:
        return _AVERAGE
    # Only the rounds of the "means" route use cells throughout, and that route needs tight bounds.
    is_large = pairs_with_cells(problem.space, problem.n_pairs) < problem.n_pairs
    may_use_cells = is_large and method.is_reducible and problem.space.kdtree_width > 3
    return _MEANS._replace(has_cells=may_use_cells and trial().is_tight)


def _suits_kdtree(problem: Problem) -> bool:
    # Average linkage leaves the kd-tree for a matrix, which few items may as well start with.
    ends_on_matrix = problem.method.is_mean and not problem.has_means
    is_small = problem.space.size <= tuning.current.max_clusters_for_heap
    return serves("tree", problem) and not (ends_on_matrix and is_small)


def _has_wide_islands(problem: Problem, job: Job) -> bool:
    """Small islands pass for low dimension in a sample, but a kd-tree cannot prune between them."""
    is_wide = problem.space.euclidean_width >= tuning.current.min_width_to_quantize
    may_split = serves("lists", problem) and not problem.method.has_prototypes
    return is_wide and may_split and gap_between_islands(problem.space, job) > 0


def _first_that_fits(problem: Problem, routes: Iterator[str], trial: Trial, job: Job) -> Plan:
    needs: dict[str, float] = {}
    for route in routes:
        length = _list_length(route, problem)
        needs[route] = footprints.route_memory(route, problem, length)
        if job.memory.allows(needs[route]):
            return _with_options(problem, Plan(route, needs[route], list_length=length), trial, job)
    route = min(needs, key=needs.__getitem__)
    what = f'{problem.method.name.capitalize()} linkage by the "{route}" route'
    raise job.memory.refusal(needs[route], what, problem.space.size, 2 if route == "heap" else 1)


def _list_length(route: str, problem: Problem) -> int:
    n, limits = problem.space.size, tuning.current
    if route == "means":
        # Among many narrow rows, renewing a list costs less than keeping it long does.
        is_narrow = problem.space.euclidean_width <= _MAX_WIDTH_FOR_SHORT_LISTS
        is_short = is_narrow and n >= _MIN_SIZE_FOR_SHORT_LISTS and problem.method.is_reducible
        return limits.means_list_length // (1 + is_short)
    if route == "boruvka":
        return limits.spanning_list_length
    length = limits.list_length
    if n < _MIN_SIZE_FOR_LONG_LISTS:
        length //= 2
    elif problem.method.is_mean and problem.space.cost > 30 and n > 4 * _MIN_SIZE_FOR_LONG_LISTS:
        # No filter bounds the mean distance of two clusters, so each later pass costs as much as
        # the first. Longer lists save one.
        length *= 2
    return min(length, n - 1)


def _with_options(problem: Problem, plan: Plan, trial: Trial, job: Job) -> Plan:
    """Spend the memory that the route leaves, first on lower bounds and then on a matrix."""
    n, method, route, limits = problem.space.size, problem.method, plan.route, tuning.current
    is_wide = problem.space.euclidean_width >= limits.min_width_to_quantize
    is_wide = is_wide and not problem.weighs_distances
    if route in ("lists", "means", "boruvka") and n > 2 * limits.block_items:
        plan = plan._replace(shuffles=not problem.space.is_stored)
    if problem.is_flat and problem.space.euclidean_width and route in ("tree", "lists", "means"):
        is_between = (method.folds_pairs or method.has_prototypes) and not method.is_single
        plan = plan._replace(merges_balls=is_between)
    may_quantize = route in ("lists", "scan") and is_wide and n >= limits.min_size_to_quantize
    n_bytes = plan.n_bytes + footprints.quantized_rows_memory(problem)
    if may_quantize and job.memory.allows(n_bytes + footprints.filter_memory(problem)):
        plan = _with_quantized_rows(problem, plan, trial())
    if plan.quantizes and route == "lists" and method.is_complete:
        n_bytes += footprints.cluster_bounds_memory(problem)
        if job.memory.allows(n_bytes + footprints.filter_memory(problem)):
            plan = plan._replace(n_bytes=n_bytes, bounds_clusters=True)
    has_bounds = route == "means" or (route == "lists" and is_wide and not method.has_prototypes)
    may_split = has_bounds and n >= limits.min_size_to_plan
    if may_split and trial().has_clumps:
        height = trial().resolution * problem.min_height_per_distance()
        plan = plan._replace(clump_height=min(height, problem.threshold))
    if may_split and method.is_reducible:
        height = gap_between_islands(problem.space, job) * problem.min_height_per_distance()
        if plan.clump_height < (height := min(height, problem.threshold)):
            plan = plan._replace(island_height=height)
    if wanted := footprints.useful_matrix_memory(route, problem):
        used = plan.n_bytes + (footprints.filter_memory(problem) if route != "tree" else 0)
        spare = job.memory.room_for(used + wanted / (1 - _SHARE_FOR_THREADS)) - used
        matrix_bytes = max(0.0, (1 - _SHARE_FOR_THREADS) * spare)
        plan = plan._replace(n_bytes=plan.n_bytes + matrix_bytes, matrix_bytes=matrix_bytes)
    return plan


def _with_quantized_rows(problem: Problem, plan: Plan, trial: QuantizationTrial) -> Plan:
    method = problem.method
    # Minimax linkage measures the pairs in a clump exactly, and needs bounds only for the rest.
    if not (trial.is_tight or (method.has_prototypes and trial.has_clumps)):
        return plan
    # A threshold may equal one of the distances, and each height of complete linkage does.
    needs_last_bits = problem.threshold < math.inf or method.is_complete
    is_wide = problem.space.euclidean_width >= tuning.current.min_width_for_products
    return plan._replace(
        n_bytes=plan.n_bytes + footprints.quantized_rows_memory(problem),
        quantizes=True,
        uses_products=is_wide and not needs_last_bits,
    )


def _logged(problem: Problem, plan: Plan) -> Plan:
    logger.debug("%s linkage of %d items: %s", problem.method.name, problem.space.size, plan)
    return plan
