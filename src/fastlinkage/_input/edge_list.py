"""What the graphs that we return have in common."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from fastlinkage._util.extras import optional_import
from fastlinkage._util.pickling import Versioned
from fastlinkage._util.types import Floats, Indices, Names


@dataclass(frozen=True, eq=False, repr=False)
class EdgeList(Versioned):
    n_rows: int
    edges: Indices
    weights: Floats
    names: Names | None = None

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.n_rows:,} rows, {len(self.edges):,} edges>"

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError(
            f"a {type(self).__name__} lacks the distances of some pairs, so only linkage, "
            "agglomerate, cluster, minimum_spanning_tree and threshold_graph take it: pass the "
            "rows that it was made from"
        )

    def to_scipy(self) -> Any:
        """The weights as a symmetric ``scipy.sparse.csr_array``.

        An edge of length zero is a stored zero, which ``scipy.sparse.csgraph`` reads as an edge.
        An infinite one is left out.

        Returns
        -------
        scipy.sparse.csr_array of shape (n, n)
            Each edge, in both triangles.

        Examples
        --------
        >>> import fastlinkage as fl
        >>> fl.threshold_graph([[0], [2], [7]], 3).to_scipy().toarray()
        array([[0., 2., 0.],
               [2., 0., 0.],
               [0., 0., 0.]])
        """
        sparse = optional_import("scipy.sparse", "scipy", "to_scipy")
        is_edge = self.weights != np.inf
        # Much of SciPy and scikit-learn takes only 32-bit indices.
        ends = self.edges[is_edge].T.astype(np.int32 if self.n_rows < 2**31 else np.int64)
        cells = np.tile(self.weights[is_edge], 2), (ends.ravel(), ends[::-1].ravel())
        return sparse.csr_array(cells, shape=(self.n_rows, self.n_rows))
