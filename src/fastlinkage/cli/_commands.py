"""A run from start to end, and the commands that cluster."""

import math
import sys
import warnings
from argparse import Namespace
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import fastlinkage as fl
from fastlinkage._api.linkage import tree_up_to
from fastlinkage._dendrogram.cuts import copies_first, without_small
from fastlinkage._dendrogram.linkage_order import with_merges_in_order
from fastlinkage._input.arrays import Table
from fastlinkage._input.edge_list import EdgeList
from fastlinkage._input.graph import Graph
from fastlinkage._input.metrics import resolve_metric
from fastlinkage._input.metrics.codes import MostlyBlankWarning
from fastlinkage._input.questions import check_question
from fastlinkage._util.types import Indices
from fastlinkage.cli import _output, _pictures
from fastlinkage.cli._arrow import as_text, without
from fastlinkage.cli._assignment import assign, read_for_assignment
from fastlinkage.cli._benchmark import benchmark
from fastlinkage.cli._centers import pick_centers
from fastlinkage.cli._centrality import all_centers, distances_to_centers
from fastlinkage.cli._doubts import note_what_may_mislead, question_features
from fastlinkage.cli._geography import check_lengths
from fastlinkage.cli._output import Content
from fastlinkage.cli._preparation import distance_range, transposed
from fastlinkage.cli._reading import read, read_tree
from fastlinkage.cli._reading.lookup import only
from fastlinkage.cli._reading.sheet import Source
from fastlinkage.cli._results import clustered_rows
from fastlinkage.cli._sites import pick_sites
from fastlinkage.cli._summary import add_clusters, add_cost, add_levels, input_facts, summary
from fastlinkage.cli._tracking import read_last_run, track
from fastlinkage.cli._work import Work

_MAX_K = 20
_WELL_SUPPORTED = 0.95


def run(options: Namespace) -> None:
    paths = [options.output, options.plot, options.plot_costs, options.heatmap, options.map]
    others = options.to, options.previous, options.sites, options.existing
    inputs = [*(options.files or [options.file]), *filter(None, others)]
    targets = [path for path in (*paths, options.changes) if path is not None]
    _output.check_targets(targets, inputs)
    # Tanimoto's distance is Jaccard's, but for its check that the values are bits.
    if options.metric not in (None, "precomputed", "tanimoto"):
        options.metric = resolve_metric(options.metric, {}).name
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MostlyBlankWarning)
        work, result = _done(options)
    notes = [_as_note(warning.message) for warning in caught]
    work.facts["notes"] += list(dict.fromkeys(notes))
    if options.output:
        work.files[options.output] = result
    _output.write_files(work.files)
    if not options.output:
        assert isinstance(result, bytes)
        _output.write_standard_output(result)
    _output.report(summary(work.facts, options))


def _done(options: Namespace) -> tuple[Work, Content]:
    if options.command == "assign":
        work, clustered = read_for_assignment(options)
        return work, assign(work, clustered)
    if options.command == "cut":
        return _cut(options)
    work = _read(options)
    if work.source.has_sites or options.sites or options.existing:
        return work, pick_sites(work)
    commands = {"cluster": _cluster, "tree": _tree, "centers": pick_centers, "benchmark": benchmark}
    return work, commands[options.command](work)


def _as_note(warning: Warning | str) -> str:
    if isinstance(warning, MostlyBlankWarning):
        return str(warning.args[0].for_command())
    return str(warning)


def _read(options: Namespace) -> Work:
    check_lengths(options)
    source = transposed(read(options)) if options.transpose else read(options)
    question_features(source, options)
    work = Work.of(source, options)
    if not (source.has_sites or options.sites):
        _check_k(options, work.source.size)
    note_what_may_mislead(source, work.metric, options.standardize)
    work.facts = input_facts(source, work.metric, options)
    if source.columns is None and work.shows_facts:
        work.facts["range"] = distance_range(source.values)
    _refuse_idle_options(work)
    _pictures.check_pictures(work)
    return work


def _refuse_idle_options(work: Work) -> None:
    """Refuse the options that would change nothing for what the file holds."""
    options, source = work.options, work.source
    if options.certify:
        work.require_all_pairs("--certify")
    is_listed = isinstance(work.X, EdgeList)
    if is_listed and options.method == "butina" and work.missing not in ("ignore", math.inf):
        raise ValueError(
            "--method butina never joins a pair that a list lacks: leave out --missing"
        )
    has_columns = source.sheet or (source.columns and isinstance(source.values, np.ndarray))
    if options.profile and (source.columns is None or not has_columns):
        raise ValueError("--profile describes clusters by the columns of a table: leave it out")


