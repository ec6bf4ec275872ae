"""Checking a linkage matrix that came from outside, before any kernel trusts its indices."""

import numpy as np

from fastlinkage._util.types import Data, Floats


def checked_linkage_matrix(Z: Data, name: str = "Z") -> Floats:
    """A float64 copy of `Z`. Raises ValueError, naming the row, unless it describes a tree."""
    matrix = np.array(Z, np.float64, order="C")
    if matrix.ndim != 2 or matrix.shape[1] != 4:
        raise ValueError(f"{name} must have shape (n - 1, 4), not {matrix.shape}")
    n = len(matrix) + 1

    def require(is_good: np.ndarray, fault: str) -> None:
        if not is_good.all():
            row = int(is_good.reshape(n - 1, -1).all(axis=1).argmin())
            raise ValueError(f"row {row} of {name}, {matrix[row].tolist()}, {fault}")

    nodes = matrix[:, :2]
    require(~np.isnan(matrix), "holds a NaN")
    require(matrix[:, 2] >= 0, "has a negative height")
    require(nodes == np.floor(nodes), "has an index that is not a whole number")
    require(
        (nodes >= 0) & (nodes < np.arange(n, 2 * n - 1)[:, None]),
        "has an index out of range: neither a leaf nor an earlier merge",
    )
    children = nodes.astype(np.int64)
    require(np.bincount(children.ravel())[children] == 1, "has an index that is used twice")
    counts = np.append(np.ones(n), matrix[:, 3])
    require(counts[children].sum(axis=1) == matrix[:, 3], "has the wrong count of leaves")
    return matrix
