"""Checks of single arguments, with messages that name them."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np

from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.spelling import meant


def integer(name: str, value: object, minimum: int, maximum: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < minimum or (maximum is not None and int(value) > maximum):
        allowed = f"at least {minimum}" if maximum is None else f"from {minimum} to {maximum}"
        raise ValueError(f"{name} must be {allowed}, not {value}")
    return int(value)


def cluster_count(k: object, n: int, cutoff_name: str) -> int:
    """Check `k`, in a call that can take a distance as `cutoff_name` in its place."""
    if isinstance(k, float | np.floating):
        raise TypeError(
            f"k must be an integer, not {k}. If that is a distance, pass {cutoff_name}={k}"
        )
    return integer("k", k, 1, n)


def non_negative(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        has_unit = isinstance(value, str) and value.endswith(("km", "mi"))
        advice = ". Give it in radians: divide km by 6371, or miles by 3958.8" if has_unit else ""
        raise TypeError(f"{name} must be a number, not {value!r}{advice}")
    if math.isnan(value) or value < 0:
        raise ValueError(f"{name} must be zero or more, not {value}")
    return float(value)


def flag(name: str, value: object) -> bool:
    """Only a boolean will do, so that an argument meant for another place cannot pass as true."""
    if not isinstance(value, bool | np.bool_):
        advice = f". If that is a metric, pass metric={value!r}" if _is_metric_like(value) else ""
        raise TypeError(f"{name} must be True or False, not {value!r}{advice}")
    return bool(value)


def _is_metric_like(value: object) -> bool:
    return callable(value) or (isinstance(value, str) and value.lower() not in ("true", "false"))


def one_of(name: str, value: object, choices: Collection[str], *remedies: Remedy) -> str:
    """If `value` is no known spelling of a choice, the error gives the `remedies`."""
    if isinstance(value, str) and value in choices:
        return value
    if isinstance(value, str) and (right := meant(value, choices)) is not None:
        option = name.replace("_", "-")
        remedies = (
            Remedy(f"If you mean {right}", f'pass {name}="{right}"', f"pass --{option} {right}"),
        )
    raise InputError(f"{name} must be one of {', '.join(choices)}; not {value!r}", *remedies)


def exactly_one(**arguments: object) -> None:
    given = sum(value is not None for value in arguments.values())
    if given != 1:
        raise ValueError(f"give {' or '.join(arguments)}{', not both' if given else ''}")
