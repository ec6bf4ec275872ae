"""The one planner: it ranks routes by a cost model, and probes the data only if that can matter.

A route's time is a sum of terms, such as the number of pairs, with coefficients that
tools/fit_costs.py has fitted to timings. Nothing here looks at the threads or at a clock, so a call
always takes the same route.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from fastlinkage._neighbors.probes import BOUNDS, KDTREE
from fastlinkage._neighbors.profile import Probe, Profile
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job

# A probe may be in vain, so its route must promise to save this many times what it costs.
_PROBE_RETURN = 4


class Work(Protocol):
    @property
    def profile(self) -> Profile: ...

    @property
    def kind(self) -> str:
        """Its key in the fitted costs."""

    @property
    def n_pairs(self) -> float:
        """How many distances a plain scan would measure."""


W = TypeVar("W", bound=Work)
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Route(Generic[W, Answer]):
    name: str
    run: Callable[[W, Job], Answer]
    # The terms of its time.
    terms: tuple[str, ...]
    memory: Callable[[W], float] = lambda work: 0
    # Memory grows as this power of the size.
    growth: int = 1
    # Whether it can give the answer; and if so, whether it is more than a last resort.
    serves: Callable[[W], bool] = lambda work: True
    suits: Callable[[W], bool] = lambda work: True
    # Those that `suits` and the terms read.
    probes: tuple[Probe[Any], ...] = ()


PASS_TERMS = ("call", "items", "coordinates", "pairs", "distances")
FILTER_TERMS = (*PASS_TERMS, "sifted pairs")
KDTREE_TERMS = ("call", "items", "coordinates", "leaves", "leaf coordinates")


def terms_of(work: Work) -> dict[str, float]:
    profile, n_pairs = work.profile, work.n_pairs
    n, cost, (leaves, dimension) = profile.space.size, profile.space.cost, profile[KDTREE]
    is_sifted = profile.euclidean_width and profile[BOUNDS].are_tight
    return {
        "call": 1,
        "items": n,
        "coordinates": n * cost,
        "pairs": n_pairs,
        "pairs for each item": n_pairs / n,
        "uncached pairs": n_pairs * min(1, n / 8000),
        "distances": n_pairs * cost,
        "sifted pairs": n_pairs * (profile.euclidean_width / 70 if is_sifted else cost),
        "leaves": n * leaves,
        "leaf coordinates": n * leaves * cost,
        # A centre looks farther than a neighbour does, so more of the leaves are in its range.
        "unpruned distances": n_pairs * cost * min(1, 16 * leaves / n) ** 0.5,
        # Where a cluster is stood for by one point, ever more others are measured in vain.
        "crowded leaves": n * leaves * dimension**2,
        # In many dimensions, boxes hardly bound the gap between two large clusters.
        "crowded pairs": n_pairs * dimension**2,
    }


def rank(routes: Iterable[Route[W, Answer]], work: W) -> list[tuple[float, Route[W, Answer]]]:
    """Each route with its nanoseconds, fastest first. Last resorts take for ever, and keep their
    order. A probe that has not run is taken at its best case, so its route's time is a floor.
    """
    costs, terms, profile = tuning.current.costs.get(work.kind, {}), terms_of(work), work.profile

    def time(route: Route[W, Answer]) -> float:
        if route.name not in costs or not route.suits(work):
            return math.inf
        probing = sum(probe.nanoseconds(profile) for probe in route.probes if probe not in profile)
        running = sum(terms[term] * cost for term, cost in costs[route.name].items())
        return running + _PROBE_RETURN * probing

    return sorted(((time(route), route) for route in routes), key=lambda ranked: ranked[0])


def choose(routes: Iterable[Route[W, Answer]], work: W, job: Job) -> Route[W, Answer] | None:
    """The fastest of the routes that serve and fit in memory, if any do."""
    able = [route for route in routes if route.serves(work)]
    while able:
        time, best = rank(able, work)[0] if len(able) > 1 else (math.inf, able[0])
        waiting = [probe for probe in best.probes if probe not in work.profile]
        # Asking the system for its free memory is slow, so only the winner's is checked.
        if not job.memory.allows(best.memory(work)):
            able.remove(best)
        elif waiting and time < math.inf:
            work.profile.measured(waiting[0], job)
        else:
            return best
    return None
