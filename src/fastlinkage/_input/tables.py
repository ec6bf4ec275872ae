"""Reading arrays, lists, frames and columns as a `Table`."""

import sys
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlinkage._input import arrow
from fastlinkage._input.arrays import NotNumbersError, Table
from fastlinkage._input.exchange import exchanged, is_arrow
from fastlinkage._input.integers import LARGEST_EXACT, has_large_floats, integer_type
from fastlinkage._util.errors import Remedy
from fastlinkage._util.types import Data, Names

_WITH_A_FUNCTION = Remedy("To measure it as it is", "pass a function of two rows as the metric")
_AS_STRINGS = Remedy(
    "To measure strings", 'pass one column with metric="levenshtein", or another metric of strings'
)


def as_table(X: Data) -> Table:
    """Read an array, a list or a frame, without copying an array. Missing cells become NaN."""
    if isinstance(X, Table):
        return X
    if type(X) is np.ndarray and X.ndim in (1, 2) and X.dtype.kind in "biuf":
        return Table(X)
    X = exchanged(X)
    if is_arrow(X) and (hasattr(X, "schema") or arrow.has_vectors(X)):
        return arrow.read_numbers(X)
    if is_frame(X):
        if X.shape[1] == 1 and holds_vectors(X):
            return _from_vectors(column_of(X, 0))
        return _from_frame(X)
    if _is_instance(X, "pandas", "Index"):
        X = X.to_series().reset_index(drop=True)
    if _is_series(X):
        if holds_vectors(X):
            return _from_vectors(X)
        table = _from_frame(X.to_frame())
        return replace(table, values=table.values[:, 0], is_series=True)
    if hasattr(X, "tocsr") and not isinstance(X, np.ndarray):
        raise TypeError("X must be dense here. If it holds features, pass X.toarray().")
    return _from_array(X)


def as_objects(X: Data) -> Table:
    """Whatever `X` holds, for a function to measure: rows of a table, or the items of a list."""
    if is_frame(X):
        values = np.empty(X.shape, object)
        for place, out in enumerate(values.T):
            out[:] = np.fromiter(column_of(X, place).to_list(), object)
        return Table(values, index_names(X), list(X.columns))
    if is_arrow(X, "Table", "RecordBatch"):
        labels, columns, names = arrow.columns_of(X)
        return Table(np.column_stack(list(map(arrow.as_cells, columns))), names, labels)
    if is_arrow(X):
        return Table(arrow.as_cells(X))
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return Table(np.array(X, object))
    items = np.fromiter(X.to_list() if _is_series(X) else X, object)
    return Table(items, index_names(X))


def holds_vectors(X: Data) -> bool:
    """Whether `X` is one column, alone or in a frame, whose cells are vectors."""
    if isinstance(X, np.ndarray):
        is_column = X.dtype == object and X.ndim > 0 and 0 < X.size == len(X)
        return is_column and isinstance(X.flat[0], list | tuple | np.ndarray)
    if is_arrow(X):
        return arrow.has_vectors(X)
    if is_frame(X) and X.shape[1] == 1:
        X = column_of(X, 0)
    if not _is_series(X):
        return False
    if not _is_pandas(X):
        return bool(X.dtype.to_python() is list)
    return X.dtype.kind == "O" and any(isinstance(cell, list | tuple | np.ndarray) for cell in X)


def _is_instance(value: object, module: str, name: str) -> bool:
    # Whoever holds such an object has already imported its library.
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_frame(X: Data) -> bool:
    return _is_instance(X, "pandas", "DataFrame") or _is_instance(X, "polars", "DataFrame")


def _is_series(X: Data) -> bool:
    return _is_instance(X, "pandas", "Series") or _is_instance(X, "polars", "Series")


def _is_pandas(X: Data) -> bool:
    return hasattr(X, "iloc")


def column_of(frame: Any, place: int) -> Any:
    return frame.iloc[:, place] if _is_pandas(frame) else frame.to_series(place)


def index_names(X: Data) -> Names | None:
    return np.array(X.index) if has_named_index(X) else None


def has_named_index(X: Data) -> bool:
    """Whether this is a pandas object with an index other than the default one."""
    if not _is_pandas(X):
        return False
    index = X.index
    return not (_is_instance(index, "pandas", "RangeIndex") and (index.start, index.step) == (0, 1))


def _from_array(X: Data) -> Table:
    try:
        values = np.asarray(X)
    except ValueError as error:
        raise NotNumbersError("X is not a table: its rows differ in length") from error
    if values.ndim not in (1, 2):
        problem = (
            f"X must be a table of rows or a condensed vector, but it has {values.ndim} dimensions"
        )
        raise NotNumbersError(problem, _WITH_A_FUNCTION) if values.ndim else ValueError(problem)
    if holds_vectors(values):
        return _stacked(values.reshape(-1), None)
    is_list = isinstance(X, list | tuple)
    # NumPy makes floats of a list that holds both negative and very large integers.
    may_be_rounded = is_list and values.dtype.kind == "f" and has_large_floats(values)
    table = Table(values)
    if values.dtype.kind not in "biuf" or may_be_rounded:
        table = _from_objects(Table(np.array(X, object) if is_list else values))
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        return Table(np.where(np.ma.getmaskarray(X), np.nan, table.values))
    if is_arrow(X):
        return replace(table, is_series=True)
    return table


