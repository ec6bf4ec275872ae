import inspect
import os
import pickle
import re
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import scipy
from replay import replay
from samples import REDUCIBLE, SHAPES, line, needs_unfused_scipy, sample, square
from scipy.cluster import hierarchy as theirs
from scipy.spatial import distance

import fastlinkage as fl
from fastlinkage import hierarchy as ours
from fastlinkage._runtime import memory

assert_equal = np.testing.assert_array_equal


def test_every_name_has_scipys_signature():
    for name in theirs.__all__:
        assert pickle.loads(pickle.dumps(getattr(ours, name))) is getattr(ours, name)
        if getattr(ours, name) is getattr(theirs, name):
            continue
        expected, found = (
            [(p.name, p.default, p.kind) for p in inspect.signature(function).parameters.values()]
            for function in (getattr(theirs, name), getattr(ours, name))
        )
        assert found == expected, name


@pytest.mark.skipif(
    np.lib.NumpyVersion(scipy.__version__) < "1.17.0", reason="the plugin needs SciPy 1.17's tests"
)
def test_scipys_own_tests_pass(tmp_path):
    is_package = hasattr(theirs, "__path__")  # from SciPy 1.18
    module = f"{theirs.__name__ if is_package else 'scipy.cluster'}.tests.test_hierarchy"
    command = "pytest -q -p scipy_suite -p no:cacheprovider --tb=short --pyargs"
    result = subprocess.run(
        [sys.executable, "-m", *command.split(), module],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[1] / "support")},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout
    assert int(re.findall(r"(\d+) passed", result.stdout)[0]) > 100


def test_the_leaf_order_that_scipy_misses():
    y = [13, 15, 12, 14, 10, 11]
    Z = ours.optimal_leaf_ordering(ours.complete(y), y)
    assert_equal(Z, ours.linkage(y, "complete", optimal_ordering=True))
    leaves = ours.leaves_list(Z)
    assert distance.squareform(y)[leaves[:-1], leaves[1:]].sum() == 34
    with pytest.raises(ValueError, match="Z has 4 leaves"):
        ours.optimal_leaf_ordering(Z, y[:3])


@pytest.mark.parametrize("method", REDUCIBLE)
@pytest.mark.parametrize("shape", SHAPES)
@needs_unfused_scipy
def test_the_merges_are_scipys_to_the_bit(shape, method):
    for n, d in [(2, 3), (5, 1), (33, 2), (60, 45), (150, 7), (400, 3)]:
        for X in (sample(shape, n, d, n), sample(shape, n, d, n)[::-1]):
            expected = theirs.linkage(X, method)
            assert_equal(ours.linkage(X, method), expected)
            assert_equal(getattr(ours, method)(distance.pdist(X)), expected)


