"""Time every function on every kind of input, through every interface, to find what is slow.

python -m asv_benchmarks.sweep [PATTERN ...] [--sets NAME ...] [--rows 200 10000] [--skip N]

Each cell is set against a peer, or else its nearest sibling, and against itself on one thread.
"""

import argparse
import contextlib
import io
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import dask.array as da
import fastcluster
import numpy as np
from scipy import sparse
from scipy.spatial import distance
from sklearn.metrics import silhouette_samples

import fastlinkage as fl
import fastlinkage.dask as fld
from fastlinkage import cli, estimators, hierarchy
from fastlinkage._agglomerative.methods import METHODS

from .benchmarks.datasets import MissingData
from .sweep_inputs import SETS, Input

MAX_TIMES_A_SIBLING, MIN_GAIN = 5, 1.7
# No user waits for a call that takes this much longer than its sibling.
UNNOTICED_SECONDS = 0.01
# The peers measure wider rows so slowly that they would take most of the sweep.
MAX_WORK_FOR_PEERS = 2e9
METRICS_OF_PEERS = ("euclidean", "cityblock", "canberra", "cosine", "hamming", "precomputed")
MAX_FOR_ALL_PAIRS = 30_000
N_CLUSTERS, N_SOURCES = 20, 3
SINGLE, COMPLETE = "linkage single", "linkage complete"

Call = Callable[[], Any]


class Cell(NamedTuple):
    name: str
    call: Call
    sibling: str
    peer: Call | None = None


