"""The fewest balls that cover, given a list of the rows in every ball.

Local search lowers the count, while a feasible solution of the dual linear program raises the lower
bound. If the problem is small enough, an integer program closes the gap that is left.
"""

import math
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from fastlinkage._kernels.solver.ball_cover import BallCover, reduce_balls
from fastlinkage._kernels.solver.fractional_cover import FractionalCover
from fastlinkage._runtime.deadline import TimedJob
from fastlinkage._solver.balls import Balls
from fastlinkage._solver.integer_programs import SOLVER_BYTES_PER_ENTRY, solve_program
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Floats, Indices

BYTES_PER_ROW = 250
# After so many rounds without gain an exact method is tried.
PATIENCE = 8
STEPS_PER_ROW, _MAX_STEPS = 20, 25_000
_NEW_BALLS = 400
_MAX_SOLVER_ENTRIES = 300_000
# The integer program may take this share of the time that is left.
_SOLVER_SHARE = 1 / 3
# HiGHS's bound is right to its feasibility tolerance, whose default is this.
_SOLVER_MARGIN = 1e-6
# That tolerance is absolute, so larger demands are scaled down until rounding stays far below it.
_MAX_SOLVER_ALLOWANCE = 1e7


class BallSearch:
    """`centers` are balls that cover, and `bound` is proven, at every moment.

    The demand must be above the allowance, so that at least one ball is needed.
    """

    def __init__(self, balls: Balls, job: TimedJob, start: Indices | None = None) -> None:
        self.balls, self.job = balls, job
        # `n_idle` counts the rounds since the last gain.
        self.bound, self.n_idle, self._n_rounds = 1, 0, 0
        greedy = balls.greedy_cover()
        self._core = greedy if start is None or len(greedy) <= len(start) else start
        self._restart(self._core, balls.by_row.sizes)
        # The relaxation has only a core of the balls, so its `_duals` may overload another ball.
        # The `weights` are those scaled down until they are feasible for all.
        self.weights, self._duals = np.zeros((2, balls.n_rows))
        self._shares = np.zeros(balls.n_balls)

    @property
    def centers(self) -> Indices:
        return self._search.best()

    @property
    def is_proven(self) -> bool:
        return len(self.centers) <= self.bound

    def advance(self, patience: float) -> None:
        """Search until the answer is proven, or `patience` rounds in a row bring no gain."""
        self.n_idle = 0
        while self.n_idle < patience and not self.is_proven:
            self.take_round()

    def take_round(self, enough: int = 0) -> None:
        """Work a little on both sides. The local search stops at a cover of `enough` balls."""
        n_steps = min(STEPS_PER_ROW * self.balls.n_rows, _MAX_STEPS)
        gap, enough = len(self.centers) - self.bound, max(enough, self.bound)
        tasks = [(self._search.run, n_steps, enough), (self._raise_bound, self.centers)]
        self.job.map(lambda task, *arguments: task(*arguments), tasks)
        self._n_rounds += 1
        self.n_idle = self.n_idle + 1 if len(self.centers) - self.bound == gap else 0
        if self.balls.demand.allowance and self._n_rounds.bit_count() == 1:
            self._restart(self.centers, self._coverage())

    def _coverage(self) -> Floats:
        return reduce_balls(*self.balls.by_row, self._shares, False)

    def _restart(self, centers: Indices, coverage: Floats | Indices) -> None:
        """Begin a new local search, which may leave out the rows with the least `coverage`."""
        by_ball, by_row, demand = self.balls
        excused = np.zeros(self.balls.n_rows, bool)
        excused[demand.left_out(coverage.argsort(kind="stable"))] = True
        self._search = BallCover(by_ball, by_row, *demand, centers, excused, self._n_rounds)

    def _raise_bound(self, centers: Indices) -> None:
        """Improve the relaxation on the core, and then choose a new core by column generation."""
        by_ball, by_row, demand = self.balls
        core = np.union1d(self._core, centers)
        shares, balance = self._shares[core], math.sqrt(len(by_ball.members) / self.balls.n_balls)
        portions = demand.amounts / demand.allowance if demand.allowance else None
        FractionalCover(*by_ball.take(core), shares, self._duals, portions, balance).improve()
        self._shares[core] = shares
        loads = reduce_balls(*by_ball, self._duals, False)
        # For each row, this is the greatest load of a ball that holds it.
        peaks = reduce_balls(*by_row, loads, True)
        self.weights = np.divide(self._duals, peaks, out=np.zeros(len(peaks)), where=peaks > 0)
        self.bound = max(self.bound, demand.bound_from(self.weights))

        (heavy,) = (loads > 1).nonzero()
        # Balls with equal loads nearly always hold the same rows, so one of them is enough.
        heavy = heavy[np.unique(loads[heavy], return_index=True)[1]]
        count = min(len(heavy), max(_NEW_BALLS, len(centers)))
        some = heavy[sample_of(count, len(heavy), self._n_rounds)] if count else heavy
        # A ball also joins if it is the heaviest of those that hold its first row.
        is_peak = loads[heavy] >= peaks[by_ball.members[by_ball.starts[heavy]]]
        self._core = np.concatenate([core[shares > 0], heavy[is_peak], some])

    def solve_exactly(self) -> None:
        """Give an integer program part of the time, unless the problem is too large for that."""
        (_, by_row, demand), seconds = self.balls, self.job.seconds_left()
        n_rows, n_balls, n_entries = self.balls.n_rows, self.balls.n_balls, len(by_row.members)
        is_small = n_entries <= _MAX_SOLVER_ENTRIES or seconds == math.inf
        if self.is_proven or not is_small or find_spec("scipy") is None:
            return
        self.job.memory.require(SOLVER_BYTES_PER_ENTRY * n_entries, "The search", n_rows, 2)
        sparse = import_module("scipy.sparse")
        # The variables say which balls are taken, and then which of the optional rows are left out.
        holders = sparse.csr_array((np.ones(n_entries), *by_row[::-1]), shape=(n_rows, n_balls))
        (optional,) = (~demand.is_required).nonzero()
        is_ball = np.repeat([1.0, 0.0], [n_balls, len(optional)])
        leaves_out = sparse.eye_array(n_rows, format="csc")[:, optional]
        unit = max(1, demand.allowance / _MAX_SOLVER_ALLOWANCE)
        amounts = np.append(np.zeros(n_balls), demand.amounts[optional] / unit)
        constraints = [
            (sparse.hstack([holders, leaves_out]), 1, np.inf),
            (amounts[None], 0, demand.allowance / unit),
        ]
        result = solve_program(is_ball, constraints, 0, _SOLVER_SHARE * seconds, self.job)
        if result.x is None:
            return
        centers = np.flatnonzero(result.x[:n_balls] > 0.5)
        if len(centers) < len(self.centers) and self.balls.are_covered_by(centers):
            self._restart(centers, self._coverage())
        if math.isfinite(result.mip_dual_bound):
            self.bound = max(self.bound, math.ceil(result.mip_dual_bound * (1 - _SOLVER_MARGIN)))
