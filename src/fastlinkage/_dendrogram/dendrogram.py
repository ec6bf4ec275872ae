"""The tree of merges."""

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlinkage._dendrogram.cophenetic import cophenetic_distances
from fastlinkage._dendrogram.leaf_order import optimally_ordered, ordering_space
from fastlinkage._dendrogram.linkage_checks import checked_linkage_matrix
from fastlinkage._dendrogram.newick import to_newick
from fastlinkage._dendrogram.origin import Origin, infinite_cut_error
from fastlinkage._dendrogram.plot import plot_tree
from fastlinkage._input.graph import describe_with_gaps
from fastlinkage._kernels.dendrogram import linkage_matrix
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.pickling import Versioned
from fastlinkage._util.types import Data, Floats, Indices, MetricLike, Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Dendrogram(Versioned):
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
    method : str or None
        The linkage method. It is None, as `metric` is, for a tree made from a bare `Z`.
    metric : str, callable or None
        The metric, or "precomputed" if distances were given. With its parameters, it is the
        default wherever a function takes this tree and its rows.
    algorithm : str or None
        The route that built the tree.
    prototypes : ndarray of shape (n - 1,), or None
        For minimax linkage, the row that is the centre of each merge: no row of that cluster is
        farther from it than the height of the merge.

    See Also
    --------
    agglomerate : Builds one from rows or distances.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> fl.Dendrogram([[0, 1, 1, 2], [2, 3, 4, 3]])
    <Dendrogram: 3 leaves, last merges at 1, 4>
    """

    __module__ = "fastlinkage"
    _state_version = 2

    def __init__(self, Z: Data, names: Data = None) -> None:
        self._Z = checked_linkage_matrix(Z)
        self.names: Names | None = None if names is None else np.fromiter(names, object)
        self.algorithm: str | None = None
        self.prototypes: Indices | None = None
        self._origin = Origin()
        if self.names is not None and len(self.names) != self.n_leaves:
            raise ValueError(f"names has {len(self.names)} entries for {self.n_leaves} leaves")

    @classmethod
    def _built(
        cls,
        Z: Floats,
        algorithm: str | None,
        prototypes: Indices | None,
        names: Names | None = None,
        origin: Origin | None = None,
    ) -> Self:
        tree = cls.__new__(cls)
        tree._Z, tree.algorithm, tree.prototypes, tree.names = Z, algorithm, prototypes, names
        tree._origin = origin or Origin()
        return tree

    def _to_state(self) -> dict[str, Any]:
        return {**vars(self), "_origin": self._origin.to_state()}

    @classmethod
    def _from_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        return {**state, "_origin": Origin(**state.get("_origin", {}))}

    @property
    def method(self) -> str | None:
        """The linkage method, if it is known."""
        return self._origin.method

    @property
    def metric(self) -> MetricLike:
        """The metric, if it is known."""
        return self._origin.metric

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
        if self.n_leaves == 1:
            return "<Dendrogram: 1 leaf>"
        heights = ", ".join(f"{height:.4g}" for height in self._Z[-3:, 2])
        return f"<Dendrogram: {self.n_leaves:,} leaves, last merges at {heights}>"

    def cut(
        self, k: int | None = None, *, height: float | None = None, strict: bool = False
    ) -> Indices:
        """Label the leaves by cutting the tree.

        Parameters
        ----------
        k : int, optional
            Undo the last merges until there are exactly `k` clusters. It is an error if that would
            keep a merge at infinite height.
        height : float, optional
            Keep the subtrees in which no merge is above this height.
        strict : bool, default False
            Also undo the merges at exactly `height`. With ``height=inf``, this parts just what
            could not be joined.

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
        arguments.exactly_one(k=k, height=height)
        if k is not None:
            n_merges = self.n_leaves - arguments.integer("k", k, 1, self.n_leaves)
            if np.isinf(self._Z[:n_merges, 2]).any():
                raise infinite_cut_error(self._Z, k, self._origin)
            is_made = np.arange(len(self._Z)) < n_merges
        else:
            limit = arguments.non_negative("height", height)
            heights = linkage_matrix.highest_within(self._Z)
            is_made = heights < limit if strict else heights <= limit
        return linkage_matrix.flat_labels(self._Z, is_made.view(np.uint8))

    def leaves(self) -> Indices:
        """The rows in the order in which the tree shows them, from left to right.

        Returns
        -------
        ndarray of shape (n,)
            Each row's number, once.
        """
        order = np.empty(self.n_leaves, np.int64)
        order[linkage_matrix.first_positions(self._Z)[: self.n_leaves]] = np.arange(self.n_leaves)
        return order

    def optimally_ordered(
        self,
        X: Data,
        metric: MetricLike = None,
        *,
        missing: float | str = math.inf,
        n_jobs: int | None = None,
        progress: bool | None = None,
        max_memory: float | None = None,
        **metric_parameters: Any,
    ) -> Self:
        """The same tree, flipped so that neighbouring leaves' distances have the least sum.

        It takes cubic time at worst, and 16 n² bytes. Given a graph and no finite `missing`, it
        first makes the fewest neighbours of absent pairs.

        Parameters
        ----------
        X : array_like
            What the tree was built from.
        metric : str or callable, optional
            The default is the tree's own, with its parameters.
        missing : float or "ignore", default inf
            As for `linkage`.
        n_jobs : int, optional
            The number of threads, as for `linkage`.
        progress : bool, optional
            Whether to show a bar, as for `linkage`.
        max_memory : float, optional
            The bytes that the call may allocate, as for `linkage`.
        **metric_parameters
            The metric's own parameters, as for `linkage`.

        Returns
        -------
        Dendrogram
            A new tree with the same merges.

        Notes
        -----
        The order is found by the dynamic programme of Bar-Joseph and others [1]_.

        References
        ----------
        .. [1] Z. Bar-Joseph, D. K. Gifford and T. S. Jaakkola, "Fast optimal leaf ordering for
           hierarchical clustering", Bioinformatics 17(Suppl. 1), 2001.

        Examples
        --------
        >>> import fastlinkage as fl
        >>> X = [[0], [1], [3], [7]]
        >>> fl.agglomerate(X).optimally_ordered(X).leaves()
        array([3, 2, 1, 0])
        """
        with Job(n_jobs, progress, max_memory) as job:
            X, metric, metric_parameters = self._origin.measure(X, metric, metric_parameters)
            given = describe_with_gaps(X, metric, metric_parameters, job, missing)
            if given.size != self.n_leaves:
                raise ValueError(f"X has {given.size} rows, but the tree {self.n_leaves} leaves")
            Z = optimally_ordered(self._Z, ordering_space(given, job), job)
        return self._built(Z, self.algorithm, self.prototypes, self.names, self._origin)

    def cophenetic(
        self,
        *,
        n_jobs: int | None = None,
        progress: bool | None = None,
        max_memory: float | None = None,
    ) -> Floats:
        """The height at which each two leaves join, in the order of `pdist`.

        Parameters
        ----------
        n_jobs : int, optional
            The number of threads, as for `linkage`.
        progress : bool, optional
            Whether to show a bar, as for `linkage`.
        max_memory : float, optional
            The bytes that the call may allocate, as for `linkage`.

        Returns
        -------
        ndarray of shape (n * (n - 1) / 2,)
            The condensed cophenetic distances.

        Notes
        -----
        Their correlation with the distances of the rows says how well the tree fits them [1]_.

        References
        ----------
        .. [1] R. R. Sokal and F. J. Rohlf, "The comparison of dendrograms by objective methods",
           Taxon 11(2), 1962.

        Examples
        --------
        >>> import fastlinkage as fl
        >>> fl.agglomerate([[0], [1], [3]]).cophenetic()
        array([1., 3., 3.])
        """
        with Job(n_jobs, progress, max_memory) as job:
            return cophenetic_distances(self._Z, job)

    def to_newick(self) -> str:
        """The tree in Newick format, with the leaves' names, or else their numbers.

        A branch's length is half of its parent's height less its own, so the path between two
        leaves is the height at which they join. An inversion gives a negative length. An infinite
        length is written 1e999, which readers of decimal numbers take for infinity.

        Returns
        -------
        str
            One line, which ends in a semicolon.

        Examples
        --------
        >>> import fastlinkage as fl
        >>> Z = fl.linkage([[0], [1], [3]])
        >>> print(fl.Dendrogram(Z, names=["a", "b", "c d"]).to_newick())
        ('c d':1.0,(a:0.5,b:0.5):0.5);
        """
        return to_newick(self._Z, self.names)

    def plot(
        self,
        k: int | None = None,
        *,
        height: float | None = None,
        strict: bool = False,
        max_leaves: int = 60,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the tree, or the top of a large one. Merges at infinite height are dashed.

        Parameters
        ----------
        k : int, optional
            Colour the clusters of this cut, and mark it with a line.
        height : float, optional
            Instead of `k`, as for `cut`.
        strict : bool, default False
            As for `cut`.
        max_leaves : int, default 60
            A larger tree is shown as this many branches, each with its count of rows.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure, tall enough for the names.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        max_leaves = arguments.integer("max_leaves", max_leaves, 2)
        labels = None if k is None and height is None else self.cut(k, height=height, strict=strict)
        if k is not None and 1 < k < self.n_leaves:
            made, undone = self._Z[: 1 - k, 2].max(), self._Z[1 - k :, 2].min()
            # No line parts the merges of a tie or an inversion.
            height = made / 2 + undone / 2 if made < undone else None
        elif height == math.inf and not strict:
            height = None
        return plot_tree(self._Z, self.names, labels, height, max_leaves, ax)
