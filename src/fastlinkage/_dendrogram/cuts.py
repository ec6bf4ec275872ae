"""The steps of a cut by count, height or size."""

import math
from collections.abc import Sequence

import numpy as np

from fastlinkage._dendrogram.linkage_order import with_merges_in_order
from fastlinkage._dendrogram.origin import Origin, count_pieces, infinite_cut_error
from fastlinkage._input.labels import NO_CLUSTER
from fastlinkage._kernels.dendrogram.linkage_matrix import flat_labels, highest_within
from fastlinkage._runtime.memory import Budget
from fastlinkage._util import arguments
from fastlinkage._util.cutoffs import limit_for, refuse_strict
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, Floats, Indices, Mask

# A label takes eight bytes, and the flag that says whether a merge is made takes one.
_BYTES_PER_LABEL = 9


def cut_tree(
    Z: Floats,
    origin: Origin,
    k: Data,
    height: Data,
    strict: bool,
    min_size: int | None,
    max_size: int | None,
) -> Indices:
    """Check the arguments of `Dendrogram.cut`, and make the cuts."""
    n = len(Z) + 1
    min_size, max_size = checked_sizes(min_size, max_size)
    if k is None and height is None and max_size is not None:
        refuse_strict(strict, "height")
        height, strict = math.inf, True
    arguments.exactly_one(k=k, height=height)
    name, given = ("height", height) if k is None else ("k", k)
    levels = list(given) if is_list(given) else [given]
    if not levels:
        raise ValueError(f"{name} is an empty list: give at least one level")
    Budget(None).require(_BYTES_PER_LABEL * n * len(levels), f"{len(levels):,} cuts", n, 1)
    if k is None:
        limits = np.array([limit_for("height", level, strict) for level in levels])
        is_made = highest_within(Z) <= limits[:, None]
    else:
        refuse_strict(strict, "height")
        counts = [arguments.cluster_count(level, n, "height") for level in levels]
        is_made = _merges_leaving(Z, origin, counts, min_size)
    if max_size is not None and max_size < n:
        is_made &= Z[:, 3] <= max_size
    labels: Indices = flat_labels(Z, is_made.view(np.uint8))
    if min_size > 1:
        for level in labels:
            level[:] = without_small(level, min_size)
    return labels.T if is_list(given) else labels[0]


def is_list(levels: object) -> bool:
    """Whether several counts or heights were given, in a sequence, an array or a Series."""
    if isinstance(levels, Sequence):
        return not isinstance(levels, str | bytes)
    return len(getattr(levels, "shape", ())) == 1


def require_one_level(**levels: object) -> None:
    """Refuse a list where only `Dendrogram.cut` would take one."""
    for name, given in levels.items():
        if is_list(given):
            keyword = "k" if name == "k" else "height"
            raise TypeError(
                f"{name} must be one number here. For the labels of several levels, call "
                f"agglomerate(X).cut({keyword}=[...])"
            )


def checked_sizes(min_size: int | None, max_size: int | None) -> tuple[int, int | None]:
    min_size = 1 if min_size is None else arguments.integer("min_size", min_size, 1)
    return min_size, None if max_size is None else arguments.integer("max_size", max_size, min_size)


def with_copies_first(Z: Floats, copy_merges: Indices) -> Floats:
    """The same tree with the merges of equal rows listed first, so that a cut undoes them last."""
    return with_merges_in_order(Z, copies_first(len(Z), copy_merges))


def copies_first(n_merges: int, copy_merges: Indices) -> Indices:
    return np.append(copy_merges, np.delete(np.arange(n_merges), copy_merges))


def labels_below(Z: Floats, height: float) -> Indices:
    """The clusters of the merges below `height`, compared bit for bit, as scikit-learn does."""
    labels: Indices = flat_labels(Z, (highest_within(Z) < height).view(np.uint8)[None])[0]
    return labels


def without_small(labels: Indices, min_size: int) -> Indices:
    """The labels, in the same order, with -1 for the clusters of fewer rows."""
    is_kept = np.bincount(labels) >= min_size
    return np.where(is_kept, is_kept.cumsum() - 1, NO_CLUSTER).take(labels)


def _merges_leaving(Z: Floats, origin: Origin, ks: list[int], min_size: int) -> Mask:
    """For each k, the most merges after which exactly k clusters have `min_size` leaves or more."""
    n = len(Z) + 1
    n_finite = int(np.append(np.isinf(Z[:, 2]), True).argmax())
    if min_size > 1:
        counts = _counts_of_large(Z, min_size)[: n_finite + 1]
        n_merges = [_last_with_count(Z, counts, k, min_size) for k in ks]
    elif n - min(ks) > n_finite:
        raise infinite_cut_error(Z, min(ks), origin)
    else:
        n_merges = [n - k for k in ks]
    return np.arange(len(Z)) < np.array(n_merges)[:, None]


def _counts_of_large(Z: Floats, min_size: int) -> Indices:
    """The number of clusters with `min_size` leaves or more, after 0, 1, ... merges."""
    n = len(Z) + 1
    is_large = np.append(np.ones(n), Z[:, 3]) >= min_size
    # A merge adds its own cluster to the large ones and takes its children away.
    changes = is_large[n:] - is_large[Z[:, :2].astype(np.int64)].sum(axis=1)
    return np.append(is_large[:n].sum(), changes).cumsum()


def _last_with_count(Z: Floats, counts: Indices, k: int, min_size: int) -> int:
    if counts[-1] > k:
        raise InputError(
            f"{counts[-1]:,} of the tree's {count_pieces(Z):,} pieces have {min_size:,} rows or "
            f"more. They are infinitely far apart, so keeping {k:,} would be arbitrary",
            Remedy("To keep them", f"pass k={counts[-1]} or more", f"pass -k {counts[-1]} or more"),
        )
    if counts.max() < k:
        raise InputError(
            f"the tree never has {k:,} {'cluster' if k == 1 else 'clusters'} of {min_size:,} rows "
            f"or more: the most is {counts.max():,}",
            Remedy("", "lower k or min_size", "lower -k or --min-size"),
        )
    return int(np.flatnonzero(counts == k)[-1])
