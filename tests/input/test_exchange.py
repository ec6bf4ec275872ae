"""X as an Arrow stream, or as a tensor with DLPack."""

import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest
from forms import described, peak_memory
from scipy.spatial.distance import squareform

import fastlinkage as fl
from fastlinkage._input import arrow
from fastlinkage._runtime.memory import Budget
from fastlinkage.estimators import HDBSCAN, AgglomerativeClustering, KCenter

X = np.random.default_rng(0).random((30, 4), np.float32)
LABELS = np.arange(30) % 3


class Stream:
    """All that a stream is sure to have. It gives its rows once, in batches."""

    def __init__(self, table, batch=7):
        self.reader = pa.RecordBatchReader.from_batches(table.schema, table.to_batches(batch))

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


class ColumnStream:
    def __init__(self, column):
        self.__arrow_c_stream__ = pa.chunked_array([column[:9], column[9:]]).__arrow_c_stream__


class Tensor:
    def __init__(self, values, device=(1, 0)):
        self.values, self.device = values, device

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device


def vectors(rows):
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


def columns(rows):
    return pa.table({f"c{k}": column for k, column in enumerate(rows.T)})


FORMS = {
    "columns": lambda rows: Stream(columns(rows)),
    "vectors": lambda rows: Stream(pa.table({"v": vectors(rows)})),
    "lists": lambda rows: Stream(pa.table({"v": list(rows)})),
    "tensors": lambda rows: pa.table({"v": pa.FixedShapeTensorArray.from_numpy_ndarray(rows)}),
    "a reader": lambda rows: columns(rows).to_reader(4),
    "a batch": lambda rows: columns(rows).to_batches()[0],
    "a column": lambda rows: ColumnStream(vectors(rows)),
    "a slice": lambda rows: vectors(np.r_[rows[:2], rows])[2:],
    "DLPack": Tensor,
}
CALLS = {
    "pdist": fl.pdist,
    "linkage": fl.linkage,
    "a function": lambda rows: fl.pdist(rows, lambda a, b: abs(a - b).max()),
    "gower": lambda rows: fl.pdist(rows, "gower"),
    "mismatches": lambda rows: fl.pdist(rows, "mismatches"),
    "centers": lambda rows: fl.cluster(rows, threshold=0.6).centers,
    "gonzalez": lambda rows: fl.gonzalez(rows, 4).centers,
    "new rows": lambda rows: fl.assign(rows, X[:5]).labels,
    "old rows": lambda rows: fl.assign(X[:5], rows, fl.cluster(X, 3)).labels,
    "silhouette": lambda rows: fl.silhouette(rows, fl.cluster(X, 3, metric="cosine")),
    "butina": lambda rows: fl.butina(rows, 0.5).labels,
    "cover": lambda rows: fl.cover(rows, 0.5).lower_bound,
    "cost": lambda rows: fl.cost(rows, LABELS, "diameter"),
    "ordered": lambda rows: fl.agglomerate(X).optimally_ordered(rows).Z,
    "estimator": lambda rows: AgglomerativeClustering(3).fit_predict(rows),
    "KCenter": lambda rows: KCenter(3).fit_predict(rows),
    "KCenter's distances": lambda rows: KCenter(3).fit_transform(rows),
    "HDBSCAN": lambda rows: HDBSCAN(3).fit_predict(rows),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_array_s_answers(form):
    for name, call in CALLS.items():
        assert np.array_equal(call(FORMS[form](X)), call(X)), name


def test_a_matrix_with_gaps_is_read_once():
    D = squareform(fl.pdist(X))
    D[D > 0.7] = np.inf
    found = fl.linkage(Stream(columns(D)), metric="precomputed")
    assert np.array_equal(found, fl.linkage(D, metric="precomputed"))


def test_the_rows_of_a_stream_are_held_once():
    rows = np.random.default_rng(0).random((20_000, 100), np.float32)
    stream = Stream(pa.table({"v": vectors(rows)}), 500)
    before = pa.total_allocated_bytes()
    found = []
    assert peak_memory(lambda: found.append(described(stream))) < 1.2 * rows.nbytes
    assert pa.total_allocated_bytes() - before < 0.1 * rows.nbytes
    assert found[0].rows.dtype == np.float32
    assert np.array_equal(found[0].rows, rows)


@pytest.mark.parametrize("form", [vectors, lambda rows: pa.table({"v": vectors(rows)}), Tensor])
def test_rows_in_one_piece_are_not_copied(form):
    assert np.shares_memory(described(form(X)).rows, X)


def test_a_stream_that_outgrows_memory_is_refused(monkeypatch):
    monkeypatch.setattr(arrow, "Budget", lambda _: Budget(100))
    with pytest.raises(MemoryError, match="only about 7 of its rows"):
        fl.linkage(Stream(columns(X)))


def test_an_index_that_pandas_stored_names_the_rows(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"), index=np.arange(30)[::-1] ** 2)
    frame.to_parquet(tmp_path / "part.parquet")
    reader = pyarrow.dataset.dataset(tmp_path).scanner(batch_size=8).to_reader()
    found = fl.cluster(reader, 4)
    assert np.array_equal(found.labels, fl.cluster(X, 4).labels)
    assert found.names.tolist() == frame.index.tolist()


def test_a_null_in_a_later_batch_is_a_blank():
    cells = [1] * 8 + [None, 5]
    table = pa.table({"a": cells, "b": range(10), "c": [True, None] * 5})
    rows = np.c_[np.array(cells, float), range(10), [1, np.nan] * 5]
    assert np.array_equal(
        fl.pdist(Stream(table.select(["a", "b"])), nan_policy="omit"),
        fl.pdist(rows[:, :2], nan_policy="omit"),
    )
    assert np.array_equal(
        fl.pdist(Stream(table), nan_policy="omit"), fl.pdist(rows, nan_policy="omit")
    )
    with pytest.raises(ValueError, match="row 8, column 'a'"):
        fl.pdist(Stream(table.select(["a", "b"])))


def test_large_integers_are_not_rounded_to_equality():
    table = pa.table({"a": [2**60, 2**60 + 1, 2**60], "b": [1, 1, None]})
    assert fl.pdist(Stream(table[:2]), "hamming").tolist() == [0.5]
    assert fl.pdist(Stream(table), "mismatches", nan_policy="omit").tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="rounded to equality"):
        fl.pdist(Stream(table), "hamming", nan_policy="omit")


def test_text_and_categories_are_read_as_in_a_frame():
    frame = pd.DataFrame(
        {
            "name": ["ann", "anne", "bob", None],
            "age": [30, 31, None, 60],
            "size": pd.Categorical(["s", "l", "m", "s"], ["s", "m", "l"], ordered=True),
            "zone": pd.Categorical([1, 5, 2, 1]),
            "member": [True, False, False, True],
        }
    )
    table = pa.Table.from_pandas(frame)
    assert np.array_equal(fl.pdist(Stream(table, 3), "gower"), fl.pdist(frame, "gower"))
    names = table.select(["name"])[:3]
    assert fl.pdist(Stream(names, 2), "levenshtein").tolist() == [1, 3, 4]
    by_length = fl.pdist(Stream(names, 2), lambda a, b: abs(len(a[0]) - len(b[0])))
    assert by_length.tolist() == [1, 0, 1]


class AnnData:
    obsm = {"X_umap": X, "X_pca": X}  # noqa: RUF012


class WithGradient(Tensor):
    def __dlpack__(self, **keywords):
        raise BufferError("Can't export tensors that require gradient")


def spent():
    stream = Stream(columns(X))
    fl.pdist(stream)
    return stream


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pl.LazyFrame(X), r"Pass X.collect\(\)"),
        (lambda: dask.dataframe.from_array(X), r"Pass X.compute\(\)"),
        (lambda: pyarrow.dataset.dataset(columns(X)), r"scanner\(columns=\[...\]\).to_reader"),
        (lambda: pyarrow.dataset.dataset(columns(X)).scanner(), r"Pass X.to_reader\(\)"),
        (AnnData, r"X.obsm\['X_pca'\].*X\.X"),
        (lambda: Tensor(X, (2, 1)), "on CUDA device 1"),
        (lambda: WithGradient(X), r"require gradient.*X.detach\(\)"),
        (spent, "only once"),
        (lambda: Stream(pa.table({"id": ["a"] * 30, "v": vectors(X)})), "'v' holds vectors"),
        (lambda: Stream(pa.table({"x": [1, 2], "id": ["a", "b"]})), "'id' holds string"),
        (lambda: Stream(pa.table({"v": [[1, 2]] * 8 + [None]})), "row 8 is null"),
        (lambda: Stream(pa.table({"v": [[1, 2]] * 7 + [[1]]})), "row 0 and 1 in row 7"),
        (lambda: Stream(pa.table({"v": pa.array([[], []], pa.list_(pa.int8()))})), "no columns"),
    ],
)
def test_an_error_says_what_to_pass(make, message):
    with pytest.raises(ValueError, match=message):
        fl.linkage(make())


@pytest.mark.parametrize("metric", ["levenshtein", "gower", "mismatches", max])
def test_a_lazy_frame_is_an_error_under_any_metric(metric):
    with pytest.raises(ValueError, match=r"X.collect\(\)"):
        fl.linkage(pl.LazyFrame({"name": ["a", "b"]}), metric=metric)
