"""Columns of numbers that may be dates, as a spreadsheet or a database writes them."""

import re
from collections.abc import Sequence

import numpy as np

from fastlinkage._util.types import Numbers
from fastlinkage.cli._reading.lookup import words
from fastlinkage.cli._reading.roles import are_whole
from fastlinkage.cli._reading.sheet import SAMPLE_ROWS, Column

_TITLE = re.compile(r"\b(date|datetime|datum|fecha|timestamp|dob|born|birth|created|updated)\b")
# A spreadsheet counts days from 1900. These are the years 1927 to 2064, and 2000 to 2039.
_DAYS, _RECENT_DAYS = (10_000, 60_000), (36_526, 51_136)
# Unix counts seconds from 1970, or thousandths of them. These are the years 2001 to 2039.
_SECONDS, _MILLISECONDS = (1e9, 2.2e9), (1e12, 2.2e12)
# This is the year, the month and the day, as eight digits.
_DIGITS = 1900_01_01, 2100_12_31
# If more columns than this hold large numbers, some fit those ranges by chance.
_MAX_LARGE_COLUMNS = 20


def date_columns(columns: Sequence[Column], values: Numbers) -> list[Column]:
    """Those of the columns whose `values` all fit one way of writing a date."""
    # The first rows settle most columns, so the table is not read again.
    (places,) = np.nonzero(np.fmin.reduce(values[:SAMPLE_ROWS]).astype(float) >= _DAYS[0])
    if len(places) > _MAX_LARGE_COLUMNS:
        return []
    return [columns[k] for k in places.tolist() if _may_be_dates(columns[k], values[:, k])]


def _may_be_dates(column: Column, values: Numbers) -> bool:
    values = values[np.isfinite(values)].astype(float)
    if not len(values) or (low := values.min()) == (high := values.max()):
        return False

    def is_within(*spans: tuple[float, float]) -> bool:
        return any(first <= low and high <= last for first, last in spans)

    if _TITLE.search(words(column.title)):
        return is_within(_DAYS, _SECONDS, _MILLISECONDS, _DIGITS)
    if not are_whole(values):
        return False
    if is_within(_DIGITS):
        months, days = np.divmod(values % 10_000, 100)
        return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())
    # Salaries and prices are round figures, which days are only by chance.
    return is_within(_SECONDS, _MILLISECONDS) or (
        is_within(_RECENT_DAYS) and bool((values % 10).any())
    )
