"""How much each row counts in a cover, and how much may be left out."""

import math
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np

from fastlinkage._kernels.solver.fractional_cover import SUM_MARGIN
from fastlinkage._util import arguments
from fastlinkage._util.types import Floats, Indices, Mask

# In float64, 0.29 * 100 is a little below 29. Each of the few roundings costs 2**-53 of the sum.
_SHARE_MARGIN = 1e-12
# Weights that are not whole numbers are scaled to a sum of so many bits, and then rounded up.
_TOTAL_BITS = 61


class Demand(NamedTuple):
    """An amount for each row, and the most that the rows which are left out may add up to.

    They are integers, so that their sums are exact in any order.
    """

    amounts: Indices
    allowance: int

    @classmethod
    def of(cls, weights: Floats, outliers: float) -> Self:
        """Check `outliers`, which is a share of the sum of the weights, or a part of that sum."""
        total = float(weights.sum())
        if isinstance(outliers, Integral):
            spare: float = arguments.integer("outliers", outliers, 0, math.ceil(total) - 1)
        elif (share := arguments.non_negative("outliers", outliers)) < 1:
            spare = share * total
        else:
            raise ValueError(f"outliers must be an integer, or a share below 1, not {outliers}")
        if not spare:
            return cls(np.ones(len(weights), np.int64), 0)
        is_whole = total < 2**53 and (weights == weights.round()).all()
        scale = 1 if is_whole else 2.0 ** (_TOTAL_BITS - math.frexp(total)[1])
        amounts = np.ceil(weights * scale).astype(np.int64)
        margin = 0 if is_whole and isinstance(outliers, Integral) else _SHARE_MARGIN
        return cls(amounts, min(int(spare * scale * (1 + margin)), int(amounts.sum()) - 1))

    @property
    def is_required(self) -> Mask:
        return self.amounts > self.allowance

    def excuses(self, rows: Indices | Mask) -> bool:
        """Whether all of these rows may be left out."""
        return int(self.amounts[rows].sum()) <= self.allowance

    def left_out(self, order: Indices) -> Indices:
        """The first rows of this order that may be left out together."""
        order = order[~self.is_required[order]]
        return order[self.amounts[order].cumsum() <= self.allowance]

    def radius_of(self, gaps: Floats) -> float:
        """The least limit such that the rows whose gaps are beyond it may be left out."""
        if self.is_required.all():
            return float(gaps.max())
        order = np.argsort(-gaps)
        return float(
            gaps[order[self.amounts[order].cumsum().searchsorted(self.allowance, "right")]]
        )

    def among(self, rows: Indices) -> "Demand":
        """The demand of these rows, with all of the allowance."""
        return Demand(self.amounts[rows], self.allowance)

    def without(self, is_left_out: Mask) -> "Demand":
        """The same amounts, with the allowance that remains once these rows are left out."""
        return Demand(self.amounts, self.allowance - int(self.amounts[is_left_out].sum()))

    def of_sample(self, rows: Indices) -> "Demand":
        """The demand of these rows, with their share of the allowance."""
        amounts = self.amounts[rows]
        return Demand(amounts, self.allowance * int(amounts.sum()) // int(self.amounts.sum()))

    def merged(self, places: Indices, count: int) -> "Demand":
        """The demand of `count` groups of rows, given each row's group."""
        amounts = np.zeros(count, np.int64)
        np.add.at(amounts, places, self.amounts)
        return Demand(amounts, self.allowance)

    def bound_from(self, weights: Floats) -> int:
        """The fewest balls that can cover, given feasible dual weights.

        The covered rows' weights add up to at most one for each ball. The rest weigh at most what
        a fractional knapsack holds, which takes the rows with the most weight for their demand.
        """
        is_optional = ~self.is_required & (weights > 0)
        optional, amounts = weights[is_optional], self.amounts[is_optional]
        order = np.argsort(-optional / amounts.clip(1), kind="stable")
        amounts = amounts[order]
        kept = (amounts.cumsum() - self.allowance).clip(0, amounts) / amounts.clip(1)
        total = weights[~is_optional].sum() + (kept * optional[order]).sum()
        return max(1, math.ceil(total * (1 - SUM_MARGIN)))
