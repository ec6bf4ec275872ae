"""Trees in which something could not be joined."""

from itertools import pairwise, product

import matplotlib.pyplot as plt
import numpy as np
import pytest
from graph_replay import as_dense, as_sparse, random_graph
from samples import line, same_partition
from scipy.spatial.distance import squareform

import fastlinkage as fl
from fastlinkage import hierarchy

TREE = fl.agglomerate(fl.threshold_graph(line(0, 1, 3, 10, 20, 22), 2), "single")


@pytest.fixture(autouse=True)
def _no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_cuts_keep_the_pieces_apart():
    pieces = [0, 0, 0, 1, 2, 2]
    assert TREE.cut(height=1e300).tolist() == TREE.cut(3).tolist() == pieces
    assert TREE.cut(height=np.inf, strict=True).tolist() == pieces
    assert hierarchy.cut_tree(TREE.Z, height=5).ravel().tolist() == pieces
    assert same_partition(hierarchy.fcluster(TREE.Z, 5, "distance"), pieces)


def test_cophenetic_distances_give_the_tree_back():
    assert squareform(TREE.cophenetic())[0].tolist() == [0, 1, 2, np.inf, np.inf, np.inf]
    np.testing.assert_array_equal(fl.agglomerate(TREE.cophenetic()).cophenetic(), TREE.cophenetic())


def test_newick_holds_only_decimal_numbers():
    assert fl.Dendrogram(TREE.Z).to_newick() == (
        "((2:1.0,(0:0.5,1:0.5):0.5):1e999,(3:1e999,(4:1.0,5:1.0):1e999):0.0);"
    )


@pytest.mark.parametrize("missing", [np.inf, 1.5, "ignore"])
@pytest.mark.parametrize("seed", range(5))
def test_the_leaf_order_is_the_best_of_all_flips(seed, missing):
    graph = random_graph("scattered" if seed % 2 else "sparse", 9, False, seed)
    D = as_dense(graph, 1.5 if missing == 1.5 else 1000)
    keywords = {"metric": "precomputed", "missing": missing}
    tree = fl.agglomerate(as_sparse(graph), "average", **keywords)

    def length(Z):
        return sum(D[pair] for pair in pairwise(fl.Dendrogram(Z).leaves()))

    flips = product([False, True], repeat=8)
    best = min(length(np.where(np.c_[list(f)], tree.Z[:, [1, 0, 2, 3]], tree.Z)) for f in flips)
    Z = fl.linkage(as_sparse(graph), "average", optimal_ordering=True, **keywords)
    assert length(Z) == pytest.approx(best, rel=1e-12)
    np.testing.assert_array_equal(tree.optimally_ordered(as_sparse(graph), **keywords).Z, Z)


def assert_is_all_in_view(ax, axis):
    ax.figure.canvas.draw()
    low, high = sorted(axis.get_view_interval())
    corners = np.concatenate([path.vertices for c in ax.collections for path in c.get_paths()])
    heights = corners[:, int(axis is ax.yaxis)]
    assert low <= heights.min() <= heights.max() == axis.get_ticklocs()[-1] < high
    assert axis.get_ticklabels()[-1].get_text() == "∞"


@pytest.mark.parametrize("cut", [{}, {"k": 4}, {"height": 9}, {"max_leaves": 2}])
@pytest.mark.parametrize("tree", [TREE, fl.agglomerate([np.inf] * 6)])
def test_a_plot_shows_infinity(tree, cut):
    ax = tree.plot(**cut)
    assert_is_all_in_view(ax, ax.xaxis)
    assert all(level.get_xdata()[0] < ax.get_xticks()[-1] for level in ax.lines)


def test_scipys_dendrogram_shows_infinity():
    drawn = hierarchy.dendrogram(TREE.Z)
    assert_is_all_in_view(plt.gca(), plt.gca().yaxis)
    assert np.max(drawn["dcoord"]) == np.inf
    assert drawn["color_list"].count("C0") == 4


def test_centres_are_the_same_on_every_route():
    D = squareform(fl.pdist(line(0, 1, 2, 2.5, 3, 4, 5, 20, 21)))
    D[D > 1] = np.inf
    for algorithm in ("auto", "graph"):
        found = fl.cluster(D, 2, method="single", metric="precomputed", algorithm=algorithm)
        assert found.centers.tolist() == [2, 7]
