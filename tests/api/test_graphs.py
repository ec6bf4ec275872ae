from itertools import islice

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import SHAPES, line, sample, square
from scipy.sparse import csgraph
from scipy.spatial import distance

import fastlinkage as fl


def as_networkx(graph):
    result = nx.empty_graph(graph.n_rows)
    result.add_edges_from(graph.edges.tolist())
    return result


def assert_cliques_are_networkx(graph):
    assert sorted(graph.cliques()) == sorted(map(sorted, nx.find_cliques(as_networkx(graph))))


def graph_of(adjacency):
    return fl.threshold_graph(distance.squareform(1 - adjacency, checks=False), 0)


@pytest.mark.parametrize("shape", SHAPES)
def test_spanning_tree_is_minimal(small_pieces, shape):
    X = sample(shape, 70, 3)
    D = square(X)
    # SciPy would read a zero as no edge.
    ranks = 1 + np.unique(D, return_inverse=True)[1]
    expected = np.sort(D[csgraph.minimum_spanning_tree(ranks).nonzero()])
    for tree in (
        fl.minimum_spanning_tree(X),
        fl.minimum_spanning_tree(X, algorithm="boruvka", n_jobs=5),
        fl.minimum_spanning_tree(D, "precomputed"),
    ):
        assert nx.is_tree(as_networkx(tree))
        np.testing.assert_array_equal(tree.weights, expected)
        np.testing.assert_array_equal(tree.weights, D[*tree.edges.T])


def test_an_edge_of_length_zero_is_an_edge():
    tree = fl.minimum_spanning_tree(line(0, 0, 5))
    assert tree.weights.tolist() == [0, 5]
    assert csgraph.connected_components(tree.to_scipy())[0] == 1
    assert fl.threshold_graph(line(0, 0, 5), 0).edges.tolist() == [[0, 1]]
    assert fl.threshold_graph(line(0, 0, 5), 0, strict=True).components().tolist() == [0, 1, 2]


def test_one_row():
    assert fl.minimum_spanning_tree([[1, 2]]).edges.shape == (0, 2)
    assert list(fl.threshold_graph([[1, 2]], 1).cliques()) == [[0]]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("strict", [False, True])
def test_threshold_graph(small_pieces, shape, strict):
    X = sample(shape, 140, 2)
    D = square(X)
    t = np.sort(distance.squareform(D))[500]
    is_edge = np.triu(t > D if strict else t >= D, 1)
    graph = fl.threshold_graph(X, t, strict)
    np.testing.assert_array_equal(graph.edges, np.argwhere(is_edge))
    np.testing.assert_array_equal(graph.to_scipy().toarray(), D * (is_edge | is_edge.T))
    single = fl.cluster(X, threshold=t, strict=strict, method="single")
    np.testing.assert_array_equal(graph.components(), single.labels)
    assert_cliques_are_networkx(graph)


@pytest.mark.parametrize(("n", "density"), [(30, 0.8), (90, 0.4), (400, 0.03), (75, 0.998)])
def test_cliques_of_random_graphs(n, density):
    assert_cliques_are_networkx(graph_of(np.random.default_rng(0).random((n, n)) < density))


def test_cliques_around_hubs_and_past_a_word_of_bits():
    adjacency = np.random.default_rng(0).random((400, 400)) < 0.005
    adjacency[:2] = True
    assert_cliques_are_networkx(graph_of(adjacency))
    assert_cliques_are_networkx(fl.threshold_graph(line(*range(200)), 130))


def test_cliques_are_lazy():
    thirds = np.arange(120) // 3
    cliques = graph_of(thirds[:, None] != thirds).cliques()  # there are 3 ** 40
    assert [len(clique) for clique in islice(cliques, 1000)] == [40] * 1000


def test_names_and_bad_input():
    frame = pd.DataFrame({"x": [0, 1, 3]}, list("abc"))
    graph = fl.threshold_graph(frame, np.inf)
    assert graph.names.tolist() == fl.minimum_spanning_tree(frame).names.tolist() == list("abc")
    graph.edges[0, 1] = 99
    for method in (graph.components, graph.cliques):
        with pytest.raises(ValueError, match="edges must be"):
            method()
    with pytest.raises(ValueError, match="t must be zero or more"):
        fl.threshold_graph(frame, np.nan)
    with pytest.raises(ValueError, match="joins clusters, not rows"):
        fl.minimum_spanning_tree(frame, algorithm="heap")
