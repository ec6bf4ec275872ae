"""The campaign's check of the reader: a table, however spelt, gives its values or an error."""

import csv
import io
import tempfile
from pathlib import Path

import numpy as np
from cases import pick
from fuzz import is_deliberate

from fastlinkage.cli._parser import parse
from fastlinkage.cli._reading import read, text

NAMES = [
    "Ada",
    "Bø, Jr",
    'the "Cy"',
    "Di; Ed",
    "a|b",
    "two\nlines",
    "O'Neil",
    "#1 shop",
    "😀",
    "5 star",
]
# Each writes a number with a decimal point, and says by what the written one is multiplied.
STYLES = {
    "plain": ("{:.2f}", 1),
    "short": ("{:.10g}", 1),
    "three places": ("{:.3f}", 1),
    "exponent": ("{:.9E}", 1),
    "grouped": ("{:,.2f}", 1),
    "short and grouped": ("{:,.10g}", 1),
    "money": ("{:,.2f} €", 1),
    "padded": ("{:12.2f}", 1),
    "percent": ("{:.2f}%", 0.01),
}


def draw_feature(rng, n, mark, blanks):
    """Its cells and values. Its first rows may be whole and small, unlike the rest."""
    style, factor = STYLES[pick(rng, [*STYLES, "short", "short"])]
    values = (rng.normal(pick(rng, [0, 5]), size=n) * pick(rng, [1, 30, 900, 1e5])).round(2)
    first = pick(rng, [0, 0, int(rng.integers(n)), n])
    values[:first] = values[:first].round() % pick(rng, [7, 900, 9000])
    cells = np.array([style.format(value) for value in values], object)
    if mark == ",":
        cells[:] = [cell.translate(str.maketrans(".,", ",.")) for cell in cells]
    if blanks:
        rows = rng.integers(pick(rng, [1, n - 1]), n, size=2)
        cells[rows], values[rows] = pick(rng, blanks), np.nan
    return cells, values * factor


def written(rng, rows, delimiter):
    file = io.StringIO()
    end, quoting = pick(rng, ["\n", "\r\n"]), pick(rng, [csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL])
    if rng.random() < 0.2:
        rows.insert(rng.integers(1, len(rows)), pick(rng, [[], [""] * len(rows[0])]))
    above = pick(rng, [[], [], [["Sales by shop"], []], [["# exported on Monday"]]])
    below = pick(rng, [[], [], [[], ["Source: our own survey"]]])
    csv.writer(file, delimiter=delimiter, lineterminator=end, quoting=quoting).writerows(
        above + rows + below
    )
    return file.getvalue().encode(pick(rng, ["utf-8", "utf-8-sig"]))


def check_table(rng, note, monkeypatch):
    is_long = rng.random() < 0.3
    n = int(rng.integers(900, 1500) if is_long else rng.integers(3, 30))
    # The decoder reads 8,192 bytes ahead, and half a piece must be more than that.
    monkeypatch.setattr(text, "_MIN_PIECE_BYTES", 17_000)
    monkeypatch.setattr(text, "_PIECE_LINES", 1)
    delimiter, mark = pick(rng, [",.", ",.", ",,", ";,", ";,", ";.", "\t.", "\t,", "|."])
    blanks = pick(rng, [[], [], ["", "NA", "#N/A", "-"]])
    names = [f"{NAMES[k]} {row}" for row, k in enumerate(rng.integers(pick(rng, [1, 10]), size=n))]
    features = {f"size {k}": draw_feature(rng, n, mark, blanks) for k in range(rng.integers(1, 5))}
    columns = {title: cells for title, (cells, _) in features.items()}
    if rng.random() < 0.5:
        columns["remark"] = rng.choice(
            ["fine", "up by 1,5", "", "2.5 kg"], n, p=[0.7, 0.1, 0.1, 0.1]
        )
        columns["remark"][0] = "fine"
        columns["opened"] = [f"{day}.03.2021" for day in rng.integers(1, 29, n)]
    titles = ["shop", *rng.permutation(list(columns)).tolist()]
    rows = [titles, *zip(names, *map(columns.get, titles[1:]), strict=True)]
    content = written(rng, rows, delimiter)
    note(content[:300])
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, pick(rng, ["table.csv", "table.txt"]))).write_bytes(content)
        try:
            source = read(parse(["tree", str(path), *["--omit-missing"] * bool(blanks)]))
        except ValueError as error:
            if not is_deliberate(error):
                raise
            return "table, refused"
    assert source.columns == [title for title in titles if title in features]
    assert source.names.tolist() == names
    expected = np.column_stack([features[title][1] for title in source.columns])
    np.testing.assert_allclose(source.values, expected, 1e-15)
    return f"table in {'pieces' if is_long else 'one piece'}"
