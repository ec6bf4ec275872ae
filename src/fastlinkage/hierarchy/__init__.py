"""A drop-in replacement for `scipy.cluster.hierarchy`.

Every name is here, with SciPy's signature. Linkage, `fclusterdata`, `cut_tree`,
`optimal_leaf_ordering`, `is_isomorphic` and `dendrogram` are fastlinkage's own. The rest is
SciPy's, behind a full check of the linkage matrix.

Examples
--------
>>> from fastlinkage import hierarchy
>>> Z = hierarchy.linkage([[0], [1], [3], [7]], "average")
>>> hierarchy.fcluster(Z, 2, "maxclust")
array([1, 1, 1, 2], dtype=int32)
"""

from fastlinkage._util.extras import optional_import

optional_import("scipy", "scipy", "fastlinkage.hierarchy")

from scipy.cluster.hierarchy import (
    ClusterNode,
    ClusterWarning,
    DisjointSet,
    is_valid_im,
)

from fastlinkage.hierarchy._checked import (
    fcluster,
    from_mlab_linkage,
    is_isomorphic,
    is_valid_linkage,
)
from fastlinkage.hierarchy._cuts import cut_tree, fclusterdata
from fastlinkage.hierarchy._delegated import (
    cophenet,
    correspond,
    inconsistent,
    is_monotonic,
    leaders,
    leaves_list,
    maxdists,
    maxinconsts,
    maxRstat,
    num_obs_linkage,
    to_mlab_linkage,
    to_tree,
)
from fastlinkage.hierarchy._dendrogram import dendrogram, set_link_color_palette
from fastlinkage.hierarchy._linkage import (
    average,
    centroid,
    complete,
    linkage,
    median,
    optimal_leaf_ordering,
    single,
    ward,
    weighted,
)

__all__ = [
    "ClusterNode",
    "ClusterWarning",
    "DisjointSet",
    "average",
    "centroid",
    "complete",
    "cophenet",
    "correspond",
    "cut_tree",
    "dendrogram",
    "fcluster",
    "fclusterdata",
    "from_mlab_linkage",
    "inconsistent",
    "is_isomorphic",
    "is_monotonic",
    "is_valid_im",
    "is_valid_linkage",
    "leaders",
    "leaves_list",
    "linkage",
    "maxRstat",
    "maxdists",
    "maxinconsts",
    "median",
    "num_obs_linkage",
    "optimal_leaf_ordering",
    "set_link_color_palette",
    "single",
    "to_mlab_linkage",
    "to_tree",
    "ward",
    "weighted",
]
