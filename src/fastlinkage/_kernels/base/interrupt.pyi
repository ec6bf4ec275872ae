from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[], None] | None]
