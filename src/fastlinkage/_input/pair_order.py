"""The two orders in which a flat list of distances may give the pairs."""

from dataclasses import replace

import numpy as np

from fastlinkage._input.arrays import Table
from fastlinkage._input.graph import is_graph
from fastlinkage._input.kinds import as_given, is_precomputed
from fastlinkage._input.precomputed import rows_with_pairs
from fastlinkage._neighbors.all_pairs import condensed_places
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, MetricLike


def in_pdist_order(X: Data, metric: MetricLike, order: str | None, job: Job) -> Data:
    """`X`, with its pairs in SciPy's order if it is a flat list. Such a list must state its order.

    RDKit's users hold lists of the lower triangle, and nothing in the numbers tells the two apart.
    """
    given = X if is_graph(X, metric) else as_given(X, metric)
    if not isinstance(given, Table) or not (
        given.is_flat_numbers or (given.is_series and is_precomputed(metric))
    ):
        if order is not None:
            raise ValueError("order applies only to a flat list of distances: leave it out")
        return given
    if (n := rows_with_pairs(len(given.values))) is None:
        return given  # The caller refuses it for its length.
    if order is None:
        raise InputError(
            "X is a flat list of distances, whose pairs may be in either of two orders",
            Remedy("If it was made for RDKit, row by row below the diagonal", 'pass order="rdkit"'),
            Remedy("If it came from pdist", 'pass order="pdist"'),
        )
    if arguments.one_of("order", order, ("rdkit", "pdist")) == "pdist":
        return given
    job.memory.require(given.values.nbytes, "A copy of X in the order of pdist", n, 2)
    values, start = np.empty_like(given.values), 0
    for row in range(1, n):
        places = condensed_places(n, np.arange(row), np.full(row, row))
        values[places] = given.values[start : start + row]
        start += row
    return replace(given, values=values)
