"""What the adapter asks of Dask. Every scheduler provides it."""

import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import Any, TypeAlias
from uuid import uuid4

import dask
import numpy as np

from fastlinkage._runtime.job import Job

# A `dask.delayed` object.
Lazy: TypeAlias = Any

_FAN_IN = 8
# Labels and quantized rows must travel in the graph: what is scattered dies with its worker. So
# Dask's warning about large graphs would be advice that the user cannot follow.
_QUIET = {"distributed.admin.large-graph-warning-threshold": sys.maxsize}


class _InJob:
    """A function whose last argument is a job. Dask owns the cores, so that has one thread."""

    def __init__(self, function: Callable[..., Any], lengths: list[int | None]) -> None:
        # An argument that has a length here is a list, which arrives item by item.
        self.function, self.lengths = function, lengths

    def __call__(self, *items: Any) -> Any:
        values = map(aligned, items)
        arguments = [next(values) if n is None else list(islice(values, n)) for n in self.lengths]
        with Job(1) as job:
            return self.function(*arguments, job)


def aligned(value: Any) -> Any:
    """An array that came over the network may lie at any address in its message."""
    return value.copy() if isinstance(value, np.ndarray) and not value.flags.aligned else value


def task(function: Callable[..., Any], *arguments: Any) -> Lazy:
    """Have a worker call ``function(*arguments, job)``, with the lazy arguments computed."""
    # Dask does not keep the results that a list refers to alive, so lists are taken apart.
    lengths = [len(value) if isinstance(value, list) else None for value in arguments]
    items = chain.from_iterable(v if isinstance(v, list) else [v] for v in arguments)
    call = dask.delayed(_InJob(function, lengths), pure=False)
    return call(*items, dask_key_name=f"{function.__name__.strip('_')}-{uuid4().hex}")


def shared(value: object) -> Lazy:
    """A value that is sent once, however many tasks take it."""
    return dask.delayed(value, pure=False, traverse=False)


def folded(function: Callable[..., Any], parts: Sequence[Lazy], *arguments: Any) -> Lazy:
    """Combine the parts, a few at a time, by ``function(some_parts, *arguments, job)``."""
    while len(parts) > 1:
        starts = range(0, len(parts), _FAN_IN)
        parts = [task(function, parts[k : k + _FAN_IN], *arguments) for k in starts]
    return parts[0]


def kept(results: Iterable[Lazy]) -> list[Lazy]:
    """Leave the results on the workers. Dask computes them again if a worker is lost."""
    with dask.config.set(_QUIET):
        return list(dask.persist(*results))


def fetched(results: Iterable[Lazy]) -> list[Any]:
    """Bring the results to the driver, in one round trip."""
    with dask.config.set(_QUIET):
        return list(dask.compute(*results))


def local_threads() -> int:
    """The threads of the workers, if those are a `LocalCluster`; otherwise zero."""
    client: Any = getattr(dask.base.get_scheduler(), "__self__", None)
    if getattr(client, "cluster", None) is None:
        return 0
    from distributed import LocalCluster

    return sum(client.nthreads().values()) if isinstance(client.cluster, LocalCluster) else 0