@pytest.mark.parametrize("method", ["average", "ward"])
def test_ties_that_only_rounding_breaks(method):
    rng = np.random.default_rng(0)
    for n in rng.integers(10, 90, 150):
        y = rng.choice([0.1, 0.3, 0.7], n * (n - 1) // 2, p=[0.02, 0.96, 0.02])
        assert_equal(ours.linkage(y, method), theirs.linkage(y, method))


@pytest.mark.parametrize(
    "metric",
    [
        *["sqeuclidean", "cityblock", "chebyshev", "hamming", "jaccard", "minkowski"],
        *["cosine", "correlation", "seuclidean", "canberra", distance.braycurtis],
    ],
)
def test_other_metrics_tie_as_in_scipy(metric, each_instruction_set):
    X = (0.1 * sample("few values", 70, 21)).astype(np.float32)
    for method in ("single", "average"):
        for Z in each_instruction_set(lambda method=method: ours.linkage(X, method, metric)):
            assert_equal(Z, theirs.linkage(X, method, metric))


@pytest.mark.parametrize("method", REDUCIBLE)
@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_extreme_scales(method, scale):
    Z = ours.linkage(scale * line(0, 1, 3, 7), method)
    np.testing.assert_allclose(Z / [1, 1, scale, 1], theirs.linkage(line(0, 1, 3, 7), method))


@pytest.mark.parametrize(("method", "metric"), [("single", "euclidean"), ("average", "cosine")])
def test_a_matrix_that_would_not_fit_is_not_built(monkeypatch, method, metric):
    monkeypatch.setattr(memory, "_ALWAYS_AVAILABLE", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: 1_200_000)
    monkeypatch.setattr(ours._linkage, "linkage_to_the_bit", None)
    X = sample("blobs", 600, 3)
    replay(ours.linkage(X, method, metric), square(X, metric), method, absolute=1e-15)


@pytest.mark.parametrize(
    ("y", "keywords"),
    [
        ([[1.0, 2.0]], {}),
        ([1, 2], {}),
        (np.zeros((2, 2, 2)), {}),
        ([[0, 1], [np.nan, 2], [3, 4]], {}),
        ([[0, 0], [1, 2], [3, 4]], {"metric": "cosine"}),
        ([[0, 1], [1, 2], [3, 4]], {"metric": "cosine", "method": "ward"}),
        ([[0, 1], [1, 0]], {"metric": "precomputed"}),
        ([1, 2, 3], {"method": "nearest"}),
    ],
)
def test_bad_input_is_a_value_error(y, keywords):
    with pytest.raises(ValueError, match=r"row|obs|dimensions|metric|method"):
        ours.linkage(y, **keywords)


@pytest.mark.parametrize("flag", [0, 1, None, np.int64(1), "yes"])
def test_optimal_ordering_is_any_truth_value(flag):
    X = np.random.default_rng(0).random((30, 2))
    expected = ours.linkage(X, optimal_ordering=bool(flag))
    np.testing.assert_array_equal(ours.linkage(X, optimal_ordering=flag), expected)


@pytest.mark.parametrize("metric", ["dtw", "levenshtein", "mismatches", "gower", None, max])
@pytest.mark.parametrize("form", [np.array, list])
def test_a_condensed_vector_ignores_any_metric(form, metric):
    y = form(distance.pdist(np.random.default_rng(0).random((12, 2))))
    Z = ours.linkage(y, "average", metric)
    np.testing.assert_array_equal(Z, theirs.linkage(y, "average", metric))
    np.testing.assert_array_equal(
        ours.optimal_leaf_ordering(Z, y, metric), ours.optimal_leaf_ordering(Z, y)
    )


def test_is_isomorphic_looks_both_ways():
    assert ours.is_isomorphic([1, 2, 2, 3], [7, 0, 0, 1]) is True
    assert ours.is_isomorphic([1, 2, 3, 4], [1, 2, 1, 2]) is False
    assert ours.is_isomorphic([1, 2, 1, 2], [1, 2, 3, 4]) is False


@pytest.mark.parametrize("shape", ["blobs", "grid", "duplicates"])
def test_cut_tree_equals_scipy(shape):
    Z = theirs.linkage(sample(shape, 80, 2), "complete")
    for keywords in ({}, {"n_clusters": [7, 3, 20]}, {"n_clusters": 99}, {"height": Z[50::7, 2]}):
        assert_equal(ours.cut_tree(Z, **keywords), theirs.cut_tree(Z, **keywords))


def test_cut_tree_where_scipy_is_wrong():
    assert ours.cut_tree(ours.centroid([[0, 0], [10, 0], [5, 9]]), 2).T.tolist() == [[0, 0, 1]]
    assert ours.cut_tree(ours.single(line(0, 1, 3)), [2, 3]).T.tolist() == [[0, 0, 1], [0, 1, 2]]
    tree = fl.agglomerate(sample("blobs", 200, 8), "centroid")
    assert_equal(ours.cut_tree(tree).T, [tree.cut(k) for k in range(200, 0, -1)])


@pytest.mark.parametrize("n_clusters", [0, 2.5, [2, -1]])
def test_cut_tree_refuses_impossible_counts(n_clusters):
    with pytest.raises(ValueError, match="n_clusters"):
        ours.cut_tree(ours.single(line(0, 1, 3)), n_clusters)


def test_fclusterdata_equals_scipy():
    X = sample("grid", 90, 3)
    R = theirs.inconsistent(theirs.linkage(X, "average"), 5)
    for arguments in [
        (1.1,),
        (4, "maxclust", "cityblock", 2, "average"),
        (1.1, "inconsistent", "chebyshev", 4, "complete"),
        (1.1, "inconsistent", "euclidean", 2, "average", R),
    ]:
        assert_equal(ours.fclusterdata(X, *arguments), theirs.fclusterdata(X, *arguments))


@pytest.mark.parametrize(("cell", "value"), [((1, 0), np.nan), ((1, 0), 2.5), ((0, 3), 4)])
def test_faults_that_scipy_lets_through(cell, value):
    Z = ours.single(line(0, 1, 3, 7))
    Z[cell] = value
    assert not ours.is_valid_linkage(Z)
    with pytest.warns(ours.ClusterWarning, match="row"):
        ours.is_valid_linkage(Z, warning=True)
    for name in ("cophenet", "inconsistent", "leaves_list", "maxdists", "cut_tree", "dendrogram"):
        with pytest.raises(ValueError, match=f"row {cell[0]} of Z"):
            getattr(ours, name)(Z)


def test_other_indices_that_would_reach_compiled_code():
    with pytest.raises(ValueError, match=r"out of range|before it is formed"):
        ours.fcluster([[0, 1e9, 1, 2]], 1)
    with pytest.raises(ValueError, match="each index from 1 to 4"):
        ours.from_mlab_linkage([[1, 2, 1], [3, 1e9, 2]])
    with pytest.raises(ValueError, match="monocrit must have"):
        ours.fcluster(ours.single(line(0, 1, 3, 7)), 1, "monocrit", monocrit=[0.0])


def test_dendrogram_equals_scipy():
    Z = theirs.linkage(sample("blobs", 40, 2), "centroid")
    truncations = [(30, None), (7, "lastp"), (1, "lastp"), (99, "lastp"), (2, "level")]
    options = [
        {},
        {"count_sort": True, "color_threshold": 1.0},
        {"count_sort": "descending", "show_leaf_counts": False, "color_threshold": 0},
        {"distance_sort": "ascending", "labels": np.arange(40) * 2},
        {"distance_sort": "descending", "leaf_label_func": hex, "link_color_func": "C{}".format},
    ]
    for truncation, keywords in product(truncations, options):
        expected = theirs.dendrogram(Z, *truncation, no_plot=True, **keywords)
        assert ours.dendrogram(Z, *truncation, no_plot=True, **keywords) == expected


@pytest.mark.parametrize("orientation", ["top", "bottom", "left", "right"])
def test_dendrogram_draws_scipys_pixels(orientation):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    Z = theirs.linkage(sample("blobs", 60, 2), "ward")
    pictures = []
    for module in (ours, theirs):
        canvas = FigureCanvasAgg(Figure(dpi=40))
        ax = canvas.figure.subplots()
        module.dendrogram(Z, 22, "lastp", orientation=orientation, show_contracted=True, ax=ax)
        pictures.append(canvas.print_to_buffer())
    assert pictures[0] == pictures[1]


def test_dendrogram_of_a_long_chain():
    Z = ours.single(np.arange(3000.0)[:, None] ** 2)
    assert_equal(ours.dendrogram(Z, no_plot=True)["leaves"], ours.leaves_list(Z))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
def test_seaborns_clustermap_runs_on_our_linkage():
    import matplotlib.pyplot as plt
    import seaborn

    X = sample("grid", 30, 5)
    rows, columns = ours.linkage(X, "average"), ours.linkage(X.T, "average")
    grid = seaborn.clustermap(X, row_linkage=rows, col_linkage=columns)
    plt.close(grid.figure)
    assert_equal(
        grid.data2d, X[theirs.leaves_list(theirs.average(X))][:, ours.leaves_list(columns)]
    )
