"""Whether the features are those that the user meant: errors if likely not, and notes if maybe."""

from argparse import Namespace

import numpy as np
import pyarrow.compute as pc

from fastlinkage._input.metrics import METRICS, resolve_metric
from fastlinkage._input.metrics.dense import one_column_error
from fastlinkage._util.sampling import evenly_spaced
from fastlinkage._util.types import Numbers
from fastlinkage.cli._reading.dates import date_columns
from fastlinkage.cli._reading.features import may_be_identifier
from fastlinkage.cli._reading.roles import TEXT, are_whole, reason_to_leave
from fastlinkage.cli._reading.sheet import Sheet, Source, listed

# Under these, a column counts for as much as it varies.
_BY_SPREAD = (None, "euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski")
_BY_SIZE = ("cosine", "correlation", "braycurtis")
# A constant column changes no distance under the first, and moves them unevenly under the second.
_BY_DIFFERENCE = (*_BY_SPREAD, "canberra", "haversine", "seuclidean", "mahalanobis")
_BY_PROFILE = (*_BY_SIZE, "spearman", "jensenshannon")
_SAMPLE_CELLS = 1 << 20
_LONG_TEXT = 20  # characters, on average
_MIN_CODE = 1000
# A value is far out if it is so many standard deviations of the others beyond the nearest of them.
_FAR_OUT = 3
_MAX_SUSPECTS = 1000
# Surveys use 9, and then 66, 77, 88 and 99. A small count often repeats above a column of zeros.
_MIN_POSITIVE_CODE = 66


def question_features(source: Source, options: Namespace) -> None:
    """Raise ValueError if features that the command chose itself would give a senseless answer."""
    sheet, metric = source.sheet, options.metric
    if sheet is None or source.columns is None or source.has_sites or options.columns is not None:
        return
    if not isinstance(source.values, np.ndarray) or source.used[0].vectors is not None:
        return
    _question_dates(source, sheet)
    if not source.has_measures:
        return
    if len(source.used) == 1:
        if METRICS[(named := resolve_metric(metric or "euclidean", {})).name].needs_columns:
            raise one_column_error(named)
        _question_only_feature(source, sheet)
    elif metric not in _BY_DIFFERENCE and not options.standardize and source.size > 2:
        _question_constants(source, sheet, metric)


def _question_only_feature(source: Source, sheet: Sheet) -> None:
    (column,), values = source.used, source.values[:, 0]
    texts = [other for other in sheet.columns if reason_to_leave(sheet, other) == TEXT]
    if len(sheet.columns) == 1 or column in texts or not are_whole(values):
        return
    is_beside_text = any(sum(map(len, c.sample)) >= _LONG_TEXT * len(c.sample) > 0 for c in texts)
    is_bare_code = column.title is None and len(np.unique(values[values >= _MIN_CODE])) == len(
        values
    )
    if is_beside_text or is_bare_code or may_be_identifier(sheet, column):
        raise ValueError(
            f"the only numbers are those of {column.label}, which may be an identifier or a count, "
            "and this metric does not measure text. If they are the feature, pass "
            f"--columns {sheet.choice(column)}"
        )


def _question_constants(source: Source, sheet: Sheet, metric: str) -> None:
    values = source.values
    lows, highs = np.fmin.reduce(values), np.fmax.reduce(values)
    is_constant = (lows == highs) & (lows != 0)
    if not is_constant.any() or is_constant.all():
        return
    # Where values are only matched, a bit or an allele that every row shares is data like the rest.
    if metric not in _BY_PROFILE and np.isin(lows[is_constant], values[:, ~is_constant]).all():
        return
    constants = [
        column.label for column, flag in zip(source.used, is_constant, strict=True) if flag
    ]
    others = [column for column, flag in zip(source.used, is_constant, strict=True) if not flag]
    raise ValueError(
        f"every row has the same {listed(constants)}, which would change each {metric} distance. "
        f"To measure only what varies, pass --columns {sheet.choice(*others)}. To measure all, "
        f"pass --columns {sheet.choice(*source.used)}"
    )


def _question_dates(source: Source, sheet: Sheet) -> None:
    """A date that is text is left out. Written as a number, it would decide every distance."""
    dates = date_columns(source.used, source.values)
    if len(dates) in (0, len(source.used)):
        return
    others = [column for column in source.used if column not in dates]
    raise ValueError(
        f"{listed([column.label for column in dates])} may hold dates, written as numbers. To "
        f"measure the other columns, pass --columns {sheet.choice(*others)}. To measure all, pass "
        f"--columns {sheet.choice(*source.used)}"
    )