def _from_vectors(column: Any) -> Table:
    cells = column.to_numpy()
    if cells.ndim == 2 and cells.dtype.kind in "biuf":  # This is Polars's Array type.
        return Table(cells)
    return _stacked(cells, index_names(column))


def _stacked(vectors: NDArray[Any], names: Names | None) -> Table:
    table = Table(vectors, names)
    for row, vector in enumerate(vectors):
        if not isinstance(vector, list | tuple | np.ndarray):
            advice = "drop that row, or fill it"
            raise NotNumbersError(
                f"X holds vectors, but {table.row(row)} holds {vector!r}",
                Remedy("", advice, advice),
            )
        if len(vector) != len(vectors[0]):
            raise NotNumbersError(
                f"X is not a table: its rows differ in length, with {len(vectors[0])} values in "
                f"{table.row(0)} and {len(vector)} in {table.row(row)}"
            )
    rows = _from_array(list(vectors))
    return Table(rows.values, names, is_rounded=rows.is_rounded)


def _from_frame(frame: Any) -> Table:
    names, columns, dtypes = index_names(frame), list(frame.columns), list(frame.dtypes)
    # Most frames have one plain type, and are read without a look at each column.
    if _is_pandas(frame) and all(isinstance(dtype, np.dtype) for dtype in dtypes):
        kinds = {dtype.kind for dtype in dtypes}
        if len(kinds) <= 1 and kinds <= set("biuf"):
            return Table(frame.to_numpy(None if kinds else np.float64), names, columns)
    elif not _is_pandas(frame) and len(set(dtypes)) <= 1 and all(t.is_float() for t in dtypes):
        return Table(frame.to_numpy(), names, columns)

    parts = [_numbers(column_of(frame, place), label) for place, label in enumerate(columns)]
    arrays = [part.values for part in parts]
    dtype, is_rounded = np.result_type(*{array.dtype for array in arrays}), False
    if dtype.kind == "f":
        integers = [array for array in arrays if array.dtype.kind in "iu" and len(array)]
        low = min((int(array.min()) for array in integers), default=0)
        high = max((int(array.max()) for array in integers), default=0)
        if max(-low, high) > LARGEST_EXACT:
            exact = integer_type(low, high) if all(a.dtype.kind != "f" for a in arrays) else None
            dtype, is_rounded = (dtype, True) if exact is None else (exact, False)
    values = np.stack(arrays, axis=1, dtype=dtype, casting="unsafe")
    return Table(values, names, columns, is_rounded=is_rounded or any(p.is_rounded for p in parts))


def _numbers(column: Any, label: object) -> Table:
    """One column of a frame, with NaN for its missing cells."""
    dtype = column.dtype
    if not _is_pandas(column):
        if dtype.is_numeric() or dtype.to_python() is bool:
            if str(dtype).endswith("Int128") and not column.null_count():  # NumPy has no such type.
                return _from_objects(Table(np.array(column.to_list(), object)))
            is_plain = not (dtype.is_decimal() or column.null_count())
            return Table((column if is_plain else column.cast(float)).to_numpy())
    elif dtype.kind in "biuf":
        if isinstance(dtype, np.dtype) or not column.hasnans:
            return Table(np.asarray(column.to_numpy(getattr(dtype, "numpy_dtype", None))))
        return Table(column.astype("Float64").to_numpy(np.float64, na_value=np.nan))
    # Decimals are objects, whether pandas or Arrow holds them. Categories are only labels.
    elif dtype.kind == "O" and dtype != "category" and all(map(is_real, column.dropna())):
        return _from_objects(Table(column.to_numpy(object, na_value=np.nan)))
    if holds_vectors(column):
        raise NotNumbersError(
            f"column {label!r} holds vectors, beside other columns",
            Remedy("To cluster the vectors", f"pass X[{label!r}]", f"pass --columns {label}"),
        )
    raise NotNumbersError(
        f"column {label!r} holds {dtype}, not real numbers",
        Remedy("", "drop it, or encode it", "leave it out with --columns"),
        Remedy("To mix numbers with categories and text", 'pass metric="gower"'),
        *_if_string(*column.head().to_list()),
    )


def _if_string(*cells: object) -> list[Remedy]:
    return [_AS_STRINGS] if any(isinstance(cell, str) for cell in cells) else []


def is_real(value: object) -> bool:
    is_text_or_complex = isinstance(value, str | bytes | complex | np.complexfloating)
    is_other = isinstance(value, np.datetime64 | np.timedelta64 | np.ndarray)
    return hasattr(value, "__float__") and not is_text_or_complex and not is_other


def _from_objects(table: Table) -> Table:
    values = table.values
    for place, value in np.ndenumerate(values):
        if not is_real(value):
            where = table.cell(*place) if values.ndim == 2 else f"place {place[0]}"
            raise NotNumbersError(
                f"X must hold real numbers, but {where} holds {value!r}",
                *_if_string(value),
                _WITH_A_FUNCTION,
            )
    floats = values.astype(np.float64)
    if not has_large_floats(floats):
        return Table(floats)
    integers = [int(value) for value in values.flat if isinstance(value, Integral)]
    if len(integers) == values.size and (
        (dtype := integer_type(min(integers), max(integers))) is not None
    ):
        return Table(values.astype(dtype))
    return Table(floats, is_rounded=any(float(value) != value for value in integers))
