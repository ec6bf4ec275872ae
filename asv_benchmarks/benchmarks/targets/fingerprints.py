"""Distances between chemical fingerprints."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial import distance

import fastlinkage as fl

from ..datasets import data_file
from ..rows import Contest, row
from ..verify import is_complete_cut
from ..yardstick import against_product

THRESHOLD, JUDGED_ROWS = 0.35, 1000


@row("jaccard-pdist")
def jaccard_pdist() -> Contest:
    # Both sides get the same booleans, so packing them counts in our time.
    X = np.unpackbits(np.load(data_file("nci_morgan2048.npz"))["packed"], axis=1).view(bool)
    return Contest(
        lambda: fl.pdist(X, "jaccard"),
        "SciPy",
        lambda: distance.pdist(X, "jaccard"),
        np.array_equal,
        faster=100,
    )


@row("hiv-threshold")
def tanimoto_threshold() -> Contest:
    packed = np.load(data_file("hiv_morgan2048.npz"))["packed"]
    X = np.unpackbits(packed, axis=1)

    def agree(found: fl.Clustering, _: None) -> bool:
        (rows,) = np.isin(found.labels, found.labels[:: len(X) // JUDGED_ROWS]).nonzero()
        ones = X.sum(axis=1, dtype=float)
        both = X[rows].astype(np.float32) @ X.astype(np.float32).T
        either = ones[rows, None] + ones - both
        near = sparse.csr_array((either - both) / either.clip(1) <= THRESHOLD)
        return is_complete_cut(found.labels, rows, near)

    bits = fl.PackedBits(packed, X.shape[1])
    ours = partial(fl.cluster, bits, threshold=THRESHOLD, method="complete", metric="tanimoto")
    return against_product(ours, X, agree, 0.03)
