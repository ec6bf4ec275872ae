"""One call for each route. Each takes rows and the shared keywords, and returns an array."""

from importlib import import_module

import numpy as np
from scipy import sparse

import fastlinkage as fl


def by(algorithm, method):
    return lambda X, **keywords: fl.linkage(X, method, algorithm=algorithm, **keywords)


def on_clumps(X, **keywords):
    # In place, since a copy would count as the call's memory.
    X[:, 0] = 1e6 * (np.arange(len(X)) % 7)
    return fl.linkage(X, "ward", algorithm="means", **keywords)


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


def records_within(factor):
    def call(X, **keywords):
        threshold, apart = factor * reach(X), np.arange(len(X)) % 3
        return fl.cluster(X, threshold=threshold, method="average", apart=apart, **keywords).labels

    return call


def unequal_records(X, **keywords):
    apart = np.arange(len(X)) % 9 == 0
    return fl.cluster(X, threshold=np.inf, apart=apart, **keywords).labels


def of_limited_size(method):
    def call(X, **keywords):
        sizes = {"min_size": 2, "max_size": 5}
        return fl.cluster(X, threshold=reach(X), method=method, **sizes, **keywords).labels

    return call


def measured_by(metric, method):
    return lambda X, **keywords: fl.linkage(X, method, metric, **keywords)


def gaps_of_numerals(A, B):
    return np.abs(A.astype(float)[:, None] - B.astype(float))


def tracked(runs, **keywords):
    return fl.track(*runs, **keywords).labels


def path_lengths(text, **keywords):
    return fl.newick_distances(text, **keywords)[0]


def pairs_within_reach(X, **keywords):
    return fl.threshold_graph(X, reach(X), **keywords).edges


