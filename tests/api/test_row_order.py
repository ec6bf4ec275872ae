"""A pandas column that goes with X is never matched to the wrong rows."""

import numpy as np
import pandas as pd
import pytest
from advice import followed
from numpy.testing import assert_array_equal

import fastlinkage as fl

RANDOM = np.random.default_rng(0)
ORDER = RANDOM.permutation(12)
COLUMN = pd.Series([1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 90, 90])
TEXTS = pd.Series(["".join(RANDOM.choice(list("ACGT"), 90)) for _ in range(12)])
INPUTS = {
    "numbers": (pd.DataFrame(RANDOM.random((12, 3))), {"metric": "euclidean"}),
    "strings": (TEXTS, {"metric": "levenshtein"}),
    "a frame of strings": (TEXTS.to_frame(), {"metric": "osa"}),
    "sequences": (TEXTS, {"metric": "mismatches"}),
}
CALLS = {
    "linkage": ("weights", lambda X, **more: fl.linkage(X, "average", **more)),
    "agglomerate": ("weights", lambda X, **more: fl.agglomerate(X, "average", **more).Z),
    "cluster": ("weights", lambda X, **more: fl.cluster(X, 3, method="average", **more).labels),
    "apart": ("apart", lambda X, **more: fl.cluster(X, threshold=np.inf, **more).labels),
    "medoids": ("weights", lambda X, **more: fl.representatives(X, [0] * 12, **more)),
    "labels of medoids": ("labels", fl.representatives),
    "cost": ("labels", fl.cost),
    "silhouette": ("labels", fl.silhouette),
    "assign": ("labels", lambda X, **more: fl.assign(X[:3], X, **more).labels),
    "cover": ("weights", lambda X, **more: fl.cover(X, 0.1, outliers=0.1, **more).labels),
    "solve": (
        "weights",
        lambda X, **more: fl.solve(X, 2, "discrete_radius", outliers=0.1, **more).cost,
    ),
}


@pytest.mark.parametrize("shuffled", ["X", "column", "both"])
@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("name", CALLS)
def test_row_numbers_in_another_order_are_refused(name, kind, shuffled):
    (argument, call), (X, keywords) = CALLS[name], INPUTS[kind]
    X = X if shuffled == "column" else X.iloc[ORDER]
    column = COLUMN if shuffled == "X" else COLUMN.iloc[np.roll(ORDER, 1)]
    given = {argument: column}
    for condition, meant in ("by name", COLUMN.loc[X.index]), ("by position", column):
        found = followed(call, X, condition, given, **given, **keywords)
        assert_array_equal(found, call(X, **{argument: meant.tolist()}, **keywords))


def test_a_result_of_shuffled_rows_is_refused_beside_the_default_index():
    X = INPUTS["numbers"][0]
    result = fl.cluster(X.iloc[ORDER], 3)
    found = followed(fl.cost, X, "by name", {"result": result}, labels=result)
    assert found == fl.cost(X.to_numpy()[ORDER], result.labels)


def test_strings_of_digits_are_not_taken_for_row_numbers():
    X = pd.Series(["2", "0", "1"])
    result = fl.cluster(X, 2, metric="levenshtein", weights=pd.Series([1, 2, 3]))
    assert fl.cost(X, result) == 1


def test_an_array_has_no_order_to_disagree_with():
    X, column = INPUTS["numbers"][0].to_numpy(), COLUMN.iloc[ORDER]
    assert fl.cost(X, column) == fl.cost(X, column.tolist())
