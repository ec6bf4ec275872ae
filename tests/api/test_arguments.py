"""No argument lands in the wrong place, or is ignored, without an error."""

import inspect

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from advice import followed
from numpy.testing import assert_array_equal

import fastlinkage as fl
import fastlinkage.dask as fld
from fastlinkage import estimators

X = np.random.default_rng(0).random((12, 2))
TREE, CENTERS = fl.agglomerate(X), fl.gonzalez(X, 2)
# A valid value for each argument that some public function needs.
NEEDED = {
    **dict.fromkeys(["X", "new_rows"], X),
    **dict.fromkeys(["t", "threshold", "radius", "height"], 0.3),
    "D": fl.pdist(X),
    **dict.fromkeys(["labels", "previous"], np.arange(12) % 2),
    "tree": TREE,
    "k": 2,
    "min_size": 2,
    "text": TREE.to_newick(),
}


def public_functions():
    for module in fl, fld:
        for name in module.__all__:
            if inspect.isfunction(function := getattr(module, name)):
                yield function
    for result in TREE, CENTERS:
        for name, method in inspect.getmembers(result, inspect.ismethod):
            if not name.startswith("_"):
                yield method


def flags_of(function):
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.annotation in (bool, bool | None)]


def called(function, **keywords):
    """Call it with what it needs, and with a cut-off if it has one."""
    parameters = inspect.signature(function).parameters
    names = [n for n, p in parameters.items() if p.default is p.empty and p.kind != p.VAR_KEYWORD]
    if "k" in parameters and "k" not in names:
        names += [name for name in ("threshold", "radius", "height") if name in parameters]
    needed = {name: NEEDED[name] for name in names}
    if function.__module__.startswith("fastlinkage.dask"):
        needed["X"] = da.from_array(X)
    return function(**needed | keywords)


# The drop-in takes whatever SciPy takes.
OUR_OWN = [function for function in public_functions() if ".hierarchy" not in function.__module__]
FLAGS = [(function, flag) for function in OUR_OWN for flag in flags_of(function)]


def test_the_flags_are_found():
    assert {flag for _, flag in FLAGS} == {"optimal_ordering", "progress", "strict"}


@pytest.mark.parametrize(("function", "flag"), FLAGS)
def test_a_flag_takes_only_a_boolean(function, flag):
    for value in "cosine", "False", 0, 1, 0.5, [], len:
        with pytest.raises(TypeError, match=f"{flag} must be True or False"):
            called(function, **{flag: value})


@pytest.mark.parametrize("name", estimators.__all__)
def test_an_estimators_flag_takes_only_a_boolean(name):
    cls = getattr(estimators, name)
    parameters = inspect.signature(cls).parameters.values()
    for flag in (p.name for p in parameters if p.annotation in (bool, str | bool)):
        for value in "False", 1:
            with pytest.raises((TypeError, ValueError), match=f"{flag} must be"):
                cls(**{flag: value}).fit(X)
    assert len(cls().fit(X).labels_)


@pytest.mark.parametrize("function", list(public_functions()))
def test_no_function_swallows_a_keyword(function):
    with pytest.raises(TypeError, match="unexpected keyword argument 'colour'"):
        called(function, colour=1)


def test_a_metric_in_another_arguments_place():
    rows = [[1, 0], [10, 0], [0, 1]]
    with pytest.raises(TypeError, match=r"strict must be True or False.*pass metric='cosine'"):
        fl.threshold_graph(rows, 0.1, "cosine")
    assert fl.threshold_graph(rows, 0.1, np.False_, metric="cosine").edges.tolist() == [[0, 1]]
    with pytest.raises(ValueError, match=r'given as the method. Pass metric="cosine"'):
        fl.agglomerate(rows, "cosine")