def _check_k(options: Namespace, n: int) -> None:
    for k in (level.k for level in options.levels or [options]):
        if isinstance(k, int) and k > n:
            raise ValueError(f"-k {k} is more than the number of rows, {n}")


def _grown(work: Work) -> fl.Dendrogram:
    options, method = work.options, {"method": work.options.method}
    for level in (options.levels or [options]) if options.threshold else ():
        # A cut takes any height, even one that the metric never reaches.
        check_question(work.measured, threshold=level.threshold.measured)
    if options.method == "hdbscan":
        count = options.min_samples or options.min_size
        if count > work.source.size:
            raise ValueError(f"HDBSCAN needs {count} rows: lower --min-size or --min-samples")
        method = {"method": "single", "min_samples": count}
    tree = fl.agglomerate(
        work.X,
        optimal_ordering=bool(options.optimal_order),
        missing=work.missing,
        **method,
        **work.keywords,
    )
    tree.names = work.source.names
    return tree


def _grown_to_levels(work: Work) -> fl.Dendrogram:
    """The tree below the highest threshold, since no level needs the rest."""
    options = work.options
    if isinstance(work.measured, Graph) and not options.apart:
        return _grown(work)
    top = max(level.threshold.measured for level in options.levels)
    check_question(work.measured, threshold=top)
    apart = _origins(work) if options.apart else None
    with work.job() as job:
        return tree_up_to(work.measured, options.method, top, bool(options.strict), apart, job)


def _labels(work: Work, tree: fl.Dendrogram) -> Indices:
    """The cut that the options ask for, with a column for each level if there are several."""
    options = work.options
    if options.stable:
        return tree.stable_cut(options.min_size)
    if options.dynamic:
        return _dynamic_cut(work, tree)
    if options.k == "auto":
        work.require_all_pairs("-k auto")
        max_k = options.max_k or _MAX_K
        choice = fl.choose_k(work.X, tree, max_k, **work.keywords)
        options.k = choice.k
        work.facts["silhouettes"] = dict(
            zip(choice.ks.tolist(), choice.scores.tolist(), strict=True)
        )
        if choice.k == max_k:
            work.source.notes.append("the best k is the last that was tried: --max-k tries more")
    k, height = options.k, cast(Any, work.limit)
    if options.levels and k:
        k = [level.k for level in options.levels]
    elif options.levels:
        # The clusters that are kept apart join at infinite height.
        top = sys.float_info.max if getattr(options, "apart", None) else math.inf
        height = [min(level.threshold.measured, top) for level in options.levels]
    return tree.cut(
        k,
        height=height,
        strict=bool(options.strict),
        min_size=options.min_size,
        max_size=options.max_size,
    )


def _dynamic_cut(work: Work, tree: fl.Dendrogram) -> Indices:
    options = work.options
    shape = {"min_size": options.min_size}
    shape |= {} if options.deep_split is None else {"deep_split": int(options.deep_split)}
    if work.X is not None and not isinstance(work.X, EdgeList):
        return tree.dynamic_cut(work.X, **shape, **work.keywords)
    work.source.notes.append(
        "without the distance of every pair, --dynamic goes by the tree's heights alone, and "
        "leaves more rows in no cluster than it would on a table"
    )
    return tree.dynamic_cut(**shape)


