"""Lists of pairs: two columns of names from one set, and the distance between them."""

import re
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fastlinkage._input.edge_list import EdgeList
from fastlinkage._input.kinds import Kind, diagonal_kind
from fastlinkage._input.rounding import RELATIVE_ROUNDING
from fastlinkage._util.types import Floats, Indices
from fastlinkage.cli._columns import chosen, read_numbers, reason_to_leave, words
from fastlinkage.cli._matrices import from_similarities
from fastlinkage.cli._sheet import EMPTY, ROW_NUMBERS, TEXT, Column, Sheet, Source

_DISTANCE = re.compile(r"(.* )?(d|dist|distances?|dissimilarity|divergence)( .*)?")
_SIMILARITY = re.compile(
    r"(.* )?(sim|similarity|score|p?ident(ity)?|ani|cor|corr|correlation|r|prob|probability|weight"
    r"|tanimoto|jaccard|cosine|overlap)( .*)?"
)
_SIDE = re.compile(
    r"\b(left|right|[lrabij]|from|to|source|target|src|dst|query|ref|reference|subject)\b"
    r"|(?<=[a-z ])[12]$"
)
_SAMPLE_ROWS = 20_000


def pair_list(sheet: Sheet, options: Namespace) -> Source | None:
    """The graph, if the table lists pairs; or the condensed distances, if it lists them all."""
    columns = chosen(sheet, options.pairs) if options.pairs else _pair_columns(sheet, options)
    if columns is None:
        return None
    if len(columns) != 3:
        raise ValueError("--pairs takes three columns: the two names, and their distance")
    left, right, measure = columns
    ends, labels = _numbered_ends(left.cells, right.cells)
    if (blank := labels.index("").as_py()) >= 0:
        row, side = np.argwhere(ends == blank)[0].tolist()
        raise ValueError(f"{sheet.cell(row, columns[side])} is empty, so its pair lacks a name")
    values = read_numbers(sheet, [measure], options.decimal, options.missing is not None)[:, 0]
    left_out = {column.label: "not chosen" for column in sheet.columns if column not in columns}
    names = f"{left.label} and {right.label}"
    source = Source(None, len(labels), labels, None, names, left_out, sheet.notes)
    title = words(measure.title or "")
    is_alike = _SIMILARITY.fullmatch(title) and not _DISTANCE.fullmatch(title)
    return graph_of(source, ends, values, options, measure.label if is_alike else None)


def _numbered_ends(left: Any, right: Any) -> tuple[Indices, Any]:
    """Each pair as two numbers, which count the names in the order that they first appear."""
    parts = [
        cells.combine_chunks() if hasattr(cells, "chunks") else cells for cells in (left, right)
    ]
    in_turn = np.arange(2 * len(left)).reshape(2, -1).T.ravel()
    coded = pa.concat_arrays(parts).take(in_turn).dictionary_encode()
    return coded.indices.to_numpy().astype(np.int64).reshape(-1, 2), coded.dictionary


