"""The source of each row, which `apart` gives."""

import itertools
from typing import Any

import numpy as np

from fastlinkage._input.labels import are_missing, is_blank_text, require_same_order
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, Indices, Names

NO_SOURCE = -1


def checked_sources(apart: Data, n: int, names: Names | None) -> Indices:
    """Number the sources from 0. A value that is missing, or blank text, gets `NO_SOURCE`."""
    values = _as_list(apart)
    if len(values) != n:
        raise ValueError(f"apart must have one value for each of the {n} rows, not {len(values)}")
    require_same_order(names, apart, "apart")
    firsts: dict[object, int] = {}
    try:
        first_rows = np.fromiter(map(firsts.setdefault, values, itertools.count()), np.int64, n)
    except TypeError as error:
        raise TypeError(f"apart must hold one name or number for each row: {error}") from None
    distinct = np.fromiter(firsts, object, len(firsts))
    is_source = ~(are_missing(distinct) | list(map(is_blank_text, distinct)))
    numbers = np.empty(n, np.int64)
    numbers[list(firsts.values())] = np.where(is_source, is_source.cumsum() - 1, NO_SOURCE)
    return numbers[first_rows]


def _as_list(apart: Any) -> list[Any]:
    """Python's own values, since NumPy would round large integers beside a blank."""
    if isinstance(apart, str):
        raise InputError(
            f"apart takes a value for each row, not the name {apart!r}",
            Remedy("If that is a column of a frame", f"pass apart=frame[{apart!r}]"),
        )
    shape = getattr(apart, "shape", None)
    if isinstance(apart, dict | set) or not np.iterable(apart) or (shape and len(shape) > 1):
        given = f"has shape {shape}" if shape else f"is of type {type(apart).__name__}"
        raise TypeError(f"apart must be a list or one column of values, but it {given}")
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(apart, method):
            return list(getattr(apart, method)())
    return list(apart)
