"""A child process for calls into other libraries that do not heed Ctrl-C.

No thread can be stopped from outside, but a process can. `multiprocessing` would either fork a
process that has threads, or import the user's main script again, so `subprocess` starts this one.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from fastlinkage._runtime.machine import resident_memory
from fastlinkage._runtime.threads import run_aside

Result = TypeVar("Result")

# The child answers each call on a second thread, so that the first sees the end of its input when
# the parent dies. Whatever a library prints goes to stderr, and not among the replies.
_PROGRAM = """
import os, pickle, signal, sys, threading

def answer(call):
    try:
        outcome = call()
    except Exception as error:
        outcome = error
    pickle.dump(outcome, replies)
    replies.flush()

signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[1:]
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
try:
    while True:
        threading.Thread(target=answer, args=[pickle.load(sys.stdin.buffer)]).start()
finally:
    os._exit(0)
"""


class ChildProcess:
    """It starts at the first call, and serves one call after another until it is stopped."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    @staticmethod
    def is_available() -> bool:
        """In a frozen application, the executable is the application and not Python."""
        return bool(sys.executable) and not getattr(sys, "frozen", False)

    @property
    def is_running(self) -> bool:
        return self._process is not None

    @property
    def n_bytes(self) -> int:
        return 0 if self._process is None else resident_memory(self._process.pid)

    def run(self, call: Callable[[], Result], check_in: Callable[[], None]) -> Result:
        """Make a call that can be pickled. Any error, from `check_in` too, stops the child."""
        self._process = process = self._process or subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

        def ask() -> Result:
            assert process.stdin is not None
            assert process.stdout is not None
            try:
                pickle.dump(call, process.stdin)
                process.stdin.flush()
                outcome: Result | Exception = pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError) as error:
                raise ChildProcessError("the child process ended before it answered") from error
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

        try:
            return run_aside(ask, check_in, process.kill)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            # Leaving the block closes the pipes, one of which may hold an unsent call, and waits.
            with suppress(OSError), process:
                process.kill()
