"""From what was read to what the library is given, with notes on what may mislead."""

from argparse import Namespace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from fastlinkage._input.arrays import Table, tile_ranges
from fastlinkage._input.edge_list import EdgeList
from fastlinkage._input.kinds import kind_of
from fastlinkage._runtime.job import Job
from fastlinkage._util.sampling import evenly_spaced
from fastlinkage._util.types import Numbers
from fastlinkage.cli._geography import radians
from fastlinkage.cli._sheet import Source, listed

# Under these, a column counts for as much as it varies.
_BY_SPREAD = (None, "euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski")
_BY_SIZE = ("cosine", "correlation", "braycurtis")
_SAMPLE_CELLS = 1 << 20


def prepared(source: Source, options: Namespace) -> tuple[Any, str | None]:
    """`X`, and its metric."""
    values, metric = source.values, options.metric or source.metric
    if options.k is not None and options.k > source.size:
        raise ValueError(f"-k {options.k} is more than the number of rows, {source.size}")
    _note_repeated_names(source)
    numbers = np.arange(1, source.size + 1)  # for messages
    if source.columns is None:
        if options.standardize or metric not in (None, "precomputed"):
            option = "--standardize" if options.standardize else f"--metric {metric}"
            what = "a distance matrix" if source.n_pairs is None else "a list of pairs"
            raise ValueError(f"the file is {what}, so {option} does not apply: leave it out")
        if isinstance(values, EdgeList):
            return values, "precomputed"
        return Table(values, source.names, source.names.tolist(), numbers), "precomputed"
    if not isinstance(values, np.ndarray):
        return values, metric
    if metric == "haversine":
        if options.standardize or values.shape[1] != 2:
            raise ValueError(
                "--metric haversine needs --columns LATITUDE,LONGITUDE, unstandardized"
            )
        values = radians(values, source.columns, source.names)
    elif options.standardize:
        # Scaling would hide a matrix from the library.
        with Job(options.jobs, False) as job:
            kind_of(Table(values), metric, job)
        values, metric = _standardized(values), metric or "euclidean"
    elif metric in (*_BY_SPREAD, *_BY_SIZE):
        _note_deciding_columns(source, source.columns, metric in _BY_SPREAD)
    return Table(values, source.names, source.columns, numbers), metric


def _note_repeated_names(source: Source) -> None:
    if source.labels is None or len(source.labels.unique()) == source.size:
        return
    names, counts = pc.value_counts(source.labels).flatten()
    repeated = names.filter(pc.greater(counts, 1))
    source.notes.append(
        f"{len(repeated):,} of the names stand for more than one row, such as "
        f"{repeated[0].as_py()[:40]!r}; the result has the rows in the file's order"
    )


def _note_deciding_columns(source: Source, titles: list[str], is_centred: bool) -> None:
    """Report up to three columns that dwarf all the others."""
    n, width = source.values.shape
    rows = evenly_spaced(min(n, max(_SAMPLE_CELLS // width, 3)), n)
    with np.errstate(all="ignore"):
        sample = source.values[rows].astype(float)
        sample /= np.abs(sample).max()
        weights = sample.var(axis=0) if is_centred else np.square(sample).mean(axis=0)
        order = np.argsort(-weights)[: np.count_nonzero(weights)]
        shares = np.cumsum(weights[order]) / weights.sum()
    for count in range(1, min(4, len(order))):
        if shares[count - 1] >= 0.95 and weights[order[count - 1]] >= 25 * weights[order[count]]:
            source.notes.append(
                f"the distances are decided by {listed([titles[k] for k in sorted(order[:count])])}"
                f" alone, with {np.floor(1000 * shares[count - 1]) / 10:g}% of the "
                f"{'variance' if is_centred else 'sum of squares'}: to give each column an equal "
                "say, pass --standardize, or choose other --columns"
            )
            return


def _standardized(values: Numbers) -> Numbers:
    if not np.isfinite(values).all():
        return values  # the library names the cell
    # Brought near one first, so that the squares stay in range.
    exponents = np.frexp(np.abs(values, dtype=np.float64).max(axis=0))[1]
    scaled = np.ldexp(values, -exponents, dtype=np.float64)
    scaled -= scaled[0]  # exactly zero in a constant column, which its mean may not leave
    scaled -= scaled.mean(axis=0)
    spreads = scaled.std(axis=0)
    scaled /= np.where(spreads > 0, spreads, 1)
    return np.asarray(scaled)


def distance_range(values: Any) -> list[float] | None:
    """The least and the greatest finite distance between two items, in a matrix or a graph."""
    values = values.weights if isinstance(values, EdgeList) else values
    low, high = np.inf, -np.inf
    for first, last in tile_ranges(len(values), len(values) if values.ndim == 2 else 1):
        band = values[first:last]
        if values.ndim == 2:
            # One triangle may be empty.
            band = np.maximum(band, values[:, first:last].T, dtype=float)
            np.fill_diagonal(band[:, first:], np.nan)
        finite = band[np.isfinite(band)].astype(float)
        low, high = finite.min(initial=low), finite.max(initial=high)
    return [float(low), float(high)] if low <= high else None
