"""G, the time of one float32 matrix product over the upper triangle, as a peer."""

import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastlinkage._kernels.base import simd

from .rows import Contest

TILE = 1000
# Every tile takes as long as any other, so a larger G is scaled up from this many rows.
MAX_ROWS = 30_000
# With 50 columns G varies by half from one pass to the next, so it is the least of several.
N_PASSES = 4


def product_pass(X: np.ndarray) -> None:
    """Every tile of the upper triangle, once."""
    out = np.empty((TILE, TILE), np.float32)
    for top in range(0, len(X), TILE):
        for left in range(top, len(X), TILE):
            np.matmul(X[top : top + TILE], X[left : left + TILE].T, out=out)


def against_product(
    ours: Callable[[], Any],
    X: np.ndarray,
    agree: Callable[[Any, Any], bool],
    within: float | tuple[float, float],
    **more: Any,
) -> Contest:
    """A pair of targets is for a processor with VNNI, and for one without."""
    if isinstance(within, tuple):
        within = within[simd.instruction_set() not in ("vnni", "vpopcnt")]
    part = X[: min(MAX_ROWS, len(X) // TILE * TILE)].astype(np.float32)
    whole_tiles, part_tiles = len(X) / TILE, len(part) / TILE
    scale = whole_tiles * (whole_tiles + 1) / (part_tiles * (part_tiles + 1))
    peer = partial(product_pass, part)
    seconds = scale * min(timeit.repeat(peer, number=1, repeat=N_PASSES))
    return Contest(ours, "G", peer, agree, within=within, peer_seconds=seconds, **more)
