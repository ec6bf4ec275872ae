"""The tree of merges."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlinkage._dendrogram.cophenetic import cophenetic_distances
from fastlinkage._dendrogram.cuts import (
    copies_first,
    cut_tree,
    require_one_level,
    with_copies_first,
)
from fastlinkage._dendrogram.dynamic_cut import MAX_SCATTERS, dynamic_clusters
from fastlinkage._dendrogram.leaf_order import optimally_ordered, ordering_space
from fastlinkage._dendrogram.linkage_checks import checked_linkage_matrix
from fastlinkage._dendrogram.newick_reader import read_newick
from fastlinkage._dendrogram.newick_writer import to_newick
from fastlinkage._dendrogram.origin import Origin, count_pieces
from fastlinkage._dendrogram.stable_clusters import stable_clusters
from fastlinkage._dendrogram.support import branch_labels
from fastlinkage._drawing.groups import Annotation, Clusters, require_clusters_to_name
from fastlinkage._drawing.tree import OPPOSITE, plot_tree
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.graph import Graph, describe_with_gaps
from fastlinkage._input.labels import require_same_order
from fastlinkage._input.measurement import Measurement, as_measured, describe_for
from fastlinkage._input.metrics import check_keywords
from fastlinkage._input.questions import check_question
from fastlinkage._kernels.dendrogram import linkage_matrix
from fastlinkage._medoids.clusters import shown_medoids
from fastlinkage._runtime.job import Job
from fastlinkage._util import arguments
from fastlinkage._util.cutoffs import limit_for, refuse_strict
from fastlinkage._util.pickling import Versioned
from fastlinkage._util.spelling import checks_spelling
from fastlinkage._util.types import Data, Floats, Indices, MetricLike, Names
from fastlinkage._util.units import per_radian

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
    _state_version = 4

    def __init__(self, Z: Data, names: Data = None) -> None:
        self._Z = checked_linkage_matrix(Z)
        if isinstance(names, set | frozenset | Mapping):
            raise TypeError(
                f"names must list the leaves' names in order, not be a {type(names).__name__}"
            )
        self.names: Names | None = None if names is None else np.fromiter(names, object)
        self.algorithm: str | None = None
        self.prototypes: Indices | None = None
        self._copy_merges: Indices | None = None
        self._origin = Origin()
        if self.names is not None and len(self.names) != self.n_leaves:
            raise ValueError(f"names has {len(self.names)} entries for {self.n_leaves} leaves")

    @classmethod
    def _built(
        cls,
        Z: Floats,
        algorithm: str | None,
        prototypes: Indices | None,
        copy_merges: Indices | None = None,
        names: Names | None = None,
        origin: Origin | None = None,
    ) -> Self:
        tree = cls.__new__(cls)
        tree._Z, tree.algorithm, tree.prototypes, tree.names = Z, algorithm, prototypes, names
        tree._copy_merges, tree._origin = copy_merges, origin or Origin()
        return tree

    def _to_state(self) -> dict[str, Any]:
        return {**vars(self), "_origin": self._origin.to_state()}

    @classmethod
    def _from_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        origin = Origin.from_state(state.get("_origin"), state["algorithm"] is not None)
        return {"_copy_merges": None, **state, "_origin": origin}

    @property
    def method(self) -> str | None:
        """The linkage method, if it is known."""
        return self._origin.method

    @property
    def metric(self) -> MetricLike:
        """The metric, if it is known."""
        return None if self._measurement is None else self._measurement.metric

    @property
    def _measurement(self) -> Measurement | None:
        return self._origin.measurement

    @property
    def Z(self) -> Floats:
        # A copy, since the kernels trust the indices, and SciPy's need an array they can write.
        return self._Z.copy()

    @property
    def _Z_to_cut(self) -> Floats:
        """The linkage matrix whose last merges a cut by `k` undoes.

        With `min_samples`, equal rows join at their core distance, which may be high in the tree.
        """
        if self._copy_merges is None or not len(self._copy_merges):
            return self._Z
        return with_copies_first(self._Z, self._copy_merges)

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

    @checks_spelling
    def cut(
        self,
        k: int | Sequence[int] | Indices | None = None,
        *,
        height: float | Sequence[float] | Floats | None = None,
        strict: bool = False,
        min_size: int | None = None,
        max_size: int | None = None,
    ) -> Indices:
        """Label the leaves by cutting the tree, at one level or at several.

        Parameters
        ----------
        k : int or list of int, optional
            Undo the last merges until there are exactly `k` clusters. It is an error if that would
            keep a merge at infinite height. Merges of equal rows are undone last of all.
        height : float or list of float, optional
            Keep the subtrees in which no merge is above this height.
        strict : bool, default False
            Also undo the merges at exactly `height`. With ``height=inf``, this parts just what
            could not be joined.
        min_size : int, optional
            The leaves of smaller clusters are labelled -1. Those clusters do not count towards `k`,
            so more merges are undone; it is an error if the tree never has `k` of this size.
        max_size : int, optional
            Split each larger cluster at its top merge, again and again. It may be given alone.
            After a cut by `k` it may leave more than `k` clusters.

        Returns
        -------
        ndarray of shape (n,) or (n, n_levels)
            Labels from 0, in order of first appearance, or -1 for a leaf in no cluster. A list
            gives a column for each level, in its own order.

        See Also
        --------
        stable_cut : Clusters at different heights, and noise.
        choose_k : Help with choosing `k`.

        Examples
        --------
        >>> import fastlinkage as fl
        >>> tree = fl.agglomerate([[0], [1], [3], [7], [8], [30]], method="single")
        >>> tree.cut(2), tree.cut(height=1)
        (array([0, 0, 0, 0, 0, 1]), array([0, 0, 1, 2, 2, 3]))
        >>> tree.cut(2, min_size=2), tree.cut(max_size=3)
        (array([ 0,  0,  0,  1,  1, -1]), array([0, 0, 0, 1, 1, 2]))
        >>> tree.cut(height=[1, 5]).T
        array([[0, 0, 1, 2, 2, 3],
               [0, 0, 0, 0, 0, 1]])
        """
        return cut_tree(self._Z_to_cut, self._origin, k, height, strict, min_size, max_size)

    @checks_spelling
    def stable_cut(self, min_size: int) -> Indices:
        """Label the clusters that last longest as the height falls, and call the rest noise.

        Parameters
        ----------
        min_size : int
            The fewest leaves that make a cluster; at least 2.

        Returns
        -------
        ndarray of shape (n,)
            Labels from 0, in order of first appearance, or -1 for a leaf in no cluster. The whole
            tree is never a cluster, so if it has no two parts of `min_size`, every label is -1.

        See Also
        --------
        cut : Clusters at one height.
        dynamic_cut : Clusters by the shape of the branches.
        support : Whether a branch survives resampling. This cut finds clusters even in noise.
        fastlinkage.estimators.HDBSCAN : With scikit-learn's interface and options.

        Notes
        -----
        This is HDBSCAN's choice by excess of mass [1]_, on any tree. On single linkage with
        `min_samples` it is HDBSCAN. Merges at one height are undone together, so the order of
        tied merges changes nothing. A merge below one that it contains counts at that one's height.

        References
        ----------
        .. [1] R. J. G. B. Campello, D. Moulavi and J. Sander, "Density-based clustering based on
           hierarchical density estimates", PAKDD, 2013.

        Examples
        --------
        >>> import fastlinkage as fl
        >>> fl.agglomerate([[0], [1], [2], [20], [25], [30], [99]], "single").stable_cut(3)
        array([ 0,  0,  0,  1,  1,  1, -1])
        """
        return stable_clusters(self._Z, arguments.integer("min_size", min_size, 2)).labels

    @checks_spelling
    def dynamic_cut(
        self,
        X: Data = None,
        *,
        min_size: int = 20,
        deep_split: int = 1,
        metric: MetricLike = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
        max_memory: float | None = None,
        **metric_parameters: Any,
    ) -> Indices:
        """Label the branches that are large, tight at their core and distinct, at any height.

        Parameters
        ----------
        X : array_like, optional
            What the tree was built from. Rows are measured as needed, and no matrix is stored.
            Without it, the tree's heights stand for the distances, and no row is assigned in the
            second stage.
        min_size : int, default 20
            The fewest leaves that make a cluster; at least 2.
        deep_split : {0, 1, 2, 3, 4}, default 1
            A higher value gives more and smaller clusters.
        metric : str or callable, optional
            The default is the tree's own, with its parameters.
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
        ndarray of shape (n,)
            Labels from 0, in order of first appearance, or -1 for a leaf in no cluster.

        See Also
        --------
        stable_cut : The clusters that last longest.
        support : Whether a branch survives resampling. This cut finds clusters even in noise.

        Notes
        -----
        This is the hybrid Dynamic Tree Cut [1]_, with the defaults of R's ``cutreeDynamic``. The
        first stage finds the branches. The second gives each other row to the nearest cluster, by
        mean distance, below the place where the row joins the tree. So a cluster need not be one
        branch. Each leaf counts once, whatever its weight. The second stage takes quadratic time at
        worst.

        The limits on a branch are shares of the range of the finite heights, so one far outlier can
        make all the other rows one cluster. Drop such rows first.

        References
        ----------
        .. [1] P. Langfelder, B. Zhang and S. Horvath, "Defining clusters from a hierarchical
           cluster tree: the Dynamic Tree Cut package for R", Bioinformatics 24(5), 2008.

        Examples
        --------
        >>> import fastlinkage as fl
        >>> X = [[0], [1], [2], [20], [21], [23], [55], [60], [70]]
        >>> fl.agglomerate(X, "average").dynamic_cut(X, min_size=3)
        array([0, 0, 0, 1, 1, 1, 2, 2, 2])
        """
        min_size = arguments.integer("min_size", min_size, 2)
        deep_split = arguments.integer("deep_split", deep_split, 0, len(MAX_SCATTERS) - 1)
        with Job(n_jobs, progress, max_memory) as job:
            if X is not None:
                space = describe_for(self, X, metric, metric_parameters, job).space
                self._require_rows(space.size)
            elif metric is not None:
                raise TypeError("metric has no use without X")
            else:
                check_keywords(metric_parameters, (), "a cut without X")
                space = None
            return dynamic_clusters(self._Z, space, min_size, deep_split, job)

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
        missing: float | str | None = None,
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
        missing : float or "ignore", optional
            As for `linkage`. The default is what the tree was built with.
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
        if missing is None:
            missing = self._origin.missing if metric in (None, "precomputed") else math.inf
        with Job(n_jobs, progress, max_memory) as job:
            given = self._described(X, metric, metric_parameters, missing, job)
            Z = optimally_ordered(self._Z, ordering_space(given, job), job)
        return self._built(
            Z, self.algorithm, self.prototypes, self._copy_merges, self.names, self._origin
        )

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

    def to_newick(self, *, support: Data = None) -> str:
        """The tree in Newick format, with the leaves' names, or else their numbers.

        A branch's length is half of its parent's height less its own, so the path between two
        leaves is the height at which they join. An inversion gives a negative length. An infinite
        length is written 1e999, which readers of decimal numbers take for infinity. In a tree with
        `min_samples`, a comment marks each merge of equal rows, so that `cut` keeps them together
        after `from_newick` too.

        Parameters
        ----------
        support : Support or array_like of shape (n - 1,), optional
            Write these values as the labels of the inner nodes, as `plot` shows them. For a reader
            that takes only a number there, pass one array, such as ``support.bp``.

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
        labels = None if support is None else branch_labels(support, self._Z).texts
        return to_newick(self._Z, self.names, labels, self._copy_merges)

    @classmethod
    def from_newick(cls, text: str) -> Self:
        """Read a tree in Newick format, whose leaves are all as far from the root.

        The height of a merge is the length of the path between two leaves that it joins, so this
        undoes `to_newick`. A node with several children becomes merges at one height.

        Parameters
        ----------
        text : str
            One tree, with a length on every branch. Comments, the names of inner nodes and a length
            above the root are passed over.

        Returns
        -------
        Dendrogram
            Its leaves have the names that the text gives them, underscores and digits included.
            They are numbered from left to right, or by their names if those are 0 to n - 1.

        Raises
        ------
        ValueError
            If the text is not Newick, or the tree is not ultrametric to within the rounding of the
            lengths as written. The message gives the place, or two leaves that differ.

        See Also
        --------
        to_newick : Writes this format.
        newick_distances : The distances between the leaves of any tree, ultrametric or not.

        Examples
        --------
        >>> import fastlinkage as fl
        >>> tree = fl.Dendrogram.from_newick("(gibbon:3,(human:1,chimp:1):2);")
        >>> tree.names, tree.cut(2)
        (array(['gibbon', 'human', 'chimp'], dtype=object), array([0, 1, 1]))
        >>> tree.Z[:, 2]
        array([2., 6.])
        """
        Z, copy_merges, names = read_newick(text)
        tree = cls(Z, names)
        tree._copy_merges = copy_merges if len(copy_merges) else None
        return tree

    @checks_spelling
    def to_html(
        self,
        k: int | None = None,
        *,
        height: float | None = None,
        strict: bool = False,
        annotate: Data = None,
        support: Data = None,
        title: str | None = None,
        unit: str | None = None,
    ) -> str:
        """A web page in which to unfold branches, move the cut, search names and copy members.

        The page holds the whole tree with every name, and makes no network request. Its clusters
        have the numbers that `cut` gives them.

        Parameters
        ----------
        k : int, optional
            The cut that the page opens with. The default is ten clusters, if the tree allows.
        height : float, optional
            Instead of `k`, as for `cut`.
        strict : bool, default False
            As for `cut`.
        annotate : array_like of shape (n,), optional
            A value for each row, as for `plot`. Categories can be searched for, as names can.
        support : Support or array_like of shape (n - 1,), optional
            As for `plot`.
        title : str, optional
            The page's heading.
        unit : {"km", "mi", "m"}, optional
            As for `plot`.

        Returns
        -------
        str
            A whole HTML document. It is ASCII, so it can be written in any encoding.

        Examples
        --------
        >>> import fastlinkage as fl
        >>> fl.agglomerate([[0], [1], [3], [7]]).to_html(2)[:15]
        '<!DOCTYPE html>'
        """
        from fastlinkage._drawing.page import to_html

        if isinstance(k, str | PathLike):
            raise TypeError(
                "to_html returns the page as text, and takes no path: "
                f"call Path({str(k)!r}).write_text(tree.to_html())"
            )
        require_one_level(k=k, height=height)
        if k is None and height is None:
            k = max(min(10, self.n_leaves), count_pieces(self._Z))
        self.cut(k, height=height, strict=strict)  # This checks the arguments.
        if height is not None:
            height = limit_for("height", height, strict)
        about = [] if self.method is None else [f"{self.method} linkage"]
        if isinstance(self.metric, str) and self.metric != "precomputed":
            about.append(f"{self.metric} distance")
        facts = {
            "k": None if k is None else int(k),
            # JSON has no infinite number.
            "height": None if height is None else repr(float(height)).replace("inf", "Infinity"),
            "scale": self._scale(unit),
            "unit": unit,
            "about": about,
        }
        annotation = (
            None if annotate is None else Annotation.of(annotate, self.n_leaves, names=self.names)
        )
        if support is not None:
            texts, legend = branch_labels(support, self._Z)
            if self._copy_merges is not None:
                texts = [texts[merge] for merge in copies_first(len(texts), self._copy_merges)]
            facts |= {"support": texts, "about": [*about, legend]}
        heading = "Dendrogram" if title is None else str(title)
        return to_html(self._Z_to_cut, self.names, annotation, heading, facts)

    @checks_spelling
    def plot(
        self,
        k: int | None = None,
        *,
        height: float | None = None,
        strict: bool = False,
        labels: Data = None,
        cluster_names: Data = None,
        X: Data = None,
        annotate: Data = None,
        support: Data = None,
        max_leaves: int = 60,
        orientation: str = "right",
        unit: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the tree, or the top of a large one. Merges at infinite height are dashed.

        A folded branch shows its cluster, its count of rows, and a member's name or the commonest
        value of `annotate`. The axis of heights starts near the lowest merge shown.

        Parameters
        ----------
        k : int, optional
            Colour the clusters of this cut, and mark it with a line.
        height : float, optional
            Instead of `k`, as for `cut`.
        strict : bool, default False
            As for `cut`.
        labels : array_like of shape (n,), optional
            Instead of `k`: colour these clusters, such as those of `stable_cut`. A tree that must
            be folded leaves out the rows labelled -1, and says how many.
        cluster_names : dict or list, optional
            Your own names for some or all of the clusters, by label.
        X : array_like, optional
            What the tree was built from. Each cluster and folded branch is then named after its
            medoid; a large one, after that of a sample.
        annotate : array_like of shape (n,), optional
            A value for each row, in the order of the rows, shown as a strip of colours. Fractions,
            or more than twelve different numbers, are a quantity: a branch shows their median.
            The name of a Series, or the key of ``{title: values}``, heads the legend.
        support : Support or array_like of shape (n - 1,), optional
            Write each branch's support on it, in percent: "AU/BP" for a result of `support`, or one
            number for an array of values from 0 to 1. The root has none.
        max_leaves : int, default 60
            A larger tree is shown as this many branches.
        orientation : {"right", "left", "top", "bottom"}, default "right"
            The side that the root is on.
        unit : {"km", "mi", "m"}, optional
            Show haversine distances as lengths on Earth. `height` is still in radians.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure, large enough for the names.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        See Also
        --------
        to_html : A page in which every branch can be unfolded.
        plot_heatmap : The table beside its tree.
        """
        max_leaves = arguments.integer("max_leaves", max_leaves, 2)
        arguments.one_of("orientation", orientation, OPPOSITE)
        scale, (labels, level) = self._scale(unit), self._cut_to_show(k, height, strict, labels)
        require_clusters_to_name(labels, cluster_names)
        clusters = None if labels is None else Clusters.of(labels, self.n_leaves, cluster_names)
        annotation = (
            None if annotate is None else Annotation.of(annotate, self.n_leaves, names=self.names)
        )
        with Job() as job:
            names, find_medoids = self.names, None
            if X is not None:
                given = self._described(X, None, {}, self._origin.missing, job)
                names = given.names if names is None else names
                find_medoids = partial(shown_medoids, given, job=job)
                if clusters is not None and clusters.are_few:
                    clusters = clusters.named_after(find_medoids(clusters.codes), names)
            return plot_tree(
                self._Z * (1, 1, scale, 1),
                names,
                clusters,
                None if level is None else scale * level,
                annotation,
                None if support is None else branch_labels(support, self._Z),
                max_leaves,
                orientation,
                unit,
                ax,
                find_medoids,
            )

    def _described(
        self,
        X: Data,
        metric: MetricLike,
        parameters: Mapping[str, Any],
        missing: float | str,
        job: Job,
    ) -> Dataset | Graph:
        """What the tree was built from, measured as it was then unless `metric` says otherwise."""
        given = describe_with_gaps(*as_measured(self, X, metric, parameters, job), job, missing)
        require_same_order(given.names, self)
        check_question(given)
        self._require_rows(given.size)
        return given

    def _cut_to_show(
        self, k: int | None, height: float | None, strict: bool, labels: Data
    ) -> tuple[Data, float | None]:
        """The labels that colour a picture, and the height of the line that parts them, if any."""
        if k is None and height is None:
            refuse_strict(strict, "height")
            require_same_order(self.names, labels)
            return labels, None
        if labels is not None:
            raise ValueError(f"give labels or {'height' if k is None else 'k'}, not both")
        require_one_level(k=k, height=height)
        labels = self.cut(k, height=height, strict=strict)
        if k is not None and 1 < k < self.n_leaves:
            heights = self._Z_to_cut[:, 2]
            made, undone = heights[: 1 - k].max(), heights[1 - k :].min()
            # No line parts the merges of a tie or an inversion.
            return labels, made / 2 + undone / 2 if made < undone else None
        return labels, None if height == math.inf and not strict else height

    def _require_rows(self, n_rows: int) -> None:
        if n_rows != self.n_leaves:
            raise ValueError(f"X has {n_rows} rows, but the tree {self.n_leaves} leaves")

    def _scale(self, unit: str | None) -> float:
        name = self.metric.lower() if isinstance(self.metric, str) else None
        return per_radian(unit, name in (None, "precomputed", "haversine"))


def require_dendrogram(tree: object, name: str = "tree") -> None:
    if not isinstance(tree, Dendrogram):
        raise TypeError(f"{name} must be a Dendrogram, as agglomerate returns, not {type(tree)}")
