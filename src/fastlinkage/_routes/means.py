"""The route for clusters that a mean sums up, in any dimension."""

from fastlinkage import _plan
from fastlinkage._engines import run_heap, run_rounds
from fastlinkage._job import Job
from fastlinkage._kernels.candidates import Candidates
from fastlinkage._kernels.sketch import Sketch
from fastlinkage._kernels.sketched_means import SketchedMeans, single_terms
from fastlinkage._kernels.space import Space
from fastlinkage._merges import NO_MERGES, Merges
from fastlinkage._methods import Method
from fastlinkage._passes import nearest_lists
from fastlinkage._sketches import sketch_of
from fastlinkage._tasks import Task
from fastlinkage._types import Floats


def by_means(task: Task, job: Job, made: Merges = NO_MERGES) -> Merges:
    """All the merges, starting with those already `made`."""
    method, length = task.method, _plan.MEANS_LIST_LENGTH
    sketch = sketch_of_means(task.space, task.sizes, method, job)
    # Lists below every key settle nothing, so each cluster that remains will scan for itself.
    is_fresh = not len(made.pairs)
    lists = nearest_lists(sketch, length, job) if is_fresh else Candidates(sketch, length, None, -1)
    clusters = SketchedMeans(sketch, lists, method.formula, task.sizes)
    clusters.replay(made.pairs)
    return (run_rounds if method.is_reducible else run_heap)(clusters, task.ceiling, job)


def sketch_of_means(space: Space, sizes: Floats, method: Method, job: Job) -> Sketch:
    terms = single_terms(method.formula, sizes)
    return sketch_of(space, job, terms, in_gauges=True, is_ward=method.name == "ward")
