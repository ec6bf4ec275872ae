"""The checks that keep SciPy's compiled code inside its arrays, and the functions that add more."""

import warnings
from typing import Any, cast

import numpy as np
from scipy.cluster import hierarchy

from fastlinkage._dendrogram.linkage_checks import checked_linkage_matrix
from fastlinkage._dendrogram.origin import Origin, count_pieces, infinite_cut_error
from fastlinkage._input.labels import renumbered
from fastlinkage._util.types import Data, Floats


def checked(Z: Data, name: str = "Z") -> Floats:
    """A float64 copy of `Z`. Where SciPy's check sees the fault, the error is SciPy's."""
    matrix = np.array(Z, np.float64)
    try:
        if matrix.shape[1:] == (4,):
            # Nothing reads the root's count, and SciPy's own tests get it wrong.
            count, matrix[-1, 3] = matrix[-1, 3], len(matrix) + 1
            if len(matrix) == 1 or 0 <= count <= len(matrix) + 1:
                return checked_linkage_matrix(matrix, name)
    except (IndexError, ValueError):
        pass
    hierarchy.is_valid_linkage(np.asarray(Z, np.float64), throw=True, name=name)
    return checked_linkage_matrix(matrix, name)


def require_finite_cut(Z: Floats, k: float, name: str) -> None:
    if np.isinf(Z[:, 2]).any() and k < count_pieces(Z):
        raise infinite_cut_error(Z, k, Origin(), name)


def is_valid_linkage(
    Z: Data, warning: bool = False, throw: bool = False, name: str | None = None
) -> bool:
    """Whether `Z` describes a tree. Unlike SciPy's, this sees NaNs, fractions and wrong counts.

    Parameters
    ----------
    Z : array_like
        A linkage matrix.
    warning, throw : bool, default False
        Warn about the fault, or raise it.
    name : str, optional
        What the message calls `Z`.

    Returns
    -------
    bool
        True if every function here can read `Z`.

    See Also
    --------
    scipy.cluster.hierarchy.is_valid_linkage : The original.

    Examples
    --------
    >>> from fastlinkage import hierarchy
    >>> hierarchy.is_valid_linkage([[0.0, 1.0, float("nan"), 2.0]])
    False
    """
    if not hierarchy.is_valid_linkage(np.asarray(Z), warning, cast(Any, throw), name):
        return False
    try:
        checked(Z, name or "the linkage matrix")
    except ValueError as error:
        if throw:
            raise
        if warning:
            warnings.warn(str(error), hierarchy.ClusterWarning, stacklevel=2)
        return False
    return True


def is_isomorphic(T1: Data, T2: Data) -> bool:
    """Whether two labellings make the same clusters.

    Parameters
    ----------
    T1, T2 : array_like of shape (n,)
        Each row's cluster.

    Returns
    -------
    bool
        True if each label of one stands for exactly one label of the other.

    See Also
    --------
    scipy.cluster.hierarchy.is_isomorphic : The original.

    Examples
    --------
    >>> from fastlinkage.hierarchy import is_isomorphic
    >>> is_isomorphic([1, 1, 2], [5, 5, 3]), is_isomorphic([1, 2, 3], [1, 2, 1])
    (True, False)
    """
    first, second = np.asarray(T1), np.asarray(T2)
    if first.ndim != 1 or second.ndim != 1:
        raise ValueError("T1 and T2 must be one-dimensional")
    if len(first) != len(second):
        raise ValueError("T1 and T2 must have the same number of elements")
    return np.array_equal(renumbered(first), renumbered(second))


def fcluster(
    Z: Data,
    t: float,
    criterion: str = "inconsistent",
    depth: int = 2,
    R: Data = None,
    monocrit: Data = None,
) -> Any:
    """Form flat clusters by SciPy's code, once `Z`, `R` and `monocrit` are checked.

    Parameters
    ----------
    Z : array_like of shape (n - 1, 4)
        A linkage matrix.
    t : float
        The threshold; or the most clusters, for the "maxclust" criteria.
    criterion : str, default "inconsistent"
        "inconsistent", "distance", "maxclust", "monocrit" or "maxclust_monocrit".
    depth : int, default 2
        As for `inconsistent`.
    R : array_like of shape (n - 1, 4), optional
        The result of `inconsistent`, if it is at hand.
    monocrit : array_like of shape (n - 1,), optional
        For the "monocrit" criteria, a value for each merge that never falls towards the root.

    Returns
    -------
    ndarray of shape (n,)
        Labels from 1.

    See Also
    --------
    cut_tree : Exactly k clusters, at several cuts.
    scipy.cluster.hierarchy.fcluster : The original.

    Examples
    --------
    >>> from fastlinkage import hierarchy
    >>> Z = hierarchy.single([[0], [1], [3], [7]])
    >>> hierarchy.fcluster(Z, 2, "distance").tolist()
    [1, 1, 1, 2]
    """
    matrix = checked(Z)
    for name, values, is_read in (
        ("R", R, criterion == "inconsistent" and R is not None),
        ("monocrit", monocrit, criterion in ("monocrit", "maxclust_monocrit")),
    ):
        if is_read and np.shape(values)[:1] != (len(matrix),):
            raise ValueError(f"{name} must have an entry for each of the {len(matrix)} rows of Z")
    if criterion == "maxclust":
        require_finite_cut(matrix, t, "t")
    return hierarchy.fcluster(matrix, t, cast(Any, criterion), depth, R, monocrit)


def from_mlab_linkage(Z: Data) -> Any:
    """Convert MATLAB's linkage matrix, which counts from 1 and has no column of sizes.

    Parameters
    ----------
    Z : array_like of shape (n - 1, 3)
        MATLAB's matrix.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        The linkage matrix.

    See Also
    --------
    to_mlab_linkage : The reverse.

    Examples
    --------
    >>> from fastlinkage import hierarchy
    >>> hierarchy.from_mlab_linkage([[1, 2, 0.5]]).tolist()
    [[0.0, 1.0, 0.5, 2.0]]
    """
    matrix = np.asarray(Z, np.float64)
    if matrix.ndim != 2 or len(matrix) == 0:
        return hierarchy.from_mlab_linkage(matrix)
    nodes = np.sort(matrix[:, :2], axis=None)
    if matrix.shape[1] != 3 or not np.array_equal(nodes, np.arange(1, 2 * len(matrix) + 1)):
        raise ValueError(f"Z must have 3 columns, and each index from 1 to {2 * len(matrix)} once")
    return checked(hierarchy.from_mlab_linkage(matrix))
