"""Fast, exact hierarchical clustering and k-center clustering."""

from fastlinkage._certify import Certificate, certify
from fastlinkage._clustering import Clustering
from fastlinkage._costs import cost, diameter, discrete_radius, radius
from fastlinkage._dendrogram import Dendrogram
from fastlinkage._kcenter import Centers, gonzalez
from fastlinkage._linkage import agglomerate, cluster, linkage
from fastlinkage._pairwise import pdist

__version__ = "0.1.0"

__all__ = [
    "Centers",
    "Certificate",
    "Clustering",
    "Dendrogram",
    "agglomerate",
    "certify",
    "cluster",
    "cost",
    "diameter",
    "discrete_radius",
    "gonzalez",
    "linkage",
    "pdist",
    "radius",
]
