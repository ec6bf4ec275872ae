"""Dendrogram.plot."""

import re
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import to_hex
from pictures import AWKWARD_NAMES, chain, legend_of, new_axes, render, tick_texts
from samples import line, sample

import fastlinkage as fl

X = sample("blobs", 300, 2)
TREE = fl.agglomerate(pd.DataFrame(X, [f"item{row}" for row in range(300)]), "ward")
PAIRS = fl.agglomerate(line(0, 1, 2.5, 10, 11), "single")


def tip_colors(ax):
    lines, base = ax.collections[0], ax.get_xlim()[0]
    pairs = zip(lines.get_segments(), lines.get_colors(), strict=True)
    tips = {segment[0, 1]: to_hex(color) for segment, color in pairs if segment[0, 0] == base}
    return np.array([tips[place] for place in sorted(tips)])


def texts_of(tree, *cut, **keywords):
    return tick_texts(tree.plot(*cut, ax=new_axes(), **keywords).yaxis)


def size_in(text):
    return int(found[1].replace(",", "")) if (found := re.search(r"([\d,]+) rows", text)) else 1


def branches(tree, k):
    """The rows of each cluster of a cut, from the left."""
    order = tree.leaves()
    return np.split(order, 1 + np.flatnonzero(np.diff(tree.cut(k)[order])))


@pytest.mark.parametrize("k", [3, 10, 11, 25])
def test_the_colours_change_where_the_clusters_do(k):
    tree = fl.agglomerate(X[:50])
    ax = tree.plot(k, ax=new_axes())
    colors, labels = tip_colors(ax), tree.cut(k)[tree.leaves()]
    np.testing.assert_array_equal(colors[1:] != colors[:-1], np.diff(labels) != 0)
    np.testing.assert_array_equal(tree.cut(height=ax.lines[0].get_xdata()[0]), tree.cut(k))
    if k <= 10:
        legend, sizes = legend_of(ax.get_legend()), np.bincount(labels)
        assert colors.tolist() == [legend[f"{label} ({sizes[label]})"] for label in labels]
    else:
        expected = [f"#{label} · {row}" for label, row in zip(labels, tree.leaves(), strict=True)]
        assert tick_texts(ax.yaxis) == expected


def test_a_folded_branch_has_its_cluster_its_size_and_a_member():
    for text, rows in zip(texts_of(TREE, 4, max_leaves=9), branches(TREE, 9), strict=True):
        label, size, member = re.fullmatch(r"#(\d) · (\d+) rows · e.g. item(\d+)", text).groups()
        assert {int(label)} == set(TREE.cut(4)[rows])
        assert int(size) == len(rows)
        assert int(member) in rows


def test_the_member_shown_is_no_outlier():
    tree = fl.Dendrogram(fl.linkage(line(-9, 0, 1, 3, 10, 99)), list("abcdef"))
    assert texts_of(tree, max_leaves=2) == ["f", "5 rows · e.g. b"]


def test_a_branch_of_several_clusters_counts_them():
    counts = [len(set(TREE.cut(40)[rows])) for rows in branches(TREE, 3)]
    texts = texts_of(TREE, 40, max_leaves=3)
    assert [text.split(" · ")[0] for text in texts] == [f"{count} clusters" for count in counts]


def test_the_strip_and_the_texts_tell_each_branchs_values():
    values = np.random.default_rng(0).choice(["red", "white", "rosé"], 300, p=[0.7, 0.2, 0.1])
    ax = TREE.plot(annotate={"kind": values}, max_leaves=5, ax=new_axes())
    legend, strip = legend_of(ax.get_legend()), ax.collections[-1]
    assert ax.get_legend().get_title().get_text() == "kind"
    drawn = {
        (round(path.vertices[:4, 1].mean()), to_hex(color)): np.ptp(path.vertices[:, 0]) / 30
        for path, color in zip(strip.get_paths(), strip.get_facecolors(), strict=True)
    }
    expected = {}
    for tip, (text, rows) in enumerate(zip(tick_texts(ax.yaxis), branches(TREE, 5), strict=True)):
        counts = Counter(values[rows])
        assert text == f"{len(rows)} rows · red ({100 * counts['red'] // len(rows)}%)"
        expected |= {(tip, legend[value]): count / len(rows) for value, count in counts.items()}
    assert drawn == pytest.approx(expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["a", np.nan, "a", None, None], "a (66%)"),
        (pd.Series(["a", None, "a", None, None], dtype="string"), "a (66%)"),
        (pl.Series(["a", None, "a", None, None]), "a (66%)"),
        (pd.DataFrame({"x": [7, None, 7, None, None]}), "7 (66%)"),
        (np.ma.masked_equal([7, 0, 7, 0, 0], 0), "7 (66%)"),
        ([True, True, True, None, None], "True (100%)"),
        (pd.Categorical([0.5, 0.5, 1.5, None, None]), "0.5 (66%)"),
        ([0.5, np.inf, 1.5, None, None], "median 1.5"),
        (pd.to_datetime(["2020-03-01"] * 3 + [None] * 2), "2020-03-01 (100%)"),
    ],
)
def test_annotations_of_every_type_with_blanks(values, expected):
    assert texts_of(PAIRS, annotate=values, max_leaves=2) == ["2 rows", f"3 rows · {expected}"]


def test_the_legend_of_a_quantity_and_of_many_categories():
    legend = TREE.plot(annotate=np.arange(300), ax=new_axes()).get_legend()
    assert list(legend_of(legend)) == [f"{low} to {low + 49}" for low in range(0, 300, 50)]
    legend = legend_of(TREE.plot(annotate=TREE.names, ax=new_axes()).get_legend())
    assert (list(legend)[-1], len(set(legend.values()))) == ("280 more", 21)


