"""One call for each route. Each takes rows and the shared keywords, and returns an array."""

import numpy as np
from scipy import sparse

import fastlinkage as fl


def by(algorithm, method):
    return lambda X, **keywords: fl.linkage(X, method, algorithm=algorithm, **keywords)


def on_islands(X, **keywords):
    # In place, since a copy would count as the call's memory.
    X[:, 0] = 9 * (np.arange(len(X)) % 7)
    return fl.linkage(X, "ward", algorithm="islands", **keywords)


def along_a_band(method):
    def call(X, **keywords):
        n = len(X)
        band = sparse.diags_array(np.ones(8), offsets=range(1, 9), shape=(n, n), format="coo")
        return fl.linkage(X, method, connectivity=band, **keywords)

    return call


def reach(X):
    """A distance within which a row has a few neighbours."""
    return np.sort(np.linalg.norm(X - X[0], axis=1))[8]


def clusters_within_reach(X, **keywords):
    # At the full reach, one component would hold nearly all the rows.
    return fl.cluster(X, threshold=0.85 * reach(X), **keywords).labels


def pairs_within_reach(X, **keywords):
    return fl.threshold_graph(X, reach(X), **keywords).edges


def centers(X, **keywords):
    return fl.gonzalez(X, len(X) // 4, **keywords).centers


def with_cores(algorithm):
    return lambda X, **keywords: fl.linkage(X, min_samples=6, algorithm=algorithm, **keywords)


def silhouettes(X, **keywords):
    return fl.silhouette(X, np.arange(len(X)) % 7, **keywords)


def assigned(method):
    def call(X, **keywords):
        new, old = np.array_split(X, 2)
        return fl.assign(new, old, np.arange(len(old)) % 7, method=method, **keywords).distances

    return call


def butina(X, **keywords):
    return fl.butina(X, reach(X), **keywords).labels


# With each call, a number of columns at which it takes the route that it is named after.
CALLS = {
    "heap": (by("heap", "average"), 30),
    "lists": (by("lists", "complete"), 30),
    "scan": (by("scan", "median"), 30),
    "means in rounds": (by("means", "ward"), 30),
    "means by the heap": (by("means", "centroid"), 30),
    "islands": (on_islands, 30),
    "prim": (by("prim", "single"), 30),
    "boruvka": (by("boruvka", "single"), 30),
    "tree, single": (by("tree", "single"), 3),
    "tree, complete": (by("tree", "complete"), 3),
    "tree, average": (by("tree", "average"), 3),
    "tree, ward": (by("tree", "ward"), 3),
    "tree, centroid": (by("tree", "centroid"), 3),
    "tree, minimax": (by("tree", "minimax"), 3),
    "heap, minimax": (by("heap", "minimax"), 30),
    "lists, minimax": (by("lists", "minimax"), 30),
    "scan, minimax": (by("scan", "minimax"), 30),
    "graph, average": (along_a_band("average"), 3),
    "graph, ward": (along_a_band("ward"), 3),
    "threshold in a tree": (clusters_within_reach, 3),
    "threshold by components": (clusters_within_reach, 30),
    "gonzalez in a tree": (centers, 3),
    "gonzalez in batches": (centers, 30),
    "cores in a tree": (with_cores("tree"), 3),
    "cores from lists": (with_cores("boruvka"), 30),
    "silhouettes": (silhouettes, 30),
    "assign in a tree": (assigned("single"), 3),
    "assign by a sweep": (assigned("single"), 30),
    "assign to groups": (assigned("average"), 30),
    "butina": (butina, 30),
    "threshold graph in a tree": (pairs_within_reach, 3),
    "threshold graph by a sweep": (pairs_within_reach, 30),
}


def call(name, n, **keywords):
    """The call on `n` random rows, ready to be made."""
    function, d = CALLS[name]
    X = np.random.default_rng(0).random((n, d), np.float32)
    return lambda **more: function(X, **keywords, **more)