def _cluster(work: Work) -> Content:
    options, tree, centers = work.options, None, None
    work.facts["method"] = options.method
    last = read_last_run(work) if options.previous else None
    is_drawn = options.plot or options.plot_costs or options.heatmap
    is_shaped = options.k == "auto" or options.method == "hdbscan" or options.dynamic
    if options.method == "butina":
        assert work.limit is not None
        is_flat = isinstance(work.X, Table) and work.X.is_flat_numbers
        found = fl.butina(work.X, work.limit, order="pdist" if is_flat else None, **work.keywords)
        labels = without_small(found.labels, options.min_size or 1)
        centers = found.centers[labels[found.centers] >= 0]
    elif options.levels and options.threshold and not is_shaped:
        labels = _labels(work, _grown_to_levels(work))
    elif is_drawn or is_shaped or options.levels or not (options.k or options.threshold):
        tree = _grown(work)
        labels = _labels(work, tree)
    else:
        labels = _flat(work)
    if last:
        track(work, last, labels)
    if options.levels:
        add_levels(work, labels)
        return clustered_rows(work, labels)
    if tree is not None:
        _pictures.draw_tree(work, tree, labels)
    add_clusters(work, labels, centers)
    if options.method not in ("hdbscan", "butina"):
        add_cost(work, labels, work.objective)
    if not (options.append or options.map):
        return clustered_rows(work, labels)
    centers = all_centers(work, labels) if centers is None else centers
    if options.map:
        _pictures.draw_map(work, labels, centers)
    return clustered_rows(work, labels, centers, distances_to_centers(work, labels, centers))


def _flat(work: Work) -> Indices:
    """The labels without a tree, since a threshold needs only the merges below it."""
    options = work.options
    return fl.cluster(
        work.X,
        options.k,
        threshold=work.limit,
        strict=bool(options.strict),
        method=options.method,
        missing=work.missing,
        min_size=options.min_size,
        max_size=options.max_size,
        apart=_origins(work) if options.apart else None,
        **work.keywords,
    ).labels


def _origins(work: Work) -> Any:
    """Each row's value in the column of --apart, with a null for a blank."""
    options, sheet, cells = work.options, work.source.sheet, work.source.origins
    if cells is None and sheet is None:
        raise ValueError("--apart needs a column of the rows that are clustered, and has none")
    if sheet is not None:
        cells = only(sheet, options.apart, "--apart").cells
    work.facts["apart"] = options.apart
    return without(cells, pc.is_in(cells, pa.array(["", *(options.na or ())])))


def _tree(work: Work) -> Content:
    options = work.options
    if options.bootstrap and (work.source.columns is None or work.metric == "haversine"):
        raise ValueError("--bootstrap resamples the columns of a table of features: leave it out")
    tree = _grown(work)
    is_cut = options.k or options.threshold or options.max_size or options.stable
    labels, Z = _labels(work, tree) if is_cut else None, tree.Z * (1, 1, work.scale, 1)
    support = {}
    if options.bootstrap:
        seed = options.seed or 0
        work.support = fl.support(work.X, tree, options.bootstrap, seed, **work.keywords)
        support = {"au": work.support.au, "bp": work.support.bp}
        work.facts["supported"] = int((work.support.au[:-1] >= _WELL_SUPPORTED).sum())
    work.facts.update(method=options.method, height=float(Z[:, 2].max(initial=0)))
    _pictures.draw_tree(work, tree, labels)
    if work.suffix in (*_output.PICTURE_SUFFIXES, ".html"):
        return _pictures.tree_picture(work, tree, labels, options.output)
    if options.newick or work.suffix in _output.NEWICK_SUFFIXES:
        scaled = fl.Dendrogram._built(Z, None, None, tree._copy_merges, tree.names)
        return scaled.to_newick(support=work.support).encode() + b"\n"
    if tree._copy_merges is not None:
        # Only by their order can a matrix say that the merges of equal rows are undone last.
        order = copies_first(len(Z), tree._copy_merges)
        Z = with_merges_in_order(Z, order)
        support = {title: values[order] for title, values in support.items()}
    left, right, size = Z[:, [0, 1, 3]].T.astype(np.int64)
    columns: dict[str, Any] = {"left": left, "right": right, "height": Z[:, 2], "size": size}
    if options.json:
        merges = list(zip(*(c.tolist() for c in columns.values()), strict=True))
        return work.json(names=work.source.names, linkage=merges, **support)
    return work.table(columns | support)


def _cut(options: Namespace) -> tuple[Work, Content]:
    tree = read_tree(options)
    _check_k(options, tree.n_leaves)
    names = None if tree.names is None else as_text([str(name) for name in tree.names])
    source = Source(None, tree.n_leaves, names)
    work = Work(options, source, None, None, {"rows": source.size, "notes": source.notes})
    tree.names = source.names
    labels = _labels(work, tree)
    if options.previous:
        track(work, read_last_run(work), labels)
    if options.levels:
        add_levels(work, labels)
    else:
        _pictures.draw_tree(work, tree, labels)
        add_clusters(work, labels)
    return work, clustered_rows(work, labels)
