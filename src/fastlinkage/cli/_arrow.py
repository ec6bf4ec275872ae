"""Arrow arrays of any type as text, numbers or vectors, and Python's values as Arrow arrays."""

import json
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlinkage._util.types import Numbers

_DECIMALS_OF_UNIT = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_COMPONENT = r"(?:[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|nan|NaN)"


def as_text(values: Any) -> Any:
    """Any array as strings that keep its values, with an empty one for a gap."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.array(values, from_pandas=True)  # which takes NaN for a gap
    kind = values.type
    if pa.types.is_duration(kind):  # Arrow would give the count without its unit
        counts, decimals = values.cast(pa.int64()).to_pylist(), _DECIMALS_OF_UNIT[kind.unit]
        return pa.array(["" if count is None else _hours(count, decimals) for count in counts])
    try:
        cells = pc.fill_null(values.cast(pa.string()), "")
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # nested, or bytes that are no text
        return pa.array(map(spelt, values.to_pylist()), pa.string())
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        return pc.replace_substring_regex(cells, r"\.0+(\D|$)", r"\1")
    return cells


def without(cells: Any, is_unwanted: Any) -> Any:
    """The cells, with nulls in place of the unwanted ones."""
    # Given one null for all, older PyArrow garbles a slice of strings (apache/arrow#49410).
    return pc.if_else(is_unwanted, pa.nulls(len(cells), cells.type), cells)


def spelt(value: Any) -> str:
    """A value as text. Lists and records become JSON."""
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def _hours(count: int, decimals: int) -> str:
    """A duration as a spreadsheet shows it, such as 26:30:00."""
    seconds, fraction = divmod(abs(count), 10**decimals)
    whole = f"{'-' * (count < 0)}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{whole}.{fraction:0{decimals}}".rstrip("0") if fraction else whole


def is_real(kind: Any) -> bool:
    tests = pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal
    return any(test(kind) for test in tests)


def reals(data: Any) -> Numbers:
    """The numbers, with NaN for a gap. Floats keep their width, and bytes may be packed bits."""
    if isinstance(data, np.ndarray):
        return data
    if not pa.types.is_floating(data.type) and data.type != pa.uint8():
        data = data.cast(pa.float64(), safe=False)
    return np.asarray(data)


def holds_floats_in_lists(kind: Any) -> bool:
    tests = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list
    return any(test(kind) for test in tests) and pa.types.is_floating(kind.value_type)


def vectors_in_lists(data: Any) -> Numbers | None:
    """A row for each list of numbers, with NaN for a list that is absent or of another length."""
    if isinstance(data.type, pa.BaseExtensionType):  # a tensor
        data = pa.chunked_array([chunk.storage for chunk in data.chunks])
    if "list" not in str(data.type).partition("<")[0] or not is_real(data.type.value_type):
        return None
    lengths = np.asarray(pc.fill_null(pc.list_value_length(data), 0))
    usual = int(np.bincount(lengths, lengths > 0).argmax())
    is_odd = lengths != usual
    # Whole numbers in lists of many lengths are tokens or tags.
    if not usual or (pa.types.is_integer(data.type.value_type) and is_odd.mean() >= 0.5):
        return None
    if not is_odd.any():
        return reals(pc.list_flatten(data)).reshape(-1, usual)
    values = np.full((len(data), usual), np.nan)
    values[~is_odd] = reals(pc.list_flatten(data.filter(~is_odd))).reshape(-1, usual)
    return values


def vectors_in_text(cells: Any) -> Numbers | None:
    """The same for lists as Python prints them, [1.5, 2.0], or as NumPy does, [1.5 2. ]."""
    # NumPy prints a long vector with "..." for its middle. It is a vector, but its values are lost.
    pattern = rf"^\[\s*(?:(?:{_COMPONENT}|\.\.\.)[\s,]+)*{_COMPONENT}\s*\]$"
    cells = without(cells, pc.invert(pc.match_substring_regex(cells, pattern)))
    for old, new in ((",", " "), ("...", "nan")):
        cells = pc.replace_substring(cells, old, new)
    lists = pc.ascii_split_whitespace(pc.ascii_trim(cells, "[] \t\r\n"))
    is_whole = not pc.any(pc.match_substring_regex(cells, "[.eEn]")).as_py()
    with suppress(pa.ArrowInvalid):  # a whole number may be too large
        return vectors_in_lists(lists.cast(pa.list_(pa.int64() if is_whole else pa.float64())))
    return None


def without_views(kind: Any) -> Any:
    """The type with plain strings and bytes for Polars' views, which few Arrow kernels take."""

    def plain(field: Any) -> Any:
        return field.with_type(without_views(field.type))

    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, without_views(kind.value_type), kind.ordered)
    if pa.types.is_struct(kind):
        return pa.struct(map(plain, kind))
    if pa.types.is_large_list(kind):
        return pa.large_list(plain(kind.value_field))
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(plain(kind.value_field), getattr(kind, "list_size", -1))
    return {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(str(kind), kind)


def exact_array(values: list[Any]) -> Any:
    """The values as an Arrow array that holds each exactly, or None if no one type does."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1 and kinds != {int, float}:
        return None
    for kind in [None, pa.uint64()] if kinds == {int} else [None]:
        with suppress(pa.ArrowException, OverflowError):
            array = pa.array(values, kind)
            # Arrow gives each record the fields of all, and Parquet cannot hold one with none.
            name = str(array.type)
            if "struct" not in name or ("struct<>" not in name and array.to_pylist() == values):
                return array
    return None
