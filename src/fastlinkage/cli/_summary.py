"""What a run read and found, as facts for JSON and as lines for people."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from fastlinkage._api.certify import Certificate
from fastlinkage.cli._sheet import Source

Facts = dict[str, Any]

_MOST_LISTED = 16


def input_facts(source: Source, metric: str | None, is_standardized: bool) -> Facts:
    return {
        "rows": len(source.names),
        "columns": source.columns,
        "name_column": source.name_column,
        "left_out": source.left_out,
        "standardized": is_standardized,
        "metric": metric or "euclidean",
        "notes": source.notes,
    }


def cost_facts(proof: Certificate, sizes: Sequence[int]) -> Facts:
    return {
        "k": proof.k,
        "sizes": sizes,
        "objective": proof.objective,
        "cost": proof.cost,
        "lower_bound": proof.lower_bound,
        # JSON has no infinity.
        "ratio": proof.ratio if math.isfinite(proof.ratio) else None,
    }


def summary_lines(facts: Facts) -> Iterator[str]:
    for topic, text in _topics(facts):
        yield f"{topic + ':':<10}{text}"


def _topics(facts: Facts) -> Iterator[tuple[str, str]]:
    columns, names = facts["columns"], facts["name_column"]
    yield "rows", f"{facts['rows']:,}" + (f", named by {names}" if names else "")
    if columns is None:
        yield "input", "a distance matrix"
    else:
        scaling = ", standardized" if facts["standardized"] else ""
        yield "columns", f"{len(columns):,}{scaling}: {_listed(columns)}"
    if facts["left_out"]:
        yield "left out", _listed([f"{name} ({why})" for name, why in facts["left_out"].items()])
    for note in facts["notes"]:
        yield "note", note
    method = f"{facts['method']} linkage" if "method" in facts else "farthest-point traversal"
    yield "method", method + ("" if columns is None else f", {facts['metric']} distance")
    if "height" in facts:
        yield "height", f"{facts['height']:.6g}"
    if "cost" in facts:
        sizes = _listed([str(size) for size in facts["sizes"]])
        yield "clusters", f"{facts['k']:,}, of size{'s' * (facts['k'] > 1)} {sizes}"
        yield "cost", f"{facts['objective'].replace('_', ' ')} {facts['cost']:.6g}, {_bound(facts)}"


def _bound(facts: Facts) -> str:
    ratio = facts["ratio"]
    if ratio is None:
        return "with no lower bound above zero"
    if ratio == 1:
        return "certified to be the best possible"
    # Rounded up, so that the claim stays true.
    factor = math.ceil(100 * ratio) / 100
    return f"certified within {factor:.2f}x of the best (at least {facts['lower_bound']:.6g})"


def _listed(items: Sequence[str]) -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[:6], f"... {len(items) - 8:,} more ...", *items[-2:]]
    return ", ".join(items)