class Trial:
    """The calls on one input. Its complete linkage gives them their labels and their threshold."""

    def __init__(self, given: Input, folder: Path) -> None:
        self.given, self.folder = given, folder
        self.X, self.n, self.metric = given.X, given.n, given.metric
        self.is_rows = given.metric != "precomputed"
        self.is_plain = isinstance(given.X, np.ndarray) and not given.options
        self.is_euclidean = given.metric in ("euclidean", "precomputed")
        self.tree = self.call(fl.agglomerate, "complete")()
        self.labels = self.tree.cut(N_CLUSTERS)
        heights = self.tree.Z[:, 2]
        self.height = float(np.quantile(heights[heights > 0], 0.25, method="lower"))

    def call(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Call:
        X = options.pop("X", self.X)
        return partial(function, X, *arguments, metric=self.metric, **self.given.options, **options)

    def peer(self, function: Callable[..., Any], *arguments: Any) -> Call | None:
        if not self.is_plain or self.metric not in METRICS_OF_PEERS:
            return None
        work = self.X.size * (self.n if self.is_rows else 1)
        return self.call(function, *arguments) if work <= MAX_WORK_FOR_PEERS else None

    def cells(self) -> Iterator[Cell]:
        yield from self.trees()
        yield from self.flat_clusterings()
        yield from self.measures()
        if self.is_rows:
            yield from self.new_rows()
        if self.is_rows and not sparse.issparse(self.X):
            yield from self.estimators()
        if self.is_plain:
            yield from self.drop_in()
        if self.is_plain and self.is_rows:
            yield from self.over_dask()
        if self.is_rows and isinstance(self.metric, str) and self.metric != "haversine":
            yield from self.commands()

    @property
    def common_methods(self) -> list[str]:
        return ["single", "complete", "average"] + ["ward"] * self.is_euclidean

    def trees(self) -> Iterator[Cell]:
        for name, method in METHODS.items():
            if self.is_euclidean or not method.needs_euclidean:
                peer = None if method.has_prototypes else self.peer(fastcluster.linkage, name)
                yield Cell(f"linkage {name}", self.call(fl.linkage, name), COMPLETE, peer)
                flat = self.call(fl.cluster, threshold=self.height, method=name)
                yield Cell(f"threshold {name}", flat, f"linkage {name}")
        yield Cell("minimum_spanning_tree", self.call(fl.minimum_spanning_tree), SINGLE)
        yield Cell("min_samples", self.call(fl.linkage, "single", min_samples=10), SINGLE)

    def flat_clusterings(self) -> Iterator[Cell]:
        sources = np.arange(self.n) % N_SOURCES
        for name in ("single", "complete", "average"):
            apart = self.call(fl.cluster, threshold=self.height, method=name, apart=sources)
            yield Cell(f"apart {name}", apart, f"threshold {name}")
        yield Cell("threshold_graph", self.call(fl.threshold_graph, self.height), SINGLE)
        order = {} if self.is_rows else {"order": "pdist"}
        yield Cell("butina", self.call(fl.butina, self.height, **order), SINGLE)
        yield Cell("cover", self.call(fl.cover, self.height, time_limit=0), COMPLETE)
        yield Cell("gonzalez", self.call(fl.gonzalez, self.n // 20), SINGLE)
        yield Cell("gonzalez few", self.call(fl.gonzalez, 5), "gonzalez")
        yield Cell("dynamic_cut", partial(self.tree.dynamic_cut, self.X), COMPLETE)

    def measures(self) -> Iterator[Cell]:
        yield Cell("diameter", self.call(fl.diameter), SINGLE)
        yield Cell("discrete_radius", self.call(fl.discrete_radius), SINGLE)
        yield Cell("cost", self.call(fl.cost, self.labels), COMPLETE)
        yield Cell("certify", self.call(fl.certify, self.labels), COMPLETE)
        for rule in ("medoid", "minimax"):
            chosen = self.call(fl.representatives, self.labels, rule)
            yield Cell(f"representatives {rule}", chosen, COMPLETE)
        if self.n > MAX_FOR_ALL_PAIRS:
            return
        peer = self.peer(silhouette_samples, self.labels) if self.is_rows else None
        yield Cell("silhouette", self.call(fl.silhouette, self.labels), COMPLETE, peer)
        yield Cell("choose_k", self.call(fl.choose_k, self.tree), "silhouette")
        if self.is_rows:
            yield Cell("pdist", self.call(fl.pdist), "silhouette", self.peer(distance.pdist))

    def new_rows(self) -> Iterator[Cell]:
        X, sites = self.X, self.given.sites
        yield Cell("assign", self.call(fl.assign, X, self.labels), SINGLE)
        yield Cell("gonzalez existing", self.call(fl.gonzalez, self.n // 20, existing=X), "assign")
        options = {"candidates": sites, "time_limit": 0}
        chosen = self.call(fl.solve, 5, "discrete_radius", **options)
        yield Cell("sites solve", chosen, COMPLETE)
        # Every row is this near to some site.
        radius = self.call(fl.assign, sites)().distances.max()
        yield Cell("sites cover", self.call(fl.cover, radius, **options), COMPLETE)

    def estimators(self) -> Iterator[Cell]:
        options = {"metric": self.metric, **self.given.options}
        for name in self.common_methods:
            model = estimators.AgglomerativeClustering(N_CLUSTERS, linkage=name, **options)
            yield Cell(f"estimator {name}", partial(model.fit, self.X), f"linkage {name}")
        model = estimators.HDBSCAN(10, **options)
        yield Cell("estimator HDBSCAN", partial(model.fit, self.X), "min_samples")
        model = estimators.KCenter(self.n // 20, **options)
        yield Cell("estimator KCenter", partial(model.fit, self.X), "gonzalez")

    def drop_in(self) -> Iterator[Cell]:
        metric = self.metric if self.is_rows else "euclidean"
        for name in self.common_methods:
            call = partial(hierarchy.linkage, self.X, name, metric)
            peer = self.peer(fastcluster.linkage, name)
            yield Cell(f"drop-in {name}", call, f"linkage {name}", peer)

    def over_dask(self) -> Iterator[Cell]:
        chunks = da.from_array(self.X, (self.n // 4, -1))
        yield Cell("dask single", self.call(fld.linkage, X=chunks), SINGLE)
        flat = self.call(fld.cluster, X=chunks, threshold=self.height, method="complete")
        yield Cell("dask threshold", flat, "threshold complete")
        yield Cell("dask gonzalez", self.call(fld.gonzalez, self.n // 20, X=chunks), "gonzalez")

    def commands(self) -> Iterator[Cell]:
        if isinstance(self.X, np.ndarray):
            np.save(path := self.folder / "rows.npy", self.X)
            given = [str(path), *["--omit-missing"] * bool(self.given.options)]
        elif isinstance(self.X, list):
            (path := self.folder / "rows.txt").write_text("\n".join(self.X), "utf-8")
            given = [str(path), "--delimiter", "none"]
        else:
            return
        run = partial(command, "cluster", *given, "--metric", self.metric, "-o", f"{path}.csv")
        for name in self.common_methods:
            call = partial(run, "-k", str(N_CLUSTERS), "--method", name)
            yield Cell(f"command {name}", call, f"linkage {name}")
        yield Cell("command dynamic", partial(run, "--dynamic"), COMPLETE)


def command(*arguments: str) -> None:
    with contextlib.redirect_stderr(io.StringIO()) as messages:
        status = cli.main(list(arguments))
    if status:
        raise RuntimeError(messages.getvalue())


def seconds(call: Call, n_threads: int | None = None) -> float:
    if n_threads:
        os.environ["OMP_NUM_THREADS"] = str(n_threads)
    # A first call may touch fresh memory, which takes a virtual machine about a second a GB.
    times: list[float] = []
    while len(times) < 2 or sum(times) < 0.02:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    os.environ.pop("OMP_NUM_THREADS", None)
    return min(times)


def sweep(
    name: str, given: Input, patterns: list[str], folder: Path
) -> Iterator[tuple[float, str]]:
    """Each cell's line, with how many times too slow it is."""
    by_name = {cell.name: cell for cell in Trial(given, folder).cells()}
    times: dict[str, float] = {}

    def time_of(name: str) -> float:
        if name not in times:
            times[name] = seconds(by_name[name].call)
        return times[name]

    for cell in by_name.values():
        label = f"{name} {given.n} {cell.name}"
        if not any(fnmatch(label, pattern) for pattern in patterns):
            continue
        taken = time_of(cell.name)
        to_sibling = taken / time_of(cell.sibling)
        line = f"{label:<50} {1000 * taken:9.2f} ms {to_sibling:6.1f}x {cell.sibling:<19}"
        excess = taken / (MAX_TIMES_A_SIBLING * time_of(cell.sibling) + UNNOTICED_SECONDS)
        if cell.peer is not None:
            to_peer = taken / seconds(cell.peer)
            line, excess = f"{line} {to_peer:5.2f}x the peer", max(excess, to_peer)
        if taken > 1:
            gain = seconds(cell.call, 1) / taken
            line, excess = f"{line}  {gain:.1f}x one thread", max(excess, MIN_GAIN / gain)
        yield excess, line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="of the cells' names")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS), metavar="NAME")
    parser.add_argument("--rows", nargs="+", type=int, default=[200, 15_000])
    parser.add_argument("--skip", type=int, default=0, help="rows of each set, to try others")
    options, found = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for n, name in product(options.rows, options.sets):
            try:
                given = SETS[name](options.skip, n)
            except MissingData as error:
                print(f"{name} is skipped, since it {error}")
                continue
            for excess, line in sweep(name, given, options.patterns, Path(folder)):
                print(line, flush=True)
                found.append((excess, line))
    slow = sorted((cell for cell in found if cell[0] > 1), reverse=True)
    print(f"\n{len(slow)} of {len(found)} cells are too slow. The worst:")
    print(*(line for _, line in slow[:40]), sep="\n")


if __name__ == "__main__":
    main()
