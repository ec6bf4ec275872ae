"""From described input to its tree, by the builder that suits its kind."""

import math
from collections.abc import Callable
from typing import Any

from fastlinkage._agglomerative.apart import apart_hierarchy
from fastlinkage._agglomerative.build import Hierarchy, build_hierarchy
from fastlinkage._agglomerative.graph_hierarchy import (
    constrained_hierarchy,
    filled_hierarchy,
    graph_hierarchy,
)
from fastlinkage._agglomerative.methods import Method, resolve_method
from fastlinkage._agglomerative.reachability import reachability_tree
from fastlinkage._dendrogram.dendrogram import Dendrogram
from fastlinkage._dendrogram.leaf_order import (
    optimally_ordered,
    ordering_space,
    require_room_for_ordering,
)
from fastlinkage._dendrogram.origin import Origin
from fastlinkage._input.connectivity import adjacent_pairs
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.edge_list import EdgeList
from fastlinkage._input.graph import FilledMatrix, Graph, describe_with_gaps
from fastlinkage._input.labels import require_same_order
from fastlinkage._input.measurement import Measurement
from fastlinkage._input.questions import warn_of_similarities
from fastlinkage._input.weights import checked_weights
from fastlinkage._kernels.graph.components import component_labels
from fastlinkage._runtime.job import Job
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, Indices, MetricLike


def hierarchy_of(
    given: Dataset | Graph,
    connectivity: Data,
    method: Method,
    algorithm: str,
    job: Job,
    weights: Data = None,
    min_samples: int | None = None,
) -> Hierarchy:
    require_same_order(given.names, weights, "weights")
    weights = checked_weights(weights, given.size)
    if min_samples is not None:
        return reachability_tree(given, min_samples, algorithm, job, weights).hierarchy()
    if connectivity is not None and isinstance(given, Graph | FilledMatrix):
        raise ValueError(
            "connectivity needs features or a finite distance for every pair, but X is "
            "already a graph: leave the pairs that may not join out of X"
        )
    if isinstance(given, Graph):
        return graph_hierarchy(given, method, algorithm, job, weights)
    if isinstance(given, FilledMatrix):
        return filled_hierarchy(given, method, algorithm, job, weights)
    if connectivity is None:
        return build_hierarchy(given, method, algorithm, job, weights)
    if isinstance(connectivity, EdgeList):
        require_same_order(given.names, connectivity)
    pairs = adjacent_pairs(connectivity, given.size, job)
    return constrained_hierarchy(given, pairs, method, algorithm, job, weights)


def ordered_hierarchy(
    given: Dataset | Graph, build: Callable[[], Hierarchy], job: Job
) -> Hierarchy:
    """What `build` gives, with its leaves in optimal order. A lack of memory is reported first."""
    require_room_for_ordering(given.size, job)
    built = build()
    return built._replace(Z=optimally_ordered(built.Z, ordering_space(given, job), job))


def tree_apart(
    given: Dataset | Graph, method: Method, limit: float, sources: Indices, job: Job, weights: Data
) -> Dendrogram:
    """A tree whose finite merges are those up to `limit` that keep the sources apart."""
    if isinstance(given, Graph) and given.missing <= limit and given.missing < math.inf:
        raise InputError(
            f"with apart, the threshold must be below the distance of an absent pair, "
            f"{given.missing:g}, at which rows would be matched arbitrarily",
            Remedy(
                "", "lower threshold, or raise missing", "lower --threshold, or raise --missing"
            ),
        )
    require_same_order(given.names, weights, "weights")
    sizes = checked_weights(weights, given.size)
    return Dendrogram(apart_hierarchy(given, method, limit, sources, job, sizes).Z)


def adapters_tree(
    X: Data,
    method: str,
    metric: MetricLike,
    parameters: dict[str, Any],
    connectivity: Data = None,
    n_jobs: int | None = None,
) -> Dendrogram:
    """`agglomerate` for the estimators, which answer every question that scikit-learn answers."""
    resolved = resolve_method(method)
    with Job(n_jobs, None) as job:
        given = describe_with_gaps(X, metric, parameters, job, fill_for=resolved.name)
        warn_of_similarities(given, stacklevel=4)
        built = hierarchy_of(given, connectivity, resolved, "auto", job)
    return as_dendrogram(built, given, connectivity, resolved, metric, parameters)


def as_dendrogram(
    built: Hierarchy,
    given: Dataset | Graph,
    connectivity: Data,
    method: Method,
    metric: MetricLike,
    parameters: dict[str, Any],
) -> Dendrogram:
    """The tree with the names of its rows, and a record of how it was built."""
    measurement = Measurement.of(given, metric, parameters)
    if isinstance(given, Graph):
        is_whole = built.Z[-1:, 2].sum() < math.inf
        count = 1 if is_whole else int(component_labels(given.size, given.edges).max()) + 1
        origin = Origin(method.name, measurement, n_components=count, missing=given.missing)
    elif isinstance(given, FilledMatrix) and math.isinf(given.threshold):
        # It was filled with `missing` itself, which is its greatest distance.
        origin = Origin(method.name, measurement, missing=given.space.magnitude)
    else:
        origin = Origin(method.name, measurement, is_constrained=connectivity is not None)
    return Dendrogram._built(*built, given.names, origin)
