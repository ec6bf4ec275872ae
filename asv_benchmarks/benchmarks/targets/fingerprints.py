"""Distances between chemical fingerprints."""

import numpy as np
from scipy.spatial import distance

import fastlinkage as fl

from ..datasets import data_file
from ..rows import Contest, row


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
