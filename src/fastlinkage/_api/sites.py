"""Reading `candidates` and `existing`, for `cover` and `solve`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastlinkage._api.new_rows import OldRows, columns_of, stacked
from fastlinkage._input.arrays import Table, is_sparse
from fastlinkage._input.bit_rows import PackedBits
from fastlinkage._input.dataset import Dataset, Rows, describe, describe_features, values_of
from fastlinkage._input.graph import is_graph
from fastlinkage._input.kinds import AS_FEATURES, Given, as_given, is_precomputed
from fastlinkage._input.labels import NO_CLUSTER, require_same_order
from fastlinkage._input.measurement import Measurement
from fastlinkage._input.metrics import check_keywords
from fastlinkage._input.questions import check_question
from fastlinkage._input.site_distances import MeasuredDistances, RowsAsSites, SiteDistances
from fastlinkage._input.site_tables import read_site_table
from fastlinkage._input.weights import checked_weights
from fastlinkage._runtime.job import Job
from fastlinkage._solver.demand import Demand
from fastlinkage._solver.site_search import Service
from fastlinkage._util import arguments
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, Floats, Indices, MetricLike, Names

_MAX_ROWS_NAMED = 5
_AS_TABLE = Remedy(
    "If it holds the distances from rows to sites",
    'pass metric="precomputed", candidates="columns"',
)


@dataclass(frozen=True)
class Sites:
    """The sites of one call. The candidates come first, in the order that they were given.

    The existing sites follow them, unless they are among the columns of a table.
    """

    distances: SiteDistances
    n_candidates: int
    existing: Indices
    measurement: Measurement
    names: Names | None
    candidate_names: Names | None
    existing_names: Names | None
    # Where each site is, if two columns were measured.
    points: Floats | None = None

    @property
    def n_free(self) -> int:
        """The number of candidates that are not open already."""
        return self.distances.n_sites - len(np.unique(self.existing))

    def result_fields(self, centers: Indices, limit: float) -> dict[str, Any]:
        """Label each row with its nearest open site, and give what both kinds of result hold."""
        rows, n_existing = np.arange(self.distances.n_rows), len(self.existing)
        # The existing sites are searched first, so that they win ties, but are numbered last.
        places, distances = self.distances.nearest(rows, np.append(self.existing, centers))
        labels = np.where(places < n_existing, places + len(centers), places - n_existing)
        labels[(distances > limit) | np.isinf(distances)] = NO_CLUSTER
        return {
            "labels": labels,
            "distances": distances,
            "names": self.names,
            "candidate_names": self.candidate_names,
            "existing_names": self.existing_names,
            "_measurement": self.measurement,
            "_n_candidates": self.n_candidates,
            "_existing": self.existing,
            "_points": self.points,
        }


def describe_sites(
    X: Data,
    candidates: Data,
    existing: Data,
    metric: MetricLike,
    parameters: Mapping[str, Any],
    job: Job,
    radius: float | None = None,
) -> Sites:
    if isinstance(candidates, str):
        arguments.one_of("candidates", candidates, ("columns",))
        if metric is not None and not is_precomputed(metric):
            raise ValueError(
                'candidates="columns" says that X holds distances, so metric must be '
                f'"precomputed", not {metric!r}'
            )
        check_keywords(parameters, (), "a table of distances")
        return _of_table(X, existing, job)
    if not (is_precomputed(metric) or is_graph(X, metric)):
        given = as_given(X, metric)
        dataset = describe(given, metric, parameters, job)
        if dataset.metric is not None:
            check_question(dataset, radius=radius)
            measurement = Measurement.of(dataset, metric, parameters)
            return _of_rows(dataset, columns_of(given), candidates, existing, measurement, job)
    raise InputError(
        "X holds distances, so its sites must be the columns of a table",
        Remedy("", f"{_AS_TABLE.python}, and existing as column numbers"),
    )


def refuse_table_of_sites(X: Data, metric: MetricLike) -> None:
    """In a call with no candidates, given distances must be among the rows themselves."""
    if not is_precomputed(metric) or (is_graph(X, metric) and not is_sparse(X)):
        return
    # Only a list has to be read to find its shape.
    shape = X.shape if hasattr(X, "shape") else values_of(as_given(X)).shape
    if len(shape) == 2 and shape[0] != shape[1]:
        raise InputError(
            f"precomputed distances need a square matrix, but X has shape {tuple(shape)}",
            _AS_TABLE,
            AS_FEATURES,
        )


def checked_demand(weights: Data, outliers: float, n_rows: int, names: Names | None) -> Demand:
    require_same_order(names, weights, "weights")
    return Demand.of(checked_weights(weights, n_rows, allows_zero=True), outliers)


def require_reach(
    service: Service, limit: float, demand: Demand, weights: Data, names: Names | None
) -> None:
    """Refuse a problem in which more rows are out of every site's reach than may be left out."""
    gaps = service.least_gaps
    (rows,) = (gaps > limit).nonzero()
    if demand.excuses(rows):
        return
    table = Table(gaps, names)
    listed = ", ".join(table.row(row) for row in rows[:_MAX_ROWS_NAMED])
    if len(rows) > _MAX_ROWS_NAMED:
        listed += f" and {len(rows) - _MAX_ROWS_NAMED:,} more"
    remedies = []
    if (outliers := _outliers_for(rows, len(gaps), weights)) is not None:
        condition = f"To leave {'it' if len(rows) == 1 else 'them'} out"
        remedies.append(
            Remedy(condition, f"pass outliers={outliers}", f"pass --outliers {outliers}")
        )
    if (radius := demand.radius_of(gaps)) < math.inf:
        advice = f"pass a radius of at least {radius!r}", "pass a greater --radius"
        remedies.append(Remedy("Otherwise" if remedies else "", *advice))
    else:
        remedies.append(Remedy("Otherwise" if remedies else "", "add sites", "add sites"))
    beyond = ", which is more than outliers allows" if demand.allowance else ""
    raise InputError(f"no site reaches {listed}{beyond}", *remedies)


