"""Checking the arguments of the map of sites."""

from typing import TYPE_CHECKING

import numpy as np

from fastlinkage._api.new_rows import called
from fastlinkage._api.pictures import checked_points, drawn_metric
from fastlinkage._drawing import planes
from fastlinkage._drawing.canvas import counted, shortened
from fastlinkage._drawing.groups import Clusters, number_text
from fastlinkage._drawing.sites import SiteMap, plot_sites
from fastlinkage._input.labels import (
    NO_CLUSTER,
    is_reordering,
    require_same_order,
    require_same_row_numbers,
)
from fastlinkage._input.metrics import resolve_metric
from fastlinkage._input.tables import as_table
from fastlinkage._util import arguments
from fastlinkage._util.types import Data, Floats, Indices, Names
from fastlinkage._util.units import per_radian

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastlinkage._api.site_result import SiteResult


def plot_site_result(
    result: "SiteResult",
    X: Data,
    candidates: Data,
    existing: Data,
    metric: str | None,
    unit: str | None,
    cluster_names: Data,
    ax: "Axes | None",
) -> "Axes":
    own_metric = drawn_metric(result._measurement)
    if metric is not None:
        metric = arguments.one_of("metric", resolve_metric(metric, {}).name, planes.METRICS)
    metric = metric or own_metric
    is_map, table, labels = metric == "haversine", as_table(X), result.labels
    rows = checked_points(table, is_map)
    require_same_order(table.names, result)
    require_same_row_numbers(X, labels=result)
    if len(rows) != len(labels):
        raise ValueError(f"X has {len(rows):,} rows, but the result has {len(labels):,}")
    titles = Clusters.of(labels, len(rows), cluster_names)

    n_candidates, n_new = result._n_candidates, len(result.centers)
    opened = np.append(result.centers, result._existing)
    order = np.append(opened, np.setdiff1d(np.arange(n_candidates), opened))
    places = _site_places(result, candidates, existing, is_map)[order]
    texts = _texts(result, order)
    texts |= {int(titles.names[code]): title for code, title in titles.titles.items()}

    is_served = labels != NO_CLUSTER
    radii = np.zeros(len(opened))
    np.maximum.at(radii, labels[is_served], result.distances[is_served])
    # A table's distances are in the user's own unit, and are not those that the page shows.
    is_measured = metric is not None and metric == own_metric
    in_radians = is_map and is_measured
    unit = "km" if in_radians and unit is None else unit
    scale = per_radian(unit, in_radians) if is_measured else 1
    title = f"{counted(int(is_served.sum()), 'row')} served by {counted(len(opened), 'site')}"
    title += f"; farthest {number_text(scale * radii.max(initial=0))}" + (
        f" {unit}" if unit else ""
    )

    columns = [shortened(column) for column in table.columns or ("column 0", "column 1")]
    plane = (
        planes.Earth(np.concatenate([rows, places])) if is_map else planes.Plane(metric, columns)
    )
    sites = SiteMap(places, n_new, len(opened), texts, radii if is_measured else None)
    return plot_sites(rows, labels, sites, plane, title, ax)


def _site_places(result: "SiteResult", candidates: Data, existing: Data, is_map: bool) -> Floats:
    """Where each candidate is, and then each existing site that is not among them."""
    n_candidates = result._n_candidates
    n_others = int(np.count_nonzero(result._existing >= n_candidates))
    if existing is not None and not n_others:
        raise ValueError("existing has no use here: the result has no sites but its candidates")
    known = [None, None] if result._points is None else np.split(result._points, [n_candidates])
    parts = [
        _places("candidates", candidates, known[0], n_candidates, result.candidate_names, is_map)
    ]
    if n_others:
        parts.append(
            _places("existing", existing, known[1], n_others, result.existing_names, is_map)
        )
    return np.concatenate(parts)


def _places(
    argument: str, given: Data, known: Floats | None, count: int, names: Names | None, is_map: bool
) -> Floats:
    if given is None and known is None:
        raise ValueError(
            f"the result does not know where its sites lie: pass {argument}=, with two "
            f"coordinates for each of the {count:,}"
        )
    with called(argument):
        table = as_table(known if given is None else given)
        places = checked_points(table, is_map)
    if len(places) != count:
        raise ValueError(f"{argument} must have {count:,} rows, but has {len(places):,}")
    if names is not None and table.names is not None and is_reordering(names, table.names):
        raise ValueError(f"{argument} has the sites in another order than the result has them")
    return places


def _texts(result: "SiteResult", order: Indices) -> dict[int, str]:
    """The name of each site that has one. A new site that has none shows its number."""
    n_new, names = len(result.centers), result.candidate_names
    texts = {label: str(site) for label, site in enumerate(result.centers)}
    if names is not None:
        (own,) = (order < len(names)).nonzero()
        texts |= {label: shortened(names[order[label]], 20) for label in own.tolist()}
    if result.existing_names is not None:
        texts |= {n_new + j: shortened(name, 20) for j, name in enumerate(result.existing_names)}
    return texts
