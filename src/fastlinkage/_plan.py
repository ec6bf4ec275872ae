"""Choosing a route, and estimating its memory. Nothing here looks at the threads."""

from collections.abc import Callable
from dataclasses import dataclass

from fastlinkage import _arguments
from fastlinkage._kernels.row_clusters import pool_size
from fastlinkage._memory import Budget
from fastlinkage._methods import Method

LIST_LENGTHS = (16, 32)  # below and above _LEAST_FOR_LONG_LISTS
_LEAST_FOR_LONG_LISTS = 4000
CACHED_SIZE = 600  # the matrix of this many items stays in the cache
TREE_LIST_LENGTH = 8
_BYTES_PER_ITEM = 256

# Below these sizes, for a given matrix and for features, the simplest route is the fastest.
_LEAST_FOR_LISTS = {True: 1200, False: 1000}
_LEAST_FOR_BORUVKA = {True: 1500, False: CACHED_SIZE}


@dataclass(frozen=True)
class Problem:
    size: int
    method: Method
    is_matrix: bool
    is_callable: bool


@dataclass(frozen=True)
class Route:
    name: str
    serves: Callable[[Problem], bool]
    memory: Callable[[Problem], float]
    growth: int  # memory grows as this power of the size


def heap_memory(size: int, matrix_cells: float) -> float:
    return 8 * (matrix_cells + pool_size(size)) + _BYTES_PER_ITEM * size


def list_length(size: int) -> int:
    return min(LIST_LENGTHS[size >= _LEAST_FOR_LONG_LISTS], size - 1)


def lists_memory(size: int, length: int | None = None) -> float:
    return (16 * (length or list_length(size)) + 2 * _BYTES_PER_ITEM) * size


ROUTES = {
    route.name: route
    for route in (
        Route(
            "heap",
            lambda problem: True,
            lambda problem: heap_memory(
                problem.size, (not problem.is_matrix) * problem.size**2 / 2
            ),
            2,
        ),
        Route(
            "lists",
            lambda problem: problem.method.is_reducible and problem.method.name != "single",
            lambda problem: lists_memory(problem.size),
            1,
        ),
        Route(
            "prim",
            lambda problem: problem.method.name == "single",
            lambda problem: (
                _BYTES_PER_ITEM * problem.size + 4 * min(problem.size, CACHED_SIZE) ** 2
            ),
            1,
        ),
        Route(
            "boruvka",
            lambda problem: problem.method.name == "single",
            lambda problem: lists_memory(problem.size, TREE_LIST_LENGTH) + 512 * problem.size,
            1,
        ),
    )
}


def choose_route(problem: Problem, algorithm: str, memory: Budget) -> str:
    """The fastest route that fits, or the one asked for. Raises MemoryError if none fits."""
    if algorithm == "auto":
        routes = [ROUTES[name] for name in _preferences(problem) if ROUTES[name].serves(problem)]
    else:
        routes = [ROUTES[_arguments.one_of("algorithm", algorithm, ["auto", *ROUTES])]]
        if not routes[0].serves(problem):
            able = ", ".join(name for name, route in ROUTES.items() if route.serves(problem))
            raise ValueError(
                f'algorithm="{algorithm}" cannot do {problem.method.name} linkage of this input: '
                f"choose from auto, {able}"
            )
    for route in routes:
        if memory.allows(route.memory(problem)):
            return route.name
    least = min(routes, key=lambda route: route.memory(problem))
    job = f'{problem.method.name.capitalize()} linkage by the "{least.name}" route'
    raise memory.refusal(least.memory(problem), job, problem.size, least.growth)


def _preferences(problem: Problem) -> list[str]:
    # The heap and Prim's algorithm measure each pair once, which is all that counts for a callable.
    if problem.method.name == "single":
        is_small = problem.is_callable or problem.size < _LEAST_FOR_BORUVKA[problem.is_matrix]
        return ["prim"] if is_small else ["boruvka", "prim"]
    is_small = problem.is_callable or problem.size < _LEAST_FOR_LISTS[problem.is_matrix]
    return ["heap", "lists"] if is_small else ["lists", "heap"]