def _outliers_for(rows: Indices, n_rows: int, weights: Data) -> str | None:
    """A value of `outliers` that allows for these rows, if there is one."""
    if weights is None:
        return str(len(rows)) if len(rows) < n_rows else None
    values = checked_weights(weights, n_rows, allows_zero=True)
    millionths = math.floor(1e6 * values[rows].sum() / values.sum()) + 1
    return f"{millionths / 1e6:f}" if millionths < 1e6 else None


def _of_table(X: Data, existing: Data, job: Job) -> Sites:
    distances, table = read_site_table(X, job)
    is_numbered = table.columns is None or table.columns == list(range(distances.n_sites))
    titles = None if is_numbered else np.fromiter(table.columns or (), object)
    columns = _checked_columns(existing, distances.n_sites)
    existing_names = None if titles is None else titles[columns]
    if titles is not None and len(columns):
        _require_no_titles(columns, titles)
    measurement = Measurement("precomputed")
    return Sites(
        distances, distances.n_sites, columns, measurement, table.names, titles, existing_names
    )


def _checked_columns(existing: Data, n_columns: int) -> Indices:
    numbers = np.atleast_1d(np.array([] if existing is None else existing, object))
    if numbers.ndim != 1 or any(isinstance(number, str) for number in numbers):
        raise TypeError(
            'with candidates="columns", existing must be a list of column numbers, such as '
            "X.columns.get_indexer(names)"
        )
    return np.array([arguments.integer("existing", n, 0, n_columns - 1) for n in numbers], np.int64)


