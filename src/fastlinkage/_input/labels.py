"""Each row's cluster, as users give it and as we number it."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlinkage._input.tables import index_names
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, Indices, Mask, Names

NO_CLUSTER = -1


class Labels(NamedTuple):
    rows: Indices  # the rows that are in a cluster, ascending
    numbers: Indices  # their clusters, from 0 in order of first appearance
    values: NDArray[Any]  # what the user called each cluster


def checked_labels(labels: Data, n: int) -> Labels:
    """Read labels of any kind. Among integers, -1 is in no cluster."""
    labels = getattr(labels, "labels", labels)
    # A list is not left to NumPy, which would turn both 1 and "1" into the same string.
    values = np.array(labels, object) if isinstance(labels, list | tuple) else np.asarray(labels)
    if values.shape != (n,):
        raise ValueError(
            f"labels must have one entry for each of the {n} rows, but has shape {values.shape}"
        )
    is_masked = np.ma.getmaskarray(labels) if np.ma.isMaskedArray(labels) else False
    is_missing = is_masked | are_missing(values)
    if is_missing.any():
        raise ValueError(f"the label of row {is_missing.argmax()} is missing: label it or drop it")
    if values.dtype == object and all(map(_is_int64, values)):
        values = values.astype(np.int64)
    rows = np.flatnonzero(values != NO_CLUSTER) if values.dtype.kind == "i" else np.arange(n)
    if not len(rows):
        raise ValueError("every label is -1, so there is no cluster to measure")
    if values.dtype == object:
        seen: dict[object, int] = {}
        numbers = np.array([seen.setdefault(value, len(seen)) for value in values], np.int64)
    else:
        numbers = renumbered(values[rows])
    firsts = np.maximum.accumulate(numbers).searchsorted(np.arange(numbers.max() + 1))
    return Labels(rows, numbers, values[rows[firsts]])


def is_all_noise(labels: Data, n: int) -> bool:
    """Whether each of the `n` rows is labelled -1, which `checked_labels` would refuse."""
    given = np.asarray(getattr(labels, "labels", labels))
    return given.dtype.kind == "i" and np.array_equal(given, np.full(n, NO_CLUSTER))


def require_same_order(
    names: Sequence[Any] | Names | None, other: Data, argument: str = "labels", side: str = "rows"
) -> None:
    """Refuse a result or a Series that has these `names` of the rows, or columns, in another order.

    Its entries are matched to those of `X` by position, so each would describe the wrong one.
    """
    if names is None:
        return
    is_pandas = hasattr(other, "iloc")
    theirs = index_names(other) if is_pandas else getattr(other, "names", None)
    if theirs is None and is_pandas and _are_integers(names):
        theirs = np.arange(len(other))
    if theirs is None or not is_reordering(names, theirs):
        return
    if is_pandas:
        index = "index" if side == "rows" else "columns"
        owner, advice = argument, f"pass {argument}={argument}.loc[X.{index}]"
    else:
        owner, advice = f"the {type(other).__name__}", "pass X.loc[result.names]"
    remedies = [Remedy("To match them by name", advice)]
    if is_pandas:
        remedies.append(Remedy("To match by position", f"pass {argument}={argument}.to_numpy()"))
    else:
        remedies.append(Remedy("If X is strings", "put them in the order of result.names"))
    raise InputError(f"X has the {side} of {owner} in another order", *remedies)


def require_same_row_numbers(X: Data, **others: Data) -> None:
    """The same check for a pandas index of integers, which does not always name the rows of `X`.

    The default index gives no names, and a Series of strings is named by the strings.
    """
    if not (hasattr(X, "iloc") and _are_integers(X.index)):
        return
    for argument, other in others.items():
        if hasattr(other, "iloc") or _are_integers(getattr(other, "names", None)):
            require_same_order(np.asarray(X.index), other, argument)


def _are_integers(names: Data) -> bool:
    return hasattr(names, "dtype") and names.dtype.kind in "iu"


def is_reordering(ours: Data, theirs: Data) -> bool:
    """Whether these are the same names in another order. A number equals its spelling."""
    if len(ours) != len(theirs) or np.array_equal(ours, theirs):
        return False
    if _are_integers(ours) and _are_integers(theirs):
        return np.array_equal(np.sort(ours), np.sort(theirs))
    if str(next(iter(theirs))) not in map(str, ours):
        return False
    ours, theirs = list(map(str, ours)), list(map(str, theirs))
    return ours != theirs and Counter(ours) == Counter(theirs)


def are_missing(values: NDArray[Any]) -> Mask:
    is_objects = values.dtype == object
    return np.fromiter(map(is_blank, values), bool) if is_objects else values != values


def is_blank_text(value: object) -> bool:
    return isinstance(value, str | bytes) and not value.strip()


def is_blank(value: object) -> bool:
    # pandas's NA is neither equal nor unequal to itself.
    is_equal = value == value
    return value is None or not (isinstance(is_equal, bool | np.bool_) and is_equal)


def _is_int64(label: object) -> bool:
    is_integer = isinstance(label, int | np.integer) and not isinstance(label, bool)
    return is_integer and abs(int(label)) < 2**63  # type: ignore[call-overload]


def renumbered(labels: Data) -> Indices:
    """Numbers from 0, in order of first appearance."""
    _, firsts, numbers = np.unique(labels, return_index=True, return_inverse=True)
    return firsts.argsort().argsort().take(numbers)


def renumbered_but_noise(labels: Indices) -> Indices:
    """Like `renumbered`, but -1 stays -1. It takes memory in proportion to the greatest label."""
    n = len(labels)
    firsts = np.full(labels.max() + 2, n)
    np.minimum.at(firsts, labels, np.arange(n))
    firsts[NO_CLUSTER] = NO_CLUSTER
    return firsts.argsort().argsort().take(labels) - 1


def members_of(labels: Indices) -> list[Indices]:
    """The ascending rows of each label, from 0 to the greatest."""
    order = labels.argsort(kind="stable")
    ends = [0, *np.bincount(labels).cumsum().tolist()]
    return [order[first:last] for first, last in pairwise(ends)]
