"""Matrices: finding one in a table, and turning it into distances."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastlinkage._input.arrays import Table, tile_ranges
from fastlinkage._input.kinds import Kind, appearance
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Numbers
from fastlinkage.cli._arrow import as_text
from fastlinkage.cli._reading.lookup import only
from fastlinkage.cli._reading.request import Request
from fastlinkage.cli._reading.sheet import Column, Sheet, Source, advice_to_skip
from fastlinkage.cli._reading.values import read_numbers

# Identities of genomes, such as FastANI's, are percentages from about here up.
_MIN_IDENTITY = 60
# Scores that all lie below this are unlikely to be percentages.
_MIN_PERCENTAGE = 20
# A diagonal may have been written to three digits, and a cosine computed in float32.
_DIAGONAL_ROUNDING, _FLOAT32_ROUNDING = 1e-3, 1e-6
# A metric is taken at its word, but not to measure distances between rows of distances.
_GIVEN = Kind.DISTANCES, Kind.TRIANGLE, Kind.ASYMMETRIC, Kind.SIMILARITIES


def labelled_matrix(sheet: Sheet, request: Request) -> Source | None:
    """The matrix, if the titles of the columns are the names of the rows."""
    n = sheet.size
    if not 2 <= n < 2 * len(sheet.columns) or request.columns or not sheet.columns[1:]:
        return None
    # pandas puts a frame's index last in a Parquet file.
    ends = sheet.columns[0], sheet.columns[-1]
    for name_column in ends if request.names is None else [only(sheet, request.names, "--names")]:
        others = [column for column in sheet.columns if column is not name_column]
        if name_column.is_plain and not any(
            re.fullmatch(r"X?[\d.]+", column.title or "") for column in others[:2]
        ):
            continue
        names = name_column.cells.to_pylist()
        matches = _titled_as(names, others)
        columns = [column for column in matches if column is not None]
        if 2 * len(columns) > n:
            break
    else:
        return None
    # The rows and the columns of a table of features can merely be counted alike.
    is_counted = all(map(str.isdecimal, names)) and not request.has_distances
    is_measured = request.metric not in (None, "precomputed")
    if len(columns) < n:
        if is_counted or is_measured:
            return None
        extra = [row for row, column in enumerate(matches) if column is None]
        lines = sheet.lines if len(columns) == len(others) else None
        advice = "" if lines is None else advice_to_skip(lines[extra], names[extra[0]])
        raise ValueError(
            "its titles are the names of its rows, as in a distance matrix, but no column is "
            f"titled {names[extra[0]]!r}{advice}. If it holds features, pass --metric euclidean"
        )
    left_out = {column.label: "no row's name" for column in others}
    for column in columns:
        left_out.pop(column.label, None)
    if is_counted and left_out:
        return None
    values = read_numbers(sheet, columns)
    if is_counted or is_measured:
        with Job(request.jobs, False) as job:
            if appearance(Table(values), job) not in _GIVEN[: 2 if is_measured else None]:
                return None
    return Source(values, n, name_column.cells, None, None, left_out, sheet.notes, sheet, columns)


def _titled_as(names: Sequence[str], columns: list[Column]) -> list[Column | None]:
    """For each name, the column of that title. Repeated names are matched in order."""
    # R rewrites titles, but not row names, as identifiers: "1-a" becomes "X1.a".
    for key in (str, lambda name: re.sub(r"^x(?=\d)|[\W_]", "", name.lower())):
        by_title: dict[str, list[Column]] = {}
        for column in reversed(columns):
            if column.title:
                by_title.setdefault(key(column.title), []).append(column)
        matches = [found.pop() if (found := by_title.get(key(name))) else None for name in names]
        if all(matches):
            break
    return matches


def as_distances(source: Source, request: Request) -> Source:
    """A square or condensed matrix, whole, with a zero diagonal and no gap."""
    values, labels = source.values, source.labels
    if not isinstance(values, np.ndarray) or values.shape[1:] not in ((), values.shape[:1]):
        raise ValueError(
            f"it has {values.shape[0]:,} rows and {values.shape[1]:,} columns of numbers, so it "
            "is no square matrix. If it lists pairs, pass --pairs"
            + ". If its columns are sites, pass --site-table"
            * (request.command == "centers")
        )
    request.refuse("a matrix, with one value for each direction", "repeats")
    if labels is None and source.sheet and source.sheet.columns[0].title and source.columns:
        labels = as_text(source.columns)
    source = replace(source, labels=labels, columns=None)
    absent = request.missing if isinstance(request.missing, float) else np.inf
    if values.ndim == 1:
        if request.similarity is not None:
            values = from_similarities(values, np.empty(0), source, request)
        if request.missing is not None:
            values = np.where(np.isfinite(values), values, absent)
        return replace(source, values=values)

    diagonal = as_decimals(values.diagonal()).astype(float)
    is_changed = request.similarity is not None or request.symmetrize or absent < np.inf
    if not is_changed and not np.isnan(values.min()):
        return source
    values = as_decimals(values) if request.similarity is not None else values
    values = values if values.flags.writeable and values.dtype == float else values.astype(float)
    _fill_mirror_images(values, bool(request.symmetrize))
    np.fill_diagonal(values, np.nan)
    values = from_similarities(values, diagonal[~np.isnan(diagonal)], source, request)
    np.fill_diagonal(values, np.nan_to_num(diagonal) if request.similarity is None else 0)
    if request.missing is not None:
        values[~np.isfinite(values)] = absent
    elif np.isnan(values.min()):
        pair = source.names[np.argwhere(np.isnan(values))[0]]
        advice = (
            f"To put such pairs as far apart as any, pass --missing {np.nanmax(values):g}"
            if request.command == "centers"
            else "To use the pairs that are present, pass --missing ignore. To keep the others "
            "apart, pass --missing inf"
        )
        raise ValueError(f"it has no value for {pair[0]!r} and {pair[1]!r}. {advice}")
    return replace(source, values=values)


def _fill_mirror_images(values: Floats, average: bool) -> None:
    """Fill each gap, and a whole triangle of zeros, from the other triangle."""
    tiles = [(values[a:b], values[:, a:b].T) for a, b in tile_ranges(*values.shape)]
    for band, mirror in tiles:
        np.copyto(band, mirror, where=np.isnan(band))
    for side in (values, values.T):
        if len(values) > 2 and not any(row[k:].any() for k, row in enumerate(side, 1)):
            for k, row in enumerate(side):
                row[k + 1 :] = side[k + 1 :, k]
    for band, mirror in tiles if average else ():
        band[:] = mirror[:] = band / 2 + mirror / 2


def from_similarities(
    values: Numbers, diagonal: Floats, source: Source, request: Request
) -> Numbers:
    """The distances, from the values of different items and those of items with themselves."""
    low, high = (float(f.reduce(values, None)) if values.size else 0 for f in (np.fmin, np.fmax))
    top = request.similarity
    if top is None:
        if not len(diagonal) and request.metric is None and _MIN_IDENTITY <= low <= high <= 100:
            raise ValueError(
                f"it has no diagonal, and its values run from {low:g} to {high:g}. If they are "
                "percentages of identity, pass --similarity 100. If they are distances, pass "
                "--metric precomputed"
            )
        return values
    if math.isnan(top):
        if not len(diagonal) or not np.allclose(
            diagonal, diagonal[0], rtol=_DIAGONAL_ROUNDING, atol=0
        ):
            raise ValueError(
                "it has no constant diagonal to give the similarity of an item to itself: state "
                f"that, as in --similarity {likely_top(low, high)}"
            )
        top = float(diagonal.max())
    if high > top + _FLOAT32_ROUNDING * abs(top):
        raise ValueError(
            f"a similarity of {high:g} is above that of an item to itself, {top:g}. If these are "
            f"distances, leave out --similarity; if not, pass --similarity {high}"
        )
    source.notes.append(
        f"each distance is {top:g} less a similarity, so a similarity of {0.95 * top:g} is "
        f"--threshold {0.05 * top:g}"
    )
    distances: Numbers = np.subtract(top, as_decimals(values), dtype=float)
    return np.maximum(distances, 0, out=distances)


def likely_top(low: float, high: float) -> float:
    """The similarity of an item to itself, going by the range of the others."""
    return 1 if high <= 1 else 100 if low >= 0 and _MIN_PERCENTAGE <= high <= 100 else high


def as_decimals(values: Numbers) -> Numbers:
    """Narrow floats as the short decimals that they stand for: 0.95, and not 0.949999988."""
    if values.dtype.kind != "f" or values.dtype.itemsize >= 8 or not values.size:
        return values
    wide = values.astype(float)
    n_whole_digits = np.ceil(np.log10(np.fmax.reduce(abs(wide), None, initial=1))).clip(max=6)
    short = wide.round(np.finfo(values.dtype).precision - int(n_whole_digits))
    return np.where(short.astype(values.dtype) == values, short, wide)
