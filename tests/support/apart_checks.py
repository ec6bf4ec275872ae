"""The campaign's check of `apart`: each merge must join a closest pair that may join."""

import numpy as np
import pytest
from cases import Case, draw_case, draw_threshold, draw_weights, pick
from graph_replay import as_sparse
from replay import RELATIVE, Partition
from samples import same_partition
from tuning import tune

import fastlinkage as fl
from fastlinkage._api import linkage
from fastlinkage._util.cutoffs import limit_for


def draw_sources(rng, n):
    """-1 is a blank. The first two rows share a source, so some pair must stay apart."""
    sources = rng.integers(pick(rng, [1, 2, 2, 3, 5, n]), size=n)
    sources[rng.random(n) < pick(rng, [0, 0, 0.1, 0.7])] = -1
    sources[:2] = 0
    return rng.permutation(sources)


def with_absent_pairs(rng, case):
    is_absent = np.triu(rng.random(case.D.shape) < rng.random(), 1)
    is_absent |= is_absent.T
    graph = np.where(is_absent | np.eye(len(case.D), dtype=bool), np.nan, case.D)
    missing = pick(rng, [np.inf, 2 * case.D.max() + 1])
    keywords = {"metric": "precomputed", "missing": missing, "n_jobs": case.keywords["n_jobs"]}
    return Case(as_sparse(graph), np.where(is_absent, missing, case.D), keywords, "as a graph")


def check_apart(rng, note, draw=draw_case):
    case = note(draw(rng))
    threshold, strict = draw_threshold(rng, case.D), rng.random() < 0.3
    if draw is draw_case and rng.random() < 0.15:
        case = note(with_absent_pairs(rng, case))
    elif rng.random() < 0.1:
        threshold = np.inf
    n, method = len(case.D), pick(rng, ["single", "complete", "average"])
    sources, weights = draw_sources(rng, n), draw_weights(rng, n)
    question = {"threshold": threshold, "strict": strict, "method": method, "weights": weights}
    apart, trees, build = (
        [None if source < 0 else source for source in sources],
        [],
        linkage.tree_apart,
    )

    # Where distances tie, the labels alone do not say which merges were made.
    def recorded(*arguments):
        trees.append(build(*arguments))
        return trees[0]

    with pytest.MonkeyPatch.context() as monkeypatch:
        tune(monkeypatch, hub_degree=pick(rng, [2, 6, 256]), max_degree_apart=pick(rng, [1, 6, 64]))
        monkeypatch.setattr(linkage, "tree_apart", recorded)
        labels = fl.cluster(case.X, apart=apart, **question, **case.keywords).labels
    partition = Partition(case.D, method, np.ones(n) if weights is None else 1.0 * weights)
    replay_apart(trees[0].Z, partition, sources, limit_for("threshold", threshold, strict))
    assert same_partition(labels, partition.labels)
    return f"apart by {method}"


def replay_apart(Z, partition, sources, limit):
    """Make the finite merges of `Z` in the partition. None may be left to make after them."""
    n, slack = len(sources), RELATIVE * (partition.method == "average")
    clashes = (sources[:, None] == sources) & (sources >= 0) | np.eye(n, dtype=bool)
    between, names = np.where(clashes, np.inf, partition.D), dict(enumerate(range(n)))
    for node, (left, right, height, _) in enumerate(Z[Z[:, 2] < np.inf], n):
        kept, gone = names.pop(left), names.pop(right)
        assert height <= limit
        assert between[kept, gone] == pytest.approx(height, rel=slack, abs=0)
        assert between[kept, gone] <= between.min() * (1 + slack)
        partition.merge(kept, gone)
        names[node] = kept
        clashes[kept] = clashes[:, kept] = clashes[kept] | clashes[gone]
        clashes[gone] = clashes[:, gone] = True
        between[kept] = between[:, kept] = partition.distances_from(kept)
        between[clashes] = np.inf
    assert between.min() == np.inf or between.min() * (1 + slack) > limit
