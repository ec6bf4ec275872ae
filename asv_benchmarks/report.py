"""Print each target beside its figure: python -m asv_benchmarks.report [ROW ...]"""

import argparse
import multiprocessing
import os
import re
import sys
import traceback
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path

from threadpoolctl import threadpool_info, threadpool_limits

from fastlinkage._kernels.base import simd
from fastlinkage.cli._benchmark.timing import format_seconds, race

from .benchmarks.datasets import MissingData
from .benchmarks.rows import HEADLINES, Contest
from .benchmarks.targets import all_rows

LAYOUT = "{:<44} {:>9} {:>9} {:<16} {:>7} {:>8} {:>19}  {:<7} {}"
SECONDS_PER_ROW = 2.0
# If a first round takes longer, it is the only one, and no side is warmed up.
MAX_SECONDS_TO_REPEAT = 12.0


def measure(
    name: str, set_up: Callable[[], Contest], on_one_core: bool, instruction_set: str
) -> tuple[str, bool]:
    """The row's line, and whether the answers agree."""
    # As a pool's daemon, this process could start no workers for Dask or for a peer.
    multiprocessing.current_process().daemon = False
    simd.use(instruction_set)
    if on_one_core:
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        threadpool_limits(1)
    try:
        contest = set_up()
    except MissingData as error:
        return f"{name:<44} skipped: {error}", True
    sides = [contest.ours, contest.peer, *filter(None, [contest.fastcluster])]
    timings = race(sides, SECONDS_PER_ROW, MAX_SECONDS_TO_REPEAT)
    (ours, peer, *rival), answers, (used, peer_used, *_) = zip(*timings, strict=True)
    peer = contest.peer_seconds or peer * contest.peer_scale
    if contest.memory_within is not None:
        contest.most_bytes = contest.memory_within * peer_used
    if contest.figure is not None:
        ratio, target = contest.figure(answers[0]), f"<= {contest.most_figure}"
        is_met = ratio <= contest.most_figure
    elif contest.faster is not None:
        ratio, target, is_met = peer / ours, f">= {contest.faster}", peer >= contest.faster * ours
    else:
        ratio, target, is_met = ours / peer, f"<= {contest.within}", ours <= contest.within * peer
    memory = f"{used / 1e6:.0f} MB"
    if contest.most_bytes is not None:
        memory += f" <= {contest.most_bytes / 1e6:.0f} MB"
        is_met &= used <= contest.most_bytes
    aside = f"  ({rival[0] / ours:.1f}x fastcluster)" if rival else ""
    if contest.remark is not None:
        aside += f"  ({contest.remark(answers[0], answers[-1])})"
    agrees = bool(contest.agree(answers[0], answers[-1]))
    times = format_seconds(ours), format_seconds(peer), contest.peer_name
    verdict = "met" if is_met and agrees else "MISSED"
    if on_one_core:
        name, target, verdict = f"{name}, one core", "", ""
    figures = f"{ratio:.3g}", target, memory, "agree" if agrees else "DIFFER", verdict
    return LAYOUT.format(name, *times, *figures) + aside, agrees


def machine(instruction_set: str) -> str:
    processor = re.findall(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[0]
    kernels = {
        f"{pool['internal_api']} {pool.get('architecture')}"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    cores = len(os.sched_getaffinity(0))
    return f"{processor}, {cores} cores, {instruction_set}; BLAS: {', '.join(sorted(kernels))}"


def matching(names: list[str], patterns: list[str] | tuple[str, ...]) -> list[str]:
    return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help="names, or patterns with *")
    parser.add_argument("--avx2", action="store_true", help="hold us and OpenBLAS to AVX2")
    options, rows = parser.parse_args(), all_rows()
    if not (names := matching(list(rows), options.rows)):
        parser.error(f"no such row; the rows are {', '.join(rows)}")
    # The rows' processes must let OpenBLAS choose its best kernel.
    os.environ.pop("OPENBLAS_L2_SIZE", None), os.environ.pop("OPENBLAS_CORETYPE", None)
    if options.avx2:
        os.environ["OPENBLAS_CORETYPE"] = "Haswell"
    instruction_set = "avx2" if options.avx2 else simd.instruction_set()
    n_wrong = 0
    # Each row has a new process, so that none inherits another's memory. That imports only the
    # row's own peers.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        print(pool.apply(machine, [instruction_set]))
        print("A target of >= is the peer's time over ours; one of <= is ours over the peer's.")
        print(LAYOUT.format("row", "ours", "peer", "", "ratio", "target", "memory", "answers", ""))
        for name in names:
            for on_one_core in (False, True)[: 1 + len(matching([name], HEADLINES))]:
                try:
                    line, agrees = pool.apply(
                        measure, [name, rows[name], on_one_core, instruction_set]
                    )
                except Exception as error:
                    traceback.print_exc()
                    line, agrees = f"{name:<44} FAILED: {error!r}", False
                print(line, flush=True)
                n_wrong += not agrees
    if n_wrong:
        sys.exit(f"{n_wrong} of the rows failed, or their answers differ.")


if __name__ == "__main__":
    main()