def _pair_columns(sheet: Sheet, options: Namespace) -> list[Column] | None:
    is_asked = options.pairs is not None
    if not is_asked and options.names:
        return None
    # Two names, and a few measures of each pair, after any row numbers.
    reasons = {column: reason_to_leave(sheet, column) for column in sheet.columns[:30]}
    columns = [c for c, why in reasons.items() if why != EMPTY and not c.vector]
    if len(columns) > 3 and reasons[columns[0]] == ROW_NUMBERS:
        del columns[0]
    measures = [column for column in columns[2:] if reasons[column] is None]
    if options.columns:
        measures = [column for column in chosen(sheet, options.columns) if column in columns[2:]]
        if len(measures) != 1 or len(chosen(sheet, options.columns)) == 2:
            return None
    if not measures:
        if is_asked:
            raise ValueError("--pairs needs two columns of names, and then one of numbers")
        return None
    left, right = columns[:2]
    titles = {column: words(column.title or "") for column in columns}
    titled = [
        c for title in (_DISTANCE, _SIMILARITY) for c in measures if title.fullmatch(titles[c])
    ]
    if options.similarity is not None:
        titled.sort(key=lambda column: bool(_DISTANCE.fullmatch(titles[column])))
    found = [left, right, (titled or measures)[0]]
    if is_asked:
        return found
    n_texts = sum(reasons[column] == TEXT for column in (left, right))
    stems = [_SIDE.sub("", titles[column]).strip() for column in (left, right)]
    are_twins = stems[0] == stems[1] and titles[left] != titles[right] and bool(titled)
    if n_texts < 2 and not are_twins and not (n_texts == 0 and len(columns) == 3):
        return None
    sides = [_top(column, n_texts > 0) for column in (left, right)]
    if sides[0] is None or sides[1] is None:
        return None
    firsts, seconds = set(sides[0]), set(sides[1])
    shared = len(firsts & seconds) / min(len(firsts), len(seconds))
    pairs = set(zip(*sides, strict=True))
    is_clear = len(measures) == 1 or bool(titled) or left.title is None
    if n_texts == 2 or are_twins:
        is_likely = shared >= 0.5 or (are_twins and shared > 0)
        is_possible = is_likely or are_twins or (shared > 0 and len(columns) == 3)
        if len(columns) > 3 and not titled and 2 * len(pairs) <= len(sides[0]):
            return None  # journeys or matches, between a few places or teams
    else:
        # Numbered items. Unlike the points of a grid, pairs come one way, or both ways alike.
        is_one_way = all(a <= b for a, b in pairs) or all(a >= b for a, b in pairs)
        is_listed = shared >= 0.5 and len(pairs) == len(sides[0]) > max(len(firsts), len(seconds))
        own = [k for k, (a, b) in enumerate(zip(*sides, strict=True)) if a == b]
        own_values = set(found[2].cells.take(own).to_pylist()) if is_listed and own else set()
        is_mirrored = all((b, a) in pairs for a, b in list(pairs)[:99]) and len(own_values) < 2
        is_possible = is_listed and (bool(titled) or (is_one_way and len(pairs) > 5) or is_mirrored)
        is_likely = False
    is_told = options.has_distances and sheet.size != len(sheet.columns)
    if (is_likely and is_clear) or (is_possible and is_told and is_clear):
        return found
    if is_possible and options.metric is None and not options.columns:
        raise ValueError(
            f"{left.label} and {right.label} may name pairs. If {found[2].label} is their "
            f"distance, pass --pairs {sheet.choice(*found)}. If each "
            "row is an item, pass --metric euclidean"
        )
    return None


def _top(column: Column, as_text: bool) -> list[Any] | None:
    """The first names; or None, if they should be whole numbers but are not."""
    if as_text:
        return list(column.cells[:_SAMPLE_ROWS].to_pylist())
    top = column.cells[:_SAMPLE_ROWS].to_pylist() if column.values is None else column.values
    try:
        values = np.array(top[:_SAMPLE_ROWS], float)
    except ValueError:
        return None
    return values.tolist() if (values == values.round()).all() else None


def graph_of(
    source: Source, ends: Indices, values: Floats, options: Namespace, alike: str | None = None
) -> Source:
    """`alike` is the title of the values, if it is one that similarities have."""
    is_present = np.isfinite(values)
    ends, values = np.sort(ends[is_present]), values[is_present].astype(float)
    is_own = ends[:, 0] == ends[:, 1]
    own = values[is_own]
    if options.similarity is None and len(own):
        kind = diagonal_kind(own, values.dtype, values.min(), values.max())
        if kind is not Kind.DISTANCES and own.any():
            top = "" if kind is Kind.SIMILARITIES else f" {values.max()}"
            raise ValueError(
                f"it puts an item at {own.max():g} from itself. If its values are similarities, "
                f"pass --similarity{top}"
            )
    elif options.similarity is None and alike and options.metric is None:
        high = values.max(initial=0)
        raise ValueError(
            f"its pairs have a value titled {alike!r}. If a greater one means more alike, pass "
            f"--similarity {next((top for top in (1, 100) if high <= top), high)}. If it is a "
            "distance, pass --metric precomputed"
        )
    ends, values = ends[~is_own], from_similarities(values[~is_own], own, source, options)

    n = source.size
    keys, firsts, pairs = np.unique(ends[:, 0] * n + ends[:, 1], True, True)
    lengths = (
        np.bincount(pairs, values) / np.bincount(pairs) if options.symmetrize else values[firsts]
    )
    is_bad = values < 0
    if not options.symmetrize:
        is_bad |= abs(values - lengths[pairs]) > RELATIVE_ROUNDING * values.max(initial=0)
    for row in np.flatnonzero(is_bad)[:1]:
        pair = "{!r} and {!r}".format(*source.names[ends[row]])
        if values[row] < 0:
            raise ValueError(
                f"{pair} are {values[row]:g} apart, but no distance is negative. If these are "
                "correlations, pass --similarity 1"
            )
        raise ValueError(
            f"{pair} are both {lengths[pairs[row]]:g} and {values[row]:g} apart. To give each "
            "pair its mean, pass --symmetrize"
        )
    is_whole = len(keys) == n * (n - 1) // 2 > 0
    graph = lengths if is_whole else EdgeList(n, ends[firsts], lengths, source.names)
    return replace(source, values=graph, n_pairs=len(keys))
