"""What the cells of X may hold: vectors, decimals, large integers, bits, or anything at all."""

from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from advice import followed
from forms import CALLS, packed
from numpy.testing import assert_allclose, assert_array_equal
from samples import same_partition, sample
from scipy import sparse
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.spatial import distance
from sklearn import cluster as sklearn_cluster
from sklearn.metrics.pairwise import manhattan_distances

import fastlinkage as fl
import fastlinkage.dask as fld
from fastlinkage import hierarchy
from fastlinkage.estimators import AgglomerativeClustering, KCenter

X = sample("blobs", 45, 4).round(3)
CODES = np.random.default_rng(0).integers(4, size=(45, 12))
BITS = np.random.default_rng(0).random((45, 64)) < 0.4

ADAPTERS = {
    "drop-in": lambda X, metric: hierarchy.linkage(X, "average", metric),
    "fclusterdata": lambda X, metric: hierarchy.fclusterdata(X, 3, "maxclust", metric),
    "estimator": lambda X, metric: (
        AgglomerativeClustering(metric=metric, linkage="average").fit(X).dendrogram_.Z
    ),
    "k-center": lambda X, metric: KCenter(3, metric=metric).fit(X).transform(X),
}
EVERY_CALL = CALLS | ADAPTERS


@pytest.fixture(params=EVERY_CALL)
def call(request):
    return EVERY_CALL[request.param]


class View(np.ndarray):
    """As AnnData's view of a dense matrix."""

    def toarray(self):
        return np.array(self)


def decimals(column):
    return [Decimal(f"{value:.3f}") for value in column]


FORMS = {
    "subclass with toarray": X.view(View),
    "pandas arrays": pd.Series(list(X)),
    "pandas lists, in a frame": pd.DataFrame({"v": X.tolist()}),
    "pandas Arrow lists": pd.Series(X.tolist(), dtype=pd.ArrowDtype(pa.list_(pa.float64()))),
    "Polars List": pl.Series(X.tolist()),
    "Polars Array": pl.Series(X),
    "Polars List, in a frame": pl.DataFrame({"v": X.tolist()}),
    "a column of arrays": pa.array(X.tolist()).to_numpy(zero_copy_only=False)[:, None],
    "array of arrays": pd.Series(list(X)).to_numpy(),
    "pandas Arrow decimals": pd.DataFrame(
        {k: decimals(column) for k, column in enumerate(X.T)},
        dtype=pd.ArrowDtype(pa.decimal128(9, 3)),
    ),
    "Polars decimals": pl.DataFrame({str(k): decimals(column) for k, column in enumerate(X.T)}),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_read_as_the_clean_array(call, form):
    assert_allclose(call(FORMS[form], "cityblock"), call(X, "cityblock"), rtol=1e-12)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (pd.Series([[1, 2], None, [3, 4]], list("abc")), r"row 1 \('b'\) holds None"),
        (pl.Series([[1, 2], None, [3, 4]]), "row 1 holds None"),
        (pl.Series([[1, 2], None, [3, 4]], dtype=pl.Array(int, 2)), "nan at row 1"),
        (pl.Series([[1, 2], [3, None]]), "nan at row 1, column 1"),
        (pd.Series([[1, 2], [3]]), "2 values in row 0 and 1 in row 1"),
    ],
)
def test_a_bad_vector_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        fl.linkage(given)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_vectors_are_not_mixed_with_other_columns(frame):
    given = frame({"year": np.arange(45), "vector": X.tolist()})
    assert_array_equal(followed(fl.linkage, given, "vectors"), fl.linkage(X))


LARGE = {
    "int64": CODES + 2**60,
    "negative, column-major": np.asfortranarray(CODES - 2**60),
    "uint64": CODES.astype(np.uint64) + 2**63,
    "list": (CODES + 2**60).tolist(),
    "nullable": pd.DataFrame(CODES + 2**60).astype("Int64"),
    "signed and unsigned": pd.DataFrame(CODES + 2**60).astype({0: np.uint64}),
    "objects": (CODES + 2**60).astype(object),
    "Polars": pl.DataFrame(CODES + 2**60).cast({"column_0": pl.UInt64}),
}


@pytest.mark.parametrize("form", LARGE)
def test_large_integers_that_differ_do_differ(call, form):
    assert_array_equal(call(LARGE[form], "hamming"), call(CODES, "hamming"))


def test_large_integers_with_weights_on_dask_and_in_a_function():
    large, w = CODES + 2**60, np.arange(1, 13)
    assert_allclose(fl.pdist(large, "hamming", w=w), distance.pdist(CODES, "hamming", w=w))
    widest = pl.DataFrame(large).cast(getattr(pl, "Int128", pl.Int64))
    assert_array_equal(fl.pdist(widest, "hamming"), fl.pdist(CODES, "hamming"))
    assert_array_equal(fl.pdist(large, lambda a, b: np.mean(a != b)), fl.pdist(CODES, "hamming"))
    heights = fld.linkage(da.from_array(large, chunks=20), metric="hamming")[:, 2]
    assert_array_equal(heights, fl.linkage(CODES, metric="hamming")[:, 2])


