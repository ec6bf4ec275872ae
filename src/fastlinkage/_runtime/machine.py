"""What the machine, or the container, lets this process use."""

import math
import os
import sys
from collections.abc import Iterator
from itertools import pairwise
from os.path import join

if sys.platform != "win32":
    import resource

# Beside its stack: glibc reserves 64 MiB for each thread's allocations.
_BYTES_PER_THREAD = 80 << 20
# A limit, what counts against it, and the parts of that which the kernel reclaims when it must.
# Past memory.high a process is not killed, but slowed nearly to a halt.
_CACHE = ("inactive_file", "active_file", "slab_reclaimable")
_CGROUP_FILES = (
    ("memory.max", "memory.current", _CACHE),
    ("memory.high", "memory.current", _CACHE),
    (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_inactive_file", "total_active_file"),
    ),
)


def usable_cores(root: str = "/") -> int:
    """The cores that this process may use, capped by `OMP_NUM_THREADS`."""
    if hasattr(os, "sched_getaffinity"):
        counts = [len(os.sched_getaffinity(0))]
    else:
        counts = [os.cpu_count() or 1]
    for folder in _cgroup_folders("cpu", root):
        quota = _read_if_present(join(folder, "cpu.max")).split() or [
            _read_if_present(join(folder, name)).strip()
            for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")
        ]
        if quota[0].isdigit():
            counts.append(math.ceil(int(quota[0]) / int(quota[1])))
    cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if cap.isdigit() and not _dask_set_the_cap():
        counts.append(int(cap))
    return max(1, min(counts))


def _dask_set_the_cap() -> bool:
    """Whether `OMP_NUM_THREADS` is what a local Dask cluster meant for its workers alone.

    Dask's nanny writes its workers' variables into its own process too, and leaves them there. It
    keeps any that the user had set, and so only a new variable follows the one that Dask writes
    before it. The hash seed is a constant of Dask's.
    """
    if "distributed.nanny" not in sys.modules or os.environ.get("PYTHONHASHSEED") != "6640":
        return False
    is_worker = sys.modules["multiprocessing"].parent_process() is not None
    is_new = ("MALLOC_TRIM_THRESHOLD_", "OMP_NUM_THREADS") in pairwise(os.environ)
    return is_new and not is_worker and os.environ["OMP_NUM_THREADS"] == "1"


def free_memory(root: str = "/") -> int:
    """The least room left by the machine, the container and the process's own limits."""
    return max(0, min([_machine_room(root), *_cgroup_rooms(root), *_process_rooms(root)]))


def resident_memory(process: int) -> int:
    """The bytes that the process with this number holds in memory, or 0 if it has ended."""
    if sys.platform == "linux":
        return _fields(f"/proc/{process}/status").get("VmRSS", 0)
    import psutil

    try:
        return int(psutil.Process(process).memory_info().rss)
    except psutil.Error:
        return 0


def room_for_threads(wanted: int) -> int:
    """How many of these threads the process's own limits have room for.

    Python waits for ever on a thread that gets its stack and then runs out of memory.
    """
    if sys.platform == "win32":
        return wanted
    stack = max(resource.getrlimit(resource.RLIMIT_STACK)[0], 0)
    counts = [room // (stack + _BYTES_PER_THREAD) for room in _process_rooms("/")]
    return max(0, min([wanted, *counts]))


def _machine_room(root: str) -> int:
    if sys.platform == "linux":
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return _fields(join(root, "proc/meminfo")).get("MemAvailable", installed)
    import psutil

    return int(psutil.virtual_memory().available)


def _process_rooms(root: str) -> Iterator[int]:
    if sys.platform == "win32":
        return
    for kind, field in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        limit = resource.getrlimit(kind)[0]
        if limit != resource.RLIM_INFINITY:
            yield limit - _fields(join(root, "proc/self/status")).get(field, 0)


def _cgroup_rooms(root: str) -> Iterator[int]:
    for folder in _cgroup_folders("memory", root):
        for limit_file, usage_file, cache_fields in _CGROUP_FILES:
            limit = _read_if_present(join(folder, limit_file)).strip()
            if limit.isdigit():
                usage = int(_read_if_present(join(folder, usage_file)) or 0)
                counts = _fields(join(folder, "memory.stat"))
                cache = sum(counts.get(field, 0) for field in cache_fields)
                yield int(limit) - max(usage - cache, 0)


def _cgroup_folders(controller: str, root: str) -> Iterator[str]:
    """This process's control groups and their ancestors, each of which may set a limit."""
    if sys.platform != "linux":
        return
    for line in _read_if_present(join(root, "proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            steps = [step for step in path.split("/") if step]
            for depth in range(len(steps) + 1):
                yield join(root, "sys/fs/cgroup", controllers, *steps[:depth])


def _read_if_present(path: str) -> str:
    try:
        with open(path) as file:
            return file.read()
    except OSError:
        return ""


def _fields(path: str) -> dict[str, int]:
    rows = (line.split() for line in _read_if_present(path).splitlines())
    return {
        row[0].rstrip(":"): int(row[1]) * (1024 if row[-1] == "kB" else 1)
        for row in rows
        if len(row) > 1 and row[1].isdigit()
    }
