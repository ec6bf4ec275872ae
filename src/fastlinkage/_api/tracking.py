"""Cluster numbers that last from one run to the next: the public function and its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlinkage._api.flat import Labelling
from fastlinkage._api.lasting_numbers import CHANGE_FIELDS, CHANGES, track_level
from fastlinkage._dendrogram.cuts import is_list
from fastlinkage._dendrogram.dendrogram import Dendrogram
from fastlinkage._input.exchange import is_arrow
from fastlinkage._input.labels import NO_CLUSTER, are_missing, checked_labels
from fastlinkage._input.row_names import NO_ROW, NameColumn, names_of, previous_places
from fastlinkage._input.tables import is_frame, is_real
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Indices

# Fresh numbers after this one still fit in 64 bits.
_MAX_NUMBER = 2**62
# From here on, float64 cannot tell a whole number from the next.
_MAX_FLOAT_NUMBER = 2**53
# For each row of either side: the work of one level, if every cluster is a single row; and what
# each level adds to the result.
_BYTES_PER_ROW, _BYTES_PER_LABEL = 120, 24


@dataclass(frozen=True, eq=False)
class Tracking(Labelling):
    """Clusters under lasting numbers, and how they differ from the previous ones.

    Attributes
    ----------
    labels : ndarray of shape (n,) or (n, n_levels)
        Each row's cluster, or -1 for none. The numbers may have gaps.
    changes : structured ndarray
        A row for each cluster that has changed, in order of number; ``pandas.DataFrame(changes)``
        shows it well. The fields are ``cluster``, ``change``, ``size``, ``previous_size`` (0 for
        a fresh number) and ``counterpart``: the cluster of the other run that shares most rows
        with it, or -1. With several levels, ``level`` comes first, and is a column of `labels`.
    next_label : int, or tuple of int
        The first number that has never been given, for each level.
    previous_rows : ndarray of shape (n,)
        Each row's place in the previous labels, or -1 if the row is new.
    names : ndarray of shape (n,), or None
        The names of the rows, by which the next run will match them.
    metric : str, callable or None
        The metric of the result that was tracked, if it was a result.

    Notes
    -----
    A cluster's ``change`` is the first of these that is true of it. One that has the same rows as
    before is not listed.

    ========  ==============================================================================
    gone      Its number is retired. If its rows are in a cluster, that is the counterpart.
    new       None of its rows was in a cluster before.
    merged    It has rows of several old clusters.
    split     It has rows of one old cluster, and another cluster has some of those too.
    shrunk    It has fewer rows than before.
    grown     It has gained rows, and is no smaller than before.
    ========  ==============================================================================
    """

    __module__ = "fastlinkage"

    changes: NDArray[np.void]
    next_label: int | tuple[int, ...]
    previous_rows: Indices

    def __repr__(self) -> str:
        counts = [(np.count_nonzero(self.changes["change"] == kind), kind) for kind in CHANGES]
        listed = ", ".join(f"{count:,} {kind}" for count, kind in counts if count)
        levels = f" at {self.labels.shape[1]:,} levels" if self.labels.ndim == 2 else ""
        summary = f"clusters: {listed}" if listed else "no cluster has changed"
        return f"<Tracking: {len(self.labels):,} rows{levels}; {summary}>"


@checks_spelling
def track(
    labels: Data,
    previous: Data,
    *,
    names: Data = None,
    previous_names: Data = None,
    next_label: Data = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
) -> Tracking:
    """Renumber clusters, so that they keep the numbers that they had in an earlier run.

    A cluster takes the number of the old cluster that it shares most rows with, unless another
    new cluster shares more with that one. Ties go to the older row: the one that comes first in
    `previous`. The other clusters get fresh numbers, in order of first appearance, and a number
    that was retired is not given again. The partition does not change, and -1 stays -1.

    Rows are matched by name if both sides have names, and may then have been added, removed or
    reordered. Otherwise the old rows must come first, in their old order.

    Parameters
    ----------
    labels : array_like of shape (n,) or (n, n_levels)
        The new clusters: labels of any kind, or a result that has ``.labels``. Each column is a
        level, and is tracked on its own.
    previous : array_like of shape (m,) or (m, n_levels)
        The old clusters: whole numbers, a flat result, or an earlier result of this function.
    names : array_like of shape (n,), optional
        The names of the rows. The default is the ``.names`` of a result, or a pandas index other
        than the default one.
    previous_names : array_like of shape (m,), optional
        The same for `previous`.
    next_label : int or list of int, optional
        The first fresh number, for each level. An earlier result of this function brings its own.
        Otherwise the default is one more than the greatest in `previous`, which may be a number
        that was retired: so if you store only the labels, store ``.next_label`` too.
    n_jobs : int, optional
        The number of threads, as for `linkage`. They share the levels.
    progress : bool, optional
        Whether to show a bar, as for `linkage`.
    max_memory : float, optional
        The bytes that the call may allocate, as for `linkage`.

    Returns
    -------
    Tracking
        The lasting labels, a table of the changes, and the next fresh number.

    Raises
    ------
    ValueError
        If rows are matched by name and a name is repeated or blank, or no name is on both sides.
        Or if they are matched by position, and `previous` has more rows.

    See Also
    --------
    assign : Adds new rows to old clusters, which stay as they are.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> found = fl.track([0, 0, 0, 1, 1, 2], previous=[7, 7, 8, 3])
    >>> found.labels, found.next_label
    (array([7, 7, 7, 3, 3, 9]), 10)
    >>> found.changes[["cluster", "change"]].tolist()
    [(3, 'grown'), (7, 'merged'), (8, 'gone'), (9, 'new')]
    """
    new, old = _as_array(labels, "labels"), _as_array(previous, "previous")
    _require_same_levels(labels, previous, new, old)
    n, m, n_levels = len(new), len(old), new.size // len(new)
    with Job(n_jobs, progress, max_memory) as job:
        level_bytes, result_bytes = _BYTES_PER_ROW * (n + m), _BYTES_PER_LABEL * n * n_levels
        job.memory.require(level_bytes + result_bytes, "Tracking", n, 1)
        names = names_of(labels, names, "names", n)
        if names is None and previous_names is not None:
            raise InputError(
                "previous_names is given, but the new rows have no names to match",
                Remedy("", "pass names= too"),
                Remedy("If the old rows come first and in their order", "leave previous_names out"),
            )
        previous_names = names_of(previous, previous_names, "previous_names", m)
        if names is not None and previous_names is not None:
            previous_rows = previous_places(names, previous_names)
        else:
            _require_no_stray_row_numbers(names, previous, m)
            _require_no_stray_row_numbers(previous_names, labels, n)
            previous_rows = _places_by_position(n, m)
        new_levels = map(_as_codes, new.reshape(n, n_levels).T)
        old_levels = [_as_numbers(column) for column in old.reshape(m, n_levels).T]
        first_fresh = _first_fresh_numbers(next_label, previous, old_levels)
        tasks = [
            (codes, numbers, previous_rows, first, job.memory)
            for codes, numbers, first in zip(new_levels, old_levels, first_fresh, strict=True)
        ]
        with job.memory.holding(level_bytes + result_bytes):
            levels = job.map(track_level, tasks, "tracking", level_bytes)
    about: dict[str, Any] = {
        "names": None if names is None else np.array(names),
        "_measurement": labels._measurement if isinstance(labels, Labelling) else None,
    }
    if new.ndim == 1:
        return Tracking(*levels[0], previous_rows, **about)
    columns, changes, next_labels = zip(*levels, strict=True)
    return Tracking(np.array(columns).T, _by_level(changes), next_labels, previous_rows, **about)


def _as_array(given: Data, argument: str) -> NDArray[Any]:
    if given is None:
        raise TypeError(f"{argument} must be labels or a result. A first run needs no tracking.")
    if isinstance(given, Dendrogram):
        raise TypeError(f"{argument} must be labels, not a tree: pass tree.cut(...)")
    # pandas looks for an unknown attribute among the row names, which it first has to hash.
    labels: Data = given.to_numpy() if hasattr(given, "iloc") else getattr(given, "labels", given)
    if isinstance(labels, np.ma.MaskedArray):
        labels = labels.tolist()
    # A list is not left to NumPy, which would turn both 1 and "1" into the same string.
    values = np.array(labels, object) if isinstance(labels, list | tuple) else np.asarray(labels)
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(
            f"{argument} must have a label for each row, or a column of them for each level, but "
            f"has shape {values.shape}"
        )
    return values


def _require_same_levels(
    labels: Data, previous: Data, new: NDArray[Any], old: NDArray[Any]
) -> None:
    counts = [values.size // len(values) for values in (new, old)]
    if counts[0] != counts[1]:
        raise ValueError(
            f"labels and previous must have a column for each of the same levels, but they have "
            f"{counts[0]} and {counts[1]}. For a level that is new, give previous a column of -1."
        )
    ours, theirs = _level_names(labels), _level_names(previous)
    if ours != theirs and set(ours) == set(theirs):
        raise ValueError(
            "previous has the columns of labels in another order: pass previous[labels.columns]"
        )


def _level_names(table: Data) -> list[Any]:
    if is_arrow(table, "Table", "RecordBatch"):
        return list(table.schema.names)
    return list(table.columns) if is_frame(table) else []


def _as_codes(labels: NDArray[Any]) -> Indices:
    """Integers from 0 for the clusters, and -1 for none."""
    if labels.dtype.kind in "iu" and labels.min() >= NO_CLUSTER and labels.max() <= _MAX_NUMBER:
        return np.ascontiguousarray(labels, np.int64)
    # Integers that were read from a file may have become floats, and -1 still stays -1.
    is_noise = np.array([is_real(label) and label == NO_CLUSTER for label in labels.tolist()])
    codes = np.full(len(labels), NO_CLUSTER)
    if not is_noise.all():
        rows, numbers, _ = checked_labels(labels, len(labels))
        codes[rows] = numbers
        codes[is_noise] = NO_CLUSTER
    return codes


def _as_numbers(previous: NDArray[Any]) -> Indices:
    """The previous labels, which are handed on, and so must be whole numbers themselves."""
    if previous.dtype.kind in "iu":
        is_valid = (previous >= NO_CLUSTER) & (previous <= _MAX_NUMBER)
    elif (is_missing := are_missing(previous)).any():
        raise InputError(
            f"the previous label of row {is_missing.argmax()} is missing",
            Remedy("For a row in no cluster", "write -1", "write -1"),
        )
    else:
        is_valid = np.fromiter(map(_is_number, previous.tolist()), bool)
    if not is_valid.all():
        row = int(is_valid.argmin())
        raise ValueError(
            f"the previous label of row {row} is {previous[row : row + 1].tolist()[0]!r}, but it "
            "must be a cluster's number, from 0 to 2**62, or -1 for no cluster"
        )
    return np.ascontiguousarray(previous, np.int64)


def _is_number(label: Any) -> bool:
    if isinstance(label, float | np.floating):
        return bool(NO_CLUSTER <= label < _MAX_FLOAT_NUMBER and label == int(label))
    is_integer = isinstance(label, int | np.integer) and not isinstance(label, bool)
    return is_integer and NO_CLUSTER <= label <= _MAX_NUMBER


def _first_fresh_numbers(next_label: Data, previous: Data, levels: list[Indices]) -> list[int]:
    least = [int(numbers.max()) + 1 for numbers in levels]
    if isinstance(previous, Tracking):
        least = np.maximum(least, previous.next_label).tolist()
    if next_label is None:
        return least
    given = list(next_label) if is_list(next_label) else [next_label] * len(levels)
    if len(given) != len(levels):
        raise ValueError(f"next_label has {len(given)} entries for {len(levels)} levels")
    numbers = [arguments.integer("next_label", number, 0, _MAX_NUMBER) for number in given]
    for number, first_unused in zip(numbers, least, strict=True):
        if number < first_unused:
            raise ValueError(
                f"next_label must be at least {first_unused}, not {number}, since the number "
                f"{first_unused - 1} has been given already"
            )
    return numbers


def _places_by_position(n: int, m: int) -> Indices:
    if m > n:
        raise InputError(
            f"there are {n:,} rows and were {m:,}, and without names on both sides there is no "
            "telling which were removed",
            Remedy("", "pass names= and previous_names=", "give the rows a column of names"),
        )
    places = np.arange(n)
    places[m:] = NO_ROW
    return places


def _require_no_stray_row_numbers(names: NameColumn | None, unnamed: Data, n_unnamed: int) -> None:
    """Refuse to match by position if one side's names say that its rows have moved.

    The default index of a frame gives no names. Once the frame is filtered or sorted, its index
    does give names, and they are the row numbers of the other side.
    """
    may_have_had_index = isinstance(unnamed, Labelling) or hasattr(unnamed, "iloc")
    if names is None or not may_have_had_index or (names := np.asarray(names)).dtype.kind != "i":
        return
    has_moved = (names >= 0) & (names < n_unnamed) & (names != np.arange(len(names)))
    if has_moved.any():
        row = has_moved.argmax()
        raise InputError(
            f"only one side has names, and they look like the row numbers of the other: its row "
            f"{row} is named {names[row]}",
            Remedy("To match the rows by them", "pass both names= and previous_names="),
            Remedy("If the old rows come first and in their order", "pass bare arrays of labels"),
        )


def _by_level(tables: tuple[NDArray[np.void], ...]) -> NDArray[np.void]:
    rows = np.concatenate(tables)
    changes = np.empty(len(rows), [("level", "i8"), *CHANGE_FIELDS])
    changes["level"] = np.arange(len(tables)).repeat(list(map(len, tables)))
    for name, _ in CHANGE_FIELDS:
        changes[name] = rows[name]
    return changes
