"""The user's own function as the metric. It alone says what a row may hold."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from fastlinkage._input.arrays import Table
from fastlinkage._input.batched import Batched, PacedBatches, measure_batch
from fastlinkage._input.integers import exceeds_float64
from fastlinkage._input.rounding import RELATIVE_ROUNDING, diagonal_rounding
from fastlinkage._kernels.distance.function_space import (
    FunctionSpace,
    bytes_to_remember,
    call_on_pairs,
)
from fastlinkage._kernels.distance.space import Space, whole_of
from fastlinkage._runtime.job import CALL_COST, Job
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.sampling import evenly_spaced
from fastlinkage._util.types import Floats, Indices, Numbers

# A sum of such distances, times the sizes of two clusters, stays far within float64.
MAX_SUMMED = 1e260
# The largest batch, which is enough to repay a call.
_BATCH_ROWS, _TILE_COLUMNS = 32, 512
# A batch's distances are held by the caller, the space and the function, and are copied between.
_BYTES_PER_PAIR = 48
# Larger rows of another type are converted for each call, and not all at once.
_MAX_COPY_BYTES = 256 << 20
# No route needs more than this for each item, apart from a matrix.
_ROUTE_BYTES_PER_ITEM = 2000
# To tell a similarity from a distance, a few rows are measured against themselves. If one is not at
# distance 0, it is then measured against some other rows.
_N_SELF_CHECKS, _N_OTHER_ROWS = 3, 32


def callable_space(
    function: Callable[..., Any], parameters: Mapping[str, Any], table: Table, job: Job
) -> Space:
    """The function's distances, of which it is asked for none twice if they all fit in memory."""
    values, n = _stacked_if_alike(table.values), len(table.values)
    dtype = _argument_type(values)
    measure: Callable[[Indices, Indices, Floats], None]
    if isinstance(function, Batched):
        measure = partial(_measure_in_batches, PacedBatches(function, parameters), values, dtype)
        # An item is copied for its tile, and again for its batch.
        bytes_each = _BYTES_PER_PAIR * _BATCH_ROWS + 2 * values[:1].size * dtype.itemsize
        job.count_tiles(bytes_each * min(n, _TILE_COLUMNS), n)
    else:
        # Nothing says that the function is safe to call from another thread, unless n_jobs does.
        if job.settings[0] is None:
            job.n_threads = 1
        items = _for_quick_copies(values, dtype, job)
        measure = partial(call_on_pairs, _of_two_items(function, parameters), items)

    # A new row meets each centre only once. A route must still have room for a matrix of its own.
    n_bytes = bytes_to_remember(n)
    remembers = not table.is_batch and job.memory.allows(2 * n_bytes + _ROUTE_BYTES_PER_ITEM * n)
    job.memory.keep(n_bytes if remembers else 0)
    # A tile of one row has no pair twice, even if none is remembered.
    tile_rows = _BATCH_ROWS if isinstance(function, Batched) else 1
    error = partial(_invalid_error, name_of(function, "the metric"), table)
    return FunctionSpace(n, CALL_COST, measure, error, tile_rows, _TILE_COLUMNS, remembers)


def name_of(function: Callable[..., Any], default: str) -> str:
    named = function.function if isinstance(function, Batched) else function
    return str(getattr(named, "__name__", default))


def _stacked_if_alike(values: Numbers) -> Numbers:
    """Stack items that are tables of numbers of one shape, such as multivariate series."""
    if values.ndim == 1 and isinstance(values[0], list | tuple | np.ndarray):
        with suppress(ValueError):
            stacked = np.array(values.tolist())
            if stacked.ndim > 2 and stacked.size and stacked.dtype.kind in "biuf":
                return stacked
    return values


def _argument_type(values: Numbers) -> np.dtype[Any]:
    """The function gets float64, if that holds the values exactly."""
    is_exact = values.dtype != object and not exceeds_float64(values)
    return np.dtype(np.float64) if is_exact else values.dtype


def _for_quick_copies(
    values: Numbers, dtype: np.dtype[Any], job: Job
) -> Numbers | Callable[[int], Any]:
    """The rows as `call_on_pairs` copies them fastest, if they are so already or there is room."""
    if dtype.kind != "O":
        is_ready = values.dtype == dtype and values.flags.c_contiguous
        n_bytes = 0 if is_ready else values.size * dtype.itemsize
        if is_ready or (n_bytes <= _MAX_COPY_BYTES and job.memory.allows(4 * n_bytes)):
            job.memory.keep(n_bytes)
            return np.ascontiguousarray(values, dtype)
    return _item_getter(values, dtype)


def _item_getter(values: Numbers, dtype: np.dtype[Any]) -> Callable[[int], Any]:
    """The function gets a copy of each row, so that it cannot change X."""
    if values.ndim == 1:
        items: list[Any] = values.tolist()
        return items.__getitem__
    return lambda row: np.array(values[row], dtype)


def _of_two_items(
    function: Callable[..., Any], parameters: Mapping[str, Any]
) -> Callable[[Any, Any], Any]:
    if _takes_tables(function):
        return lambda a, b: function(np.array([a]), np.array([b]), **parameters)[0, 0]
    return partial(function, **parameters) if parameters else function


