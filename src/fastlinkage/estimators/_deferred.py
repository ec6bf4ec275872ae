"""Clusters below a threshold now, and the tree above it only if that is asked for."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np

from fastlinkage._agglomerative.merges import Merges, to_linkage_matrix
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.lists import by_lists
from fastlinkage._agglomerative.rules import make_plan
from fastlinkage._agglomerative.threshold import merges_at_height
from fastlinkage._api.trees import adapters_tree
from fastlinkage._dendrogram.cuts import labels_below
from fastlinkage._dendrogram.dendrogram import Dendrogram
from fastlinkage._input.dataset import describe
from fastlinkage._kernels.graph.components import component_labels
from fastlinkage._runtime.job import Job
from fastlinkage._util.cutoffs import just_below
from fastlinkage._util.types import Data, Floats, Indices

# The methods whose tree can be completed from given merges. With each is the share by which one
# height may differ between two routes: none if it is a distance, and the promised 1e-9 if a sum.
HEIGHT_TOLERANCE = {"single": 0.0, "complete": 0.0, "average": 1e-9, "weighted": 1e-9, "ward": 1e-9}


class DeferredTree(NamedTuple):
    """The merges below a threshold, and what it takes to make the rest."""

    rows: Data
    method: str
    metric: str
    parameters: dict[str, Any]
    threshold: float
    pairs: Indices
    heights: Floats

    @classmethod
    def begin(
        cls,
        X: Data,
        method: str,
        metric: str,
        parameters: dict[str, Any],
        threshold: float,
        n_jobs: int | None,
    ) -> Self | None:
        """Make the merges below the threshold.

        Return None if a height is so near the threshold that the whole tree, which rounds in its
        own way, might put it on the other side.
        """
        low, high = (threshold * (1 + sign * HEIGHT_TOLERANCE[method]) for sign in (-1, 1))
        with Job(n_jobs, None) as job:
            dataset, limit = describe(X, metric, parameters, job), just_below(high)
            sizes = np.ones(dataset.size)
            merges = merges_at_height(dataset, METHODS[method], limit, "auto", job, sizes)
        if (merges.heights >= low).any():
            return None
        # The user may write to X later.
        return cls(copy.deepcopy(X), method, metric, parameters, threshold, *merges)

    def labels(self) -> Indices:
        return component_labels(len(self.rows), self.pairs)

    def finish(self, n_jobs: int | None) -> Dendrogram:
        """The whole tree, whose cut at the threshold gives `labels`."""
        tree = adapters_tree(self.rows, self.method, self.metric, self.parameters, None, n_jobs)
        if np.array_equal(labels_below(tree.Z, self.threshold), self.labels()):
            return tree
        # The whole tree broke a tie in another way. A slower route can go on from our own merges.
        method = METHODS[self.method]
        with Job(n_jobs, None) as job:
            space = describe(self.rows, self.metric, self.parameters, job).space
            problem = Problem(space, method, np.ones(space.size))
            plan = make_plan(problem, "lists", job)
            merges = by_lists(problem, plan, job, Merges(self.pairs, self.heights.copy()))
        Z = to_linkage_matrix(merges, method)
        return Dendrogram._built(Z, "lists", None, names=tree.names, origin=tree._origin)
