"""The tree of merges."""

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlinkage import _arguments
from fastlinkage._kernels import linkage_matrix
from fastlinkage._linkage_checks import checked_linkage_matrix
from fastlinkage._types import Data, Floats, Indices, Names


class Dendrogram:
    """A hierarchical clustering, as `agglomerate` returns it.

    Parameters
    ----------
    Z : array_like of shape (n - 1, 4)
        A linkage matrix in SciPy's format. It is checked and copied.
    names : array_like of shape (n,), optional
        A name for each leaf.

    Attributes
    ----------
    Z : ndarray of shape (n - 1, 4)
        The linkage matrix. Row ``i`` joins two nodes into node ``n + i``, and holds their
        numbers, the height of the merge and its count of leaves.
    names : ndarray of shape (n,), or None
        The leaves' names: by default, the index of the frame that was clustered.
    algorithm : str or None
        The route that built the tree.
    """

    def __init__(self, Z: Data, names: Data = None) -> None:
        self._Z = checked_linkage_matrix(Z)
        self.names: Names | None = None if names is None else np.fromiter(names, object)
        self.algorithm: str | None = None
        if self.names is not None and len(self.names) != self.n_leaves:
            raise ValueError(f"names has {len(self.names)} entries for {self.n_leaves} leaves")

    @classmethod
    def _built(cls, Z: Floats, names: Names | None, algorithm: str) -> Self:
        tree = cls.__new__(cls)
        tree._Z, tree.names, tree.algorithm = Z, names, algorithm
        return tree

    @property
    def Z(self) -> Floats:
        # A copy, since the kernels trust the indices, and SciPy's need an array they can write.
        return self._Z.copy()

    @property
    def n_leaves(self) -> int:
        return len(self._Z) + 1

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a Dendrogram gives out only copies of its linkage matrix")
        return np.array(self._Z, dtype)

    def __repr__(self) -> str:
        return f"<Dendrogram: {self.n_leaves:,} leaves, height {self._Z[:, 2].max(initial=0):.6g}>"

    def cut(
        self, k: int | None = None, *, height: float | None = None, strict: bool = False
    ) -> Indices:
        """Label the leaves by cutting the tree.

        Parameters
        ----------
        k : int, optional
            Undo the last merges until there are exactly `k` clusters.
        height : float, optional
            Keep the subtrees in which no merge is above this height.
        strict : bool, default False
            Also undo the merges at exactly `height`.

        Returns
        -------
        ndarray of shape (n,)
            Labels from 0, in order of first appearance.

        Examples
        --------
        >>> import fastlinkage as fl
        >>> tree = fl.agglomerate([[0], [1], [3], [7]], method="single")
        >>> tree.cut(2), tree.cut(height=1)
        (array([0, 0, 0, 1]), array([0, 0, 1, 2]))
        """
        _arguments.exactly_one(k=k, height=height)
        if k is not None:
            n_merges = self.n_leaves - _arguments.integer("k", k, 1, self.n_leaves)
            is_made = np.arange(len(self._Z)) < n_merges
        else:
            limit = _arguments.non_negative("height", height)
            heights = linkage_matrix.highest_within(self._Z)
            is_made = heights < limit if strict else heights <= limit
        return linkage_matrix.flat_labels(self._Z, is_made.view(np.uint8))

    def leaves(self) -> Indices:
        """The rows in the order in which the tree shows them, from left to right."""
        order = np.empty(self.n_leaves, np.int64)
        order[linkage_matrix.first_positions(self._Z)[: self.n_leaves]] = np.arange(self.n_leaves)
        return order
