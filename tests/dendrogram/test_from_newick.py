"""Reading Newick text."""

import io
import itertools
import re
import time

import numpy as np
import pytest
from Bio import Phylo
from samples import ALL_METHODS, chain, sample
from scipy.spatial.distance import squareform

import fastlinkage as fl

read = fl.Dendrogram.from_newick


def by_name(tree):
    order = np.argsort(tree.names)
    return squareform(tree.cophenetic())[np.ix_(order, order)]


@pytest.mark.parametrize("method", ALL_METHODS)
@pytest.mark.parametrize("shape", ["blobs", "duplicates", "grid", "doubling gaps"])
def test_it_undoes_to_newick(method, shape):
    tree = fl.agglomerate(sample(shape, 70, 3), method)
    again = read(tree.to_newick())
    assert again.names is None
    np.testing.assert_array_equal(again.leaves(), tree.leaves())
    np.testing.assert_allclose(again.cophenetic(), tree.cophenetic(), rtol=1e-12)
    if shape == "blobs":
        np.testing.assert_array_equal(again.cut(5), tree.cut(5))


def test_names_and_infinite_heights_come_back():
    names = ["a b", "it's", "a_b", "(x,y):1;", "", '"q"', "[c]", "é\n", "a b"]
    Z = fl.linkage(sample("blobs", 9, 2))
    Z[-2:, 2] = np.inf
    tree = fl.Dendrogram(Z, names)
    again = read(tree.to_newick())
    assert again.names.tolist() == tree.names[tree.leaves()].tolist()
    np.testing.assert_allclose(again.Z[:, 2], Z[:, 2])
    assert read("'x';").names.tolist() == ["x"]


@pytest.mark.parametrize("digits", ["%1.5f", "%.6g", "%.17e"])
def test_paths_are_biopython_s(digits):
    tree = fl.agglomerate(sample("blobs", 25, 3), "average")
    text = fl.Dendrogram(tree.Z, [f"t{k:02}" for k in range(25)]).to_newick()
    theirs, out = Phylo.read(io.StringIO(text), "newick"), io.StringIO()
    theirs.collapse(theirs.get_nonterminals()[2])
    Phylo.write(theirs, out, "newick", format_branch_length=digits)
    ours = read(out.getvalue())
    assert ours.names.tolist() == [leaf.name for leaf in theirs.get_terminals()]
    depths = theirs.depths()
    total = max(depths.values())
    expected = [
        2 * (total - depths[theirs.common_ancestor(*pair)])
        for pair in itertools.combinations(sorted(ours.names), 2)
    ]
    np.testing.assert_allclose(squareform(by_name(ours)), expected, atol=2e-4)


@pytest.mark.parametrize(
    "text",
    [
        "((a:1,b:1,c:1):2,'d e':3);",
        "\ufeff[&R] ((a:1, b:1, c:1)95:2, d_e:3)root:0.0;\r\n",
        "(\n (a[&x={1,2}]:[r]1e0,b:+1.,c:1.0[&&NHX:S=x])'in ner':.2E1,\n\t((d e:1):2):0\n)",
        '("d e":3,(("a":1,b:1):0,c:1):2); [done]',
    ],
)
def test_the_ways_to_write_one_tree_agree(text):
    tree = read(text)
    assert sorted(tree.names) == ["a", "b", "c", "d e"]
    assert squareform(by_name(tree)).tolist() == [2, 2, 6, 2, 6, 6]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(a:1,b:2);", "not ultrametric.*'a' is 1 .*'b', which is 2"),
        ("((a:1.00000,b:1.00009):2.00000,c:3.00000);", "not ultrametric"),
        ("(:1,:1e999);", "not ultrametric.*leaf 1"),
        ("(a:-1,b:-1);", "cannot be negative"),
        ("(a,b);", "column 3, a branch has no length"),
        ("(a:1,\nb:x);", "line 2, column 3, the length 'x' is not a number"),
        ("(a:nan,b:nan);", "not a number"),
        ("((a:1,b:1):1;", r'1 "\(" unclosed'),
        ("(a:1,b:1):1);", "outside the brackets"),
        ("(a:1,b:1)(c:1);", "no comma"),
        ("('a:1,b:1);", "quote is unclosed"),
        ("(a[:1,b:1);", "comment is unclosed"),
        ("(a:1:2,b:1);", "stands where"),
        ("(a:1,b:1);(a:1,b:1);", "one at a time"),
        ("#NEXUS\nbegin trees;\ntree t = (a:1,b:1);\nend;", "NEXUS"),
        ("tree.nwk", "pass the file's text"),
        ("", "no tree"),
        (";", "no tree"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_bytes_are_refused():
    with pytest.raises(TypeError, match="text must be a str"):
        read(b"(a:1,b:1);")


def test_any_depth_is_read():
    tree = chain(20_000)
    np.testing.assert_array_equal(read(tree.to_newick()).Z, tree.Z)


@pytest.mark.parametrize("piece", ["(", "'", "[", " ", "a ", "1", "''", '"', "[]"])
def test_long_runs_take_linear_time(piece):
    start = time.process_time()
    with pytest.raises(ValueError, match="Newick"):
        read("(a:" + piece * 100_000 + "x")
    assert time.process_time() - start < 5


def test_damaged_text_is_a_tree_or_a_value_error():
    rng, n_read = np.random.default_rng(0), 0
    seed = re.findall(r"\d+|.", "((a:1,'b c':1,[x]3:1)n:2,(:0,d:0):3):0;")
    spare = [*"(),:;'\"[]_-. \n\0٣", "1e999", "-1e999", "1e308", "1e-9999", "0", "9" * 400, ""]
    for _ in range(4000):
        tokens = list(seed)
        for _ in range(rng.integers(1, 4)):
            place = rng.integers(len(tokens))
            tokens[place : place + rng.integers(2)] = [spare[rng.integers(len(spare))]]
        try:
            tree = read("".join(tokens))
        except ValueError as error:
            message = str(error)
        else:
            n_read, message = n_read + 1, "Newick"
            np.testing.assert_allclose(read(tree.to_newick()).Z[:, 2], tree.Z[:, 2])
        assert re.search("Newick|ultrametric|negative", message)
    assert n_read > 100
