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
    assert again.names.tolist() == [str(row) for row in range(70)]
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


@pytest.mark.parametrize(
    "names", [["0", "2", "1", "3"], ["3", "1", "2", "4"], ["S_1", "_", "GCF_01.1", "007"]]
)
def test_names_are_never_changed(names):
    text = "(({}:1,{}:1):4,({}:2,{}:2):3);".format(*names)
    for tree in read(text), read(read(text).to_newick()):
        assert tree.names[tree.leaves()].tolist() == names
        assert set(tree.names[tree.cut(2) == tree.cut(2)[tree.leaves()[0]]]) == set(names[:2])
    assert fl.newick_distances(text)[1].tolist() == read(text).names.tolist()


def test_biopython_reads_the_names_that_we_write():
    names = ["a_b", "a b", "it's", "0", "007", "dir\\", "(x,y):1;", '"q"', "[c]", "k=v", "é"]
    tree = fl.Dendrogram(fl.linkage(sample("blobs", len(names), 2)), names)
    theirs = Phylo.read(io.StringIO(tree.to_newick()), "newick")
    written = tree.names[tree.leaves()].tolist()
    assert [leaf.name for leaf in theirs.get_terminals()] == written
    assert read(tree.to_newick()).names.tolist() == written


@pytest.mark.parametrize(
    ("digits", "scale", "step"),
    [("%.1f", 1, 0.1), ("%.2f", 0.1, 0.01), ("%.2g", 1, 1), ("%.2e", 1e-7, 1e-8), ("%d", 100, 1)],
)
def test_lengths_may_be_rounded_to_any_number_of_digits(digits, scale, step):
    tree = fl.agglomerate(scale * sample("blobs", 40, 3), "average")

    def rounded(length):
        return digits % (round(float(length[0])) if digits == "%d" else float(length[0]))

    again = read(re.sub(r"(?<=:)[^,)]+", rounded, tree.to_newick()))
    np.testing.assert_allclose(again.cophenetic(), tree.cophenetic(), atol=8 * step)


def test_thirds_that_were_rounded_apart_are_read():
    for text in "((a:0.33,b:0.33):0.33,c:0.67);", "((a:33,b:33):33,c:67);":
        assert read(text).cut(2).tolist() == [0, 0, 1]


def test_tied_merges_come_back_tied():
    tree = fl.agglomerate(sample("blobs", 200, 2), "single", min_samples=6)
    again = read(tree.to_newick())

    def ties_with_a_child(Z):
        return np.count_nonzero(
            Z[:, 2] == np.append(np.zeros(200), Z[:, 2])[Z[:, :2].astype(int)].T
        )

    assert ties_with_a_child(again.Z) == ties_with_a_child(tree.Z) > 20


def test_the_distances_of_a_phylogeny_are_biopython_s(small_pieces):
    rng, parts = np.random.default_rng(0), [f"t_{k}" for k in range(30)]
    while len(parts) > 1:
        rng.shuffle(parts)
        count = rng.integers(1, 5)
        branches = ",".join(f"{part}:{rng.random():.4f}" for part in parts[:count])
        parts[:count] = [f"({branches})0.95"]
    text = parts[0] + ";"
    with pytest.raises(ValueError, match=r"not ultrametric.*newick_distances\(text\)"):
        read(text)
    distances, names = fl.newick_distances(text, n_jobs=2)
    theirs = Phylo.read(io.StringIO(text), "newick")
    assert names.tolist() == [leaf.name for leaf in theirs.get_terminals()]
    expected = [theirs.distance(*pair) for pair in itertools.combinations(names, 2)]
    np.testing.assert_allclose(distances, expected)
    assert fl.agglomerate(distances).n_leaves == 30


def test_the_distances_of_our_own_tree_are_cophenetic():
    tree = fl.agglomerate(sample("blobs", 50, 3), "centroid")
    np.testing.assert_allclose(fl.newick_distances(tree.to_newick())[0], tree.cophenetic())
    assert fl.newick_distances("(:1,:2);") == ([3], None)
    assert fl.newick_distances("a;")[0].shape == (0,)
    with pytest.raises(MemoryError, match="between the leaves"):
        fl.newick_distances(chain(2000).to_newick(), max_memory=1e6)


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
        "\ufeff[&R] ((a:1, b:1, c:1)95:2, d e:3)root:0.0;\r\n",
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
        ("(a:0.1,b:0.2);", "not ultrametric"),
        ("((a:1,b:1):1,c:3);", "not ultrametric"),
        ("((a:0.1,b:0.2):0.5,c:0.7);", "not ultrametric"),
        ("((a:0.33,b:0.33):0.33,c:0.68);", "not ultrametric"),
        ("((a:0.330,b:0.330):0.330,c:0.670);", "not ultrametric"),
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


def test_equal_rows_stay_together_in_a_tree_with_min_samples():
    X = sample("duplicates", 60, 2)
    rows = np.unique(X, axis=0, return_inverse=True)[1]
    tree = fl.agglomerate(X, "single", min_samples=8)
    text = tree.to_newick()
    assert np.allclose(read(text).Z[:, 2], tree.Z[:, 2])
    for labels in read(text).cut(range(1, rows.max() + 2)).T:
        assert len(set(zip(rows, labels, strict=True))) == rows.max() + 1
    assert Phylo.read(io.StringIO(text), "newick").count_terminals() == 60


def test_a_mark_of_equal_rows_above_unmarked_merges_is_passed_over():
    tree = read("(((a:1,b:1):1,c:2):1[&&NHX:equal_rows=1],d:3);")
    assert tree.cut(3).tolist() == [0, 0, 1, 2]
