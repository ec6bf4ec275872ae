"""What every file format is read into, and what is then clustered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlinkage._input.metrics.gower import Coding
from fastlinkage._util.types import Names, Numbers

Row = tuple[int, list[str]]  # a line number, and its cells
Cells: TypeAlias = Any  # an Arrow array of strings, with no nulls

# Why a column is no feature.
TEXT, EMPTY, IDENTIFIER, ROW_NUMBERS = "text", "empty", "an identifier", "row numbers"
NOT_CHOSEN, RESULT = "not chosen", "an earlier result"
# The columns that --append adds.
CLUSTER, IS_CENTER, DISTANCE = "cluster", "is_center", "distance_to_center"
SIZE, COVERING_RADIUS, MAX_DISTANCE = "size", "covering_radius_so_far", "max_distance"
DISTANCE_TO_CLUSTER = "distance_to_cluster"
APPENDED = (
    [CLUSTER, IS_CENTER, DISTANCE],
    [CLUSTER, SIZE, COVERING_RADIUS, MAX_DISTANCE],
    [CLUSTER, SIZE, MAX_DISTANCE],
    [CLUSTER, DISTANCE_TO_CLUSTER],
)


@dataclass(eq=False)
class Column:
    """`values` are its numbers, with NaN for a gap, if the file or the parser gave any."""

    place: int  # from 1
    title: str | None  # None if the file has no header
    load: Callable[[], Cells]
    values: Numbers | None = None
    reason: str | None = None  # if the file's types say that it is no feature
    offset: int | None = None  # its place in the sheet's block
    vector: str | None = None  # the column of vectors that it is a part of
    levels: list[str] | None = None  # its categories, if the file gives them an order

    @cached_property
    def cells(self) -> Cells:
        return self.load()

    @property
    def label(self) -> str:
        return " ".join(self.title.split()) if self.title else f"column {self.place}"


@dataclass
class Sheet:
    columns: list[Column]
    size: int
    # The file's own rows and columns, as an Arrow table. It may read the file again.
    original: Callable[[], Any]
    where: Callable[[int], str] = lambda row: f"row {row + 1}"
    block: Numbers | None = None  # columns of numbers side by side, so that they need no copy
    decimal: str | None = None
    delimiter: str | None = None
    is_typed: bool = False
    notes: list[str] = field(default_factory=list)

    def cell(self, row: int, column: Column) -> str:
        return f"{self.where(row)}, column {repr(column.title) if column.title else column.place}"

    def choice(self, *columns: Column) -> str:
        """These columns in an option, by place. A number could be a title, but a range not."""
        titles, places = {column.title for column in self.columns}, [c.place for c in columns]
        if len(places) > 1 and places == list(range(places[0], places[-1] + 1)):
            return f"{places[0]}-{places[-1]}"
        return ",".join(f"{k}-{k}" if str(k) in titles else str(k) for k in places)

    def sliced(self, first: int, last: int) -> "Sheet":
        def part(column: Column) -> Column:
            values = None if column.values is None else column.values[first:last]
            return replace(column, load=lambda: column.cells[first:last], values=values)

        return replace(
            self,
            columns=[part(column) for column in self.columns],
            size=last - first,
            original=lambda: self.original()[first:last],
            where=lambda row: self.where(row + first),
            block=None if self.block is None else self.block[first:last],
        )


@dataclass(frozen=True)
class Source:
    """Features: dense, sparse or packed. Or, if `columns` is None, a matrix or a graph."""

    values: Any
    size: int
    labels: Cells | None = None  # the rows' names
    columns: list[str] | None = None
    name_column: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # each column's reason
    notes: list[str] = field(default_factory=list)
    sheet: Sheet | None = None  # if its rows are those that are clustered
    n_pairs: int | None = None  # if the file lists pairs
    metric: str | None = None  # the default, if the format has its own
    codings: Sequence[Coding] = ()  # for Gower's distance, what each column's numbers stand for

    @cached_property
    def name_cells(self) -> Cells:
        return as_text(np.arange(1, self.size + 1)) if self.labels is None else self.labels

    @cached_property
    def names(self) -> Names:
        return np.asarray(self.name_cells.to_numpy(zero_copy_only=False))


def as_text(values: Any) -> Cells:
    """Any array as strings, with an empty one for a gap."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.array(values)
    try:
        return pc.fill_null(values.cast(pa.string()), "")
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # nested, or bytes that are no text
        return pa.array(["" if value is None else str(value) for value in values.to_pylist()])


def numbered_columns(count: int) -> list[str]:
    return [f"column {place}" for place in range(1, count + 1)]


def listed(items: Sequence[str], most: int = 16) -> str:
    if len(items) > most:
        items = [*items[:6], f"... {len(items) - 8:,} more ...", *items[-2:]]
    return ", ".join(items)
