"""The three commands."""

import json
import math
import re
from argparse import Namespace
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fastlinkage as fl
from fastlinkage._api.cost_plot import plot_radii
from fastlinkage._input.edge_list import EdgeList
from fastlinkage._input.metrics import resolve_metric
from fastlinkage._input.precomputed import InfiniteDistanceError
from fastlinkage._util.types import Indices
from fastlinkage.cli import _output
from fastlinkage.cli._geography import Length
from fastlinkage.cli._preparation import distance_range, prepared
from fastlinkage.cli._reader import read
from fastlinkage.cli._sheet import Source
from fastlinkage.cli._summary import Facts, cost_facts, input_facts, summary


@dataclass
class Work:
    """One run: what it clusters, and what it has found so far."""

    options: Namespace
    source: Source
    X: Any
    keywords: dict[str, Any]  # for every call of the library
    facts: Facts
    limit: float | None  # the threshold or the radius, as the library takes it
    scale: float  # from the library's distances to those in the user's unit
    files: dict[Path, bytes] = field(default_factory=dict)

    @property
    def suffix(self) -> str:
        return self.options.output.suffix.lower() if self.options.output else ""

    @property
    def shows_facts(self) -> bool:
        return bool(self.options.json or not self.options.quiet)

    @property
    def tree_keywords(self) -> dict[str, Any]:
        missing = math.inf if self.options.missing is None else self.options.missing
        return {"method": self.options.method, "missing": missing, **self.keywords}

    def require_all_pairs(self, purpose: str) -> None:
        if isinstance(self.X, EdgeList):
            raise ValueError(f"{purpose} needs the distance of every pair, but the file lacks some")

    def picture(self, ax: Any, path: Path) -> bytes:
        return _output.picture_bytes(ax, path, self.facts["notes"])

    def result(self, columns: _output.Columns, **details: Any) -> bytes:
        if not self.options.json:
            return _output.table_bytes(columns, self.suffix)
        text = json.dumps({**self.facts, **details}, ensure_ascii=False)
        if any(row[2] == math.inf for row in details.get("linkage", ())):
            # JSON has no infinity, but its readers take this for one.
            text = re.sub(
                r'"(?:[^"\\]|\\.)*"|(Infinity)', lambda m: "1e999" if m[1] else m[0], text
            )
        return text.encode() + b"\n"


def run(options: Namespace) -> None:
    paths = [options.output, options.plot, getattr(options, "plot_costs", None)]
    _output.check_targets([path for path in paths if path is not None], options.file)
    if options.metric not in (None, "precomputed"):
        options.metric = resolve_metric(options.metric, {}).name
    if options.metric == "gower":
        # Reading only the numbers would drop the columns that it is chosen for.
        raise ValueError(
            "--metric gower needs the types of a frame's columns: "
            'in Python, pass the frame with metric="gower"'
        )
    option = "radius" if options.command == "centers" else "threshold"
    length: Length | None = getattr(options, option)
    limit = None if length is None else length.checked(options.metric, f"--{option}")

    source = read(options)
    X, metric = prepared(source, options)
    keywords = {"metric": metric, "n_jobs": options.jobs, "progress": options.progress}
    facts = input_facts(source, metric, options.standardize)
    work = Work(options, source, X, keywords, facts, limit, length.per_radian if length else 1)
    if metric == "haversine":
        facts["unit"] = (length and length.unit) or "radians"
    if source.columns is None and work.shows_facts:
        facts["range"] = distance_range(source.values)
    result = {"cluster": _cluster, "tree": _tree, "centers": _centers}[options.command](work)
    if options.output:
        work.files[options.output] = result
    _output.write_files(work.files)
    if not options.output:
        _output.write_standard_output(result)
    _output.report(summary(facts, options.quiet))


def _objective(method: str) -> str:
    return "discrete_radius" if method in ("minimax", "discrete_radius") else "diameter"


def _grow_tree(work: Work) -> fl.Dendrogram:
    options = work.options
    tree = fl.agglomerate(work.X, optimal_ordering=options.optimal_order, **work.tree_keywords)
    tree.names = work.source.names
    if options.plot:
        work.files[options.plot] = _tree_picture(work, tree, options.plot)
    if options.plot_costs:
        work.require_all_pairs("--plot-costs")
        ax = fl.plot_costs(work.X, tree, objective=_objective(options.method), **work.keywords)
        if (scale := work.scale) != 1:
            ax.set_ylabel(f"{ax.get_ylabel()} (radians)")
            in_unit = ax.secondary_yaxis(
                "right", (partial(np.multiply, scale), partial(np.multiply, 1 / scale))
            )
            in_unit.set_ylabel(work.facts["unit"])
        work.files[options.plot_costs] = work.picture(ax, options.plot_costs)
    return tree


