"""What a run read and found, as facts for JSON and as lines for people."""

import math
from collections.abc import Iterator
from typing import Any

from fastlinkage._api.certify import Certificate
from fastlinkage.cli._sheet import Source, listed

Facts = dict[str, Any]


def input_facts(source: Source, metric: str | None, is_standardized: bool) -> Facts:
    return {
        "rows": source.size,
        "columns": source.columns,
        "name_column": source.name_column,
        "left_out": source.left_out,
        "standardized": is_standardized,
        "metric": metric or "euclidean",
        "notes": source.notes,
        **({} if source.n_pairs is None else {"pairs": source.n_pairs}),
    }


def cost_facts(proof: Certificate, scale: float) -> Facts:
    return {
        "objective": proof.objective,
        "cost": scale * proof.cost,
        "lower_bound": scale * proof.lower_bound,
        # JSON has no infinity.
        "ratio": proof.ratio if math.isfinite(proof.ratio) else None,
    }


def summary(facts: Facts, is_quiet: bool) -> str:
    """The notes bear on whether the result is right, so they are never left out."""
    topics = [("note", note) for note in facts["notes"]] if is_quiet else _topics(facts)
    return "\n".join(f"{topic + ':':<10}{text}" for topic, text in topics)


def _topics(facts: Facts) -> Iterator[tuple[str, str]]:
    columns, names = facts["columns"], facts["name_column"]
    yield "rows", f"{facts['rows']:,}" + (f", named by {names}" if names else "")
    if columns is None:
        n_pairs = facts["rows"] * (facts["rows"] - 1) // 2
        pairs = f"{facts['pairs']:,} of {n_pairs:,} pairs" if "pairs" in facts else None
        span = ", from {:.6g} to {:.6g}".format(*facts["range"]) if facts["range"] else ""
        yield "input", (f"the distances of {pairs}" if pairs else "a distance matrix") + span
    else:
        scaling = ", standardized" if facts["standardized"] else ""
        yield "columns", f"{len(columns):,}{scaling}: {listed(columns)}"
    if facts["left_out"]:
        yield "left out", listed([f"{name} ({why})" for name, why in facts["left_out"].items()])
    for note in facts["notes"]:
        yield "note", note
    method = f"{facts['method']} linkage" if "method" in facts else "farthest-point traversal"
    metric = "" if columns is None else f", {facts['metric']} distance"
    unit = f" {facts['unit']}" if "unit" in facts else ""
    scale = ", of 6,371 km each on Earth" if unit == " radians" else ""
    yield "method", method + metric + (f" in{unit}{scale}" if unit else "")
    if "height" in facts:
        yield "height", f"{facts['height']:.6g}{unit}"
    if "sizes" in facts:
        sizes = listed([str(size) for size in facts["sizes"]])
        yield "clusters", f"{facts['k']:,}, of size{'s' * (facts['k'] > 1)} {sizes}"
    if "cost" in facts:
        cost = f"{facts['objective'].replace('_', ' ')} {facts['cost']:.6g}{unit}"
        yield "cost", f"{cost}, {_bound(facts)}"


def _bound(facts: Facts) -> str:
    ratio = facts["ratio"]
    if ratio is None:
        return "with no lower bound above zero"
    if ratio == 1:
        return "certified to be the best possible"
    # Rounded up, so that the claim stays true.
    factor = math.ceil(100 * ratio) / 100
    return f"certified within {factor:.2f}x of the best (at least {facts['lower_bound']:.6g})"
