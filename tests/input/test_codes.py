"""The metric `mismatches`, and the metrics that are counted in the same way."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from forms import described
from replay import replay
from samples import same_partition
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform
from tuning import tune

import fastlinkage as fl
from fastlinkage._kernels.distance.code_space import CodeSpace
from fastlinkage._kernels.distance.masked_bits import MaskedBitSpace
from fastlinkage.estimators import HDBSCAN, AgglomerativeClustering, KCenter

OMIT = {"metric": "mismatches", "nan_policy": "omit"}


def profiles(n, width, n_alleles=40, blanks=0.05, n_lineages=30, seed=0):
    """Lineages whose members differ in a few columns. Some are copies, and some columns agree."""
    rng = np.random.default_rng(seed)
    highs = rng.integers(1, n_alleles + 1, width)
    X = rng.integers(highs, size=(n_lineages, width))[rng.integers(n_lineages, size=n)]
    X = np.where(rng.random(X.shape) < 2 / width, rng.integers(1000, size=X.shape), X)
    X = np.where(rng.random(X.shape) < blanks, np.nan, X)
    X[:, 0] = np.nan_to_num(X[:, 0])
    X[::7] = X[0]
    return X


def counted(A, B=None):
    B = A if B is None else B
    return np.array([((a != B) & ~np.isnan(a) & ~np.isnan(B)).sum(axis=1) for a in A], float)


@pytest.mark.parametrize(
    ("width", "n_alleles"), [(1, 9), (7, 3), (64, 2), (65, 300), (700, 40), (3000, 4)]
)
def test_counts_on_every_instruction_set(each_instruction_set, width, n_alleles):
    X = profiles(75, width, n_alleles, 0.05 * (width > 7))
    expected = squareform(counted(X))
    for found in each_instruction_set(lambda: fl.pdist(X, **OMIT)):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("n", [255, 256, 257])
def test_a_column_in_which_every_row_differs(n):
    X = np.column_stack([np.arange(n), np.zeros(n), np.arange(n) // (n - 1)])
    np.testing.assert_array_equal(fl.pdist(X, "mismatches"), squareform(counted(X)))


@pytest.mark.parametrize("metric", ["mismatches", "hamming"])
@pytest.mark.parametrize(("n_lineages", "blanks"), [(1, 0.05), (8, 0), (100, 0.05), (100, 0)])
def test_the_filter_keeps_pairs_exactly_at_the_threshold(metric, n_lineages, blanks):
    X = profiles(320, 900, blanks=blanks, n_lineages=n_lineages)
    D, is_present = counted(X), ~np.isnan(X)
    if metric == "hamming":
        D /= is_present.astype(float) @ is_present.T
    levels = np.unique(D)
    assert isinstance(described(X, metric, nan_policy="omit").space, CodeSpace)
    for threshold in levels[[0, 1, 3, len(levels) // 2]]:
        graph = fl.threshold_graph(X, threshold, metric=metric, nan_policy="omit")
        assert sorted(graph.edges.tolist()) == np.argwhere(np.triu(threshold >= D, 1)).tolist()
        found = fl.cluster(
            X, threshold=threshold, method="single", metric=metric, nan_policy="omit"
        )
        assert same_partition(found.labels, connected_components(threshold >= D)[1])


@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted", "minimax"])
def test_each_merge_joins_a_closest_pair(small_pieces, method):
    X = profiles(90, 300)
    replay(fl.linkage(X, method, **OMIT), counted(X), method)


def test_rows_at_zero_through_a_blank_are_not_merged_as_copies():
    X = [[1, 1, 1], [1, 1, np.nan], [1, 1, 2]]
    assert fl.linkage(X, "complete", **OMIT)[:, 2].tolist() == [0, 1]


@pytest.mark.parametrize("method", ["single", "complete", "average"])
def test_a_column_in_which_the_old_rows_agree_still_counts_for_new_ones(method):
    old, new = np.array([[1, np.nan, 2], [1, 5, 2]] * 3), np.array([[1, 7, 2]] * 2)
    found = fl.assign(new, old, [0] * 6, method=method, **OMIT).distances
    assert found.tolist() == [{"single": 0, "complete": 1, "average": 0.5}[method]] * 2


HASH = 2**62
CELLS = [[HASH, 1, 5], [HASH + 1, 1, 5], [None, 2, 5], [HASH, 2, 6]]
TEXT = [[None if cell is None else f"allele {cell}" for cell in row] for row in CELLS]


@pytest.mark.parametrize(
    "X",
    [
        CELLS,
        TEXT,
        np.array(TEXT, object),
        np.ma.masked_equal([[cell or 0 for cell in row] for row in CELLS], 0),
        pd.DataFrame(CELLS, dtype="Int64"),
        pd.DataFrame(TEXT),
        pd.DataFrame(TEXT, dtype="category"),
        pd.Series(TEXT),
        pl.DataFrame(CELLS, orient="row"),
        pl.DataFrame(TEXT, orient="row"),
        ["xak", "yak", "?bk", "xbl"],
        pd.DataFrame({"sequence": ["xak", "yak", "-bk", "xbl"]}),
        np.array(["😀aΩ", "😁aΩ", ".bΩ", "😀b\0"], object),
    ],
)
def test_codes_of_any_type(X):
    assert fl.pdist(X, **OMIT).tolist() == [1, 1, 2, 1, 3, 1]


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float16, np.float32, ">f8", "U1"])
def test_any_type_of_array(dtype):
    X = np.random.default_rng(0).integers(2, size=(20, 70))
    expected = squareform(counted(X))
    np.testing.assert_array_equal(fl.pdist(X.astype(dtype, order="F"), "mismatches"), expected)


def test_packed_bits_and_zeros_of_either_sign():
    assert fl.pdist(fl.PackedBits(np.uint8([[3], [12]]), 8), "mismatches").tolist() == [4]
    assert fl.pdist([[0.0, 1], [-0.0, 2]], "mismatches").tolist() == [1]


@pytest.mark.parametrize(
    ("a", "b", "omitting", "counting_all"),
    [
        ("ACGTACGTAC", "ACGTNCG-AT", 1, 3),
        ("ACGTACGTAC", "acguacgRat", 1, 2),
        ("ACGTACGTACGTACGT", "ACGTACGTACGTACGX", 0, 1),
        ("MKNLVRAG-E", "MKDLVHAGGE", 2, 3),
        ("CASSA", "CATSA", 1, 1),
        ("Norway", "norwa?", 1, 2),
    ],
)
def test_only_dna_has_blank_letters_and_no_case(a, b, omitting, counting_all):
    assert fl.pdist([a, b], **OMIT).tolist() == [omitting]
    assert fl.pdist([a, b], "mismatches").tolist() == [counting_all]


def test_a_long_alignment():
    rng = np.random.default_rng(0)
    letters = np.array(list("ACGTacgtN-"))[rng.integers(10, size=(40, 5000))]
    X = np.array([["ACGT".find(letter.upper()) for letter in row] for row in letters], float)
    strings = ["".join(row) for row in letters]
    expected = squareform(counted(np.where(X < 0, np.nan, X)))
    np.testing.assert_array_equal(fl.pdist(strings, **OMIT), expected)
    assert fl.agglomerate(strings, **OMIT).names is None


def test_new_rows_are_read_as_the_old_ones_were():
    centers = fl.gonzalez(["MKLNNN", "MKLAAA"], 2, **OMIT)
    centers = pickle.loads(pickle.dumps(centers))
    # On their own, and even beside the centres, these would be taken for DNA.
    labels = centers.assign(["ACGNNA"] + ["ACGAAA"] * 50)
    assert centers.centers[labels[:2]].tolist() == [0, 1]
    old = pd.DataFrame(TEXT)
    result = fl.cluster(old, threshold=0, **OMIT)
    new = pd.DataFrame([[None, "allele 2", "allele 6"], ["new", "allele 1", "allele 5"]])
    assert fl.assign(new, old, result).distances.tolist() == [0, 1]


def test_the_estimators_take_strings_and_text():
    strings = ["AAAAAA", "AAAAAC", "AAAAA-", "GGTTGG", "GGTTGC", "GGTTGN"]
    for X in strings, pd.DataFrame(map(list, strings)):
        for model in (
            AgglomerativeClustering(2, linkage="average", metric="mismatches"),
            HDBSCAN(min_cluster_size=3, metric="mismatches"),
            KCenter(2, **OMIT),
        ):
            assert same_partition(model.fit_predict(X), [0, 0, 0, 1, 1, 1])


@pytest.mark.parametrize(
    ("X", "keywords", "message"),
    [
        (["ACGT", "ACGT", "ACG"], {}, r"row 0 \('ACGT'\) has 4 characters and row 2 .* has 3"),
        (pd.Series(["AC" * 50, "A"], ["x", "y"]), {}, r"row 0 \('x'\) has 100 .*\('y'\) has 1"),
        ([[1, 2], [1, 2, 3]], {}, "row 0 has 2 codes and row 1 has 3"),
        (["ACGT", None], {}, "null at row 1"),
        (["", ""], {}, "only empty strings"),
        ([[1, 2], [1, np.nan]], {}, 'row 1, column 1.*nan_policy="omit"'),
        ([["a", "b"], ["a", None]], {}, 'row 1, column 1.*nan_policy="omit"'),
        (["ACGT", "NN--"], {"nan_policy": "omit"}, "row 1 .* is all blank"),
        ([[7, "a"], ["7", "a"]], {}, "both the number 7 and the text '7'"),
        ([[{1}, "a"], [{2}, "a"]], {}, "column 0 holds a value that cannot be a code"),
    ],
)
def test_errors_name_the_rows(X, keywords, message):
    with pytest.raises(ValueError, match=message):
        fl.linkage(X, metric="mismatches", **keywords)


def test_a_row_that_is_mostly_blank_is_named():
    X = pd.DataFrame(profiles(30, 20, blanks=0), index=[f"isolate {k}" for k in range(30)])
    X.iloc[4, :10] = np.nan
    fl.linkage(X, **OMIT)
    X.iloc[4, 10] = np.nan
    with pytest.warns(UserWarning, match=r"row 4 \('isolate 4'\) is 55% blank.*chain") as caught:
        fl.cluster(X, threshold=2, **OMIT)
    assert [warning.filename for warning in caught] == [__file__]


def test_the_gaps_opposite_a_rare_insertion_are_no_cause_to_warn():
    strings = ["ACGT" + "-" * 20] * 30 + ["ACGA" + "T" * 20]
    assert fl.linkage(strings, **OMIT)[-1, 2] == 1


BOOLEAN = ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]


@pytest.mark.parametrize("metric", [*BOOLEAN, "hamming", "gower"])
def test_bits_give_what_the_formula_does(monkeypatch, metric):
    X = profiles(70, 150)
    if metric in BOOLEAN:
        X %= 2
        X[3:5] *= 0
    if metric == "gower":
        X = pd.DataFrame(X).astype("category")
    by_formula = fl.pdist(X, metric, nan_policy="omit")
    tune(monkeypatch, min_size_to_plan=2)
    space = described(X, metric, nan_policy="omit").space
    if metric in BOOLEAN:
        assert space.cost == MaskedBitSpace(*np.zeros((2, 1, 3), np.uint64), 0).cost
    else:
        assert isinstance(space, CodeSpace)
    np.testing.assert_array_equal(fl.pdist(X, metric, nan_policy="omit"), by_formula)


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_a_pair_with_no_column_in_common_has_no_share(metric):
    X = profiles(400, 200, n_lineages=200)
    X[5, :100] = X[300, 100:] = np.nan
    with pytest.raises(ValueError, match="row 5 and row 300 have no column in common"):
        fl.threshold_graph(X, 0.01, metric=metric, nan_policy="omit")


@pytest.mark.parametrize("form", [list, np.array, pd.DataFrame])
def test_an_empty_cell_of_text_is_a_blank(form):
    X = form([["1", "", "3"], ["1", "2", "4"], ["1", " ", "4"]])
    assert fl.pdist(X, "mismatches", nan_policy="omit").tolist() == [1, 1, 0]
    with pytest.raises(ValueError, match="blank at row 0, column 1"):
        fl.pdist(X, "mismatches")


def test_a_few_centres_need_no_packing(monkeypatch):
    X = np.random.default_rng(0).integers(5, size=(400, 60))
    many = fl.gonzalez(X, 150, metric="hamming")
    monkeypatch.setattr("fastlinkage._input.metrics.codes.pack_planes", None)
    few = fl.gonzalez(X, 5, metric="hamming")
    np.testing.assert_array_equal(few.centers, many.centers[:5])
    np.testing.assert_array_equal(few.radii, many.radii[:5])


def test_hashes_stay_whole_beside_new_rows_of_another_type():
    old = np.array([[2**62, 1, 1], [2**62 + 1, 1, 1]], np.uint64)
    found = fl.assign(np.array([[2**62 + 1, 1, -1]]), old, metric="mismatches")
    assert (found.labels.tolist(), found.distances.tolist()) == ([1], [1])
    assert fl.cover(old, 0, existing=[[0.5, 1, 1]], metric="mismatches").centers.tolist() == [0, 1]


def test_hamming_rounds_no_hash_beside_new_rows_of_another_type():
    old = np.array([[2**62, 1], [2**62 + 1, 1]], np.uint64)
    assert fl.assign(np.array([[2**62 + 1, 1]]), old, metric="hamming").labels.tolist() == [1]
    with pytest.raises(ValueError, match="share no type"):
        fl.assign(np.array([[2**62 + 1, -1]]), old, metric="hamming")


def test_two_columns_of_words_are_no_points():
    rows, sites = [["oak", "red"], ["oak", "tan"]], [["elm", "ash"], ["oak", "dun"]]
    assert fl.cover(rows, 1, candidates=sites, metric="mismatches").centers.tolist() == [1]
