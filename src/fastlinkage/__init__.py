"""Fast, exact hierarchical clustering and k-center clustering."""

from fastlinkage._clustering import Clustering
from fastlinkage._dendrogram import Dendrogram
from fastlinkage._kcenter import Centers, gonzalez
from fastlinkage._linkage import agglomerate, cluster, linkage
from fastlinkage._pairwise import pdist

__version__ = "0.1.0"

__all__ = [
    "Centers",
    "Clustering",
    "Dendrogram",
    "agglomerate",
    "cluster",
    "gonzalez",
    "linkage",
    "pdist",
]
