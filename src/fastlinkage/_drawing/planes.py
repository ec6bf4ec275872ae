"""How two columns are laid on the page, and what a radius looks like there."""

from typing import TYPE_CHECKING

import numpy as np

from fastlinkage._drawing.canvas import matplotlib
from fastlinkage._util.types import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The metrics whose balls can be drawn, with the order of each norm.
_NORMS = {"euclidean": 2, "cityblock": 1, "chebyshev": np.inf}
METRICS = (*_NORMS, "haversine")
_ANGLES = np.linspace(0, 2 * np.pi, 97)  # a multiple of 8 steps, to meet every corner


class Plane:
    """The first column across, and the second up."""

    def __init__(self, metric: str | None, titles: list[str]) -> None:
        self.metric, self._titles = metric, titles
        # How much longer a unit is up the page than across it; None if the axes are unrelated.
        self.aspect: float | None = None if metric is None else 1

    def project(self, rows: Floats) -> Floats:
        return rows

    def distances(self, rows: Floats, others: Floats) -> Floats:
        assert self.metric is not None
        distances: Floats = np.linalg.norm(rows - others, _NORMS[self.metric], axis=-1)
        return distances

    def outlines(self, centers: Floats, radii: Floats) -> Floats:
        """For each centre, points on the page that are at its radius from it."""
        circle = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
        ball = circle / self.distances(circle, np.zeros(2))[:, None]
        points: Floats = centers[:, None] + radii[:, None, None] * ball
        return points

    def label(self, ax: "Axes") -> None:
        for axis, title in zip((ax.xaxis, ax.yaxis), self._titles, strict=True):
            axis.set_label_text(title, parse_math=False)


class Earth(Plane):
    """Latitude and longitude in radians, in an equirectangular projection."""

    def __init__(self, places: Floats) -> None:
        super().__init__("haversine", ["longitude", "latitude"])
        # Shapes are true at the latitude of the typical place.
        self.aspect = 1 / max(np.cos(np.median(places[:, 0])), 0.2)
        # The map is cut in the widest empty band, so that places about the date line stay together.
        degrees = np.unique(np.floor((np.degrees(places[:, 1]) + 180) % 360)) - 180
        gaps = np.diff(degrees, append=degrees[0] + 360)
        widest = gaps.argmax() if gaps.max() > gaps[-1] + 30 else -1
        self._west = (degrees[widest] + (gaps[widest] + 1) / 2) % 360 - 360

    def project(self, rows: Floats) -> Floats:
        latitudes, longitudes = np.degrees(np.moveaxis(rows, -1, 0))
        return np.stack([(longitudes - self._west) % 360 + self._west, latitudes], axis=-1)

    def distances(self, rows: Floats, others: Floats) -> Floats:
        sines = np.sin((rows - others) / 2) ** 2
        haversines = sines[:, 0] + np.cos(rows[:, 0]) * np.cos(others[:, 0]) * sines[:, 1]
        distances: Floats = 2 * np.arcsin(np.sqrt(haversines.clip(0, 1)))
        return distances

    def outlines(self, centers: Floats, radii: Floats) -> Floats:
        # The end of an arc of a great circle, for each bearing.
        latitudes, longitudes, arcs = centers[:, :1], centers[:, 1:], radii[:, None]
        north, east = np.sin(arcs) * np.cos(_ANGLES), np.sin(arcs) * np.sin(_ANGLES)
        sines = np.sin(latitudes) * np.cos(arcs) + np.cos(latitudes) * north
        turns = np.arctan2(east, np.cos(latitudes) * np.cos(arcs) - np.sin(latitudes) * north)
        points = self.project(np.stack([np.arcsin(sines.clip(-1, 1)), longitudes + turns], axis=-1))
        # An outline that leaves one side of the map is not joined to the other.
        points[:, 1:][np.abs(np.diff(points[..., 0])) > 180] = np.nan
        return points

    def label(self, ax: "Axes") -> None:
        formatter = matplotlib("ticker").FuncFormatter
        ax.xaxis.set_major_formatter(formatter(lambda x, _: _degrees((x + 180) % 360 - 180, "WE")))
        ax.yaxis.set_major_formatter(formatter(lambda y, _: _degrees(y, "SN") * int(abs(y) <= 90)))
        super().label(ax)


def _degrees(value: float, sides: str) -> str:
    size = round(abs(value), 7)
    return f"{size:.10g}°{'' if size in (0, 180) else sides[int(value > 0)]}"
