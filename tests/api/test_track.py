"""Lasting cluster numbers, against a plain restatement of their definition."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import line

import fastlinkage as fl


def members(labels):
    clusters = {}
    for name, label in labels.items():
        if label != -1:
            clusters.setdefault(label, set()).add(name)
    return clusters


def by_definition(labels, previous, next_label):
    """Track two dicts from a row's name to its label. Returns what `outcome` does."""
    new, old, age = members(labels), members(previous), list(previous).index

    def shares_most(rows, clusters):
        shared = {label: rows & theirs for label, theirs in clusters.items() if rows & theirs}
        return sorted(shared, key=lambda label: (-len(shared[label]), min(map(age, shared[label]))))

    numbers, changes = {-1: -1}, []
    for label, rows in new.items():
        sources = shares_most(rows, old)
        parts = shares_most(old[sources[0]], new) if sources else []
        if parts[:1] == [label]:
            numbers[label], before = sources[0], old[sources[0]]
        else:
            numbers[label], before, next_label = next_label, set(), next_label + 1
        if rows == before:
            continue
        if len(sources) != 1:
            change = "merged" if sources else "new"
        else:
            change = "split" if len(parts) > 1 else "shrunk" if len(rows) < len(before) else "grown"
        changes.append((numbers[label], change, len(rows), len(before), [*sources, -1][0]))
    for number in old.keys() - set(numbers.values()):
        heir = [*shares_most(old[number], new), -1][0]
        changes.append((number, "gone", 0, len(old[number]), numbers[heir]))
    return [numbers[label] for label in labels.values()], sorted(changes), next_label


def outcome(found):
    return found.labels.tolist(), found.changes.tolist(), found.next_label


def series(labels):
    is_mixed = len(set(map(type, labels))) > 1
    return pd.Series(list(labels.values()), pd.Index(list(labels), object if is_mixed else None))


def night(rng, names, n_clusters):
    """Some of the names in some order, each with a label that may be -1."""
    rows = rng.permutation(np.append(0, 1 + np.flatnonzero(rng.random(len(names) - 1) < 0.8)))
    return {names[row]: int(rng.integers(-1, n_clusters)) for row in rows}


NAMES = {
    "text": [f"row {i}" for i in range(24)],
    "integers": [2**62 + i for i in range(24)],
    "mixed": ["", b"1", (1, "a"), "\ud800", *range(10), *map(str, range(10))],
    "dates": list(pd.date_range("2020-01-01", periods=24)),
}


@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize("n_clusters", [1, 4, 12, 1000])
def test_rows_come_go_and_move_over_many_nights(kind, n_clusters):
    rng = np.random.default_rng(n_clusters)
    last = night(rng, NAMES[kind], n_clusters)
    stored, next_label = series(last), max(last.values()) + 1
    for _ in range(40):
        labels = night(rng, NAMES[kind], n_clusters)
        found = fl.track(series(labels), stored)
        assert outcome(found) == by_definition(labels, last, next_label)
        places = [list(last).index(name) if name in last else -1 for name in labels]
        assert found.previous_rows.tolist() == places
        last, next_label = dict(zip(labels, found.labels.tolist(), strict=True)), found.next_label
        stored = pickle.loads(pickle.dumps(found))


@pytest.mark.parametrize("seed", range(20))
def test_without_names_on_both_sides_the_old_rows_come_first(seed):
    rng = np.random.default_rng(seed)
    labels, previous = rng.integers(-1, 6, 20), rng.integers(-1, 6, 15)
    expected = by_definition(dict(enumerate(labels)), dict(enumerate(previous)), previous.max() + 1)
    assert outcome(fl.track(labels, previous)) == expected
    assert outcome(fl.track(labels, previous, names=NAMES["text"][:20][::-1])) == expected


def test_ties_go_to_the_older_row_wherever_it_is_now():
    previous = pd.Series({"a": 5, "b": 5, "c": 2, "d": 2})
    assert fl.track(pd.Series({"b": 0, "a": 1}), previous).labels.tolist() == [6, 5]
    assert fl.track(pd.Series(dict.fromkeys("dcba", 0)), previous).labels.tolist() == [5] * 4


def test_a_cluster_that_loses_its_first_choice_takes_no_second():
    found = fl.track([0, 0, 0, 1, 1, 1], [4, 4, 4, 4, 4, 2])
    assert found.labels.tolist() == [4, 4, 4, 5, 5, 5]
    assert repr(found) == "<Tracking: 6 rows; clusters: 1 merged, 1 split, 1 gone>"


def test_a_retired_number_is_not_given_again():
    second = fl.track([0, 0], [0, 1])
    assert fl.track([0, 0, 1], second).labels.tolist() == [0, 0, 2]
    assert fl.track([0, 0, 1], second.labels, next_label=second.next_label).labels[2] == 2
    with pytest.raises(ValueError, match="next_label must be at least 2"):
        fl.track([0, 0, 1], second, next_label=1)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_each_level_is_tracked_on_its_own(n_jobs):
    X = np.random.default_rng(0).random((60, 2))
    nights = [fl.agglomerate(X[:n]).cut([2, 9, 30]) for n in (40, 50, 60)]
    found = fl.track(nights[2], fl.track(nights[1], nights[0]), n_jobs=n_jobs)
    for level in range(3):
        first, second, third = (labels[:, level] for labels in nights)
        changes = [row[1:] for row in found.changes.tolist() if row[0] == level]
        column = found.labels[:, level].tolist(), changes, found.next_label[level]
        assert column == outcome(fl.track(third, fl.track(second, first)))


