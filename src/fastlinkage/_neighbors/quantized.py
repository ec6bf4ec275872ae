"""Building sketches with a job's threads, and asking whether one would pay."""

from functools import partial

import numpy as np

from fastlinkage._kernels.distance.groups import GroupSpace
from fastlinkage._kernels.distance.quantized import QuantizedRows, euclidean_dimension
from fastlinkage._kernels.distance.space import Space, Subspace, rows_of, whole_of
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.sampling import evenly_spaced
from fastlinkage._util.types import Floats

# Below these, exact distances cost little more than bounds do.
LEAST_DIMENSION, LEAST_SIZE = 20, 500
_PROBE_ROWS, _PROBE_COLUMNS = 24, 8192
# Measuring one pair costs about as much as 50 do in a tile.
_MOST_BLURRED = 0.01


def quantized_memory(space: Space) -> float:
    return space.size * (2 * euclidean_dimension(whole_of(space)) + 32)


def quantize(space: Space, job: Job, terms: Floats | None = None, **form: bool) -> QuantizedRows:
    quantized = QuantizedRows(whole_of(space), rows_of(space), **form)
    job.map(partial(quantized.fill, terms), even_ranges(space.size, 24 * space.cost * space.size))
    return quantized


def filter_for(space: Space, job: Job) -> Space:
    """Cheap and tight lower bounds on the distances; or, if there are none, the space itself."""
    return quantize(space, job) if has_filter(space, job) else space


def filter_of_groups(groups: GroupSpace, job: Job) -> GroupSpace:
    """Lower bounds on the distances between groups, whose members are quantized side by side."""
    quantized = quantize(Subspace(groups.base, groups.members), job)
    return groups.over(Subspace(quantized, groups.members.argsort()))


def has_filter(space: Space, job: Job) -> bool:
    return (
        euclidean_dimension(whole_of(space)) >= LEAST_DIMENSION
        and space.size >= LEAST_SIZE
        and job.memory.allows(2 * quantized_memory(space))
        and has_tight_bounds(space, job)
    )


def has_tight_bounds(space: Space, job: Job) -> bool:
    """Whether quantized rows tell a point's nearest neighbour from nearly all the other points.

    It does not in tight clusters that are far apart, or where very many distances are equal.
    """
    if euclidean_dimension(whole_of(space)) == 0:
        return False
    count = min(space.size, max(256, min(space.size // 8, _PROBE_COLUMNS)))
    sample = Subspace(space, evenly_spaced(count, space.size))
    rows, columns = np.unique(evenly_spaced(_PROBE_ROWS, count)), np.arange(count)
    bounds, distances = (
        quantize(sample, job).distances(rows, columns),
        sample.distances(rows, columns),
    )
    nearest = distances.min(axis=1, where=distances > 0, initial=np.inf, keepdims=True)
    n_blurred = np.count_nonzero((bounds <= nearest) & (distances > 0)) / len(rows)
    return bool(n_blurred <= 4 + _MOST_BLURRED * count)
