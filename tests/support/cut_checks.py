"""The campaign's checks of cuts and of Newick text, against definitions that work on sets."""

import math
from dataclasses import dataclass, field

import numpy as np
import pytest
from cases import draw_case, draw_threshold, pick
from graph_replay import as_sparse, random_graph
from label_checks import clusters_of
from samples import METHODS, REDUCIBLE, same_partition
from scipy.spatial import distance

import fastlinkage as fl
from fastlinkage._util.cutoffs import limit_for


def draw_tree(rng, note):
    """It may have inversions, ties, or merges at infinite height."""
    n = int(rng.integers(2, 30))
    if rng.random() < 0.3:
        graph = random_graph("scattered", n, is_tied=rng.random() < 0.5, seed=rng)
        return fl.agglomerate(as_sparse(graph), pick(rng, METHODS[:3]), "precomputed")
    X = pick(rng, [rng.normal(size=(n, 3)), rng.integers(3, size=(n, 3))])
    return fl.agglomerate(X, note(pick(rng, METHODS)), "euclidean")


def labels_of(sets, n, min_size):
    """Each row goes to the largest of the sets that hold it."""
    own = [max((s for s in [{row}, *sets] if row in s), key=len) for row in range(n)]
    firsts = sorted({min(rows) for rows in own if len(rows) >= min_size})
    return [firsts.index(min(rows)) if len(rows) >= min_size else -1 for rows in own]


