"""Every public function takes the same inputs, and refuses the same ones."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import METHODS, sample, square
from scipy.spatial import distance

import fastlinkage as fl

FUNCTIONS = {
    "linkage": lambda X, **keywords: fl.linkage(X, "average", **keywords),
    "cluster": lambda X, **keywords: fl.cluster(X, 2, **keywords).labels,
    "gonzalez": lambda X, **keywords: fl.gonzalez(X, 2, **keywords).distances,
}
X = np.random.default_rng(0).integers(100, size=(30, 4)).astype(float)


@pytest.fixture(params=FUNCTIONS)
def call(request):
    return FUNCTIONS[request.param]


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), offset=1).reshape(values.shape)


LAYOUTS = {
    **{
        dtype: lambda values, dtype=dtype: values.astype(dtype)
        for dtype in ("f2", "f4", "g", ">f8", ">f4", "i2", "u2", "i8", ">i4", "O")
    },
    "fortran": np.asfortranarray,
    "strided": lambda values: np.repeat(values, 2, axis=-1)[..., ::2],
    "padded": lambda values: np.concatenate([values, values], axis=-1)[..., : values.shape[-1]],
    "reversed": lambda values: values[::-1].copy()[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "unmasked": np.ma.array,
    "list": np.ndarray.tolist,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("metric", ["euclidean", "precomputed", None])
def test_any_layout_reads_as_clean_float64(call, layout, metric):
    D = square(X, "cityblock")
    clean = {"euclidean": X, "precomputed": D, None: distance.squareform(D)}[metric]
    given = LAYOUTS[layout](clean)
    np.testing.assert_array_equal(call(given, metric=metric), call(clean, metric=metric))
    np.testing.assert_array_equal(np.asarray(given, float), clean)


def test_booleans_are_zeros_and_ones(call):
    np.testing.assert_array_equal(call(X > 50), call((X > 50) * 1.0))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_read_only_memmap(call, tmp_path, dtype):
    for name, clean in (("features", X), ("condensed", distance.pdist(X, "cityblock"))):
        np.save(tmp_path / name, clean.astype(dtype))
        mapped = np.load(tmp_path / f"{name}.npy", mmap_mode="r")
        np.testing.assert_array_equal(call(mapped), call(clean))


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(X),
        pd.DataFrame(X).astype({0: "Int64", 1: "Float32", 2: "uint8", 3: object}),
        pd.DataFrame(X).map(Decimal),
        pl.DataFrame(X),
        pl.DataFrame(X).cast({"column_0": pl.Int32, "column_1": pl.Decimal(10, 2)}),
    ],
)
def test_frames(call, frame):
    np.testing.assert_array_equal(call(frame), call(X))


def test_names_come_from_the_index():
    frame = pd.DataFrame(X[:3], index=["a", "b", "c"])
    for result in (fl.agglomerate(frame), fl.cluster(frame, 2), fl.gonzalez(frame, 2)):
        assert result.names.tolist() == ["a", "b", "c"]
    assert fl.agglomerate(pd.DataFrame(X)).names is None


@pytest.mark.parametrize("method", METHODS)
def test_one_row(method):
    assert fl.linkage([[1.0, 2.0]], method).shape == (0, 4)
    assert fl.linkage([[0.0]], method).shape == (0, 4)
    assert fl.cluster([[1.0, 2.0]], 1, method=method).labels.tolist() == [0]
    assert fl.cluster([[0.0]], threshold=1, method=method, metric="precomputed").sizes == [1]


def with_cell(value, dtype=float):
    values = X.astype(dtype)
    values[7, 2] = value
    return values


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.empty((0, 3)), "no rows"),
        (np.empty((3, 0)), "no columns"),
        ([], "no rows"),
        (np.ones(4), "no number of rows has 4 pairs"),
        (np.ones((2, 2, 2)), "3 dimensions"),
        (5.0, "0 dimensions"),
        ([[1, 2], [3]], "differ in length"),
        (with_cell(np.nan), "nan at row 7, column 2"),
        (with_cell(-np.inf, np.float32), "-inf at row 7, column 2"),
        (with_cell(None, object), "row 7, column 2 holds None"),
        (with_cell("3", object), "row 7, column 2 holds '3'"),
        ([[1, 2], [3, "x"]], "row 1, column 1 holds 'x'"),
        (X + 0j, "real numbers, but row 0, column 0"),
        (np.ma.masked_invalid(with_cell(np.nan)), "row 7, column 2"),
        (np.ma.masked_equal(with_cell(-1, int), -1), "row 7, column 2"),
        (pd.DataFrame({"b": pd.array([1, None])}, ["x", "y"]), r"row 1 \('y'\), column 'b'"),
        (pd.DataFrame({"a": [1, 2], "city": ["1", "2"]}), "column 'city' holds"),
        (pd.DataFrame({"a": [1, 2], "day": pd.to_datetime([1, 2])}), "column 'day' holds"),
        (pd.DataFrame({"a": [1, 2], "z": [1j, 2]}), "column 'z' holds"),
        (pl.DataFrame({"a": [1, 2], "b": [True, None]}), "row 1, column 'b'"),
        (pl.DataFrame({"a": [1, 2], "city": ["x", "y"]}), "column 'city' holds"),
        ([1, 2, 3, 4, np.nan, 6], r"X\[4\], between rows 1 and 3, is nan"),
        ([1, 2, 3, 4, 5, -1], r"X\[5\], between rows 2 and 3, is -1"),
    ],
)  # fmt: skip
def test_bad_input_is_named(call, given, message):
    with pytest.raises(ValueError, match=message):
        call(given)


@pytest.mark.parametrize(
    ("metric", "row", "message"),
    [
        ("cosine", 0, "all zeros"),
        ("correlation", 0.1, "constant"),
        ("spearman", 3, "constant"),
    ],
)
def test_a_row_without_direction(call, metric, row, message):
    values = X[:, :3].copy()
    values[5] = row
    with pytest.raises(ValueError, match=f"row 5 is {message}"):
        call(values, metric=metric)
    if metric != "spearman":
        with pytest.raises(ValueError, match=f"row 5 is {message}"):
            call(values, metric=metric, w=[1, 2, 3])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("offset", [1e8, (5e5, 5e6)])
def test_an_offset_changes_nothing(method, offset):
    shifted = sample("blobs", 1500, 2) + offset
    centred = shifted - offset
    np.testing.assert_allclose(fl.linkage(shifted, method), fl.linkage(centred, method), rtol=1e-9)
    assert (fl.gonzalez(shifted, 40).centers == fl.gonzalez(centred, 40).centers).all()


def test_a_distance_matrix_is_not_taken_for_features(call):
    D = square(X)
    for given in (D, D + 1e-14 * np.tri(30), pd.DataFrame(D)):
        with pytest.raises(ValueError, match=r'metric="precomputed".*metric="euclidean"'):
            call(given)
    assert len(call(D, metric="euclidean"))
    assert len(call(X[:4]))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_in_a_matrix_is_accepted(method, dtype):
    rows = sample("duplicates", 60, 9)
    D = 1 - np.corrcoef(rows, dtype=dtype)
    D[0, 1] = D[1, 0] = -2e-16
    D[2, 2] = 1e-7
    heights = fl.linkage(D, method, "precomputed")[:, 2]
    assert heights.min() == 0
    assert fl.gonzalez(D, 60, metric="precomputed").radii.min() == 0


def changed(row, column, value, both=False):
    D = square(X)
    D[3, 4] += 1e-12
    D[row, column] = value
    if both:
        D[column, row] = value
    return D


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (changed(9, 2, 0.5), "symmetric, but row 2, column 9 is .* and row 9, column 2 is 0.5"),
        (changed(9, 2, 0.5) * 1e-200, "symmetric, but row 2, column 9"),
        (changed(2, 9, -0.5, both=True), "not be negative, but row 2, column 9 is -0.5"),
        (np.asfortranarray(changed(9, 2, np.nan)), "nan at row 9, column 2"),
        (np.corrcoef(X), "diagonal must be zero.* is 1.*similarities"),
        (np.tril(changed(9, 2, -0.5)), "negative or NaN, but row 9, column 2 is -0.5"),
        (X, r"square matrix, but X has shape \(30, 4\)"),
    ],
)
def test_what_is_no_distance_matrix(call, given, message):
    with pytest.raises(ValueError, match=message):
        call(given, metric="precomputed")


@pytest.mark.parametrize("method", ["ward", "centroid", "median"])
@pytest.mark.parametrize("metric", ["cosine", "sqeuclidean", distance.euclidean])
def test_geometric_methods_need_euclidean(method, metric):
    with pytest.raises(ValueError, match="only for Euclidean"):
        fl.linkage(X, method, metric)


def test_a_condensed_vector_ignores_the_metric():
    y = distance.pdist(X)
    np.testing.assert_array_equal(fl.linkage(y, "ward", "cosine"), fl.linkage(y, "ward"))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"n_jobs": 0}, ValueError, "n_jobs"),
        ({"n_jobs": 1.5}, TypeError, "n_jobs"),
        ({"max_memory": "1GB"}, TypeError, "max_memory"),
        ({"progress": "yes"}, TypeError, "progress"),
        ({"treshold": 1}, TypeError, "'treshold'"),
    ],
)
def test_bad_keywords(call, keywords, error, message):
    for given in (X, distance.pdist(X)):
        with pytest.raises(error, match=message):
            call(given, **keywords)
