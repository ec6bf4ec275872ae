"""The campaign's checks of what is said about clusters: representatives, numbers and support."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cases import draw_case, draw_weights, pick
from object_cases import as_bases, related_codes
from samples import METHODS
from scipy import sparse, stats

import fastlinkage as fl
from fastlinkage._medoids import clusters, search


def check_representatives(rng, note, draw=draw_case):
    case = note(draw(rng))
    n, rule = len(case.D), pick(rng, ["medoid", "medoid", "minimax"])
    labels = rng.integers(pick(rng, [-1, 0]), pick(rng, [1, 2, 3, n]), size=n) * pick(rng, [1, 7])
    labels, weights = labels.clip(-1), draw_weights(rng, n)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(clusters, "MAX_SMALL_WORK", pick(rng, [0, 0, 1e6]))
        monkeypatch.setattr(search, "_MAX_SHARE_TRIED", pick(rng, [0.03, 0.3, 1]))
        found = fl.representatives(case.X, labels, rule, weights=weights, **case.keywords)
    assert labels[found].tolist() == sorted(set(labels) - {-1})
    for row in found:
        (members,) = (labels == labels[row]).nonzero()
        D = case.D[np.ix_(members, members)]
        if rule == "minimax":
            assert row == members[D.max(axis=1).argmin()]
            continue
        sums = np.array(
            [math.fsum(line) for line in D * (1 if weights is None else weights[members])]
        )
        # A weight makes each term round, and copies are one row with their count as its weight.
        if weights is None:
            assert row == members[sums.argmin()]
        assert sums[members == row] <= sums.min() * (1 + 1e-14)
    return rule


def lasting_numbers(labels, previous, next_label):
    """Both are dicts from a row's name to its label. Returns the rows' numbers, and the next."""
    # The pairs come in the order of their oldest rows, and `most_common` keeps it in a tie.
    pairs = ((labels.get(name, -1), number) for name, number in previous.items())
    overlaps = Counter(pair for pair in pairs if -1 not in pair)
    sources, heirs, numbers = {}, {}, {-1: -1}
    for (label, number), _ in overlaps.most_common():
        sources.setdefault(label, number)
        heirs.setdefault(number, label)
    numbers |= {label: number for label, number in sources.items() if heirs[number] == label}
    for label in labels.values():
        if label not in numbers:
            numbers[label], next_label = next_label, next_label + 1
    return {name: numbers[label] for name, label in labels.items()}, next_label


def assert_lists_the_changes(changes, now, before):
    def rows_of(labels, number):
        return {name for name, label in labels.items() if label == number}

    numbers = sorted({*now.values(), *before.values()} - {-1})
    changed = [number for number in numbers if rows_of(now, number) != rows_of(before, number)]
    assert changes["cluster"].tolist() == changed
    for change in changes:
        rows, old_rows = rows_of(now, change["cluster"]), rows_of(before, change["cluster"])
        sources = {before.get(name, -1) for name in rows} - {-1}
        parts = {now.get(name, -1) for old in sources for name in rows_of(before, old)} - {-1}
        truths = {
            "gone": not rows,
            "new": not sources,
            "merged": len(sources) > 1,
            "split": len(parts) > 1,
            "shrunk": len(rows) < len(old_rows),
            "grown": True,
        }
        assert change["change"] == next(kind for kind, is_true in truths.items() if is_true)
        assert (change["size"], change["previous_size"]) == (len(rows), len(old_rows))


SPELLINGS = [int, lambda row: 2**62 + row, "row {}".format, lambda row: "😀" * row + "é"]
NAME_COLUMNS = [list, np.array, pd.Index, pd.Series, pl.Series, pa.array]


def check_track(rng, note):
    """Several nights, on each of which rows come and go, and clusters change at every level."""
    n, n_levels, is_named = int(rng.integers(2, 40)), pick(rng, [1, 1, 3]), rng.random() < 0.7
    spell, state = pick(rng, SPELLINGS), rng.integers(-1, pick(rng, [2, 5, n]), (n, n_levels))
    rows, previous = np.arange(1 + n // 2), state[: 1 + n // 2] * pick(rng, [1, 1, 10**12])
    previous, names = previous.clip(-1), [spell(row) for row in rows.tolist()]
    levels = [dict(zip(names, column, strict=True)) for column in previous.T.tolist()]
    expected = [(level, max(level.values()) + 1) for level in levels]
    keywords = {"previous_names": pick(rng, NAME_COLUMNS)(names)} if is_named else {}
    for _ in range(3):
        is_moved = rng.random(state.shape) < pick(rng, [0, 0.2, 0.8])
        state = np.where(is_moved, rng.integers(-1, state.max() + 3, state.shape), state)
        rows = np.arange(rng.integers(len(rows), n + 1))
        if is_named:
            rows = rng.permutation(np.append(0, 1 + np.flatnonzero(rng.random(n - 1) < 0.8)))
        names = [spell(row) for row in rows.tolist()]
        keywords |= {"names": pick(rng, NAME_COLUMNS)(names)} if is_named else {}
        labels = pick(rng, [np.asarray, np.ndarray.tolist, np.float64])(state[rows])
        previous = fl.track(labels, previous, n_jobs=pick(rng, [1, 2]), **note(keywords))
        for level, (before, next_label) in enumerate(expected):
            new = dict(zip(names, state[rows, level].tolist(), strict=True))
            now, next_label = expected[level] = lasting_numbers(new, before, next_label)
            assert previous.labels[:, level].tolist() == list(now.values())
            assert previous.next_label[level] == next_label
            changes = previous.changes[previous.changes["level"] == level]
            assert_lists_the_changes(changes, now, before)
        keywords = {}
    return "track"


def clusters_of(Z, leaves):
    sets = [frozenset([leaf]) for leaf in leaves]
    for left, right in Z[:, :2].astype(int):
        sets.append(sets[left] | sets[right])
    return sets[len(leaves) :]


def unbiased_p_value(scales, shares):
    """Shimodaira's fit, by a general solver of least squares."""
    is_used = (shares > 0.001) & (shares < 0.999)
    if is_used.sum() < 3:
        return float(shares.mean() >= 0.5)
    roots, shares = np.sqrt(scales[is_used]), shares[is_used]
    z = stats.norm.isf(shares)
    precisions = stats.norm.pdf(z) / np.sqrt(shares * (1 - shares))
    v, c = np.linalg.lstsq(precisions[:, None] * np.c_[roots, 1 / roots], precisions * z)[0]
    return stats.norm.cdf(c - v)