def check_cuts(rng, note):
    tree = draw_tree(rng, note)
    n, heights, sets = tree.n_leaves, tree.Z[:, 2], clusters_of(tree.Z, range(tree.n_leaves))
    min_size = pick(rng, [1, 1, 2, 4])
    max_size = pick(rng, [None, min_size + int(rng.integers(n))])
    sizes = note({"min_size": min_size, "max_size": max_size})
    if rng.random() < 0.5:
        levels = [draw_threshold(rng, np.append(heights, 0)) for _ in range(rng.integers(1, 5))]
        found = tree.cut(height=levels, strict=(strict := rng.random() < 0.3), **sizes)
        tops = [max(heights[[inner <= outer for inner in sets]]) for outer in sets]
        limits = [limit_for("height", level, strict) for level in levels]
        made = [[s for s, top in zip(sets, tops, strict=True) if top <= limit] for limit in limits]
    else:
        n_finite = np.count_nonzero(heights < np.inf)
        steps = {max(labels_of(sets[:step], n, min_size)) + 1: step for step in range(n_finite + 1)}
        levels = rng.integers(1, 2 + n // (2 * min_size), size=rng.integers(1, 4)).clip(max=n)
        # A count that is passed on the way would drop a large piece that can never be joined.
        if (
            not set(levels) <= set(steps)
            or min(levels) < max(labels_of(sets[:n_finite], n, min_size)) + 1
        ):
            with pytest.raises(ValueError, match=r"infinite|never has"):
                tree.cut(levels, **sizes)
            return "cuts, refused"
        found, made = tree.cut(levels, **sizes), [sets[: steps[k]] for k in levels]
    for labels, kept in zip(found.T, made, strict=True):
        assert labels.tolist() == labels_of(
            [s for s in kept if len(s) <= (max_size or n)], n, min_size
        )
    return "cuts"


NAMES = ["a", "b_1", "c d", "it's", "(e)", "f:1", "[g]", "h,;", "😀", "007", '"i"', " j"]


def draw_phylogeny(rng, names):
    """The text of a node with any number of children, and the paths from it and within it."""
    if len(names) == 1 and rng.random() < 0.9:
        (name,) = names
        is_bare = name.replace("_", "").isalnum() and rng.random() < 0.5
        return (
            name if is_bare else "'" + name.replace("'", "''") + "'",
            np.zeros(1),
            np.zeros((1, 1)),
        )
    parts = np.split(names, np.unique(rng.integers(len(names), size=rng.integers(1, 5))))
    texts, depths, D = [], np.zeros(0), np.zeros((0, 0))
    for part in filter(len, parts):
        text, below, within = draw_phylogeny(rng, part)
        length = pick(rng, [0, 1, rng.random(), 1e-7 * rng.random()])
        texts.append(text + pick(rng, [":", ":", " : ", "[a,b):]:"]) + repr(length))
        across = np.add.outer(depths, below + length)
        depths, D = np.append(depths, below + length), np.block([[D, across], [across.T, within]])
    comma, label = pick(rng, [",", ", ", ",\n"]), pick(rng, ["", "", "95", "x"])
    return f"({comma.join(texts)}){label}", depths, D


def check_newick(rng, note):
    tree = draw_tree(rng, note)
    names = [pick(rng, NAMES) + str(row) * (row > 0) for row in range(tree.n_leaves)]
    text, _, D = draw_phylogeny(rng, np.array(names, object))
    distances, found_names = fl.newick_distances(note(text + ";"), n_jobs=pick(rng, [1, 2]))
    assert found_names.tolist() == names
    np.testing.assert_allclose(distances, distance.squareform(D), 1e-12)

    read = fl.Dendrogram.from_newick(note(tree.to_newick()))
    assert set(clusters_of(read.Z, range(len(names)))) == set(
        clusters_of(tree.Z, range(len(names)))
    )
    np.testing.assert_allclose(read.cophenetic(), tree.cophenetic(), 1e-12, 1e-14)
    return "Newick"


@dataclass(eq=False)
class Branch:
    """`rows` are in the order in which they joined. Only a composite branch has `clusters`."""

    rows: list[int]
    began: int = -1
    clusters: list[list[int]] = field(default_factory=list)
    # These are the branches within it that were only too small to be clusters.
    small: list["Branch"] = field(default_factory=list)


class TooClose(Exception):
    """Rounding decides a comparison."""


def is_below(value, limit):
    if math.isclose(value, limit, rel_tol=1e-9):
        raise TooClose
    return bool(value < limit)


def dynamic_branches(Z, D, min_size, deep_split):
    """The clusters of the first stage, each other group with its choices, and the cut height."""
    n, heights = len(D), Z[:, 2]
    base = heights[max(round(0.05 * len(heights)), 1) - 1]
    span, share = 0.99 * (heights[-1] - base), [0.64, 0.73, 0.82, 0.91, 0.95][deep_split]

    def is_distinct(branch, height):
        size, least = len(branch.rows), min_size / 2 + 1
        core = branch.rows[: int(least + math.sqrt(size - least)) if size > least else size]
        if len(core) == 1:
            return False
        scatter = distance.squareform(D[np.ix_(core, core)]).mean()
        is_tight = is_below(scatter, base + share * span)
        return is_tight and is_below(scatter + 0.75 * (1 - share) * span, height)

    def qualifies(branch, height):
        return branch.clusters or (len(branch.rows) >= min_size and is_distinct(branch, height))

    branches, waiting = {row: Branch([row]) for row in range(n)}, []
    for node, (*pair, height, _) in enumerate(Z[heights <= base + span], n):
        gone, kept = sorted(
            (branches.pop(side) for side in sorted(pair)), key=lambda b: len(b.rows)
        )
        if qualifies(gone, height) and qualifies(kept, height):
            clusters = (gone.clusters or [gone.rows]) + (kept.clusters or [kept.rows])
            branches[node] = Branch(kept.rows + gone.rows, clusters=clusters)
            continue
        gone, kept = (kept, gone) if qualifies(gone, height) else (gone, kept)
        small = gone.small + [gone] * (len(gone.rows) < min_size and is_distinct(gone, height))
        if kept.clusters:
            # A row moves with the small branch that began last, of those that hold it.
            owners = {row: [row] for row in gone.rows}
            for branch in sorted(small, key=lambda branch: branch.began):
                owners |= dict.fromkeys(branch.rows, branch)
            groups = [[row for row in owners if owners[row] is owner] for owner in owners.values()]
            waiting += [(group, kept.clusters) for group in groups]
        branches[node] = Branch(
            kept.rows + gone.rows, kept.began, kept.clusters, kept.small + small
        )
        if len(kept.rows) == 1:
            branches[node] = Branch(sorted(kept.rows + gone.rows), began=node)
    tops = [top for top in branches.values() if qualifies(top, base + span)]
    return [rows for top in tops for rows in top.clusters or [top.rows]], waiting, base + span


def check_dynamic_cut(rng, note):
    case = note(draw_case(rng))
    method = pick(rng, REDUCIBLE[:4])
    tree, has_rows = fl.agglomerate(case.X, method, **case.keywords), rng.random() < 0.7
    D = case.D if has_rows else distance.squareform(tree.cophenetic())
    options = note({"min_size": pick(rng, [2, 3, 4, 7, 12]), "deep_split": int(rng.integers(5))})
    found = tree.dynamic_cut(case.X if has_rows else None, **options, n_jobs=pick(rng, [1, 2]))
    try:
        clusters, waiting, cut_height = dynamic_branches(tree.Z, D, **options)
        expected = np.full(len(D), -1)
        for label, rows in enumerate(clusters):
            expected[rows] = label
        for group, choices in waiting if has_rows else ():
            means = [D[np.ix_(group, rows)].mean() for rows in choices]
            tied = [
                rows
                for rows, mean in zip(choices, means, strict=True)
                if mean <= min(means) * (1 + 1e-9)
            ]
            nearest = max(tied, key=lambda rows: found[rows[0]] == found[group[0]])
            width = D[np.ix_(nearest, nearest)].sum(axis=1).max() / (len(nearest) - 1)
            if is_below(min(means), max(cut_height, width)):
                expected[group] = expected[nearest[0]]
    except TooClose:
        return "dynamic cut, too close to call"
    assert np.array_equal(found < 0, expected < 0)
    assert same_partition(found, expected)
    return f"dynamic cut {'with' if has_rows else 'without'} rows"
