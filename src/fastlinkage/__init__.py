"""Fast, exact hierarchical clustering and k-center clustering."""

from fastlinkage._axioms import MetricReport, check_metric
from fastlinkage._bit_rows import PackedBits
from fastlinkage._certify import Certificate, certify
from fastlinkage._clustering import Clustering
from fastlinkage._cost_plot import plot_costs
from fastlinkage._costs import cost, diameter, discrete_radius, radius
from fastlinkage._dendrogram import Dendrogram
from fastlinkage._graphs import SpanningTree, ThresholdGraph, minimum_spanning_tree, threshold_graph
from fastlinkage._kcenter import Centers, gonzalez
from fastlinkage._linkage import agglomerate, cluster, linkage
from fastlinkage._pairwise import pdist
from fastlinkage._solve import Solution, solve

__version__ = "0.1.0"

__all__ = [
    "Centers",
    "Certificate",
    "Clustering",
    "Dendrogram",
    "MetricReport",
    "PackedBits",
    "Solution",
    "SpanningTree",
    "ThresholdGraph",
    "agglomerate",
    "certify",
    "check_metric",
    "cluster",
    "cost",
    "diameter",
    "discrete_radius",
    "gonzalez",
    "linkage",
    "minimum_spanning_tree",
    "pdist",
    "plot_costs",
    "radius",
    "solve",
    "threshold_graph",
]