def centers(X, **keywords):
    return fl.gonzalez(X, len(X) // 4, **keywords).centers


def with_cores(algorithm):
    return lambda X, **keywords: fl.linkage(X, min_samples=6, algorithm=algorithm, **keywords)


def silhouettes(X, **keywords):
    return fl.silhouette(X, np.arange(len(X)) % 7, **keywords)


def representatives(rule, metric, k=2):
    return lambda X, **keywords: fl.representatives(
        X, np.arange(len(X)) % k, rule, metric=metric, **keywords
    )


def assigned(method):
    def call(X, **keywords):
        new, old = np.array_split(X, 2)
        return fl.assign(new, old, np.arange(len(old)) % 7, method=method, **keywords).distances

    return call


def butina(X, **keywords):
    return fl.butina(X, reach(X), **keywords).labels


def scores_of_cuts(rows_and_tree, **keywords):
    return fl.choose_k(*rows_and_tree, 5, metric="euclidean", **keywords).scores


def dynamic_clusters(rows_and_tree, **keywords):
    X, tree = rows_and_tree
    return tree.dynamic_cut(X, min_size=3, deep_split=4, **keywords)


def support_of(rows_and_tree, **keywords):
    return fl.support(*rows_and_tree, 1, method="single", **keywords).bp


def further_centers(X, **keywords):
    new, old = np.array_split(X, 2)
    return fl.gonzalez(new, len(new) // 4, existing=old, **keywords).distances


def cover(X, **keywords):
    # So few centres are soon proven the fewest, and then the clock decides nothing.
    return fl.cover(X, 0.8, time_limit=np.inf, **keywords).distances


def by_sites(function, *arguments):
    def call(X, **keywords):
        sites = {"candidates": X[:200], "existing": X[-1:], "time_limit": np.inf}
        return function(X, *arguments, **sites, **keywords).distances

    return call


def by_columns(table, **keywords):
    sites = {"candidates": "columns", "existing": [0], "time_limit": np.inf}
    return fl.cover(table, 0.9, metric="precomputed", **sites, **keywords).distances


def with_blanks(metric):
    def call(X, **keywords):
        X[::5, 0] = np.nan
        return fl.linkage(X, metric=metric, nan_policy="omit", **keywords)

    return call


def as_fingerprints(X):
    return fl.PackedBits(X.view(np.uint8), 32 * X.shape[1])


def as_documents(X):
    n, d = X.shape
    words = (1000 * (X + np.arange(d))).astype(np.int32).ravel()
    return sparse.csr_array((X.ravel(), words, range(0, n * d + 1, d)), (n, 1000 * d + 1))


def as_words(X):
    """Strings of up to as many letters as X has columns, from an alphabet of five."""
    letters = (97 + 6 * X).astype(np.uint8).view(f"S{X.shape[1]}").ravel()
    return np.strings.replace(letters, b"f", b"").astype(str).tolist()


def as_numerals(X):
    return X[:, 0].astype(str).tolist()


def as_alignment(X):
    letters = np.frombuffer(b"AAAAAAAACGT-", np.uint8)[(12 * X).astype(np.uint8)]
    return letters.view(f"S{X.shape[1]}").ravel().astype(str).tolist()


def as_two_runs(X):
    """Labels at several levels, and those of an earlier run on fewer rows."""
    labels = (X * len(X) / 4).astype(np.int64)
    return labels, labels[:-9] // 2


def as_newick(X):
    return "(" + ",".join(map(":{:.3f}".format, X[:, 0].tolist())) + ");"


def with_a_clump(X):
    X[::3] = 0.5 + X[::3] / 1000
    return X


def with_a_chain(X):
    n = len(X)
    return X, fl.Dendrogram(np.c_[np.r_[0, n : 2 * n - 2], 1:n, 1:n, 2 : n + 1])


def with_single_linkage(X):
    return X, fl.agglomerate(X, "single")


def clusters_below(threshold, metric):
    return lambda X, **keywords: (
        fl.cluster(X, threshold=threshold, metric=metric, **keywords).labels
    )


def fitted(estimator, attribute, transpose=False, **parameters):
    def call(X, **keywords):
        # Loading scikit-learn leaves free memory behind, which a test of limits must not have.
        estimators = import_module("fastlinkage.estimators")
        model = getattr(estimators, estimator)(**parameters, **keywords)
        return getattr(model.fit(X.T if transpose else X), attribute)

    return call


# With each call, a number of columns at which it takes the route that it is named after.
CALLS = {
    "heap": (by("heap", "average"), 30),
    "lists": (by("lists", "complete"), 30),
    "scan": (by("scan", "median"), 30),
    "means in rounds": (by("means", "ward"), 30),
    "means by the heap": (by("means", "centroid"), 30),
    "clumps": (on_clumps, 30),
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
    "apart along edges": (records_within(1), 30),
    "apart in rounds": (records_within(2), 30),
    "apart with unequal sources": (unequal_records, 30),
    "sizes, single": (of_limited_size("single"), 3),
    "sizes, complete": (of_limited_size("complete"), 30),
    "strings at a threshold": (clusters_below(1, "levenshtein"), 10),
    "strings at a share": (clusters_below(0.15, "normalized_indel"), 16),
    "tree of strings": (measured_by("osa", "average"), 12),
    "single linkage of strings": (measured_by("jaro_winkler", "single"), 12),
    "alignment": (clusters_below(20, "mismatches"), 80),
    "batched": (measured_by(fl.Batched(gaps_of_numerals), "average"), 4),
    "tracking": (tracked, 3),
    "newick distances": (path_lengths, 4),
    "gonzalez in a tree": (centers, 3),
    "gonzalez in batches": (centers, 30),
    "cores in a tree": (with_cores("tree"), 3),
    "cores from lists": (with_cores("boruvka"), 30),
    "silhouettes": (silhouettes, 30),
    "medoids": (representatives("medoid", "braycurtis"), 30),
    "medoids by moments": (representatives("medoid", "euclidean", 1), 8),
    "medoids of many clusters": (representatives("medoid", "cityblock", 12), 300),
    "minimax centres": (representatives("minimax", "cityblock"), 30),
    "assign in a tree": (assigned("single"), 3),
    "assign by a sweep": (assigned("single"), 30),
    "assign to groups": (assigned("average"), 30),
    "butina": (butina, 30),
    "scores of cuts": (scores_of_cuts, 30),
    "dynamic cut": (dynamic_clusters, 2),
    "support": (support_of, 3),
    "gonzalez beside existing rows": (further_centers, 30),
    "cover": (cover, 3),
    "cover by sites": (by_sites(fl.cover, 0.7), 3),
    "solve by sites": (by_sites(fl.solve, 3, "discrete_radius"), 3),
    "cover by columns": (by_columns, 30),
    "blanks": (with_blanks("euclidean"), 8),
    "angles with blanks": (with_blanks("pearson"), 8),
    "ranks with blanks": (with_blanks("spearman"), 8),
    "gower": (with_blanks("gower"), 8),
    "codes": (with_blanks("mismatches"), 8),
    "fingerprints": (clusters_below(0.47, "jaccard"), 30),
    "sparse rows at a threshold": (clusters_below(0.3, "cosine"), 4),
    "threshold graph in a tree": (pairs_within_reach, 3),
    "threshold graph by a sweep": (pairs_within_reach, 30),
}

# These take `n_jobs`, but not `max_memory`.
FITS = {
    "HDBSCAN": (fitted("HDBSCAN", "probabilities_"), 30),
    "FeatureAgglomeration": (fitted("FeatureAgglomeration", "children_", transpose=True), 30),
    "deferred tree": (
        fitted("AgglomerativeClustering", "children_", n_clusters=None, distance_threshold=1.5),
        30,
    ),
}
CALLS_AND_FITS = CALLS | FITS
# What some calls take in place of the rows. It is made first, so it is not the call's memory.
INPUTS = {
    "scores of cuts": with_a_chain,
    "dynamic cut": with_single_linkage,
    "support": with_a_chain,
    "strings at a threshold": as_words,
    "strings at a share": as_words,
    "tree of strings": as_words,
    "single linkage of strings": as_words,
    "batched": as_numerals,
    "alignment": as_alignment,
    "tracking": as_two_runs,
    "newick distances": as_newick,
    "medoids by moments": with_a_clump,
    "fingerprints": as_fingerprints,
    "sparse rows at a threshold": as_documents,
}


def call(name, n, **keywords):
    """The call on `n` random rows, ready to be made."""
    function, d = CALLS_AND_FITS[name]
    X = np.random.default_rng(0).random((n, d), np.float32)
    if name in INPUTS:
        X = INPUTS[name](X)
    return lambda **more: function(X, **keywords, **more)
