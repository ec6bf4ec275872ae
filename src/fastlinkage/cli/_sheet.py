"""What every file format is read into, and what is then clustered."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fastlinkage._util.types import Reals

Row = tuple[int, list[str]]  # a line number, and the cells without their outer spaces


@dataclass(frozen=True)
class Column:
    """Cells of text; or, where the format has types, `values` and no cells."""

    place: int  # from 1
    title: str | None  # None if the file has no header
    cells: Sequence[str] = ()
    values: Reals | None = None

    @property
    def label(self) -> str:
        return " ".join(self.title.split()) if self.title else f"column {self.place}"

    def texts(self) -> Sequence[str]:
        return self.cells if self.values is None else [str(x) for x in self.values.tolist()]


@dataclass(frozen=True)
class Sheet:
    columns: list[Column]
    lines: Sequence[int]  # each row's place in the file, from 1
    line_word: str = "row"
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)

    def cell(self, row: int, column: Column) -> str:
        title = repr(column.title) if column.title else column.place
        return f"{self.line_word} {self.lines[row]}, column {title}"


@dataclass(frozen=True)
class Source:
    """Features; or distances, square or condensed, in which case `columns` is None."""

    values: Reals
    names: Sequence[str]
    columns: list[str] | None
    name_column: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # each column's reason
    notes: list[str] = field(default_factory=list)


def numbered(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