def _in_unit(work: Work, tree: fl.Dendrogram) -> fl.Dendrogram:
    return tree if work.scale == 1 else fl.Dendrogram(tree.Z * (1, 1, work.scale, 1), tree.names)


def _tree_picture(work: Work, tree: fl.Dendrogram, path: Path) -> bytes:
    options, height = work.options, None if work.limit is None else work.limit * work.scale
    ax = _in_unit(work, tree).plot(options.k, height=height, max_leaves=options.max_leaves)
    if "unit" in work.facts:
        ax.set_xlabel(f"{ax.get_xlabel()} ({work.facts['unit']})")
    return work.picture(ax, path)


def _certify(work: Work, labels: Indices, objective: str, cost: float | None = None) -> None:
    """Add the sizes to the facts; and the certificate, if there is one and it will be shown."""
    sizes = np.bincount(labels).tolist()
    work.facts.update(k=len(sizes), sizes=sizes)
    if work.shows_facts and not isinstance(work.X, EdgeList):
        with suppress(InfiniteDistanceError):
            proof = fl.certify(work.X, labels, objective, **work.keywords)
            proof = proof if cost is None else replace(proof, cost=cost, upper_bound=cost)
            work.facts.update(cost_facts(proof, work.scale))


def _cluster(work: Work) -> bytes:
    options = work.options
    if options.plot or options.plot_costs:
        labels = _grow_tree(work).cut(options.k, height=work.limit)
    else:
        labels = fl.cluster(work.X, options.k, threshold=work.limit, **work.tree_keywords).labels
    work.facts["method"] = options.method
    _certify(work, labels, _objective(options.method))
    names, clusters = work.source.names.tolist(), labels.tolist()
    return work.result({"name": names, "cluster": clusters}, names=names, labels=clusters)


def _tree(work: Work) -> bytes:
    options, tree = work.options, _grow_tree(work)
    Z = _in_unit(work, tree).Z
    work.facts.update(method=options.method, height=float(Z[:, 2].max(initial=0)))
    if work.suffix in _output.PICTURE_SUFFIXES:
        return _tree_picture(work, tree, options.output)
    if options.newick or work.suffix in _output.NEWICK_SUFFIXES:
        return _in_unit(work, tree).to_newick().encode() + b"\n"
    left, right, size = Z[:, [0, 1, 3]].T.astype(np.int64).tolist()
    columns: _output.Columns = {
        "left": left,
        "right": right,
        "height": Z[:, 2].tolist(),
        "size": size,
    }
    linkage = list(zip(*columns.values(), strict=True))
    return work.result(columns, names=work.source.names.tolist(), linkage=linkage)


def _centers(work: Work) -> bytes:
    options, names = work.options, work.source.names.tolist()
    work.require_all_pairs("centers")
    for name in options.start or ():
        if names.count(name) != 1:
            raise ValueError(f"--start must name one row, but {names.count(name)} are {name!r}")
    start = [names.index(name) for name in options.start or ()] or [0]
    found = fl.gonzalez(work.X, options.k, radius=work.limit, start=start, **work.keywords)
    # The cost is that of these centres, though a cluster may have a more central member.
    _certify(work, found.labels, "discrete_radius", found.radius)
    if options.plot:
        ax = plot_radii(work.scale * found.radii)
        if "unit" in work.facts:
            ax.set_ylabel(f"{ax.get_ylabel()} ({work.facts['unit']})")
        work.files[options.plot] = work.picture(ax, options.plot)

    centers, sizes = [names[row] for row in found.centers], work.facts["sizes"]
    labels, radii = found.labels.tolist(), (work.scale * found.radii).tolist()
    distances = (work.scale * found.distances).tolist()
    columns: _output.Columns = {"name": centers, "size": sizes, "radius": radii}
    if options.assign:
        columns = {"name": names, "center": [centers[k] for k in labels], "distance": distances}
    return work.result(
        columns,
        names=names,
        centers=found.centers.tolist(),
        radii=radii,
        labels=labels,
        distances=distances,
    )
