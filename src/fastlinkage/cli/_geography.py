"""Places on Earth, and lengths with units."""

import math
import re
from argparse import ArgumentTypeError
from typing import NamedTuple

import numpy as np

from fastlinkage._util.types import Numbers

_EARTH_METRES = 6_371_000
_METRES = {"km": 1000, "mi": 1609.344, "m": 1}


class Length(NamedTuple):
    value: float
    unit: str | None

    @property
    def per_radian(self) -> float:
        return _EARTH_METRES / _METRES[self.unit] if self.unit else 1

    def checked(self, metric: str | None, option: str) -> float:
        """The length as the library takes it. Raises ValueError if it cannot suit the metric."""
        if self.unit and metric != "haversine":
            raise ValueError(f"{option} has a unit, so it needs --metric haversine")
        if metric == "haversine" and not self.unit and math.pi < self.value < math.inf:
            value = f"{self.value:g}"
            raise ValueError(
                f"{option} {value} is in radians, and no two places are over 3.14 apart: give a "
                f"unit, as in {option} {value}km, {value}mi or {value}m"
            )
        return self.value / self.per_radian


def length(text: str) -> Length:
    parts = re.fullmatch(r"(.*?) ?(km|mi|m)?", text.lower(), re.DOTALL)
    try:
        if parts and float(parts[1]) >= 0:
            return Length(float(parts[1]), parts[2])
    except ValueError:
        pass
    raise ArgumentTypeError(
        f"must be zero or more, written as 0.25, 150km, 90mi or 500m is, not {text!r}"
    )


def radians(values: Numbers, titles: list[str], names: Numbers) -> Numbers:
    """Latitudes and longitudes, from degrees. Titles may put the longitude first."""
    if re.match("(?i)lo?ng|lon", titles[0]) and re.match("(?i)lat", titles[1]):
        values = values[:, ::-1]
    is_outside = (np.abs(values) > (90, 360)).any(axis=1)
    if is_outside.any():
        row = int(is_outside.argmax())
        raise ValueError(
            f"{names[row]!r} is at {values[row].tolist()}, but --metric haversine needs latitude "
            "and then longitude, in degrees: put them in that order in --columns"
        )
    return np.radians(values, dtype=np.float64, order="C")
