"""Threads that help their owner with one piece of work after another.

The standard executor takes its locks in Python, where Ctrl-C can leave one held and the call hung.
Here work changes hands only through single calls into C.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

from fastlinkage._runtime.machine import room_for_threads

Result = TypeVar("Result")

_SECONDS_FOR_STRAYS, _SECONDS_BETWEEN_TICKS = 0.3, 0.05


class Offer:
    """Work that a few helpers may join, until the owner has finished it."""

    def __init__(self, work: Callable[[], None], n_helpers: int) -> None:
        self._tickets = [work] * n_helpers
        self._n_tickets = n_helpers
        self._errors: SimpleQueue[BaseException | None] = SimpleQueue()
        self._raised: list[BaseException] = []

    def take_up(self) -> None:
        try:
            work = self._tickets.pop()
        except IndexError:
            return
        try:
            work()
        except BaseException as error:
            self._errors.put(error)
        else:
            del work  # the owner counts on its arrays being freed
            self._errors.put(None)

    def close(self) -> None:
        """Wait for those that joined."""
        n_joined = self._n_tickets
        with suppress(IndexError):
            while True:
                self._tickets.pop()
                n_joined -= 1
        errors = [_awaited(self._errors) for _ in range(n_joined)]
        self._raised = [error for error in errors if error is not None]

    def raise_error(self) -> None:
        """Raise the first of the helpers' errors, if there is one."""
        if self._raised:
            del self._raised[1:]
            # No variable holds the error, since its traceback holds this frame.
            raise self._raised.pop()


class Team:
    def __init__(self) -> None:
        self._offers: SimpleQueue[Offer | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []

    def offer(self, work: Callable[[], None], n_helpers: int) -> Offer:
        """Have up to `n_helpers` threads call `work`."""
        if n_helpers > len(self._threads):
            self._grow(room_for_threads(n_helpers - len(self._threads)))
        n_helpers = min(n_helpers, len(self._threads))
        offer = Offer(work, n_helpers)
        for _ in range(n_helpers):
            self._offers.put(offer)
        return offer

    def disband(self) -> None:
        for _ in self._threads:
            self._offers.put(None)
        deadline = time.monotonic() + _SECONDS_FOR_STRAYS
        for thread in self._threads:
            # If Ctrl-C came while it was starting, it cannot be joined until it has.
            while not thread.is_alive() and thread in threading.enumerate():
                if time.monotonic() > deadline:
                    break
                time.sleep(0.001)
            if thread.is_alive():
                thread.join()

    def _grow(self, count: int) -> None:
        for _ in range(count):
            thread = threading.Thread(target=self._serve, name="fastlinkage", daemon=True)
            self._threads.append(thread)
            try:
                _start(thread)
            except MemoryError:
                self._threads.pop()
                raise

    def _serve(self) -> None:
        for offer in iter(self._offers.get, None):
            offer.take_up()


def _start(thread: threading.Thread) -> None:
    try:
        thread.start()
    except RuntimeError as error:
        raise MemoryError(f"no room for a thread ({error}): pass n_jobs=1") from error


def _awaited(queue: SimpleQueue[Result], tick: Callable[[], None] = lambda: None) -> Result:
    # On Windows, Ctrl-C does not end a wait for a lock.
    while True:
        with suppress(Empty):
            return queue.get(timeout=_SECONDS_BETWEEN_TICKS)
        tick()


def run_aside(call: Callable[[], Result], tick: Callable[[], None]) -> Result:
    """Make a call on a thread that is abandoned if the wait for it is interrupted."""
    outcomes: SimpleQueue[Result | BaseException] = SimpleQueue()

    def run() -> None:
        try:
            outcomes.put(call())
        except BaseException as error:
            outcomes.put(error)

    # A daemon, so that the process need not wait for it.
    thread = threading.Thread(target=run, name="fastlinkage", daemon=True)
    _start(thread)
    outcome = _awaited(outcomes, tick)
    thread.join()
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome
