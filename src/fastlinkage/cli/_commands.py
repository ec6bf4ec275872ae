"""The three commands."""

import json
import sys
from argparse import Namespace
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

import fastlinkage as fl
from fastlinkage._api.cost_plot import plot_radii
from fastlinkage._input.arrays import Table
from fastlinkage._input.metrics import resolve_metric
from fastlinkage._util.types import Reals
from fastlinkage.cli import _output
from fastlinkage.cli._reader import read
from fastlinkage.cli._sheet import Source
from fastlinkage.cli._summary import Facts, cost_facts, input_facts, summary_lines


@dataclass
class Work:
    """One run: what it clusters, and what it has found so far."""

    options: Namespace
    source: Source
    table: Table
    keywords: dict[str, Any]  # for every call of the library
    facts: Facts
    files: dict[Path, bytes] = field(default_factory=dict)

    @property
    def suffix(self) -> str:
        return self.options.output.suffix.lower() if self.options.output else ""

    def picture(self, ax: Any, path: Path) -> bytes:
        return _output.picture_bytes(ax, path, self.facts["notes"])

    def result(self, columns: _output.Columns, **details: Any) -> bytes:
        if not self.options.json:
            return _output.table_bytes(columns, self.suffix)
        return json.dumps({**self.facts, **details}, ensure_ascii=False).encode() + b"\n"


def run(options: Namespace) -> None:
    paths = [options.output, options.plot, getattr(options, "plot_costs", None)]
    _output.check_targets([path for path in paths if path is not None], options.file)
    if options.metric not in (None, "precomputed"):
        options.metric = resolve_metric(options.metric, {}).name
    work = _prepared(read(options), options)
    result = {"cluster": _cluster, "tree": _tree, "centers": _centers}[options.command](work)
    if options.output:
        work.files[options.output] = result
    _output.write_files(work.files)
    if not options.output:
        # As bytes, so that names survive a locale that could not spell them.
        sys.stdout.buffer.write(result)
        sys.stdout.buffer.flush()
    if not options.quiet:
        print(*summary_lines(work.facts), sep="\n", file=sys.stderr)


def _prepared(source: Source, options: Namespace) -> Work:
    values, metric = source.values, options.metric
    if options.k is not None and options.k > len(source.names):
        raise ValueError(f"-k {options.k} is more than the number of rows, {len(source.names)}")
    if source.columns is None:
        if options.standardize or metric not in (None, "precomputed"):
            option = "--standardize" if options.standardize else f"--metric {metric}"
            raise ValueError(f"the file is a distance matrix, so {option} does not apply")
        metric = "precomputed"
    elif metric == "haversine":
        values = _radians(source, options)
    elif options.standardize:
        values = _standardized(values)
    table = Table(values, np.array(source.names, object), source.columns)
    keywords = {"metric": metric, "n_jobs": options.jobs, "progress": options.progress}
    return Work(options, source, table, keywords, input_facts(source, metric, options.standardize))


def _radians(source: Source, options: Namespace) -> Reals:
    if options.standardize or source.values.shape[1] != 2:
        raise ValueError("--metric haversine needs --columns LATITUDE,LONGITUDE, unstandardized")
    is_outside = (np.abs(source.values) > (90, 360)).any(axis=1)
    if is_outside.any():
        row = int(is_outside.argmax())
        raise ValueError(
            f"{source.names[row]!r} is at {source.values[row].tolist()}, but --metric haversine "
            "needs latitude and then longitude, in degrees"
        )
    source.notes.append("read as degrees; distances are in radians, of 6,371 km each on Earth")
    return np.radians(source.values, dtype=np.float64)


def _standardized(values: Reals) -> Reals:
    if not np.isfinite(values).all():
        return values  # the library names the cell
    # Brought near one first, so that the squares stay in range.
    exponents = np.frexp(np.abs(values, dtype=np.float64).max(axis=0))[1]
    scaled = np.ldexp(values, -exponents, dtype=np.float64)
    scaled -= scaled[0]  # exactly zero in a constant column, which its mean may not leave
    scaled -= scaled.mean(axis=0)
    spreads = scaled.std(axis=0)
    scaled /= np.where(spreads > 0, spreads, 1)
    return np.asarray(scaled)


def _objective(method: str) -> str:
    return "discrete_radius" if method in ("minimax", "discrete_radius") else "diameter"


def _grow_tree(work: Work) -> fl.Dendrogram:
    options = work.options
    tree = fl.agglomerate(
        work.table, options.method, optimal_ordering=options.optimal_order, **work.keywords
    )
    tree.names = work.table.names
    if options.plot:
        work.files[options.plot] = _tree_picture(work, tree, options.plot)
    if options.plot_costs:
        ax = fl.plot_costs(work.table, tree, objective=_objective(options.method), **work.keywords)
        work.files[options.plot_costs] = work.picture(ax, options.plot_costs)
    return tree


def _tree_picture(work: Work, tree: fl.Dendrogram, path: Path) -> bytes:
    options = work.options
    ax = tree.plot(options.k, height=options.threshold, max_leaves=options.max_leaves)
    return work.picture(ax, path)


def _cluster(work: Work) -> bytes:
    options = work.options
    if options.plot or options.plot_costs:
        labels = _grow_tree(work).cut(options.k, height=options.threshold)
    else:
        labels = fl.cluster(
            work.table,
            options.k,
            threshold=options.threshold,
            method=options.method,
            **work.keywords,
        ).labels
    proof = fl.certify(work.table, labels, _objective(options.method), **work.keywords)
    work.facts.update(method=options.method, **cost_facts(proof, np.bincount(labels).tolist()))
    names, clusters = work.source.names, labels.tolist()
    return work.result({"name": names, "cluster": clusters}, names=names, labels=clusters)


def _tree(work: Work) -> bytes:
    options, tree = work.options, _grow_tree(work)
    Z = tree.Z
    work.facts.update(method=options.method, height=float(Z[:, 2].max(initial=0)))
    if work.suffix in _output.PICTURE_SUFFIXES:
        return _tree_picture(work, tree, options.output)
    if options.newick or work.suffix in _output.NEWICK_SUFFIXES:
        return tree.to_newick().encode() + b"\n"
    left, right, size = Z[:, [0, 1, 3]].T.astype(np.int64).tolist()
    columns: _output.Columns = {
        "left": left,
        "right": right,
        "height": Z[:, 2].tolist(),
        "size": size,
    }
    linkage = list(zip(*columns.values(), strict=True))
    return work.result(columns, names=work.source.names, linkage=linkage)


def _centers(work: Work) -> bytes:
    options, names = work.options, work.source.names
    for name in options.start or ():
        if names.count(name) != 1:
            raise ValueError(f"--start must name one row, but {names.count(name)} are {name!r}")
    start = [names.index(name) for name in options.start or ()] or [0]
    found = fl.gonzalez(work.table, options.k, radius=options.radius, start=start, **work.keywords)
    sizes = np.bincount(found.labels).tolist()
    proof = fl.certify(work.table, found.labels, "discrete_radius", **work.keywords)
    # The cost is that of these centres, though a cluster may have a more central member.
    proof = replace(proof, cost=found.radius, upper_bound=found.radius)
    work.facts.update(cost_facts(proof, sizes))
    if options.plot:
        work.files[options.plot] = work.picture(plot_radii(found.radii), options.plot)

    centers = [names[row] for row in found.centers]
    labels, distances, radii = found.labels.tolist(), found.distances.tolist(), found.radii.tolist()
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
