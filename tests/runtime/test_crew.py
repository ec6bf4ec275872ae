"""The threads that share each step of a sequential kernel."""

import sys
import threading
import time
from functools import partial

import numpy as np
import pytest
from samples import METHODS, REDUCIBLE, needs_unfused_scipy, sample, square
from scipy.cluster import hierarchy as scipys

import fastlinkage as fl
from fastlinkage import hierarchy
from fastlinkage._kernels.base.crew import Crew
from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._kernels.distance.space import CallbackSpace
from fastlinkage._kernels.merge.generic import merge_closest_pairs
from fastlinkage._kernels.merge.row_clusters import RowClusters
from fastlinkage._runtime.job import Job

pytestmark = pytest.mark.usefixtures("small_pieces")


@pytest.mark.parametrize("method", METHODS)
def test_ties_break_as_on_one_thread(method):
    y = fl.pdist(sample("grid", 700, 3))
    alone, shared = (fl.linkage(y, method, algorithm="heap", n_jobs=n) for n in (1, 4))
    np.testing.assert_array_equal(shared, alone)


@pytest.mark.parametrize("method", REDUCIBLE[1:])
@needs_unfused_scipy
def test_the_chain_gives_scipys_bits(monkeypatch, method):
    monkeypatch.setattr("fastlinkage._runtime.job.usable_cores", lambda: 4)
    X = sample("grid", 700, 3)
    for given in (X, fl.pdist(X)):
        np.testing.assert_array_equal(hierarchy.linkage(given, method), scipys.linkage(X, method))


@pytest.mark.parametrize("on_leader", [False, True])
def test_an_error_in_a_part_waits_for_the_other_parts(on_leader):
    D, running, threads = square(sample("blobs", 300, 2)), set(), threading.active_count()

    def measure(rows, columns):
        running.add(thread := threading.current_thread())
        time.sleep(0.002 * is_merging)
        running.discard(thread)
        if is_merging and (thread is threading.main_thread()) == on_leader:
            raise ZeroDivisionError
        return D[np.ix_(rows, columns)]

    space, is_merging = CallbackSpace(len(D), D.max(), 1, measure, False), False
    clusters = RowClusters(space, Linkage.AVERAGE, np.ones(len(D)))
    clusters.search_each(np.arange(len(D)))
    is_merging = True
    with Job(3) as job:
        with pytest.raises(ZeroDivisionError):
            job.lead(clusters.crew, partial(merge_closest_pairs, clusters))
        assert not running
        assert job.map(abs, [(-1,), (-2,)]) == [1, 2]
    assert threading.active_count() == threads


def test_an_interrupt_before_the_kernel_begins_ends_the_helpers():
    def interrupt(frame, event, argument):
        if event == "call" and frame.f_code.co_name == "take_part":
            time.sleep(0.05)
            raise KeyboardInterrupt

    with Job(2) as job:
        sys.setprofile(interrupt)
        with pytest.raises(KeyboardInterrupt):
            job.lead(Crew(1e9), pytest.fail)
        assert job.map(abs, [(-1,), (-2,)]) == [1, 2]