@pytest.mark.parametrize(
    "given", [[[2**60, 0.5], [2**60 + 1, 0.5]], pd.DataFrame({"a": [2**60, 2**60 + 1], "b": 0.5})]
)
def test_large_integers_are_never_rounded_to_equality(given):
    with pytest.raises(ValueError, match=r"above 2\*\*53"):
        fl.pdist(given, "hamming")


@pytest.mark.parametrize("name", EVERY_CALL)
def test_tanimoto_takes_only_bits(name):
    def call(X, metric):
        return EVERY_CALL[name](X, metric)

    octets = np.packbits(BITS, axis=1)
    found = followed(call, octets, "eight bits", metric="tanimoto")
    assert_array_equal(found, call(BITS, "jaccard"))
    found = followed(call, CODES, "present", metric="Tanimoto")
    assert_array_equal(found, call(CODES > 0, "jaccard"))


@pytest.mark.parametrize(
    "call",
    [
        lambda X: fl.pdist(sparse.csr_array(X), "tanimoto"),
        lambda X: fl.gonzalez(BITS, 3, metric="tanimoto").assign(X),
        lambda X: fld.linkage(da.from_array(X, chunks=20), metric="tanimoto"),
    ],
)
def test_tanimoto_names_the_cell(call):
    counts = BITS.astype(int)
    counts[31, 5] = 2
    with pytest.raises(ValueError, match="row 31, column 5 is 2"):
        call(counts)


def test_packed_bits_are_an_array_of_their_bits():
    assert_array_equal(np.asarray(packed(BITS[:, :61])), BITS[:, :61], strict=True)
    assert np.asarray(packed(BITS), float).sum() == BITS.sum()


def test_a_function_may_cope_with_nan(call):
    holed = np.column_stack([X, np.where(np.arange(45) % 2, np.nan, 0)])
    found = call(holed, lambda a, b: np.nansum(np.abs(a - b)))
    assert_array_equal(found, call(X, lambda a, b: np.sum(np.abs(a - b))))


def test_nan_and_a_function_give_scipys_tree_and_work_on_dask():
    holed = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)

    def metric(a, b):
        return np.nanmean(np.abs(a - b))

    expected = scipy_hierarchy.linkage(distance.pdist(holed, metric))
    assert_array_equal(hierarchy.linkage(holed, metric=metric), expected)
    assert_array_equal(fld.linkage(da.from_array(holed, 20), metric=metric)[:, 2], expected[:, 2])


def mismatches(a, b):
    return float(sum(x != y for x, y in zip(a, b, strict=True)))


WORDS = ["".join("acgt"[code] for code in row) for row in CODES]
TEXTS = {
    "list": (WORDS, mismatches),
    "array": (np.array(WORDS), mismatches),
    "Series": (pd.Series(WORDS), mismatches),
    "Polars": (pl.Series(WORDS), mismatches),
    "column": (np.array(WORDS)[:, None], lambda a, b: mismatches(a[0], b[0])),
    "nested column": ([[word] for word in WORDS], lambda a, b: mismatches(a[0], b[0])),
    "frame": (pd.DataFrame(map(list, WORDS)), mismatches),
    "sets": ([set(enumerate(word)) for word in WORDS], lambda a, b: len(a - b)),
    "ragged": (
        [[*row, *[0] * k] for k, row in enumerate(CODES)],
        lambda a, b: mismatches(a[:12], b[:12]),
    ),
}


@pytest.mark.parametrize("form", TEXTS)
def test_a_function_may_measure_anything(call, form):
    assert_array_equal(call(*TEXTS[form]), call(CODES, mismatches))


@pytest.mark.parametrize("method", ["single", "average"])
@pytest.mark.parametrize("metric", [manhattan_distances, lambda X: manhattan_distances(X)])
def test_the_estimator_takes_a_function_that_returns_the_matrix(metric, method):
    keywords = {"metric": metric, "linkage": method, "compute_distances": True}
    ours = AgglomerativeClustering(4, **keywords).fit(X)
    theirs = sklearn_cluster.AgglomerativeClustering(4, **keywords).fit(X)
    assert_allclose(ours.distances_, theirs.distances_)
    assert same_partition(ours.labels_, theirs.labels_)
    assert ours.dendrogram_.metric is metric


def test_scikit_learns_pairwise_functions_work_everywhere():
    assert_allclose(fl.pdist(X[:9], manhattan_distances), fl.pdist(X[:9], "cityblock"))
    with pytest.raises(ValueError, match="only for Euclidean"):
        AgglomerativeClustering(metric=manhattan_distances).fit(X)
