"""Choosing a route, and estimating its memory. Nothing here looks at the threads."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fastlinkage._agglomerative import separated_groups
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._kernels.distance.groups import GroupSpace
from fastlinkage._kernels.distance.matrix import MatrixSpace
from fastlinkage._kernels.distance.quantized import euclidean_dimension, has_square_distances
from fastlinkage._kernels.distance.space import Space, whole_of
from fastlinkage._kernels.kdtree.kdtree import kdtree_dimension
from fastlinkage._kernels.merge.row_clusters import pool_size
from fastlinkage._neighbors import kdtree
from fastlinkage._neighbors.filters import has_filter, has_tight_bounds, quantized_memory
from fastlinkage._neighbors.kdtree import Price, kdtree_memory, tree_pays
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments

LIST_LENGTHS = (16, 32)  # below and above _LEAST_FOR_LONG_LISTS
_LEAST_FOR_LONG_LISTS = 4000
CACHED_SIZE = 600  # the matrix of this many items stays in the cache
TREE_LIST_LENGTH = 8
MEANS_LIST_LENGTH = 32
LEAST_ROWS = 8
# A route with a choice builds no larger matrix from features.
MOST_MATRIX_BYTES = 512 << 20
_BYTES_PER_ITEM = 256

# The rest is fitted to timings, which the "planner" rows of the benchmark check.
# Below these sizes, the simplest route is the fastest. Borůvka's is for a matrix or not.
_LEAST_FOR_LISTS = 1200
_LEAST_FOR_BORUVKA = {True: 1500, False: 800}
# The means route costs more for a row than the others do, and less for a pair.
_LEAST_FOR_MEANS, _LEAST_WORK_FOR_MEANS = 500, 110_000
_LEAST_FOR_ISLANDS, _LEAST_WIDTH_FOR_ISLANDS = 2500, 16
_ROWS_PER_COST_TO_SCAN, _MOST_COST_TO_SCAN = 450, 8
TREE_PRICES = {
    "single": Price(40, 6),
    "complete": Price(130, 10, 15),
    "average": Price(280, 5, 2),
    "weighted": Price(280, 5, 2),
    "ward": Price(90, 6),
    "centroid": Price(40, 2.5),
    "median": Price(40, 2.5),
    "minimax": Price(150, 6, 1),
}
# These rivals are quicker than a plain pass, but unlike a tree they may still take quadratic time.
_PRICE_AGAINST_A_FILTER, _PRICE_AGAINST_ISLANDS = Price(40, 6, 4), TREE_PRICES["complete"]


def heap_memory(size: int, matrix_cells: float) -> float:
    return 8 * (matrix_cells + pool_size(size)) + _BYTES_PER_ITEM * size


def list_length(size: int) -> int:
    return min(LIST_LENGTHS[size >= _LEAST_FOR_LONG_LISTS], size - 1)


def lists_memory(size: int, length: int | None = None) -> float:
    return (16 * (length or list_length(size)) + 2 * _BYTES_PER_ITEM) * size


def scan_memory(size: int) -> float:
    return (8 * LEAST_ROWS + 2 * _BYTES_PER_ITEM) * size


def copy_memory(space: Space, n_rows: int) -> float:
    """Of so many rows of the features, in float64."""
    return 48 * space.cost * n_rows


def matrix_room(space: Space) -> float:
    """The most bytes to spend on the matrix of some groups, rather than pass over them again."""
    if isinstance(space, GroupSpace) and isinstance(space.base, MatrixSpace):
        return 4 * space.base.size**2
    return MOST_MATRIX_BYTES


def _is_matrix(problem: Problem) -> bool:
    return isinstance(problem.space, MatrixSpace)


def _heap_route_memory(problem: Problem) -> float:
    n = problem.space.size
    cells = 0 if _is_matrix(problem) else n * n / 2
    return 8 * cells + scan_memory(n) if problem.method.name == "minimax" else heap_memory(n, cells)


def has_means(problem: Problem) -> bool:
    whole = whole_of(problem.space)
    if problem.method.name in ("average", "weighted"):
        return has_square_distances(whole)
    return problem.method.needs_euclidean and euclidean_dimension(whole) > 0


def _means_memory(problem: Problem) -> float:
    space = problem.space
    records = 8 * space.size * euclidean_dimension(whole_of(space))
    return quantized_memory(space) + records + lists_memory(space.size, MEANS_LIST_LENGTH)


def _has_lists(problem: Problem) -> bool:
    return problem.method.name in ("complete", "average", "weighted", "ward")


def _can_have_islands(problem: Problem) -> bool:
    return _has_lists(problem) and euclidean_dimension(whole_of(problem.space)) > 0


def _islands_memory(problem: Problem) -> float:
    rest = _means_memory(problem) if has_means(problem) else lists_memory(problem.space.size)
    return separated_groups.BYTES_PER_ITEM * problem.space.size + rest


@dataclass(frozen=True)
class Route:
    serves: Callable[[Problem], bool]
    memory: Callable[[Problem], float]
    growth: int = 1  # memory grows as this power of the size


ROUTES = {
    "heap": Route(lambda problem: True, _heap_route_memory, growth=2),
    "lists": Route(_has_lists, lambda problem: lists_memory(problem.space.size)),
    "scan": Route(
        lambda problem: problem.method.name != "single",
        lambda problem: scan_memory(problem.space.size),
    ),
    "means": Route(has_means, _means_memory),
    "tree": Route(
        lambda problem: kdtree_dimension(whole_of(problem.space)) > 0,
        lambda problem: kdtree_memory(problem.space),
    ),
    "islands": Route(_can_have_islands, _islands_memory),
    "prim": Route(
        lambda problem: problem.method.name == "single",
        lambda problem: _BYTES_PER_ITEM * problem.space.size,
    ),
    "boruvka": Route(
        lambda problem: problem.method.name == "single",
        lambda problem: (
            lists_memory(problem.space.size, TREE_LIST_LENGTH) + 512 * problem.space.size
        ),
    ),
}


def choose_route(problem: Problem, algorithm: str, job: Job) -> str:
    """The fastest route that fits, or the one asked for. Raises MemoryError if none fits."""
    if algorithm != "auto":
        _require_able(problem, algorithm)
    too_large = []
    for name in _preferences(problem, job) if algorithm == "auto" else [algorithm]:
        route = ROUTES[name]
        if route.serves(problem):
            if job.memory.allows(route.memory(problem)):
                return name
            too_large.append((route.memory(problem), name))
    n_bytes, name = min(too_large)
    what = f'{problem.method.name.capitalize()} linkage by the "{name}" route'
    raise job.memory.refusal(n_bytes, what, problem.space.size, ROUTES[name].growth)


def _require_able(problem: Problem, algorithm: str) -> None:
    if not ROUTES[arguments.one_of("algorithm", algorithm, ["auto", *ROUTES])].serves(problem):
        able = ", ".join(name for name, route in ROUTES.items() if route.serves(problem))
        raise ValueError(
            f'algorithm="{algorithm}" cannot do {problem.method.name} linkage of this input: '
            f"choose from auto, {able}"
        )


def _has_islands(problem: Problem, job: Job) -> bool:
    return (
        problem.space.size >= _LEAST_FOR_ISLANDS
        and _has_lists(problem)
        and euclidean_dimension(whole_of(problem.space)) >= _LEAST_WIDTH_FOR_ISLANDS
        and separated_groups.has_islands(problem.space, job)
    )


def _tree_price(problem: Problem, has_islands: bool, job: Job) -> Price:
    space, method = problem.space, problem.method
    if has_islands and problem.threshold == math.inf:
        return _PRICE_AGAINST_ISLANDS
    if method.name == "single" and space.size >= _LEAST_FOR_LISTS and has_filter(space, job):
        return _PRICE_AGAINST_A_FILTER
    # Average linkage of squares works as Ward's does.
    return TREE_PRICES["ward" if method.is_reducible and has_means(problem) else method.name]


def _preferences(problem: Problem, job: Job) -> Iterator[str]:
    """The fastest first. A probe of the data runs only if the choice comes to it."""
    space, n, method = problem.space, problem.space.size, problem.method
    if n < kdtree.LEAST_SIZE:
        yield "prim" if method.name == "single" else "heap"
    is_matrix = _is_matrix(problem)
    has_islands = _has_islands(problem, job)
    if tree_pays(space, _tree_price(problem, has_islands, job), job):
        yield "tree"
    if has_islands:
        yield "islands"

    # The heap and Prim's algorithm measure each pair once, which is all that counts for a callable.
    if method.name == "single":
        if not problem.is_callable and n >= _LEAST_FOR_BORUVKA[is_matrix]:
            yield "boruvka"
        yield "prim"
        return
    if problem.is_callable:
        yield "heap"
    if method.name == "minimax":
        is_scanned = (
            n > _ROWS_PER_COST_TO_SCAN * max(space.cost, 3) and space.cost <= _MOST_COST_TO_SCAN
        )
        yield "scan" if is_scanned and not is_matrix else "heap"
    # Without rounds, its searches share neither a tile nor the threads.
    least_work = _LEAST_WORK_FOR_MEANS * (1 if method.is_reducible else 2)
    is_large = n >= _LEAST_FOR_MEANS and n * (28 + 6 * space.cost) >= least_work
    if is_large and has_means(problem) and has_tight_bounds(space, job):
        yield "means"
    if n >= _LEAST_FOR_LISTS:
        yield "lists"
    if not is_matrix and 4 * n * n > MOST_MATRIX_BYTES:
        yield "scan"
    yield from ("heap", "lists", "scan")
