"""How much memory a call may use."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from fastlinkage._runtime.machine import free_memory
from fastlinkage._util import arguments

# Asking the system costs more than a job of this size takes.
_ALWAYS_AVAILABLE = 32 << 20
_SHARE_OF_FREE = 0.9


class Budget:
    """The bytes that one call may allocate, beyond its input."""

    def __init__(self, max_memory: float | None) -> None:
        self._is_given = max_memory is not None
        self._limit = (
            None if max_memory is None else arguments.non_negative("max_memory", max_memory)
        )
        self._held = self._tiles = 0.0

    def holding(self, n_bytes: float) -> AbstractContextManager[None]:
        """Count memory that stays allocated against the requests made meanwhile."""
        return self._holding(n_bytes) if n_bytes else nullcontext()

    @contextmanager
    def _holding(self, n_bytes: float) -> Iterator[None]:
        self._held += n_bytes
        try:
            yield
        finally:
            self._held -= n_bytes

    def keep(self, n_bytes: float) -> None:
        """Count memory that stays allocated for the rest of the call."""
        self._held += n_bytes

    def set_aside(self, n_bytes: float, job: str, n_rows: int) -> None:
        """Count the threads' tiles for the rest of the call. Every space shares the same room."""
        growth = max(n_bytes - self._tiles, 0)
        self.require(growth, job, n_rows, 1)
        self._tiles += growth
        self._held += growth

    @property
    def limit(self) -> float:
        if self._limit is None:
            self._limit = _SHARE_OF_FREE * free_memory()
        return self._limit

    def room(self) -> float:
        return self.limit - self._held

    def allows(self, n_bytes: float) -> bool:
        n_bytes += self._held
        return (not self._is_given and n_bytes <= _ALWAYS_AVAILABLE) or n_bytes <= self.limit

    def require(self, n_bytes: float, job: str, n_rows: int, power: int, advice: str = "") -> None:
        """Refuse a job whose memory, which grows as `n_rows ** power`, is over the limit."""
        if not self.allows(n_bytes):
            raise self.refusal(n_bytes, job, n_rows, power, advice)

    def refusal(
        self, n_bytes: float, job: str, n_rows: int, power: int, advice: str = ""
    ) -> MemoryError:
        source = "max_memory allows" if self._is_given else "this process has room for"
        n_bytes += self._held
        would_fit = int(n_rows * (self.limit / n_bytes) ** (1 / power))
        return MemoryError(
            f"{job} needs {format_bytes(n_bytes)} for {n_rows:,} rows, but {source} "
            f"{format_bytes(self.limit)}. About {would_fit:,} rows would fit. {advice}".rstrip()
        )


def format_bytes(n_bytes: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if n_bytes < 999.5:
            return f"{n_bytes:.3g} {unit}"
        n_bytes /= 1000
    return f"{n_bytes:,.1f} TB"
