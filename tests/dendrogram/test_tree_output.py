"""What a finished tree gives out: distances, Newick and pictures."""

import copy
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from samples import METHODS, chain, line, sample
from scipy.cluster import hierarchy

import fastlinkage as fl

NAMES = ["a b", "c,d", "it's", "(e)", "[f]", "g:h;", "i_j", "007", "", "$x^$", "Zoë"]


def read_newick(text):
    """Each leaf's name, with the length of every branch above it, keyed by that branch."""
    leaves, open_groups, last = {}, [], []
    for place, token in enumerate(re.findall(r"'(?:[^']|'')*'|:[^,();]+|[(),;]|[^(),:;']+", text)):
        if token == "(":
            open_groups.append(len(leaves))
        elif token == ")":
            last = list(leaves.values())[open_groups.pop() :]
        elif token[0] == ":":
            for branches in last:
                branches[place] = float(token[1:])
        elif token not in ",;":
            name = token[1:-1].replace("''", "'") if token[0] == "'" else token.replace("_", " ")
            last = [leaves.setdefault(name, {})]
    assert text.endswith(";")
    assert not open_groups
    return leaves


@pytest.mark.parametrize("method", ["average", "centroid"])
def test_newick_keeps_names_order_and_distances(method):
    tree = fl.agglomerate(pd.DataFrame(sample("blobs", len(NAMES), 6), NAMES), method)
    leaves = read_newick(tree.to_newick())
    assert list(leaves) == [NAMES[leaf] for leaf in tree.leaves()]
    paths = [
        sum({**leaves[a], **leaves[b]}[branch] for branch in leaves[a].keys() ^ leaves[b].keys())
        for place, a in enumerate(NAMES)
        for b in NAMES[place + 1 :]
    ]
    np.testing.assert_allclose(paths, tree.cophenetic())


@pytest.mark.parametrize("method", METHODS)
def test_cophenetic_distances_equal_scipy(small_pieces, method):
    tree = fl.agglomerate(sample("grid", 120, 3), method)
    np.testing.assert_array_equal(tree.cophenetic(n_jobs=3), hierarchy.cophenet(tree.Z))


def test_cophenetic_distances_that_would_not_fit():
    with pytest.raises(MemoryError, match="cophenetic"):
        chain(1000).cophenetic(max_memory=1e6)


def test_one_leaf():
    tree = fl.agglomerate([[1.0]])
    assert (tree.to_newick(), repr(tree)) == ("0;", "<Dendrogram: 1 leaf>")
    assert tree.cophenetic().shape == (0,)
    assert tick_texts(tree.plot(1, ax=new_axes())) == ["0"]


def test_repr():
    tree = fl.agglomerate(line(0, 1, 3, 7, 20))
    assert repr(tree) == "<Dendrogram: 5 leaves, last merges at 3, 7, 20>"


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda tree: pickle.loads(pickle.dumps(tree))])
def test_a_copy_keeps_everything(clone):
    tree = fl.agglomerate(pd.DataFrame(sample("blobs", len(NAMES), 2), NAMES))
    assert (clone(tree).to_newick(), clone(tree).algorithm) == (tree.to_newick(), tree.algorithm)


def test_ordering_a_finished_tree():
    X = pd.DataFrame(sample("blobs", len(NAMES), 2), NAMES)
    tree = fl.agglomerate(X)
    ordered = tree.optimally_ordered(X)
    assert ordered.to_newick() == fl.agglomerate(X, optimal_ordering=True).to_newick()
    np.testing.assert_array_equal(tree.Z, fl.linkage(X, "complete"))
    with pytest.raises(ValueError, match="X has 5 rows"):
        tree.optimally_ordered(X[:5])


def new_axes():
    return Figure().add_subplot()


def tick_texts(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize("build", [chain, lambda n: fl.agglomerate(np.ones((n, 3)))])
def test_a_deep_tree_is_written_whole(build):
    tree = build(100_000)
    assert tree.to_newick().count(",") == 99_999


@pytest.mark.parametrize("objective", ["diameter", "spacing"])
def test_the_plot_of_costs(objective):
    X = sample("blobs", 40, 2)
    tree = fl.agglomerate(X, metric="cityblock")
    ax = fl.plot_costs(X, tree, 6, objective=objective, metric="cityblock", ax=new_axes())
    (ks, costs), (_, bounds) = (curve.get_data() for curve in ax.lines)
    assert ks[-1] == 6
    assert list(costs) == [fl.cost(X, tree.cut(k), objective, metric="cityblock") for k in ks]
    assert (np.less_equal if objective == "diameter" else np.greater_equal)(bounds, costs).all()


def test_importing_loads_no_optional_library():
    code = "import sys, fastlinkage.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "pandas", "sklearn", "matplotlib", "pyarrow", "openpyxl"} & set(loaded)
