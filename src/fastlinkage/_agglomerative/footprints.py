"""The bytes that the routes take on one thread."""

from fastlinkage._agglomerative.problem import Problem
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.merge.row_clusters import pool_size
from fastlinkage._neighbors.filters import quantized_memory
from fastlinkage._neighbors.kdtree import kdtree_memory
from fastlinkage._neighbors.radius_graph import BYTES_OF_HITS
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job

# The scan route always has room for this many rows of the distance matrix.
MIN_ROWS = 8
# Every route keeps a few dozen numbers for each item: its cluster, its neighbour, its merge.
BYTES_PER_ITEM = 256
# Up to about 32 columns, measuring one row against all the others is as quick as a matrix of tiles.
MAX_COST_BY_ROW = 6.5


def route_memory(route: str, problem: Problem, list_length: int) -> float:
    """The least that a route needs."""
    n = problem.space.size
    match route:
        case "heap":
            cells = 0 if problem.space.is_matrix else problem.n_pairs
            if problem.method.has_prototypes:
                return 8 * cells + scan_memory(n)
            return heap_memory(n, cells)
        case "lists":
            return lists_memory(n, list_length)
        case "means":
            # At most half the clusters are unions, and each holds its mean as a sum of two doubles.
            means = 8 * n * problem.space.euclidean_width
            return quantized_rows_memory(problem) + means + lists_memory(n, list_length)
        case "tree":
            return kdtree_memory(problem.space)
        case "prim" | "components":
            return BYTES_PER_ITEM * n
        case "boruvka":
            # The last term is for the matrix of the last trees.
            return lists_memory(n, list_length) + BYTES_PER_ITEM * n
    return scan_memory(n)


def useful_matrix_memory(route: str, problem: Problem) -> float:
    """The most that a route can use, beyond its need, for a matrix or for rows of one."""
    n, max_bytes = problem.space.size, tuning.current.max_matrix_bytes
    if problem.method.has_prototypes and route != "tree":
        # A matrix has the rows of single items, and few trees have over n / 3 unions at one time.
        return 8 * n * n / 3 if route == "heap" else min(8 * n * n, max_bytes)
    if route == "prim":
        # Threads can share the calls of a function only if they fill a matrix.
        is_useful = n <= tuning.current.cached_size or problem.is_callable
        return heap_memory(n, problem.n_pairs) if is_useful else 0
    if route == "scan":
        return min(8 * n * n, max_bytes)
    if route == "lists" and problem.space.is_stored:
        # The matrix of the clusters is then filled as a square.
        return heap_memory(n, n * n)
    if route == "lists" or (route == "tree" and problem.method.is_mean and not problem.has_means):
        # Merging takes up to two thirds as much as the matrix, and another level of lists as much.
        return 2 * min(8 * problem.n_pairs, max_bytes)
    return 0


def heap_memory(size: int, matrix_cells: float) -> float:
    return 8 * (matrix_cells + pool_size(size)) + BYTES_PER_ITEM * size


def lists_memory(size: int, length: int) -> float:
    return (16 * length + 2 * (BYTES_PER_ITEM + BYTES_OF_HITS)) * size


def scan_memory(size: int) -> float:
    return (8 * MIN_ROWS + 2 * BYTES_PER_ITEM) * size


def quantized_rows_memory(problem: Problem) -> float:
    return problem.space.size * (2 * problem.space.euclidean_width + 64)


def cluster_bounds_memory(problem: Problem) -> float:
    """What complete linkage adds to the quantized rows, to bound whole clusters."""
    # That is a copy in the order of the clusters, and two of half as many means. Their place is
    # later taken by a copy and its mirror image.
    return 2 * quantized_rows_memory(problem)


def filter_memory(problem: Problem) -> float:
    """What the widest filter in front of quantized rows takes."""
    if not problem.space.euclidean_width:
        return 0
    return quantized_memory(problem.space) - quantized_rows_memory(problem)


def copy_memory(space: Space, n_rows: int) -> float:
    """What a copy of so many rows of the features takes, in float64."""
    return 48 * space.cost * n_rows


def should_store(space: Space, job: Job) -> bool:
    """Whether a loop that reads one row at a time should store the matrix first, for speed."""
    n = space.size
    return space.cost > MAX_COST_BY_ROW and job.memory.allows(heap_memory(n, n * n / 2))


def should_copy(space: Space, job: Job) -> bool:
    """Whether such a loop should copy the features into the layout that is quickest to measure."""
    return space.cost <= MAX_COST_BY_ROW and job.memory.allows(copy_memory(space, space.size))