def _measure_in_batches(
    batches: PacedBatches,
    values: Numbers,
    dtype: np.dtype[Any],
    rows: Indices,
    columns: Indices,
    out: Floats,
) -> None:
    """Fill the cells of `out` that are -1: its whole columns of them at once, the rest by row."""

    def distances(down: Indices, across: Indices) -> Floats:
        return batches(np.asarray(values[down], dtype), np.asarray(values[across], dtype))

    is_wanted = out == -1
    if is_wanted.all():
        out[:] = distances(rows, columns)
        return
    is_open = is_wanted.any(axis=1)
    if (is_whole := is_wanted[is_open].all(axis=0)).any():
        out[np.ix_(is_open, is_whole)] = distances(rows[is_open], columns[is_whole])
        is_wanted[:, is_whole] = False
    for place in np.flatnonzero(is_wanted.any(axis=1)):
        out[place, is_wanted[place]] = distances(rows[[place]], columns[is_wanted[place]])[0]


def _invalid_error(name: str, table: Table, a: int, b: int, value: float) -> ValueError:
    rule = "a distance must be finite and not negative"
    if 0 < value < np.inf:
        rule = f"distances that are added up must be at most {MAX_SUMMED:g}: return a smaller one"
    return ValueError(f"{name} gives {value} between {table.row(a)} and {table.row(b)}, but {rule}")


def limit_for_sums(space: Space) -> None:
    """Other distances are scaled by their magnitude before a sum, but a function's is unknown."""
    if isinstance(function_space := whole_of(space), FunctionSpace):
        function_space.max_distance = MAX_SUMMED


def distances_to_self(
    function: Callable[..., Any], parameters: Mapping[str, Any], values: Numbers, rows: Indices
) -> Floats:
    """What the function gives for each of these rows and itself; 0 if it has no answer.

    No clustering asks for that, so a sound function may fail there: a table of pairs lacks the
    key, or rounding takes a cosine above 1 before its arc is taken.
    """
    between, distances = _between_rows(function, parameters, values), np.zeros(len(rows))
    for place, row in enumerate(rows.tolist()):
        with suppress(ArithmeticError, LookupError, ValueError), np.errstate(all="ignore"):
            distances[place] = between(row, row)
    return np.where(np.isfinite(distances), distances, 0)


def similarity_error(
    function: Callable[..., Any], parameters: Mapping[str, Any], values: Numbers
) -> InputError | None:
    """The error for a function by which a row is farther from itself than from another row."""
    n = len(values)
    rows = evenly_spaced(min(n, _N_SELF_CHECKS), n)
    own = distances_to_self(function, parameters, values, rows)
    row, top = int(rows[own.argmax()]), float(own.max())
    if top <= RELATIVE_ROUNDING:
        return None
    between = _between_rows(function, parameters, values)
    others = evenly_spaced(min(n, _N_OTHER_ROWS), n).tolist()
    found = [between(row, other) for other in others if other != row]
    rounding = diagonal_rounding(np.dtype(np.float64), max(found, default=0))
    if not min(found, default=top) < top - rounding:
        return None
    name, condition = name_of(function, ""), "If it gives similarities"
    if not name.isidentifier():
        name, condition = "f", "If this function, f, gives similarities"
    if np.allclose(own, top) and not parameters and not _takes_tables(function):
        mended = f"lambda a, b: {top:.7g} - {name}(a, b)"
        advice = f"pass metric={f'Batched({mended})' if isinstance(function, Batched) else mended}"
    else:
        advice = "pass a function that gives 0 for equal rows, and more for rows that differ"
    return InputError(
        f"row {row} is not at distance 0 from itself: the metric gives {top:.7g}, which is more "
        "than it gives for some other rows",
        Remedy(condition, advice),
    )


def _between_rows(
    function: Callable[..., Any], parameters: Mapping[str, Any], values: Numbers
) -> Callable[[int, int], float]:
    """The user's function, as a function of the numbers of two rows."""
    values = _stacked_if_alike(values)
    dtype = _argument_type(values)
    item, measure = _item_getter(values, dtype), _of_two_items(function, parameters)

    def between(first: int, second: int) -> float:
        if isinstance(function, Batched):
            A, B = (np.asarray(values[[row]], dtype) for row in (first, second))
            return float(measure_batch(function, A, B, parameters)[0, 0])
        return float(measure(item(min(first, second)), item(max(first, second))))

    return between


def returns_matrix(function: Callable[..., Any]) -> bool:
    """Whether it can be called with one table, as scikit-learn's pairwise functions can."""
    parameters = _parameters(function)
    required = [
        parameter
        for parameter in parameters
        if parameter.default is parameter.empty
        and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    is_open_ended = any(parameter.kind == parameter.VAR_POSITIONAL for parameter in parameters)
    return len(required) == 1 and not is_open_ended


def _takes_tables(function: Callable[..., Any]) -> bool:
    """Whether it is like scikit-learn's pairwise functions, which take two tables, X and Y."""
    parameters = _parameters(function)
    return len(parameters) > 1 and parameters[1].name == "Y" and returns_matrix(function)


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # A compiled function may have no signature.
        return []