def test_noise_does_not_hide_the_clusters():
    stragglers = 1000 + 50 * np.arange(100.0) ** 1.5
    tree = fl.agglomerate(line(*range(20), *range(30, 60), *stragglers), "single")
    ax = tree.plot(labels=np.repeat([0, 1, -1], [20, 30, 100]), max_leaves=2, ax=new_axes())
    assert sorted(tick_texts(ax.yaxis)) == ["#0 · 20 rows", "#1 · 30 rows"]
    assert "not shown: 100 rows in no cluster" in ax.get_title("left")
    assert np.concatenate(ax.collections[0].get_segments())[:, 0].max() == 11


@pytest.mark.parametrize("seed", range(5))
def test_any_labels_account_for_every_row_that_has_one(seed):
    rng = np.random.default_rng(seed)
    labels = np.where(rng.random(300) < 0.2 * seed, -1, rng.integers(3, size=300))
    texts = texts_of(TREE, labels=labels, max_leaves=25)
    assert (len(texts), sum(map(size_in, texts))) == (25, np.count_nonzero(labels >= 0))
    assert all(labels[int(re.search(r"item(\d+)", text)[1])] >= 0 for text in texts)


def test_a_tree_with_no_cluster_is_still_drawn():
    labels = [-1] * 5
    assert texts_of(PAIRS, labels=labels, max_leaves=2) == ["2 rows", "3 rows"]
    grid = fl.plot_heatmap(X[:5], PAIRS, labels=labels)
    assert list(legend_of(grid.figure.legends[0])) == ["none (5)"]


def test_the_axis_starts_near_the_lowest_merge_shown():
    ax = chain(1000).plot(height=5, max_leaves=11, ax=new_axes())
    assert 989 < ax.get_xlim()[0] < 990
    assert not ax.lines  # the cut is far below
    assert PAIRS.plot(ax=new_axes()).get_xlim()[0] >= 0


@pytest.mark.parametrize("orientation", ["right", "left", "top", "bottom"])
def test_the_root_is_on_the_side_asked_for_and_the_strip_opposite(orientation):
    ax = PAIRS.plot(2, annotate=list("aabbc"), orientation=orientation)
    ax.figure.draw_without_rendering()
    is_upright = orientation in ("top", "bottom")
    axis, sign = int(is_upright), 1 if orientation in ("right", "top") else -1
    lines, strip = ax.collections
    corners = np.concatenate(lines.get_segments())
    root, tip = (
        ax.transData.transform(corners[f(corners[:, axis])]) for f in (np.argmax, np.argmin)
    )
    bars = strip.get_transform().transform(np.concatenate([p.vertices for p in strip.get_paths()]))
    labels = (ax.xaxis if is_upright else ax.yaxis).get_ticklabels()
    texts = np.concatenate([label.get_window_extent().get_points() for label in labels])
    assert (sign * texts[:, axis]).max() < (sign * bars[:, axis]).min()
    assert (sign * bars[:, axis]).max() < sign * tip[axis] < sign * root[axis]
    assert [label.get_text()[0] for label in labels] == list(map(str, PAIRS.leaves()))


def test_heights_on_earth():
    tree = fl.agglomerate(np.radians([[0, 0], [0, 1], [0, 10]]), "single", "haversine")
    ax = tree.plot(height=np.radians(2), unit="km", ax=new_axes())
    assert ax.get_xlabel() == "merge height (km)"
    assert ax.lines[0].get_xdata()[0] == pytest.approx(222.39, abs=0.01)
    assert np.max(ax.collections[0].get_segments()) == pytest.approx(1000.75, abs=0.01)


def test_names_and_values_are_drawn_as_they_are():
    tree = fl.agglomerate(pd.DataFrame(X[: len(AWKWARD_NAMES)], AWKWARD_NAMES))
    assert texts_of(tree) == [AWKWARD_NAMES[leaf] for leaf in tree.leaves()]
    ax = tree.plot(annotate={"$_$": AWKWARD_NAMES})
    assert list(legend_of(ax.get_legend())) == AWKWARD_NAMES
    assert render(ax).startswith(b"\x89PNG")


def test_control_characters_leave_an_svg_readable():
    tree = fl.Dendrogram(PAIRS.Z, ["a\0b", "c\x1b", "d\ne", "\ud800", "--> " + "x" * 999])
    assert ElementTree.fromstring(render(tree.plot(), "svg")).tag.endswith("svg")


@pytest.mark.parametrize("build", [chain, lambda n: fl.agglomerate(np.ones((n, 3)))])
def test_a_deep_tree_is_drawn_by_its_top(build):
    tree = fl.Dendrogram(build(100_000).Z, range(100_000))
    texts = texts_of(tree, 3, max_leaves=20)
    assert (len(texts), sum(map(size_in, texts))) == (20, 100_000)


def test_tips_too_many_to_name_leave_the_clusters_their_numbers():
    tree = fl.agglomerate(sample("blobs", 500, 2), "ward")
    ax, labels = tree.plot(12, max_leaves=500, ax=new_axes()), tree.cut(12)
    under = labels[tree.leaves()[ax.get_yticks().astype(int)]]
    assert len(under) > 8
    assert tick_texts(ax.yaxis) == [f"#{j} · {np.bincount(labels)[j]} rows" for j in under]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"k": 2, "labels": [0] * 5}, "labels or k, not both"),
        ({"labels": [0] * 4}, "each of the 5 rows"),
        ({"annotate": [0] * 4}, "annotate must hold 5 values"),
        ({"annotate": "state"}, "values, not its name"),
        ({"annotate": {"a": [0] * 5, "b": [0] * 5}}, "one column"),
        ({"orientation": "up"}, "right, left, top, bottom"),
        ({"unit": "km"}, "haversine"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        PAIRS.plot(**keywords)