def check_support(rng, note):
    """The resamples are drawn as `support` draws them, and each is clustered by `linkage`."""
    n, width, n_resamples = int(rng.integers(2, 12)), int(rng.integers(10, 80)), 3
    metric = pick(rng, ["euclidean", "cityblock", "correlation", "mismatches", "jaccard"])
    method = pick(rng, METHODS if metric == "euclidean" else METHODS[:4])
    cells = related_codes(rng, n, width, 2 if metric == "jaccard" else 4)
    cells = cells if metric in ("mismatches", "jaccard") else cells + rng.normal(size=cells.shape)
    X, w = cells, rng.uniform(0.1, 9, width) if metric == "cityblock" else None
    if metric == "mismatches" and rng.random() < 0.5:
        X = as_bases(rng, cells, np.zeros(cells.shape, bool))
    elif metric == "correlation" and rng.random() < 0.5:
        X = pd.DataFrame(cells, [f"gene {row}" for row in range(n)])
    elif metric == "euclidean" and method in METHODS[:4] and rng.random() < 0.5:
        X = sparse.csr_array(cells)
    weights, seed = draw_weights(rng, n), int(rng.integers(100))
    note(f"{cells.shape} {type(X).__name__}, {method}, {metric}")

    def tree_of(X, rows, columns):
        options = {} if w is None else {"w": w[columns]}
        in_order = None if weights is None else weights[rows]
        return fl.agglomerate(X, method, metric, weights=in_order, **options)

    tree = tree_of(X, slice(None), slice(None))
    found = fl.support(X, tree, n_resamples, seed, weights=weights, n_jobs=pick(rng, [1, 3]))
    sizes, tested = np.arange(5, 15) * width // 10, clusters_of(tree.Z, range(n))
    counts = np.zeros((len(sizes), n - 1))
    for place, number in np.ndindex(len(sizes), n_resamples):
        generator = np.random.default_rng([seed, sizes[place], number])
        columns = np.sort(generator.integers(width, size=sizes[place]))
        rows = generator.permutation(n)
        held = clusters_of(tree_of(cells[np.ix_(rows, columns)], rows, columns).Z, rows)
        counts[place] += [cluster in held for cluster in tested]
    shares = counts / n_resamples
    np.testing.assert_array_equal(found.bp, shares[sizes == width][0])
    au = [unbiased_p_value(sizes / width, column) for column in shares.T]
    np.testing.assert_allclose(found.au, au, atol=1e-9)
    return "support"
