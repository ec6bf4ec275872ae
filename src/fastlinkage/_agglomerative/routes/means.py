"""The route for clusters that a mean sums up, in any dimension."""

from functools import partial

import numpy as np

from fastlinkage._agglomerative.merge_loops import run_generic_in_turns, run_reciprocal
from fastlinkage._agglomerative.merges import NO_MERGES, Merges
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._kernels.filters.quantized import QuantizedRows
from fastlinkage._kernels.merge.ordered_means import OrderedMeans
from fastlinkage._kernels.merge.quantized_means import QuantizedMeans, key_above, single_terms
from fastlinkage._neighbors.all_pairs import nearest_lists
from fastlinkage._neighbors.filters import Query, filtered, quantize
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Floats, Indices


def by_means(problem: Problem, job: Job, made: Merges = NO_MERGES) -> Merges:
    """All the merges, starting with those already `made` if the method is reducible."""
    method, length = problem.method, tuning.current.means_list_length
    quantized = quantize_means(problem.space, problem.sizes, method, job)
    threshold = key_above(quantized, problem.threshold)
    lower_bounds = filtered(quantized, Query.nearest(quantized.size, length, threshold), job)
    if len(made.pairs):
        # Lists below every key settle nothing, until those of the clusters that remain are made.
        lists = Candidates(lower_bounds, length, None, -1)
    else:
        lists = nearest_lists(lower_bounds, length, job, None, threshold, problem.is_shuffled)
    parts = lower_bounds, lists, method.linkage, problem.sizes, problem.is_shuffled
    if not method.is_reducible:
        ordered = OrderedMeans(*parts, length**2)
        return run_generic_in_turns(ordered, ordered.next_to_search, problem.threshold, job, 1)
    clusters = QuantizedMeans(*parts)
    if len(made.pairs):
        clusters.replay(made.pairs)
        live = clusters.clusters_by_slot()
        slots = Subspace(lower_bounds, np.arange(len(live)))
        found = nearest_lists(slots, length, job, None, threshold, problem.is_shuffled).arrays()
        distances, neighbors, bounds = lists.arrays()
        distances[live], bounds[live] = found[0], found[2]
        neighbors[live] = np.append(live, -1)[found[1]]
        del found
    prepare = partial(search_lists, clusters, quantized.dimension, job)
    return run_reciprocal(clusters, problem.threshold, job, prepare=prepare)


def search_lists(clusters: QuantizedMeans, dimension: int, job: Job, stale: Indices) -> Indices:
    """Make the last round's means, and return those of the `stale` clusters that need a scan."""
    job.map(clusters.make_means, even_ranges(clusters.n_unions, 30 * dimension * clusters.n_unions))
    clusters.release_parts()
    ranges = even_ranges(len(stale), (1000 + 8 * dimension) * len(stale))
    return np.concatenate(job.map(clusters.search_lists, [(stale[a:b],) for a, b in ranges]))


def quantize_means(space: Space, sizes: Floats, method: Method, job: Job) -> QuantizedRows:
    terms = single_terms(method.linkage, sizes)
    return quantize(space, job, terms, in_rdists=True, over_terms=method.grows_with_size)