@pytest.mark.parametrize(
    ("call", "wrong", "right"),
    [
        (lambda **more: fl.cluster(X, **more).labels, {"height": 0.3}, "threshold"),
        (lambda **more: fl.cluster(X, **more).labels, {"n_clusters": 3}, "k"),
        (lambda **more: fl.cluster(X, 3, **more).labels, {"linkage": "ward"}, "method"),
        (lambda **more: fl.cluster(X, **more).labels, {"treshold": 0.3}, "threshold"),
        (lambda **more: fl.butina(X, **more).labels, {"distThresh": 0.3}, "threshold"),
        (lambda **more: fl.gonzalez(X, **more).labels, {"threshold": 0.3}, "radius"),
        (lambda **more: fl.threshold_graph(X, **more).edges, {"threshold": 0.3}, "t"),
        (lambda **more: fl.linkage(X, **more), {"sample_weight": np.ones(12)}, "weights"),
        (TREE.cut, {"threshold": 0.3}, "height"),
    ],
)
def test_a_wrong_keyword_gets_the_right_one(call, wrong, right):
    with pytest.raises(TypeError, match=f"use {right}=$"):
        call(**wrong)
    assert len(call(**{right: next(iter(wrong.values()))}))


def test_a_function_keeps_a_keyword_of_its_own():
    def arc(a, b, radius):
        return radius * abs(a - b).sum()

    assert fl.cluster(X, threshold=0.6, metric=arc, radius=2).labels.tolist() == (
        fl.cluster(X, threshold=0.3, metric="cityblock").labels.tolist()
    )


@pytest.mark.parametrize(
    ("keyword", "wrong", "right"),
    [
        ("method", "ward.D2", "ward"),
        ("method", "mcquitty", "weighted"),
        ("method", "Complete", "complete"),
        ("metric", "euclidian", "euclidean"),
        ("metric", "maximum", "chebyshev"),
    ],
)
def test_a_wrong_name_gets_the_right_one(keyword, wrong, right):
    found = followed(fl.linkage, X, "", **{keyword: wrong})
    assert_array_equal(found, fl.linkage(X, **{keyword: right}))


def test_another_method_is_not_offered_as_a_spelling():
    with pytest.raises(ValueError, match=r"not 'ward\.D'\.$"):
        fl.linkage(X, "ward.D")


@pytest.mark.parametrize("given", [["ab", "cd"], pd.Series(["ab", "cd"]), fl.pdist(X)])
def test_an_unknown_metric_is_the_error_whatever_the_rows(given):
    with pytest.raises(ValueError, match=r"metric must be one of.*'edit'.*a function of two rows"):
        fl.cluster(given, 2, metric="edit")


def test_a_page_is_not_written_to_a_path(tmp_path):
    for path in "tree.html", tmp_path / "tree.html":
        with pytest.raises(TypeError, match=r"write_text\(tree.to_html\(\)\)"):
            TREE.to_html(path)


def test_what_would_have_no_effect_is_refused():
    for call in lambda: fl.cluster(X, 2, strict=True), lambda: TREE.cut(2, strict=True):
        with pytest.raises(ValueError, match="strict applies only to"):
            call()
    with pytest.raises(TypeError, match="'w': it is no parameter of a condensed"):
        fl.linkage(fl.pdist(X), "average", w=np.ones(12))
    found = followed(fl.linkage, [0, 10, 11], "is a row", metric=lambda a, b: abs(a - b).sum())
    assert found[:, 2].tolist() == [1, 10]


def test_a_series_in_another_order_is_refused():
    frame = pd.DataFrame(X, list("abcdefghijkl"), ["x", "y"])
    weights, w = pd.Series(range(1, 13), frame.index), pd.Series({"y": 9, "x": 1})
    found = followed(
        fl.linkage, frame, "by name", {"weights": weights}, method="ward", weights=weights[::-1]
    )
    assert_array_equal(found, fl.linkage(X, "ward", weights=range(1, 13)))
    assert_array_equal(followed(fl.pdist, frame, "by name", {"w": w}, w=w), fl.pdist(X, w=[1, 9]))
    with pytest.raises(ValueError, match="rows of annotate in another order"):
        fl.agglomerate(frame).to_html(annotate=weights[::-1])


@pytest.mark.parametrize(
    ("call", "keyword"),
    [
        (lambda X: fl.cluster(X, 0.5), "threshold"),
        (lambda X: fl.agglomerate(X).cut(0.5), "height"),
        (lambda X: fl.gonzalez(X, 0.5), "radius"),
    ],
)
def test_a_distance_in_the_place_of_k_gets_its_keyword(call, keyword):
    with pytest.raises(TypeError, match=f"pass {keyword}=0.5$"):
        call([[0], [1], [3]])


def test_a_length_with_a_unit_gets_its_conversion():
    with pytest.raises(TypeError, match="divide km by 6371"):
        fl.cover([[0, 0], [0.1, 0.1]], "100km", metric="haversine")
