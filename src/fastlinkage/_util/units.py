"""Lengths on Earth, which the haversine metric gives in radians."""

from fastlinkage._util import arguments

_EARTH_METRES = 6_371_000
PER_RADIAN = {"km": _EARTH_METRES / 1000, "mi": _EARTH_METRES / 1609.344, "m": _EARTH_METRES / 1}


def per_radian(unit: str | None, may_be_radians: bool) -> float:
    """What to multiply distances by, to show them in `unit`."""
    if unit is None:
        return 1.0
    if not may_be_radians:
        raise ValueError(f'unit={unit!r} is for places that were measured by metric="haversine"')
    return PER_RADIAN[arguments.one_of("unit", unit, PER_RADIAN)]
