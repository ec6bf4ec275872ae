"""Pickles of each release open whole. tests/support/stored_results.py made the files here."""

import gzip
import inspect
import io
import pickle
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from stored_results import BITS, FRAME, ROWS, SQUARE, readings, results

import fastlinkage as fl
from fastlinkage import estimators

HERE = Path(__file__).parent
LAZY = {"sizes", "_centers", "_deferred"}
RELEASES = [path.name.removesuffix(".pickle.gz") for path in sorted(HERE.glob("*.pickle.gz"))]


@pytest.fixture(scope="module")
def today():
    return results()


def stored_by(release):
    return pickle.loads(gzip.decompress((HERE / f"{release}.pickle.gz").read_bytes()))


def brought_up_to_date(readings):
    """What 0.1.0 read, with the changes that CHANGELOG.md lists."""
    if "to_newick" not in readings:
        return readings

    def halved(length):
        return repr(float(length[0]) / 2).replace("inf", "1e999")

    newick = re.sub(r"(?<=:)[-+\d.e]+(?=[,)])", halved, readings["to_newick"])
    by_k, by_height = readings["cut"]
    return readings | {"to_newick": newick, "cut": [None if "1e999" in newick else by_k, by_height]}


def check(result, new_rows, expected):
    found = readings(result, new_rows)
    # These distances are computed afresh, by what may be another BLAS or SciPy.
    distances = [[pytest.approx(d, 1e-12) for d in row] for row in expected.get("transform", [])]
    assert found.get("transform", []) == distances
    keys = expected.keys() - {"transform"}
    assert {key: found[key] for key in keys} == {key: expected[key] for key in keys}


@pytest.mark.parametrize("release", RELEASES)
def test_a_release_s_pickles_open_whole(release, today):
    by_joblib = joblib.load(HERE / f"{release}.joblib.gz")
    for name, (data, expected) in stored_by(release).items():
        result = pickle.loads(data)
        expected = brought_up_to_date(expected) if release == "0.1.0" else expected
        for opened in (result, by_joblib[name], pickle.loads(pickle.dumps(result))):
            check(opened, today[name][1], expected)
            assert vars(opened).keys() >= vars(today[name][0]).keys() - LAZY
            assert repr(opened)


@pytest.mark.parametrize("release", RELEASES)
def test_old_results_give_the_metric_that_they_recorded(release):
    stored = {name: pickle.loads(data) for name, (data, _) in stored_by(release).items()}
    for name, keywords in {
        "weighted": {"metric": "cosine", "w": [1, 9, 0, 2]},
        "minkowski": {"metric": "minkowski", "p": 3},
        "mahalanobis": {"metric": "mahalanobis"},
        "given V": {"metric": "seuclidean", "V": [1, 9, 4, 2]},
    }.items():
        result = stored[f"gonzalez, {name}"]
        assert result.metric == keywords["metric"]
        assert fl.cost(ROWS, result) == fl.cost(ROWS, result.labels, **keywords)
        assert result.sizes.sum() == len(ROWS)
    unrecorded = stored["cluster, cosine"]
    assert unrecorded.metric is None
    with pytest.warns(UserWarning, match="pickled without its metric"):
        assert fl.cost(ROWS, unrecorded) == fl.cost(ROWS, unrecorded.labels)


def drawn(result, *arguments):
    return result.plot(*arguments, ax=Figure().subplots()).has_data()


def refitted(name):
    return lambda model, X: getattr(clone(model), name)(X) is not None


# The methods that `readings` leaves out. Each use is true, or raises an error.
OTHER_METHODS = {
    "plot": lambda result, X: drawn(result, *[ROWS[:, :2]] * hasattr(result, "labels")),
    "to_scipy": lambda graph, X: graph.to_scipy().nnz >= len(graph.edges),
    "to_html": lambda tree, X: "<html" in tree.to_html(),
    "stable_cut": lambda tree, X: len(tree.stable_cut(2)) == tree.n_leaves,
    "dynamic_cut": lambda tree, X: len(tree.dynamic_cut(min_size=2)) == tree.n_leaves,
    "optimally_ordered": lambda tree, X: np.array_equal(
        tree.optimally_ordered(ROWS[: tree.n_leaves], metric="euclidean").cophenetic(),
        tree.cophenetic(),
    ),
    "dbscan_clustering": lambda model, X: len(model.dbscan_clustering(0.6, 1)) == len(ROWS),
    "inverse_transform": lambda model, X: (
        model.inverse_transform(model.transform(X)).shape == X.shape
    ),
    "get_feature_names_out": lambda model, X: len(model.get_feature_names_out()) > 1,
    **{name: refitted(name) for name in ("fit", "fit_predict", "fit_transform")},
}
OF_SKLEARN = {"get_metadata_routing", "get_params", "set_params"}


@pytest.mark.parametrize("release", RELEASES)
def test_every_other_method_of_an_old_result_works(release):
    for name, (data, expected) in stored_by(release).items():
        if name.startswith(("cluster,", "gonzalez,")) and not name.endswith(("frame", "dask")):
            continue
        result = pickle.loads(data)
        methods = {
            key for key in dir(result) if inspect.isfunction(inspect.getattr_static(result, key))
        }
        others = {key for key in methods if key[0] != "_"} - expected.keys() - OF_SKLEARN
        X = {"k-center, square": SQUARE, "k-center, bits": BITS}.get(name, ROWS)
        for method in others:
            assert OTHER_METHODS[method](result, X), (name, method)


