"""The `plot` method that flat clusterings share."""

from typing import TYPE_CHECKING, Any

from fastlinkage._drawing.planes import METRICS
from fastlinkage._input.dataset import Dataset, Rows
from fastlinkage._input.graph import Graph
from fastlinkage._input.metrics import Metric
from fastlinkage._util.types import Data

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def drawn_metric(metric: Metric | None, features: Rows | None) -> str | None:
    """The metric's name, if the rows were two columns on which its radii can be drawn."""
    if metric is None or features is None or features.shape[1:] != (2,):
        return None
    return metric.name if metric.is_plain and metric.name in METRICS else None


def plane_of(given: Dataset | Graph) -> str | None:
    return None if isinstance(given, Graph) else drawn_metric(given.metric, given.features)


class Plottable:
    """A result with `labels`, `centers` and `names`, and a `_plane` from `drawn_metric`."""

    def plot(self: Any, X: Data, *, unit: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the rows as points, coloured by cluster, with their centres.

        Radii are drawn too, if two columns were clustered by Euclidean, cityblock, Chebyshev or
        haversine distance. The last of these gives a map.

        Parameters
        ----------
        X : array_like of shape (n, 2)
            The rows that were clustered. If they have more columns, any two coordinates for each.
        unit : {"km", "mi", "m"}, optional
            How a map states its radius, by default in km.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        See Also
        --------
        plot_clusters : The same for any labels, with more choices.
        """
        from fastlinkage._api.pictures import plot_clusters

        return plot_clusters(
            X,
            self.labels,
            centers=self.centers,
            metric=self._plane,
            unit=unit,
            names=self.names,
            ax=ax,
        )
