"""Distances from customers to sites, as a table with a column for each site."""

import math
from dataclasses import replace

import numpy as np

from fastlinkage._input.site_tables import NamedSparse
from fastlinkage._util.extras import optional_import
from fastlinkage._util.types import Floats, Indices, Numbers
from fastlinkage.cli._reading.graphs import one_value_each
from fastlinkage.cli._reading.request import Request
from fastlinkage.cli._reading.sheet import Source

# A list is made a dense table if that has at most so many cells, or so many for each line.
_MAX_DENSE_CELLS, _MAX_CELLS_PER_PAIR = 10_000_000, 4


def listed_sites(source: Source, cells: Indices, values: Numbers, request: Request) -> Source:
    """`source` has the customers and the sites, and `cells` a place in each for each value."""
    request.refuse("a list of customers and sites", "similarity", "symmetrize", "append")
    sites = source.columns or []
    n, width, is_present = source.size, len(sites), np.isfinite(values)

    def named(key: int) -> str:
        return f"{source.names[key // width]!r} and {sites[key % width]!r}"

    keys = cells[is_present, 0] * width + cells[is_present, 1]
    keys, lengths = one_value_each(keys, values[is_present].astype(float), request.repeats, named)
    absent = _absent_distance(source, n * width - len(keys), request)
    if absent < math.inf or n * width <= max(_MAX_DENSE_CELLS, _MAX_CELLS_PER_PAIR * len(keys)):
        table: Floats = np.full((n, width), absent)
        table.flat[keys] = lengths
        return replace(source, values=table, n_pairs=len(keys), has_sites=True)
    sparse = optional_import("scipy.sparse", "scipy", "A long list of customers and sites")
    matrix = sparse.coo_array((lengths, np.divmod(keys, width)), (n, width))
    named_matrix = NamedSparse(matrix, source.names, sites)
    return replace(source, values=named_matrix, n_pairs=len(keys), has_sites=True)


def tabled_sites(source: Source, request: Request) -> Source:
    request.refuse("a table of customers by sites", "similarity", "symmetrize", "repeats")
    if not source.has_measures:
        raise ValueError("--site-table needs a row for each customer, and a column for each site")
    is_absent = np.isnan(source.values)
    if is_absent.any() and request.missing is None:
        row, place = np.argwhere(is_absent)[0]
        raise ValueError(
            f"it has no distance from {source.names[row]!r} to {(source.columns or [])[place]!r}. "
            "If such a site cannot serve the customer, pass --missing inf"
        )
    absent = _absent_distance(source, int(is_absent.sum()), request)
    values = np.where(is_absent, absent, source.values) if is_absent.any() else source.values
    return replace(source, values=values, has_sites=True)


def _absent_distance(source: Source, n_absent: int, request: Request) -> float:
    if n_absent and request.missing is None:
        source.notes.append(
            f"{n_absent:,} pairs have no distance, so there the site cannot serve the customer: "
            "--missing changes that"
        )
    return request.missing if isinstance(request.missing, float) else math.inf
