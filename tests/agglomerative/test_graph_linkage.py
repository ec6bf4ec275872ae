"""Sparse graphs, and matrices that hold +inf, as input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from graph_replay import as_dense, as_sparse, random_graph, replay_graph
from replay import WrongTree
from samples import line, sample, square
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import squareform
from tuning import tune

import fastlinkage as fl

METHODS = ["single", "complete", "average", "weighted"]
SHAPES = ["empty", "scattered", "sparse", "nearly full", "path", "star", "three hubs", "cliques"]
MISSING = [np.inf, 1.0, 2.5, "ignore"]
GRAPH = random_graph("sparse", 40, False)


def linkage(X, method="average", **keywords):
    return fl.linkage(X, method, "precomputed", **keywords)


def coo(*cells, n=3):
    rows, columns, values = zip(*cells, strict=True)
    return sparse.coo_array((values, (rows, columns)), shape=(n, n))


@pytest.mark.parametrize("missing", MISSING)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", SHAPES)
def test_each_merge_joins_a_closest_pair(shape, method, missing, monkeypatch):
    for seed, (is_tied, hub_degree) in enumerate([(False, 256), (False, 2), (True, 2)]):
        tune(monkeypatch, hub_degree=hub_degree)
        graph = random_graph(shape, 36, is_tied, seed)
        weights = np.random.default_rng(0).uniform(0.1, 5, 36) if seed == 1 else None
        Z = linkage(as_sparse(graph), method, missing=missing, weights=weights)
        replay_graph(Z, graph, method, missing, weights)
        assert (Z[1:, 2] >= Z[:-1, 2]).all()


def test_the_replay_tells_the_meanings_of_missing_apart():
    Z = linkage(as_sparse(GRAPH), missing="ignore")
    for other in (np.inf, 1.0, "connectivity"):
        with pytest.raises(WrongTree):
            replay_graph(Z, GRAPH, "average", other)


@pytest.mark.parametrize("missing", [*MISSING, 1e5])
@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize("shape", ["sparse", "star", "three hubs", "cliques"])
def test_indexing_long_lists_changes_no_height(shape, method, missing, monkeypatch):
    graph, heights = as_sparse(random_graph(shape, 700, False)), []
    for hub_degree in (3, 10**6):
        tune(monkeypatch, hub_degree=hub_degree)
        heights.append(linkage(graph, method, missing=missing)[:, 2])
    np.testing.assert_allclose(*heights, rtol=1e-12)


@pytest.mark.parametrize("missing", [1.0, 100.0])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", ["sparse", "three hubs", "nearly full"])
def test_a_number_gives_the_dense_result(shape, method, missing):
    graph = random_graph(shape, 400, False)
    ours = fl.agglomerate(as_sparse(graph), method, "precomputed", missing=missing)
    dense = fl.agglomerate(as_dense(graph, missing), method, "precomputed")
    np.testing.assert_allclose(ours.cophenetic(), dense.cophenetic(), rtol=1e-9)
    assert ours.algorithm == "graph"


@pytest.mark.parametrize("missing", MISSING)
@pytest.mark.parametrize("method", METHODS)
def test_inf_in_a_matrix_is_an_absent_pair(method, missing):
    graph = random_graph("nearly full", 50, False).astype(np.float32)
    D, expected = as_dense(graph, np.inf), linkage(as_sparse(graph), method, missing=missing)
    for form in (D, D.astype(float), np.asfortranarray(D), squareform(D), D.tolist()):
        Z = linkage(form, method, missing=missing, algorithm="graph")
        np.testing.assert_array_equal(Z, expected)
        replay_graph(linkage(form, method, missing=missing), graph.astype(float), method, missing)


@pytest.mark.parametrize("method", METHODS[1:3])
@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e300])
def test_one_forbidden_pair_outweighs_any_weights(scale, method):
    weights = [1e-12, 1e12, 1e-12, 1e12]
    y = scale * np.array([1.0, 9, 9, 9, 9, 2])
    y[1] = np.inf
    assert linkage(y, method, weights=weights)[-1, 2] == np.inf


@pytest.mark.parametrize("method", METHODS[:3])
def test_a_matrix_with_few_gaps_takes_a_dense_route(method):
    y = fl.pdist(sample("blobs", 1600, 3))
    y[np.random.default_rng(0).integers(len(y), size=2000)] = np.inf
    dense, graph = (fl.agglomerate(y, method, algorithm=route) for route in ("auto", "graph"))
    assert dense.algorithm != "graph"
    np.testing.assert_allclose(dense.Z, graph.Z, rtol=1e-9)
    flat = fl.cluster(y, threshold=1e300, method=method)
    np.testing.assert_array_equal(flat.labels, graph.cut(height=1e300))
    assert (flat.labels[flat.centers] == np.arange(len(flat.sizes))).all()


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok"])
@pytest.mark.parametrize("part", [sparse.triu, sparse.tril, sparse.coo_array])
def test_every_layout_and_either_triangle(part, layout, kind):
    X = getattr(sparse, f"{layout}_{kind}")(part(as_sparse(GRAPH)))
    before = X.toarray()
    np.testing.assert_array_equal(linkage(X), linkage(as_sparse(GRAPH)))
    np.testing.assert_array_equal(X.toarray(), before)


def test_the_order_of_the_cells_does_not_matter():
    X = as_sparse(random_graph("sparse", 60, True)).tocoo()
    order = np.random.default_rng(0).permutation(X.nnz)
    shuffled = sparse.coo_array((X.data[order], (X.row[order], X.col[order])), shape=X.shape)
    np.testing.assert_array_equal(linkage(shuffled, missing=1), linkage(X, missing=1))


@pytest.mark.parametrize("method", METHODS)
def test_a_stored_zero_is_an_edge(method):
    Z = linkage(coo((2, 0, 0)), method)
    assert Z.tolist() == [[0, 2, 0, 2], [1, 3, np.inf, 3]]
    assert linkage(sparse.csr_array((1, 1)), method).shape == (0, 4)


def test_rounding_and_stored_infinities_are_accepted():
    X = coo((0, 0, 1e-9), (0, 1, -2e-16), (1, 2, 0.5), (2, 1, 0.5 + 1e-12), (0, 2, np.inf))
    assert linkage(X, missing="ignore")[:, 2].tolist() == [0, 0.5]
    path = sparse.diags_array([[0.0, 0, 0], [1.0, 2]], offsets=[0, 1])
    assert linkage(path, "single")[:, 2].tolist() == [1, 2]


@pytest.mark.parametrize("scale", [1e-200, 1e200, 1e307])
@pytest.mark.parametrize("missing", [2.0, "ignore"])
def test_the_scale_does_not_matter(scale, missing):
    X, scaled = as_sparse(GRAPH), missing if missing == "ignore" else missing * scale
    np.testing.assert_allclose(
        linkage(X * scale, missing=scaled)[:, 2], scale * linkage(X, missing=missing)[:, 2]
    )


def test_no_cluster_is_wider_than_the_threshold():
    X = line(0, 1, 2, 3, 4)
    pairs = fl.threshold_graph(X, 1.5).to_scipy()
    flat = fl.cluster(pairs, threshold=1.5, metric="precomputed")
    assert fl.cost(X, flat.labels) == 1
    assert len(flat.sizes) == 3


@pytest.mark.parametrize("method", ["single", "complete"])
def test_a_threshold_graph_gives_the_clusters_of_its_rows(method):
    frame = pd.DataFrame(sample("blobs", 300, 2), index=[f"p{row}" for row in range(300)])
    graph = fl.threshold_graph(frame, 1.0)
    ours, dense = (fl.cluster(X, threshold=1.0, method=method) for X in (graph, frame))
    np.testing.assert_array_equal(ours.labels, dense.labels)
    np.testing.assert_array_equal(ours.names, dense.names)
    assert (ours.labels[ours.centers] == np.arange(len(ours.sizes))).all()


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("missing", MISSING)
@pytest.mark.parametrize("method", METHODS)
def test_a_threshold_is_a_cut_of_the_whole_tree(method, missing, strict):
    X = as_sparse(random_graph("sparse", 80, True))
    keywords = {"method": method, "metric": "precomputed", "missing": missing}
    tree = fl.agglomerate(X, **keywords)
    for t in (0, 0.5, 0.8, 1, np.inf):
        flat = fl.cluster(X, threshold=t, strict=strict, **keywords)
        np.testing.assert_array_equal(flat.labels, tree.cut(height=t, strict=strict))


def test_centres_are_the_dense_ones_or_the_best_connected():
    ours, dense = (
        fl.cluster(X, threshold=0.8, method="average", metric="precomputed", missing=1)
        for X in (as_sparse(GRAPH), as_dense(GRAPH, 1))
    )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).centers, dense.centers)
    path = coo((0, 1, 1.0), (1, 2, 3.0), (2, 3, 4.0), n=5)
    assert fl.cluster(path, 2, method="single", metric="precomputed").centers.tolist() == [1, 4]


@pytest.mark.parametrize("missing", [np.inf, 7.0])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_spanning_tree_is_completed_by_absent_pairs(shape, missing):
    graph = random_graph(shape, 60, True) + 1
    tree = fl.minimum_spanning_tree(as_sparse(graph), "precomputed", missing=missing)
    forest = csgraph.minimum_spanning_tree(np.nan_to_num(graph))
    np.testing.assert_array_equal(tree.weights[: forest.nnz], np.sort(forest.data))
    np.testing.assert_array_equal(tree.weights, as_dense(graph, missing)[*tree.edges.T])
    assert (tree.edges[:, 0] < tree.edges[:, 1]).all()
    n_pieces = csgraph.connected_components(tree.to_scipy())[0]
    assert n_pieces == (60 - forest.nnz if missing == np.inf else 1)
    np.testing.assert_array_equal(fl.linkage(tree, missing=missing)[:, 2], tree.weights)


@pytest.mark.parametrize("strict", [False, True])
def test_a_graph_is_thinned_by_a_threshold(strict):
    X = sample("grid", 50, 2)
    wide, expected = fl.threshold_graph(X, 3), fl.threshold_graph(X, 2, strict)
    for form in (wide, wide.to_scipy(), np.where(square(X) <= 3, square(X), np.inf)):
        graph = fl.threshold_graph(form, 2, strict, metric="precomputed")
        np.testing.assert_array_equal(graph.edges, expected.edges)
        np.testing.assert_array_equal(graph.weights, expected.weights)


@pytest.mark.parametrize(
    ("X", "keywords", "message"),
    [
        (coo((0, 1, 1.0), (1, 0, 2.0)), {}, "disagree: row 1, column 0 is 2, but row 0, column 1"),
        (coo((0, 1, 1.0), (1, 0, np.inf)), {}, "disagree"),
        (coo((0, 1, 1.0), (0, 1, 1.0)), {}, "row 0, column 1 more than once"),
        (coo((0, 1, 1.0), (2, 1, -1.0)), {}, "row 2, column 1 is -1"),
        (coo((0, 1, 1.0), (2, 1, np.nan)), {}, "row 2, column 1 is nan"),
        (coo((0, 1, 0.5), (2, 2, 1.0)), {}, "row 2, column 2 is 1. If it holds similarities"),
        (coo((0, 1, 1j)), {}, "real numbers"),
        (sparse.csr_array((2, 3)), {}, r"square.*\(2, 3\)"),
        (sparse.csr_array((0, 0)), {}, "no rows"),
        (sparse.diags_array([[1.0, 0]], offsets=[1]), {}, "zeros in DIA"),
        (coo((0, 2, 1.0), n=4).tobsr((2, 2)), {}, "zeros in BSR"),
        (coo((0, 2, 2.0)), {"missing": 1}, "rows 0 and 2 are 2.0 apart"),
        ([1, 2, np.inf], {"missing": 1}, "rows 0 and 2 are 2.0 apart"),
        ([1, 2, np.inf], {"connectivity": np.ones((3, 3))}, "already a graph"),
        (coo((0, 2, 2.0)), {"missing": np.nan}, "missing must be"),
        (coo((0, 2, 2.0)), {"missing": "skip"}, "missing must be"),
        (coo((0, 2, 2.0)), {"method": "ward"}, "ward.* needs the distance of every pair"),
        (coo((0, 2, 2.0)), {"algorithm": "lists"}, "algorithm must be"),
        (coo((0, 2, 2.0)), {"connectivity": np.ones((3, 3))}, "already a graph"),
        ([[0, np.inf], [1, 0]], {}, "symmetric"),
        ([[np.inf, 1], [1, 0]], {}, "diagonal"),
        ([[0, np.inf], [np.nan, 0]], {}, "nan at row 1, column 0"),
        ([np.inf, -np.inf, 1], {}, "rows 0 and 2, is -inf"),
        ([np.inf, 1, np.nan], {}, "rows 1 and 2, is nan"),
        (fl.ThresholdGraph(2, np.array([[0, 2]]), np.ones(1)), {}, "rows from 0 to 1"),
    ],
)
def test_a_bad_graph_is_named(X, keywords, message):
    with pytest.raises(ValueError, match=message):
        linkage(X, **keywords)


def test_graphs_are_refused_where_they_make_no_sense():
    graph = fl.threshold_graph(line(0, 1, 5), 2)
    for function in (fl.diameter, fl.pdist, lambda X, **metric: fl.gonzalez(X, 2, **metric)):
        with pytest.raises(TypeError, match="lacks the distances of some pairs"):
            function(graph, metric="precomputed")
        with pytest.raises(ValueError, match=r"row 0, column 1 is inf.*never join"):
            function([[0, np.inf], [np.inf, 0]], metric="precomputed")
    with pytest.raises(ValueError, match='must be "precomputed"'):
        fl.linkage(graph, metric="cosine")
    with pytest.raises(ValueError, match="missing applies to given distances"):
        fl.linkage(line(0, 1, 5), missing="ignore")


def large_star(n):
    lengths = np.random.default_rng(0).random(n - 1)
    return sparse.coo_array((lengths, (np.zeros(n - 1, int), np.arange(1, n))), shape=(n, n))


@pytest.mark.parametrize("method", METHODS)
def test_a_large_star_merges_in_the_order_of_its_edges(method):
    star = large_star(200_000)
    np.testing.assert_array_equal(linkage(star, method, missing="ignore")[:, 2], np.sort(star.data))


@pytest.mark.parametrize("method", ["single", "average"])
@pytest.mark.parametrize("max_memory", [1e5, 1e6])
def test_a_graph_too_large_is_refused(method, max_memory):
    with pytest.raises(MemoryError, match="max_memory allows"):
        linkage(large_star(10_000), method, max_memory=max_memory)


def test_threads_change_no_bit(small_pieces):
    X = as_sparse(random_graph("sparse", 500, True))
    assert len({linkage(X, missing=1, n_jobs=n_jobs).tobytes() for n_jobs in (1, 2, 5)}) == 1
