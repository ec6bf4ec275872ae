"""Print each target beside its figure: python -m asv_benchmarks.report [ROW ...]"""

import argparse
import multiprocessing
import re
import time
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from .benchmarks import targets  # noqa: F401
from .benchmarks.datasets import MissingData
from .benchmarks.rows import ROWS

LAYOUT = "{:<30} {:>9} {:>9} {:<16} {:>7} {:>8} {:>19}  {:<7} {}"
SECONDS_PER_SIDE = 1.0


def best_time(call: Callable[[], Any]) -> tuple[float, Any]:
    """The least time of as many calls as fit in a second, and the answer."""
    times: list[float] = []
    while sum(times) < SECONDS_PER_SIDE and len(times) < 2000:
        answer = None
        started = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - started)
    return min(times), answer


def extra_memory(call: Callable[[], Any]) -> int:
    """How far the resident memory of the process rises during a call. Linux only."""

    def peak() -> int:
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    call()
    return peak() - before


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def measure(name: str) -> str:
    try:
        contest = ROWS[name]()
    except MissingData as error:
        return f"{name:<30} skipped: {error}"
    if contest.memory_within is not None:
        contest.most_bytes = contest.memory_within * extra_memory(contest.peer)
    used = extra_memory(contest.ours)
    ours, our_answer = best_time(contest.ours)
    peer, peer_answer = best_time(contest.peer)
    if contest.faster is not None:
        ratio, target, is_met = peer / ours, f">= {contest.faster}", peer >= contest.faster * ours
    else:
        ratio, target, is_met = ours / peer, f"<= {contest.within}", ours <= contest.within * peer
    memory = f"{used / 1e6:.0f} MB"
    if contest.most_bytes is not None:
        memory += f" <= {contest.most_bytes / 1e6:.0f} MB"
        is_met &= used <= contest.most_bytes
    aside = ""
    if contest.fastcluster is not None:
        rival, peer_answer = best_time(contest.fastcluster)
        aside = f"  ({rival / ours:.0f}x fastcluster)"
    agrees = contest.agree(our_answer, peer_answer)
    times = seconds(ours), seconds(peer), contest.peer_name
    verdicts = "agree" if agrees else "DIFFER", "met" if is_met and agrees else "MISSED"
    return LAYOUT.format(name, *times, f"{ratio:.2f}", target, memory, *verdicts) + aside


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help="names, or patterns with *")
    patterns = parser.parse_args().rows
    names = [name for name in ROWS if any(fnmatch(name, pattern) for pattern in patterns)]
    if not names:
        parser.error(f"no such row; the rows are {', '.join(ROWS)}")
    print("A target of >= is the peer's time over ours; a target of <= is ours over the peer's.")
    print(LAYOUT.format("row", "ours", "peer", "", "ratio", "target", "memory", "answers", ""))
    # A new process for each row, so that none inherits another's memory.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for line in pool.imap(measure, names):
            print(line, flush=True)


if __name__ == "__main__":
    main()
