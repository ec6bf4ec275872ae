"""Calling SciPy's integer programming solver, HiGHS, so that Ctrl-C and the time limit end it.

HiGHS offers no way to interrupt it. So it runs in this process only for a moment, which settles
most problems, and the rest go to a child process that can be killed. Its memory counts towards the
call's limit, and is watched, since nobody can foresee how large a search tree will grow.
"""

import math
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

from fastlinkage._runtime.deadline import TimedJob
from fastlinkage._util.log import logger
from fastlinkage._util.types import Floats

# HiGHS's memory for each nonzero entry of the constraints.
SOLVER_BYTES_PER_ENTRY = 200
# A child process takes about this much once it has loaded SciPy.
_BYTES_OF_CHILD = 80e6
# Two values of the `status` that `scipy.optimize.milp` returns.
OUT_OF_TIME, INFEASIBLE = 1, 2
SECONDS_IN_PROCESS = 0.25
# On a larger problem, HiGHS can take longer than that to look at its clock.
_MAX_ENTRIES_IN_PROCESS = 50_000


def solve_program(
    costs: Floats,
    constraints: Sequence[tuple[Any, float, float]],
    gap: float,
    seconds: float,
    job: TimedJob,
) -> Any:
    """Minimise the cost to a relative `gap`, and return SciPy's result.

    The variables lie from 0 to 1, and those that have a cost are whole numbers. A constraint is a
    matrix with a lower and an upper limit for its product.
    """

    def within(seconds: float) -> partial[Any]:
        return partial(
            import_module("scipy.optimize").milp,
            costs,
            integrality=costs,
            bounds=(0, 1),
            constraints=constraints,
            options={"mip_rel_gap": gap} | ({"time_limit": seconds} if seconds < math.inf else {}),
        )

    if not job.child.is_available():
        return within(seconds)()
    n_entries = sum(matrix.size for matrix, _, _ in constraints)
    if n_entries <= _MAX_ENTRIES_IN_PROCESS and not job.child.is_running:
        result = within(min(seconds, SECONDS_IN_PROCESS))()
        if result.status != OUT_OF_TIME or seconds <= SECONDS_IN_PROCESS:
            return result

    def check_in() -> None:
        job.check_in()
        n_bytes = max(job.child.n_bytes, _BYTES_OF_CHILD)
        job.memory.require(n_bytes, "The integer program", len(costs), 1)

    check_in()
    logger.debug("solving an integer program of %d entries in a child process", n_entries)
    try:
        return job.child.run(within(seconds), check_in)
    except OSError as error:
        # The search then returns its best answer so far, as it does when memory runs out here.
        logger.debug("the child process failed: %s", error)
        raise MemoryError("the process of the integer programming solver failed") from error
