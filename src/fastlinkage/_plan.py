"""Choosing a route, and estimating its memory. Nothing here looks at the threads."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fastlinkage import _arguments, _islands, _trees
from fastlinkage._job import Job
from fastlinkage._kernels.groups import GroupSpace
from fastlinkage._kernels.kdtree import tree_dimension
from fastlinkage._kernels.matrix import MatrixSpace
from fastlinkage._kernels.row_clusters import pool_size
from fastlinkage._kernels.sketch import has_square_distances, sketch_dimension
from fastlinkage._kernels.space import Space, whole_of
from fastlinkage._sketches import has_screen, is_sharp, sketch_memory
from fastlinkage._tasks import Task
from fastlinkage._trees import Price, tree_memory, tree_pays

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
_PRICE_AGAINST_A_SKETCH, _PRICE_AGAINST_ISLANDS = Price(40, 6, 4), TREE_PRICES["complete"]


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


def _is_matrix(task: Task) -> bool:
    return isinstance(task.space, MatrixSpace)


def _heap_route_memory(task: Task) -> float:
    n = task.space.size
    cells = 0 if _is_matrix(task) else n * n / 2
    return 8 * cells + scan_memory(n) if task.method.name == "minimax" else heap_memory(n, cells)


def has_means(task: Task) -> bool:
    whole = whole_of(task.space)
    if task.method.name in ("average", "weighted"):
        return has_square_distances(whole)
    return task.method.needs_euclidean and sketch_dimension(whole) > 0


def _means_memory(task: Task) -> float:
    space = task.space
    records = 8 * space.size * sketch_dimension(whole_of(space))
    return sketch_memory(space) + records + lists_memory(space.size, MEANS_LIST_LENGTH)


def _has_lists(task: Task) -> bool:
    return task.method.name in ("complete", "average", "weighted", "ward")


def _can_have_islands(task: Task) -> bool:
    return _has_lists(task) and sketch_dimension(whole_of(task.space)) > 0


def _islands_memory(task: Task) -> float:
    rest = _means_memory(task) if has_means(task) else lists_memory(task.space.size)
    return _islands.BYTES_PER_ITEM * task.space.size + rest


@dataclass(frozen=True)
class Route:
    serves: Callable[[Task], bool]
    memory: Callable[[Task], float]
    growth: int = 1  # memory grows as this power of the size


ROUTES = {
    "heap": Route(lambda task: True, _heap_route_memory, growth=2),
    "lists": Route(_has_lists, lambda task: lists_memory(task.space.size)),
    "scan": Route(
        lambda task: task.method.name != "single", lambda task: scan_memory(task.space.size)
    ),
    "means": Route(has_means, _means_memory),
    "tree": Route(
        lambda task: tree_dimension(whole_of(task.space)) > 0, lambda task: tree_memory(task.space)
    ),
    "islands": Route(_can_have_islands, _islands_memory),
    "prim": Route(
        lambda task: task.method.name == "single", lambda task: _BYTES_PER_ITEM * task.space.size
    ),
    "boruvka": Route(
        lambda task: task.method.name == "single",
        lambda task: lists_memory(task.space.size, TREE_LIST_LENGTH) + 512 * task.space.size,
    ),
}


def choose_route(task: Task, algorithm: str, job: Job) -> str:
    """The fastest route that fits, or the one asked for. Raises MemoryError if none fits."""
    if algorithm != "auto":
        _require_able(task, algorithm)
    too_large = []
    for name in _preferences(task, job) if algorithm == "auto" else [algorithm]:
        route = ROUTES[name]
        if route.serves(task):
            if job.memory.allows(route.memory(task)):
                return name
            too_large.append((route.memory(task), name))
    n_bytes, name = min(too_large)
    what = f'{task.method.name.capitalize()} linkage by the "{name}" route'
    raise job.memory.refusal(n_bytes, what, task.space.size, ROUTES[name].growth)


def _require_able(task: Task, algorithm: str) -> None:
    if not ROUTES[_arguments.one_of("algorithm", algorithm, ["auto", *ROUTES])].serves(task):
        able = ", ".join(name for name, route in ROUTES.items() if route.serves(task))
        raise ValueError(
            f'algorithm="{algorithm}" cannot do {task.method.name} linkage of this input: '
            f"choose from auto, {able}"
        )


def _has_islands(task: Task, job: Job) -> bool:
    return (
        task.space.size >= _LEAST_FOR_ISLANDS
        and _has_lists(task)
        and sketch_dimension(whole_of(task.space)) >= _LEAST_WIDTH_FOR_ISLANDS
        and _islands.has_islands(task.space, job)
    )


def _tree_price(task: Task, has_islands: bool, job: Job) -> Price:
    space, method = task.space, task.method
    if has_islands and task.ceiling == math.inf:
        return _PRICE_AGAINST_ISLANDS
    if method.name == "single" and space.size >= _LEAST_FOR_LISTS and has_screen(space, job):
        return _PRICE_AGAINST_A_SKETCH
    # Average linkage of squares works as Ward's does.
    return TREE_PRICES["ward" if method.is_reducible and has_means(task) else method.name]


def _preferences(task: Task, job: Job) -> Iterator[str]:
    """The fastest first. A probe of the data runs only if the choice comes to it."""
    space, n, method = task.space, task.space.size, task.method
    if n < _trees.LEAST_SIZE:
        yield "prim" if method.name == "single" else "heap"
    is_matrix = _is_matrix(task)
    has_islands = _has_islands(task, job)
    if tree_pays(space, _tree_price(task, has_islands, job), job):
        yield "tree"
    if has_islands:
        yield "islands"

    # The heap and Prim's algorithm measure each pair once, which is all that counts for a callable.
    if method.name == "single":
        if not task.is_callable and n >= _LEAST_FOR_BORUVKA[is_matrix]:
            yield "boruvka"
        yield "prim"
        return
    if task.is_callable:
        yield "heap"
    if method.name == "minimax":
        is_scanned = (
            n > _ROWS_PER_COST_TO_SCAN * max(space.cost, 3) and space.cost <= _MOST_COST_TO_SCAN
        )
        yield "scan" if is_scanned and not is_matrix else "heap"
    # Without rounds, its searches share neither a tile nor the threads.
    least_work = _LEAST_WORK_FOR_MEANS * (1 if method.is_reducible else 2)
    is_large = n >= _LEAST_FOR_MEANS and n * (28 + 6 * space.cost) >= least_work
    if is_large and has_means(task) and is_sharp(space, job):
        yield "means"
    if n >= _LEAST_FOR_LISTS:
        yield "lists"
    if not is_matrix and 4 * n * n > MOST_MATRIX_BYTES:
        yield "scan"
    yield from ("heap", "lists", "scan")
