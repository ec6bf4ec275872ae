"""The functions that are SciPy's own, once `Z` has been checked."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from scipy.cluster import hierarchy

from fastlinkage._util.types import Data
from fastlinkage.hierarchy._checked import checked

Function = TypeVar("Function", bound=Callable[..., Any])

_DOC = """{summary}

Parameters
----------
Z : array_like of shape (n - 1, 4)
    A linkage matrix. It is checked in full.{parameters}

Returns
-------
{returns}

See Also
--------
scipy.cluster.hierarchy.{name} : Does the work.

Examples
--------
>>> from fastlinkage import hierarchy
>>> Z = hierarchy.single([[0], [1], [3]])
>>> {example}
"""


def _guarded(
    function: Function, summary: str, returns: str, example: str, parameters: str = ""
) -> Function:
    @functools.wraps(function)
    def guarded(Z: Data, *arguments: Any, **keywords: Any) -> Any:
        # A copy, since some of SciPy's kernels refuse a read-only array.
        matrix = np.array(Z)
        if matrix.size:
            checked(matrix)
        return function(matrix, *arguments, **keywords)

    guarded.__module__ = __name__
    guarded.__doc__ = _DOC.format(
        name=function.__name__,
        summary=summary,
        parameters=parameters and f"\n{parameters}",
        returns=returns,
        example=example,
    )
    return cast(Function, guarded)


cophenet = _guarded(
    hierarchy.cophenet,
    "Find the height at which each two leaves join.",
    "ndarray, or tuple of float and ndarray\n"
    "    The condensed heights; with `Y`, their correlation with it comes first.",
    "hierarchy.cophenet(Z).tolist()\n[1.0, 2.0, 2.0]",
    "Y : array_like, optional\n    The condensed distances that the tree was built from.",
)
correspond = _guarded(
    hierarchy.correspond,
    "Check that a tree and condensed distances have as many rows.",
    "bool\n    True if they have.",
    "hierarchy.correspond(Z, [1, 3, 2])\nTrue",
    "Y : array_like\n    A condensed distance vector.",
)
inconsistent = _guarded(
    hierarchy.inconsistent,
    "Compare the height of each merge with those below it.",
    "ndarray of shape (n - 1, 4)\n"
    "    The mean, standard deviation and count of the heights, and the merge's standard score.",
    "hierarchy.inconsistent(Z)[:, 0].tolist()\n[1.0, 1.5]",
    "d : int, default 2\n    How many levels to include.",
)
is_monotonic = _guarded(
    hierarchy.is_monotonic,
    "Check that no merge is lower than the one before it.",
    "bool\n    True if none is.",
    "bool(hierarchy.is_monotonic(Z))\nTrue",
)
leaders = _guarded(
    hierarchy.leaders,
    "Find the node at the top of each flat cluster.",
    "tuple of two ndarray\n    The nodes, and their labels in `T`.",
    'hierarchy.leaders(Z, hierarchy.fcluster(Z, 1, "distance"))[0].tolist()\n[2, 3]',
    "T : ndarray of int32, of shape (n,)\n    The result of `fcluster`.",
)
leaves_list = _guarded(
    hierarchy.leaves_list,
    "List the leaves from left to right.",
    "ndarray of shape (n,)\n    Each row's number, once.",
    "hierarchy.leaves_list(Z).tolist()\n[2, 0, 1]",
)
maxdists = _guarded(
    hierarchy.maxdists,
    "Find the greatest height at or below each merge.",
    "ndarray of shape (n - 1,)\n    The heights.",
    "hierarchy.maxdists(Z).tolist()\n[1.0, 2.0]",
)
maxinconsts = _guarded(
    hierarchy.maxinconsts,
    "Find the greatest inconsistency at or below each merge.",
    "ndarray of shape (n - 1,)\n    The standard scores.",
    "hierarchy.maxinconsts(Z, hierarchy.inconsistent(Z)).round(2).tolist()\n[0.0, 0.71]",
    "R : array_like of shape (n - 1, 4)\n    The result of `inconsistent`.",
)
maxRstat = _guarded(
    hierarchy.maxRstat,
    "Find the greatest of one statistic at or below each merge.",
    "ndarray of shape (n - 1,)\n    The greatest values.",
    "hierarchy.maxRstat(Z, hierarchy.inconsistent(Z), 0).tolist()\n[1.0, 1.5]",
    "R : array_like of shape (n - 1, 4)\n"
    "    The result of `inconsistent`.\n"
    "i : int\n"
    "    Its column, from 0 to 3.",
)
num_obs_linkage = _guarded(
    hierarchy.num_obs_linkage,
    "Count the leaves.",
    "int\n    One more than the merges.",
    "hierarchy.num_obs_linkage(Z)\n3",
)
to_mlab_linkage = _guarded(
    hierarchy.to_mlab_linkage,
    "Convert to MATLAB's form, which counts from 1 and has no sizes.",
    "ndarray of shape (n - 1, 3)\n    MATLAB's matrix.",
    "hierarchy.to_mlab_linkage(Z).tolist()\n[[1.0, 2.0, 1.0], [3.0, 4.0, 2.0]]",
)
to_tree = _guarded(
    hierarchy.to_tree,
    "Make an object of each node.",
    "ClusterNode, or tuple of ClusterNode and list\n"
    "    The root; with `rd`, also every node by its number.",
    "hierarchy.to_tree(Z).get_count()\n3",
    "rd : bool, default False\n    Whether to return a list of the nodes as well.",
)