@pytest.mark.filterwarnings("ignore:this .* was pickled without its metric")
@pytest.mark.parametrize("release", RELEASES)
def test_today_s_functions_take_old_results(release):
    stored = {name: pickle.loads(data) for name, (data, _) in stored_by(release).items()}
    flat = {"cluster, frame", "gonzalez, frame", "solution", "butina", "cover"} & stored.keys()
    for result in map(stored.get, flat):
        for function in fl.cost, fl.silhouette, fl.representatives:
            np.testing.assert_array_equal(function(FRAME, result), function(ROWS, result.labels))
        assert not len(fl.track(result, result).changes)
    tree = stored["tree"]
    assert fl.support(ROWS, tree, 2, method="ward").bp[-1] == 1
    assert fl.choose_k(ROWS, tree).k == fl.choose_k(ROWS, fl.agglomerate(ROWS, "ward")).k
    graph = stored["threshold graph"]
    assert (
        fl.cluster(graph, threshold=0.6).labels.tolist() == stored["cluster, graph"].labels.tolist()
    )


def test_an_old_solution_is_drawn_without_the_centres_that_it_lacks():
    solution = pickle.loads(stored_by("0.2.0")["solution"][0])
    with pytest.raises(RuntimeError, match="no centres"):
        _ = solution.centers
    assert "3 clusters" in solution.plot(ROWS[:, :2], ax=Figure().subplots()).get_title("left")


@pytest.mark.parametrize("name", ["tree", "report, offences", "gonzalez, sparse"])
def test_a_pickle_opens_before_the_package_is_imported(name):
    data, expected = stored_by("0.1.0")[name]
    code = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer)))"
    run = subprocess.run([sys.executable, "-c", code], input=data, capture_output=True, check=True)
    assert run.stdout.decode().strip() == f"<class 'fastlinkage.{expected['class']}'>"


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        found = super().find_class(module, name)
        if module.startswith("fastlinkage") and isinstance(found, type):
            assert module in ("fastlinkage", "fastlinkage.estimators")
            assert name in sys.modules[module].__all__
        return found


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_pickles_name_only_public_classes(protocol, today):
    for result, new_rows in today.values():
        opened = PublicOnly(io.BytesIO(pickle.dumps(result, protocol))).load()
        check(opened, new_rows, readings(result, new_rows))


def test_results_work_from_read_only_memory_maps(today, tmp_path):
    joblib.dump({name: pair[0] for name, pair in today.items()}, tmp_path / "results")
    for name, opened in joblib.load(tmp_path / "results", mmap_mode="r").items():
        check(opened, today[name][1], readings(*today[name]))


def test_a_state_from_a_newer_version_is_refused(today, monkeypatch):
    for result, _ in today.values():
        with monkeypatch.context() as patch:
            patch.setattr(type(result), "_state_version", result._state_version + 1)
            data = pickle.dumps(result)
        with pytest.raises(pickle.UnpicklingError, match=r"newer fastlinkage.*Upgrade"):
            pickle.loads(data)


@pytest.mark.parametrize("name", [name for name in fl.__all__ if name[0].isupper()])
def test_every_public_class_is_ready_to_be_stored(name):
    cls = getattr(fl, name)
    assert cls.__module__ == "fastlinkage"
    assert hasattr(cls, "_state_version") or issubclass(cls, tuple)


def test_no_pickle_holds_more_rows_than_its_centres():
    rows = np.random.default_rng(1).random((300, 3))
    tree = fl.agglomerate(rows)
    for result, centers in [
        *((make(rows, 3), ()) for make in (fl.cluster, partial(fl.solve, time_limit=0))),
        *((make(rows, 0.5), ()) for make in (fl.butina, partial(fl.cover, time_limit=0))),
        (tree, ()),
        (fl.assign(rows, rows, tree.cut(3)), ()),
        (estimators.AgglomerativeClustering(None, distance_threshold=0.5).fit(rows), ()),
        (estimators.FeatureAgglomeration(None, distance_threshold=0.5).fit(rows), ()),
        (estimators.HDBSCAN().fit(rows), ()),
        (found := fl.gonzalez(rows, 3), found.centers),
        (estimators.KCenter(3).fit(rows), found.centers),
    ]:
        data = pickle.dumps(result)
        assert {i for i, value in enumerate(rows[:, 0]) if value.tobytes() in data} == {*centers}


def test_gowers_centres_keep_only_their_own_text():
    people = pd.DataFrame({"name": [f"person {i}." for i in range(20)], "age": range(20)})
    people.loc[0, "name"] = None
    found = fl.gonzalez(people, 3, metric="gower")
    data = pickle.dumps(found)
    assert {i for i in range(20) if f"person {i}.".encode() in data} == {*found.centers} - {0}
    assert pickle.loads(data).assign(people).tolist() == found.assign(people).tolist()
