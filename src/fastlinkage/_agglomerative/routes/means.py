"""The route for clusters that a mean sums up, in any dimension."""

from fastlinkage._agglomerative import plan
from fastlinkage._agglomerative.merge_loops import run_generic, run_reciprocal
from fastlinkage._agglomerative.merges import NO_MERGES, Merges
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.quantized import QuantizedRows
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.merge.quantized_means import QuantizedMeans, single_terms
from fastlinkage._neighbors.all_pairs import nearest_lists
from fastlinkage._neighbors.filters import Query, filtered, quantize
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats


def by_means(problem: Problem, job: Job, made: Merges = NO_MERGES) -> Merges:
    """All the merges, starting with those already `made`."""
    method, length = problem.method, plan.MEANS_LIST_LENGTH
    quantized = filtered(
        quantize_means(problem.space, problem.sizes, method, job),
        Query.nearest(problem.space.size, length),
        job,
    )
    # Lists below every key settle nothing, so each cluster that remains will scan for itself.
    is_fresh = not len(made.pairs)
    lists = (
        nearest_lists(quantized, length, job)
        if is_fresh
        else Candidates(quantized, length, None, -1)
    )
    clusters = QuantizedMeans(quantized, lists, method.linkage, problem.sizes)
    clusters.replay(made.pairs)
    return (run_reciprocal if method.is_reducible else run_generic)(
        clusters, problem.threshold, job
    )


def quantize_means(space: Space, sizes: Floats, method: Method, job: Job) -> QuantizedRows:
    terms = single_terms(method.linkage, sizes)
    return quantize(space, job, terms, in_rdists=True, over_terms=method.name == "ward")
