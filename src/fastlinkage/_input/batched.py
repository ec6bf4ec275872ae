"""A function that measures many pairs in one call."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlinkage._input.arrays import is_sparse
from fastlinkage._kernels.base import interrupt
from fastlinkage._util.pickling import Versioned
from fastlinkage._util.types import Floats

# A batch grows by this factor if it took less than these seconds, so none takes over a quarter.
_GROWTH, _MAX_SECONDS_TO_GROW = 4, 0.06


class Batched(Versioned):
    """A function that measures many pairs at once, to be passed as `metric`.

    Parameters
    ----------
    function : callable
        ``function(A, B)`` gives the ``len(A)`` by ``len(B)`` distances, as SciPy's ``cdist`` does.
        `A` and `B` are arrays with some items of `X` along their first axis. They hold float64 if
        the items are numbers of one shape, and otherwise the items themselves, as objects.

    Notes
    -----
    The function is called from several threads at once, unless ``n_jobs=1``. That saves time if it
    releases the GIL. It is asked for no pair twice while the distances fit in memory. Either item
    of a pair may be the one in `A`. Batches start small, and stop growing once one takes about a
    tenth of a second, so that Ctrl-C need not wait long.

    A result is repeatable to the bit if a pair's distance does not depend on the rest of its batch.

    Examples
    --------
    >>> import numpy as np
    >>> import fastlinkage as fl
    >>> def largest_gap(A, B):
    ...     return np.abs(A[:, None] - B[None, :]).max(axis=2)
    >>> fl.pdist([[0, 0], [1, 3], [5, 4]], fl.Batched(largest_gap))
    array([3., 5., 4.])
    """

    __module__ = "fastlinkage"

    def __init__(self, function: Callable[..., ArrayLike]) -> None:
        if not callable(function):
            raise TypeError(f"Batched takes a function of two batches of rows, not {function!r}")
        self.function = function

    def __repr__(self) -> str:
        return f"Batched({self.function!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Batched) and self.function == other.function

    def __hash__(self) -> int:
        return hash(self.function)

    def __call__(self, a: Any, b: Any, **parameters: Any) -> float:
        """The distance of one pair, so that this serves wherever a function of two rows does."""
        return float(measure_batch(self, _batch_of(a), _batch_of(b), parameters)[0, 0])


class PacedBatches:
    """Calls a function on batches that are as large as Ctrl-C can wait for.

    Nothing can stop a call on another thread, or one in compiled code. Threads share the size, and
    one may overwrite another's with a smaller one.
    """

    def __init__(self, batched: Batched, parameters: Any) -> None:
        self._batched, self._parameters = batched, parameters
        self._max_pairs = 1
        # The quickest call so far. A smaller batch could not save this part of a call's time.
        self._overhead = math.inf

    def __call__(self, A: NDArray[Any], B: NDArray[Any]) -> Floats:
        distances, top = np.empty((len(A), len(B))), 0
        while top < len(A):
            bottom, left = min(top + math.isqrt(self._max_pairs), len(A)), 0
            while left < len(B):
                right = left + max(self._max_pairs // (bottom - top), 1)
                distances[top:bottom, left:right] = self._measure(A[top:bottom], B[left:right])
                left = right
            top = bottom
        return distances

    def _measure(self, A: NDArray[Any], B: NDArray[Any]) -> Floats:
        if (check_in := interrupt.listener.get()) is not None:
            check_in()
        start = time.monotonic()
        # The function may change its arguments, which other batches share.
        distances = measure_batch(self._batched, A.copy(), B.copy(), self._parameters)
        seconds = time.monotonic() - start
        self._overhead = min(self._overhead, seconds)
        if seconds < _MAX_SECONDS_TO_GROW + 2 * self._overhead:
            self._max_pairs = max(self._max_pairs, _GROWTH * distances.size)
        return distances


def measure_batch(batched: Batched, A: NDArray[Any], B: NDArray[Any], parameters: Any) -> Floats:
    given = batched.function(A, B, **parameters)
    if is_sparse(given) or np.iscomplexobj(given):
        raise TypeError("a Batched function must give a dense array of real numbers")
    distances = np.asarray(given, np.float64)
    if isinstance(given, np.ma.MaskedArray):
        distances = np.where(np.ma.getmaskarray(given), np.nan, distances)
    if distances.shape != (len(A), len(B)):
        raise ValueError(
            f"a Batched function must give a row for each item of its first argument, and a column "
            f"for each of its second: shape {(len(A), len(B))} here, but it gave {distances.shape}"
        )
    return distances


def _batch_of(item: Any) -> NDArray[Any]:
    return item[None] if isinstance(item, np.ndarray) else np.fromiter([item], object)
