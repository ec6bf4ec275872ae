"""A set cover whose sets are listed, and how to make it smaller."""

from typing import NamedTuple, Self

import numpy as np

from fastlinkage._input.labels import members_of
from fastlinkage._kernels.graph.components import component_labels
from fastlinkage._kernels.solver.ball_cover import greedy_cover, reduce_balls
from fastlinkage._kernels.solver.reductions import Inclusions, transposed
from fastlinkage._neighbors.adjacency import NeighborLists
from fastlinkage._solver.demand import Demand
from fastlinkage._util.types import Indices

# Reductions are repeated while they leave at most this share of the entries.
_MAX_SHARE_LEFT = 0.99


class Balls(NamedTuple):
    """The rows in each ball, and the balls that hold each row.

    Every row is in some ball. `first_bound` and `reduced` also need each to have some demand.
    """

    by_ball: NeighborLists
    by_row: NeighborLists
    demand: Demand

    @classmethod
    def around_rows(cls, neighbors: NeighborLists, demand: Demand) -> Self:
        """Distance is symmetric, so the balls that hold a row are those around its neighbours."""
        return cls(neighbors, neighbors, demand)

    @classmethod
    def holding(cls, by_row: NeighborLists, n_balls: int, demand: Demand) -> Self:
        return cls(NeighborLists(*transposed(*by_row, n_balls)), by_row, demand)

    @property
    def n_rows(self) -> int:
        return len(self.by_row.starts) - 1

    @property
    def n_balls(self) -> int:
        return len(self.by_ball.starts) - 1

    def greedy_cover(self) -> Indices:
        return greedy_cover(*self.by_ball, *self.demand)

    def first_bound(self) -> int:
        """No ball is overloaded if each row's weight is its share of the fullest that holds it."""
        amounts = self.demand.amounts.astype(np.float64)
        fullest = reduce_balls(*self.by_row, reduce_balls(*self.by_ball, amounts, False), True)
        return self.demand.bound_from(amounts / fullest)

    def missed_by(self, centers: Indices) -> Indices:
        is_missed = np.ones(self.n_rows, bool)
        is_missed[self.by_ball.take(centers).members] = False
        return np.flatnonzero(is_missed)

    def are_covered_by(self, centers: Indices) -> bool:
        return self.demand.excuses(self.missed_by(centers))

    def with_rows(self, rows: Indices, demand: Demand) -> "Balls":
        return Balls.holding(self.by_row.take(rows), self.n_balls, demand.among(rows))

    def with_balls(self, balls: Indices) -> "Balls":
        by_ball = self.by_ball.take(balls)
        return Balls(by_ball, NeighborLists(*transposed(*by_ball, self.n_rows)), self.demand)


class Part(NamedTuple):
    """A problem of its own, and the number that each of its balls had in the whole."""

    balls: Balls
    numbers: Indices


def reduced(balls: Balls) -> tuple[Indices, list[Part]]:
    """The balls that some least cover takes, and the independent parts that they leave to cover.

    The lists must be ascending.
    """
    numbers, taken, n_entries = np.arange(balls.n_balls), [], np.inf
    while len(balls.by_row.members) < _MAX_SHARE_LEFT * n_entries:
        n_entries, (by_ball, by_row, demand) = len(balls.by_row.members), balls
        # A row that must be covered may have only one ball.
        is_lone = demand.is_required & (by_row.sizes == 1)
        forced = np.unique(by_row.members[by_row.starts[:-1][is_lone]]).astype(np.int64)
        taken.append(numbers[forced])
        leaders = Inclusions(by_row, by_ball).leading_rows(demand.is_required)
        rows, demand = balls.missed_by(forced), demand.merged(leaders, balls.n_rows)
        rows = rows[leaders[rows] == rows]
        if demand.excuses(rows):
            return np.concatenate(taken), []
        balls = balls.with_rows(rows, demand)
        needed = Inclusions(balls.by_ball, balls.by_row).needed_balls()
        balls, numbers = balls.with_balls(needed), numbers[needed]
    # An allowance is shared by all the rows, so it ties the components together.
    is_divisible = balls.demand.is_required.all()
    return np.concatenate(taken), _components(balls, numbers) if is_divisible else [
        Part(balls, numbers)
    ]


def _components(balls: Balls, numbers: Indices) -> list[Part]:
    """The sets of rows that share no ball with the rest, the smallest first."""
    by_row, demand = balls.by_row, balls.demand
    firsts = by_row.members[by_row.starts[:-1]]
    edges = np.empty((len(by_row.members), 2), np.int64)
    edges[:, 0], edges[:, 1] = firsts.repeat(by_row.sizes), by_row.members
    ball_labels = component_labels(balls.n_balls, edges)
    del edges
    places, parts = np.empty(balls.n_balls, np.int32), []
    for own, rows in zip(members_of(ball_labels), members_of(ball_labels[firsts]), strict=True):
        places[own] = np.arange(len(own))
        starts, members = by_row.take(rows)
        lists, amounts = NeighborLists(starts, places[members]), demand.amounts[rows]
        parts.append(Part(Balls.holding(lists, len(own), Demand(amounts, 0)), numbers[own]))
    return sorted(parts, key=lambda part: len(part.balls.by_row.members))
