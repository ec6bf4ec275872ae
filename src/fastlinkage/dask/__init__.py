"""Clustering the rows of a Dask array, on whatever scheduler is in use.

The results are those of the functions of the same names in `fastlinkage`.
"""

from fastlinkage._util.extras import optional_import

optional_import("dask.array", "dask", "fastlinkage.dask")

from fastlinkage.dask._assignment import assign
from fastlinkage.dask._butina import butina
from fastlinkage.dask._gonzalez import gonzalez
from fastlinkage.dask._linkage import cluster, linkage, minimum_spanning_tree

__all__ = ["assign", "butina", "cluster", "gonzalez", "linkage", "minimum_spanning_tree"]
