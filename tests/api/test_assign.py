"""Labelling new rows: in any form, and in bounded memory."""

import pickle

import numpy as np
import pandas as pd
import pytest
from forms import packed, peak_memory
from scipy import sparse
from scipy.spatial import distance

import fastlinkage as fl
from fastlinkage._api import new_rows

FORMS = {
    "bool": np.asarray,
    "float16": lambda bits: bits.astype(np.float16),
    "packed": packed,
    "csr": sparse.csr_array,
}
BITS = np.random.default_rng(0).random((300, 70)) < 0.3


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(new_rows, "BATCH_BYTES", 20_000)


@pytest.mark.parametrize("old", FORMS)
@pytest.mark.parametrize("new", FORMS)
@pytest.mark.parametrize("metric", ["jaccard", "euclidean"])
def test_new_rows_may_have_another_form(small_batches, old, new, metric):
    result = pickle.loads(pickle.dumps(fl.gonzalez(FORMS[old](BITS[:50]), 7, metric=metric)))
    expected = distance.cdist(BITS, BITS[result.centers], metric).argmin(axis=1)
    np.testing.assert_array_equal(result.assign(FORMS[new](BITS)), expected)
    assert result.assign(FORMS[new](BITS[:0])).shape == (0,)
    with pytest.raises(ValueError, match="70 columns"):
        result.assign(FORMS[new](BITS[:, 1:]))


def test_centres_of_bits_meet_rows_that_are_not(small_batches):
    result, new = fl.gonzalez(BITS, 7, metric="hamming"), BITS * 1.0
    new[200:, :40] *= 2
    expected = distance.cdist(new, BITS[result.centers], "hamming").argmin(axis=1)
    np.testing.assert_array_equal(result.assign(new), expected)


@pytest.mark.parametrize("form", FORMS)
def test_a_bad_row_keeps_its_number(small_batches, form):
    new = BITS.copy()
    new[277] = False
    with pytest.raises(ValueError, match="row 277 is all zeros"):
        fl.gonzalez(FORMS[form](BITS), 3, metric="cosine").assign(FORMS[form](new))


def test_a_bad_cell_keeps_its_names(small_batches):
    frame = pd.DataFrame(BITS * 1.0, index=[f"r{row}" for row in range(300)])
    from_matrix = fl.gonzalez(1 - np.eye(70), 3, metric="precomputed")
    from_rows = fl.gonzalez(frame, 3)
    frame.iloc[277, 5] = np.nan
    for result in (from_rows, from_matrix):
        with pytest.raises(ValueError, match=r"row 277 \('r277'\), column 5"):
            result.assign(frame)


@pytest.mark.parametrize("old", FORMS)
@pytest.mark.parametrize("new", FORMS)
def test_max_memory_is_kept(old, new):
    bits = np.random.default_rng(0).random((4000, 512)) < 0.2
    result, rows = fl.gonzalez(FORMS[old](bits[:50]), 4), FORMS[new](bits)
    assert peak_memory(lambda: result.assign(rows, max_memory=1e6)) < 1e6
    with pytest.raises(MemoryError, match="Assigning rows"):
        result.assign(rows, max_memory=1e4)