def note_what_may_mislead(source: Source, metric: str | None, is_standardized: bool) -> None:
    if source.name_column or not source.has_strings:
        _note_repeated_names(source)
    if source.n_pairs is not None and source.labels is not None:
        _note_similar_names(source)
    if not source.columns or not source.has_measures or metric in ("mismatches", "precomputed"):
        return
    if metric != "haversine":
        _note_codes(source, source.columns)
    if not is_standardized and metric in (*_BY_SPREAD, *_BY_SIZE):
        _note_deciding_columns(source, source.columns, metric in _BY_SPREAD)


def _note_repeated_names(source: Source) -> None:
    if source.labels is None or len(source.labels.unique()) == source.size:
        return
    names, counts = pc.value_counts(source.labels).flatten()
    repeated = names.filter(pc.greater(counts, 1))
    source.notes.append(
        f"{len(repeated):,} of the names stand for more than one row, such as "
        f"{repeated[0].as_py()[:40]!r}; the result has the rows in the file's order"
    )


def _note_similar_names(source: Source) -> None:
    """In a list of pairs, a name that was typed in two ways is two items."""
    folded = pc.utf8_lower(pc.utf8_normalize(source.labels, "NFKC"))
    folded = pc.utf8_rtrim(folded, ".")
    firsts = np.asarray(pc.index_in(folded, folded))
    for row in np.flatnonzero(firsts != np.arange(source.size))[:1]:
        one, other = source.names[[firsts[row], row]]
        source.notes.append(f"{one[:40]!r} and {other[:40]!r} are taken as different items")


def _note_codes(source: Source, titles: list[str]) -> None:
    """Report a feature whose least or greatest value is whole, far out and repeated, as -999 is."""
    is_numeric = [scale == "numbers" for scale, _ in source.codings] or True
    for extremes in (np.fmin.reduce(source.values), np.fmax.reduce(source.values)):
        extremes = extremes.astype(float)
        is_suspect = (extremes == np.rint(extremes)) & ~np.isin(extremes, (0, 1)) & is_numeric
        for place in np.flatnonzero(is_suspect)[:_MAX_SUSPECTS]:
            code, values = extremes[place], source.values[:, place]
            if (count := np.count_nonzero(values == code)) > 1 and _is_far_out(code, values):
                remedy = f"pass --na {code:.15g} --omit-missing" if titles[1:] else "delete those"
                source.notes.append(
                    f"{titles[place]} is {code:.15g} in {count:,} rows, far from its other values: "
                    f"if that stands for a missing value, {remedy}"
                )
                return


@np.errstate(all="ignore")
def _is_far_out(code: float, values: Numbers) -> bool:
    if 0 < code < _MIN_POSITIVE_CODE and code != 9:
        return False
    others = values[(values != code) & np.isfinite(values)].astype(float)
    if len(others) < 2 or others.std() == 0:
        return False
    # A small group of rows can lie far out too, but a code also has another sign or size, or is 99.
    is_unlike = (
        (others * code <= 0).all()
        or abs(code) > _FAR_OUT * abs(others).max()
        or set(f"{abs(code):.0f}") == {"9"}
    )
    return bool(is_unlike and abs(others - code).min() > _FAR_OUT * others.std())


def _note_deciding_columns(source: Source, titles: list[str], is_centred: bool) -> None:
    """Report up to three columns that dwarf all the others."""
    n, width = source.values.shape
    rows = evenly_spaced(min(n, max(_SAMPLE_CELLS // width, 3)), n)
    with np.errstate(all="ignore"):
        sample = source.values[rows].astype(float)
        is_present = ~np.isnan(sample)
        sample[~is_present] = 0
        sample /= np.abs(sample).max()
        counts = is_present.sum(axis=0).clip(1)
        if is_centred:
            sample -= sample[is_present.argmax(axis=0), np.arange(width)] * is_present
            sample -= sample.sum(axis=0) / counts * is_present
        weights = np.square(sample).sum(axis=0) / counts
        order = np.argsort(-weights)[: np.count_nonzero(weights)]
        shares = np.cumsum(weights[order]) / weights.sum()
    for count in range(1, min(4, len(order))):
        if shares[count - 1] >= 0.95 and weights[order[count - 1]] >= 25 * weights[order[count]]:
            source.notes.append(
                f"the distances are decided by {listed([titles[k] for k in sorted(order[:count])])}"
                f" alone, with {np.floor(1000 * shares[count - 1]) / 10:g}% of the "
                f"{'variance' if is_centred else 'sum of squares'}: to give each column an equal "
                "say, pass --standardize, or choose other --columns"
            )
            return
