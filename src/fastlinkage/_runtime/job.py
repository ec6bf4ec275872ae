"""The threads, the memory budget and the progress bar of one call."""

import math
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeVar

from fastlinkage._kernels.base import interrupt
from fastlinkage._kernels.base.spinning_team import SpinningTeam
from fastlinkage._runtime import tuning
from fastlinkage._runtime.machine import usable_cores
from fastlinkage._runtime.memory import Budget
from fastlinkage._runtime.progress import Progress
from fastlinkage._runtime.threads import Team
from fastlinkage._util.arguments import integer

Result = TypeVar("Result")

# The cost of a pair that the user's function measures, in the units of `Space.cost`.
CALL_COST = 50_000.0

_MAX_TASKS = 256
_MIN_ROWS, _MIN_ROWS_OF_CALLS = 128, 16
# A spinning team's helpers never sleep, so its parts can be so many times smaller than tasks.
_PARTS_PER_TASK, _MAX_SPINNING = 50, 8
# Smaller tiles are within the slack of the routes' own estimates.
_MIN_COUNTED_TILE = 1 << 18


class _Cancelled(Exception):
    """Ends one thread's work, since another has failed."""


class Job:
    """A context in which kernels run. Its threads end with it, so forking stays safe."""

    def __init__(
        self,
        n_jobs: int | None = None,
        progress: bool | None = False,
        max_memory: float | None = None,
    ) -> None:
        if n_jobs is not None:
            self.n_threads = _thread_count(n_jobs)
        self.settings = (n_jobs, progress, max_memory)  # for work that a result does later
        self.memory = Budget(max_memory)
        self.progress = Progress(progress)
        self._team: Team | None = None
        self._is_cancelled = False
        self._n_open_offers = 0

    @cached_property
    def n_threads(self) -> int:
        return usable_cores()

    def __enter__(self) -> Self:
        self._owner = threading.get_ident()
        self._outer_listener = interrupt.listener.set(self.check_in)
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_cancelled = True
        interrupt.listener.reset(self._outer_listener)
        if self._team is not None:
            self._team.disband()
        self.progress.close()

    def alone(self, n_bytes: float) -> "Job":
        """A job with no threads and no bar, for one of this job's tasks to run in."""
        job = Job(1, False, n_bytes)
        job._owner = 0
        return job

    def count_tiles(self, bytes_each: int, n_rows: int) -> None:
        """Count a tile that each thread needs. Fewer threads run if theirs would not fit."""
        if bytes_each >= _MIN_COUNTED_TILE and self.settings[2] is not None:
            self.memory.count_tile(bytes_each, n_rows)

    def check_in(self) -> None:
        """End this thread's work if another has failed, and keep the bar moving."""
        if self._is_cancelled:
            raise _Cancelled
        if threading.get_ident() == self._owner:
            self.progress.refresh()

    def map(
        self,
        task: Callable[..., Result],
        arguments: Sequence[tuple[Any, ...]],
        label: str | None = None,
        bytes_each: float = 0,
    ) -> list[Result]:
        """Call `task` with each tuple of arguments, and list the results.

        All threads take part, or as many as there is room for if a call takes `bytes_each`.
        """
        if len(arguments) == 1 and not self.progress.is_shown:
            return [task(*arguments[0])]
        results: dict[int, Result] = {}
        if label is not None:
            self.progress.begin(label, len(arguments), results.__len__)
        # Without the GIL an iterator may give two threads one item, but `pop` stays atomic.
        waiting = list(reversed(range(len(arguments))))

        def work() -> None:
            while True:
                try:
                    number = waiting.pop()
                except IndexError:
                    return
                results[number] = task(*arguments[number])
                self.check_in()

        is_shared = len(arguments) > 1 and threading.get_ident() == self._owner
        if is_shared and (n_helpers := self._helpers_that_fit(len(arguments), bytes_each)):
            self._share(work, n_helpers)
        else:
            work()
        if label is not None:
            self.progress.end()
        return [results[number] for number in range(len(arguments))]

    def lead(self, team: SpinningTeam, kernel: Callable[[], None]) -> None:
        """Run a kernel on this thread, while the others help with the steps that it shares."""
        work_per_part = tuning.current.work_per_task / _PARTS_PER_TASK
        size = min(int(team.max_work / work_per_part) // 2, _MAX_SPINNING)
        is_shared = size > 1 and threading.get_ident() == self._owner
        if not (is_shared and (n_helpers := self._helpers_that_fit(size))):
            return kernel()

        def work() -> None:
            if threading.get_ident() != self._owner:
                return team.serve()
            try:
                kernel()
            finally:
                team.close()

        team.open(work_per_part)
        self._share(work, n_helpers)

    def threads_that_fit(self, bytes_each: float) -> int:
        """Return how many threads would share tasks of this size. No answer may depend on it."""
        return 1 + self._helpers_that_fit(self.n_threads, bytes_each)

    def _helpers_that_fit(self, max_threads: int, bytes_each: float = 0) -> int:
        n_helpers = min(self.n_threads, max_threads) - 1
        while n_helpers and not self.memory.allows_helpers(n_helpers, bytes_each):
            n_helpers -= 1
        return n_helpers

    def _share(self, work: Callable[[], None], n_helpers: int) -> None:
        def help_out() -> None:
            interrupt.listener.set(self.check_in)
            take_part()

        def take_part() -> None:
            try:
                # Whichever thread cancelled the work has the error to raise.
                with suppress(_Cancelled):
                    work()
            except BaseException:
                self._is_cancelled = True
                raise

        self._team = self._team or Team()
        offer = self._team.offer(help_out, n_helpers)
        self._n_open_offers += 1
        try:
            take_part()
        except BaseException:
            # Ctrl-C can come before the work begins, and spinning helpers would go on for ever.
            self._is_cancelled = True
            raise
        finally:
            # The caller may survive an error, so no helper may still be at work for it.
            self._n_open_offers -= 1
            offer.close()
            if self._n_open_offers == 0:
                self._is_cancelled = False
        offer.raise_error()
        if self._is_cancelled:
            raise _Cancelled


def _thread_count(n_jobs: int) -> int:
    """As in joblib, -1 is all cores, -2 all but one, and so on down to one thread."""
    count = integer("n_jobs", n_jobs, -sys.maxsize)
    if count == 0:
        raise ValueError("n_jobs must not be 0: it is a count of threads, or -1 for all cores")
    return count if count > 0 else max(1, usable_cores() + 1 + count)


def even_ranges(count: int, work: float, min_size: int = 1) -> list[tuple[int, int]]:
    """Split `count` equal items into tasks of `min_size` or more. The threads play no part."""
    if work < tuning.current.work_per_task:
        return [(0, count)]
    n_tasks = _task_count(count // min_size, work)
    return list(pairwise(count * task // n_tasks for task in range(n_tasks + 1)))


def triangle_ranges(count: int, cost: float) -> list[tuple[int, int]]:
    """Split the rows of an upper triangle, whose cells each take `cost`, into equal tasks."""
    min_rows = _MIN_ROWS_OF_CALLS if cost >= CALL_COST else _MIN_ROWS
    if count < 2 * min_rows:
        return [(0, count)]
    # A task of few rows would spend its time loading the columns.
    n_tasks = _task_count(count // min_rows, cost * count * count / 2)
    edges = (count - int(count * math.sqrt(1 - task / n_tasks)) for task in range(n_tasks + 1))
    return list(pairwise(edges))


def _task_count(max_tasks: int, work: float) -> int:
    return max(
        1, min(max_tasks, _MAX_TASKS, int(math.sqrt(work / tuning.current.work_per_task) * 1.5))
    )
