"""The distances between the leaves of a tree in Newick format."""

from functools import partial

import numpy as np

from fastlinkage._dendrogram.newick_parser import parse_newick
from fastlinkage._kernels.dendrogram.walks import fill_path_lengths
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Floats, Names

# The parser keeps a list, a length and a name for each node, as Python's objects.
_BYTES_PER_NODE = 350


def newick_distances(
    text: str,
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_memory: float | None = None,
) -> tuple[Floats, Names | None]:
    """The length of the path between each two leaves of a tree in Newick format.

    These are a phylogeny's patristic distances. The tree need not be rooted or ultrametric.

    Parameters
    ----------
    text : str
        One tree, with a length on every branch, as for `Dendrogram.from_newick`.
    n_jobs : int, optional
        The number of threads, as for `linkage`.
    progress : bool, optional
        Whether to show a bar, as for `linkage`.
    max_memory : float, optional
        The bytes that the call may allocate, as for `linkage`.

    Returns
    -------
    distances : ndarray of shape (n * (n - 1) / 2,)
        The condensed distances, in the order of `pdist`.
    names : ndarray of shape (n,), or None
        The leaves' names as they are written, in the order that `Dendrogram.from_newick` gives
        them. It is None if no leaf has a name.

    See Also
    --------
    Dendrogram.from_newick : Reads an ultrametric tree as it stands.

    Examples
    --------
    >>> import fastlinkage as fl
    >>> distances, names = fl.newick_distances("((a:1,b:2):3,c:5);")
    >>> distances, names
    (array([ 3.,  9., 10.]), array(['a', 'b', 'c'], dtype=object))
    >>> fl.cluster(distances, threshold=4).labels
    array([0, 0, 1])
    """
    with Job(n_jobs, progress, max_memory) as job:
        tree = parse_newick(text)
        leaves = tree.ordered_leaves()
        n = len(leaves)
        n_bytes = 4 * n * (n - 1) + _BYTES_PER_NODE * len(tree.children)
        job.memory.require(n_bytes, "The distances between the leaves", n, 2)
        parents = np.empty(len(tree.lengths), np.int64)
        for node, children in enumerate(tree.children):
            parents[children] = node
        distances = np.empty(n * (n - 1) // 2)
        fill = partial(
            fill_path_lengths,
            parents,
            np.array(tree.lengths, np.float64),
            np.array(leaves, np.int64),
            distances,
        )
        job.map(fill, even_ranges(n, 4 * n * len(parents)), "distances")
    names = tree.names_of(leaves)
    return distances, None if names is None else np.array(names, object)
