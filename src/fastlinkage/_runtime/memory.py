"""How much memory a call may use."""

from fastlinkage._runtime.machine import free_memory
from fastlinkage._util import arguments

# Asking the system costs more than a job of this size takes.
_ALWAYS_AVAILABLE = 32 << 20
_SHARE_OF_FREE = 0.9
# A thread's stack, its tile of distances, and what the allocator keeps back for it. Free-threaded
# Python also takes 0.3 MB for the state of each thread.
_BYTES_PER_THREAD = 2 << 20


class Budget:
    """The bytes that one call may allocate, beyond its input.

    It counts the work as one thread would do it, so no answer from it depends on the threads. More
    threads run only in the room that is left over.
    """

    def __init__(self, max_memory: float | None) -> None:
        self._is_given = max_memory is not None
        self._limit = (
            None if max_memory is None else arguments.non_negative("max_memory", max_memory)
        )
        self._held = 0.0
        # One thread's tile of rows, which every space of the call shares.
        self._tile_bytes = 0.0
        # The most that has been held or required at once.
        self._peak = 0.0

    @property
    def limit(self) -> float:
        if self._limit is None:
            self._limit = _SHARE_OF_FREE * free_memory()
        return self._limit

    def room(self) -> float:
        return self.limit - self._held - self._tile_bytes

    def room_for(self, n_bytes: float) -> float:
        """As many of these bytes as there is room for."""
        return n_bytes if self.allows(n_bytes) else max(0.0, self.room())

    def allows(self, n_bytes: float) -> bool:
        return self._is_within_limit(self._held + self._tile_bytes + n_bytes)

    def allows_helpers(self, n_helpers: int, bytes_per_task: float) -> bool:
        """Whether so many more threads fit beside all that the call has asked for."""
        helpers_bytes = n_helpers * (self._tile_bytes + _BYTES_PER_THREAD + bytes_per_task)
        own_bytes = self._tile_bytes + max(self._peak, self._held + bytes_per_task)
        return self._is_within_limit(own_bytes + helpers_bytes)

    def _is_within_limit(self, n_bytes: float) -> bool:
        return (not self._is_given and n_bytes <= _ALWAYS_AVAILABLE) or n_bytes <= self.limit

    def keep(self, n_bytes: float) -> None:
        """Count memory that stays allocated to the end of the `holding` block, or the call."""
        self._held += n_bytes

    def holding(self, n_bytes: float) -> "_Holding":
        """Count memory that stays allocated during a `with` block."""
        return _Holding(self, n_bytes)

    def count_tile(self, n_bytes: float, n_rows: int) -> None:
        """Count a tile of rows, which each thread needs for the rest of the call."""
        self.require(max(n_bytes - self._tile_bytes, 0), "A tile of rows", n_rows, 1)
        self._tile_bytes = max(self._tile_bytes, n_bytes)

    def require(self, n_bytes: float, job: str, n_rows: int, power: int, advice: str = "") -> None:
        """Refuse a job whose memory, which grows as `n_rows ** power`, is over the limit."""
        if not self.allows(n_bytes):
            raise self.refusal(n_bytes, job, n_rows, power, advice)
        self._peak = max(self._peak, self._held + n_bytes)

    def refusal(
        self, n_bytes: float, job: str, n_rows: int, power: int, advice: str = ""
    ) -> MemoryError:
        source = "max_memory allows" if self._is_given else "this process has room for"
        n_bytes += self._held + self._tile_bytes
        would_fit = int(n_rows * (self.limit / n_bytes) ** (1 / power))
        return MemoryError(
            f"{job} needs {format_bytes(n_bytes)} for {n_rows:,} rows, but {source} "
            f"{format_bytes(self.limit)}. About {would_fit:,} rows would fit. {advice}".rstrip()
        )


class _Holding:
    # A generator would be shorter, but it takes a twentieth of the time of the smallest calls.

    def __init__(self, budget: Budget, n_bytes: float) -> None:
        self._budget, self._n_bytes = budget, n_bytes

    def __enter__(self) -> None:
        self._held_before = self._budget._held
        self._budget._held += self._n_bytes

    def __exit__(self, *exception: object) -> None:
        self._budget._held = self._held_before


def format_bytes(n_bytes: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if n_bytes < 999.5:
            return f"{n_bytes:.3g} {unit}"
        n_bytes /= 1000
    return f"{n_bytes:,.1f} TB"