def _require_no_titles(columns: Indices, titles: Names) -> None:
    """Refuse numbers of columns that are also the titles of other columns, as sites' IDs may be."""
    numbers = set(columns.tolist())
    if numbers <= set(titles) and numbers != set(titles[columns]):
        raise InputError(
            "existing may hold the places of columns or their titles, since X is titled by numbers",
            Remedy("If they are places", "pass X.rename(columns=str)"),
            Remedy(
                "If they are titles",
                "pass X.rename(columns=str) with existing=X.columns.get_indexer(existing)",
            ),
        )


def _of_rows(
    dataset: Dataset,
    columns: list[Any] | None,
    candidates: Data,
    existing: Data,
    measurement: Measurement,
    job: Job,
) -> Sites:
    """Measure the rows and the sites in one space, by the metric that was fitted to the rows."""
    n, features, metric = dataset.size, dataset.features, dataset.metric
    assert features is not None
    assert metric is not None
    old_rows = OldRows(n, features, metric, columns)
    offered = _read_sites(candidates, "candidates", old_rows, job)
    opened = _read_sites(existing, "existing", old_rows, job)
    if candidates is not None and offered is None:
        raise ValueError("candidates has no rows")
    # The space has the candidates, then the existing sites, and then the rows.
    n_offered, n_opened = (0 if part is None else part.size for part in (offered, opened))
    n_sites, space = n_offered + n_opened, dataset.space
    for part in filter(None, (opened, offered)):
        assert part.features is not None
        together = _above(part.features, features, job)
        features = values_of(together)
    if n_sites:
        numbers: Any = _Numbers(n_offered, n_opened)
        space = describe_features(together, metric, job, numbers).space
    row_items, site_items = np.arange(n_sites, n_sites + n), np.arange(n_sites)
    if offered is None:
        offered, site_items = dataset, np.append(row_items, site_items)
    kind = RowsAsSites if candidates is None else MeasuredDistances
    is_plane = isinstance(features, np.ndarray) and features.shape[1:] == (2,)
    is_plane = is_plane and metric.name != "mismatches"
    return Sites(
        kind(space, row_items, site_items, job),
        offered.size,
        np.arange(offered.size, len(site_items)),
        measurement,
        dataset.names,
        offered.names,
        None if opened is None else opened.names,
        np.asarray(features[site_items], np.float64) if is_plane and metric.is_plain else None,
    )


def _read_sites(sites: Data, name: str, old_rows: OldRows, job: Job) -> Dataset | None:
    """These rows are checked on their own, so that an error can name their argument."""
    if sites is None or (isinstance(sites, list | tuple | np.ndarray) and not len(sites)):
        return None
    given = old_rows.read(sites, name, "X has")
    assert old_rows.metric is not None
    try:
        return describe_features(given, old_rows.metric, job) if len(values_of(given)) else None
    except ValueError as error:
        if type(error) not in (ValueError, InputError):
            raise
        problem, *remedies = error.args
        problem = problem if problem.startswith("X ") else f"in {name}, {problem}"
        renamed = partial(re.sub, r"\bX\b", name)
        remedies = [way._replace(python=way.python and renamed(way.python)) for way in remedies]
        raise InputError(renamed(problem), *remedies) from None


def _above(sites: Rows, rows: Rows, job: Job) -> Given:
    if isinstance(rows, PackedBits) and not isinstance(sites, PackedBits):
        rows = rows.toarray()
    if isinstance(rows, np.ndarray):
        n_bytes = 8 * (len(sites) + len(rows)) * math.prod(rows.shape[1:])
        job.memory.require(n_bytes, "A copy of the rows beside the sites", len(rows), 1)
    together = stacked(sites, rows, job)
    if isinstance(together, Table):
        job.memory.keep(together.values.nbytes)
    return together


@dataclass(frozen=True)
class _Numbers:
    """What messages call the items of the space."""

    n_candidates: int
    n_existing: int

    def __getitem__(self, item: int) -> str:
        if item < self.n_candidates:
            return f"{item} of candidates"
        place = item - self.n_candidates
        return f"{place} of existing" if place < self.n_existing else str(place - self.n_existing)