def in_chunks(values):
    return pa.chunked_array([values[:1], values[1:]])


def as_categories(values):
    return pd.Series(values, dtype="category")


@pytest.mark.parametrize(
    "form", [list, np.array, pd.Series, pl.Series, pa.array, in_chunks, as_categories]
)
@pytest.mark.parametrize("labels", [[9, -1, -7, 9], [9.0, -1.0, 0.5, 9.0]])
def test_labels_and_names_take_any_form(form, labels):
    names = {"names": form(list("dbca")), "previous_names": form(list("abc"))}
    found = fl.track(form(labels), form([3.0, 3.0, 1.0]), **names)
    assert (found.labels.tolist(), found.names.tolist()) == ([3, -1, 1, 3], list("dbca"))


def test_labels_may_be_text_or_all_noise():
    assert fl.track(["x", "1", 1, "x"], [4]).labels.tolist() == [4, 5, 6, 4]
    assert outcome(fl.track([-1, -1], [0])) == ([-1, -1], [(0, "gone", 0, 1, -1)], 1)
    assert outcome(fl.track([5, -1], [-1])) == ([0, -1], [(0, "new", 1, 0, -1)], 1)


def test_results_bring_their_names_and_their_metric():
    frame = pd.DataFrame(line(0, 2, 10, 12, 30), index=list("abcde"))
    first = fl.cluster(frame[:4], threshold=4, metric="sqeuclidean")
    found = fl.track(fl.cluster(frame[::-1], threshold=4, metric="sqeuclidean"), first)
    assert ("".join(found.names), found.labels.tolist()) == ("edcba", [2, 1, 1, 0, 0])
    assert fl.cost(frame[::-1], found) == 4
    assert list(pd.DataFrame(found.changes).change) == ["new"]


def named(names):
    return pd.Series(0, pd.Index(list(names), dtype=object))


@pytest.mark.parametrize(
    ("labels", "previous", "message"),
    [
        (named("abcb"), named("ab"), "'b' is repeated, in rows 1 and 3"),
        (named("acc"), named("ab"), "'c' is repeated, in rows 1 and 2"),
        (named(["", ""]), named([""]), "'' is repeated"),
        (named("a"), named("abb"), "'b' is repeated, in previous rows 1 and 2"),
        (named([1, 2]), named("12"), "start with 1, and the previous ones with '1'"),
        (named(["a", None]), named(["a", None]), "row 1 has no name"),
        (named("a"), named(["a", pd.NA]), "previous row 1 has no name"),
        ([0, 1], [0, 1, 2], "no telling which were removed"),
        (pd.Series([0, 1, 2, 3]).drop(1), pd.Series([0, 1, 2]), "its row 1 is named 2"),
        ([0, None], [0], "label of row 1 is missing"),
        ([0, 1], [0, np.nan], "previous label of row 1 is missing"),
        ([0, 1], np.ma.array([0, 1], mask=[0, 1]), "previous label of row 1 is missing"),
        ([0, 1], [0, 0.5], "row 1 is 0.5"),
        ([0, 1], ["a"], "row 0 is 'a'"),
        ([0, 1], np.array([-2]), "row 0 is -2"),
        ([0, 1], np.array([2**63], np.uint64), "from 0 to 2"),
        ([0, 1], [], r"previous must have a label for each row.*\(0,\)"),
        ([0, 1], None, "first run needs no tracking"),
        (fl.Dendrogram([[0, 1, 1, 2]]), [0], "tree.cut"),
        ([[0, 1]], [0], "they have 2 and 1"),
        (pd.DataFrame({"a": [0], "b": [0]}), pd.DataFrame({"b": [0], "a": [1]}), "another order"),
        (pd.DataFrame({"a": [0], "b": [0]}), pa.table({"b": [0], "a": [1]}), "another order"),
    ],
)
def test_what_cannot_be_matched_is_named(labels, previous, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fl.track(labels, previous)


@pytest.mark.parametrize("n_levels", [1, 6])
def test_the_memory_that_is_asked_for_covers_a_change_of_every_cluster(n_levels):
    n = 20_000
    labels = np.arange(n)[:, None].repeat(n_levels, axis=1) + n
    names = {"names": np.arange(n).astype(str), "previous_names": np.arange(1 - n, 1).astype(str)}
    tracemalloc.start()
    fl.track(labels, labels, **names, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with pytest.raises(MemoryError, match="Tracking needs"):
        fl.track(labels, labels, **names, max_memory=peak)


def test_previous_names_need_names_to_match():
    with pytest.raises(ValueError, match="Pass names= too"):
        fl.track([0, 1], [1, 0], previous_names=["a", "b"])
