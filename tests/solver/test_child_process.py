"""The integer programming solver leaves nothing running, however its call ends."""

import math
import operator
import os
import signal
import subprocess
import threading
import time
from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import squareform

import fastlinkage as fl
from fastlinkage._runtime.child_process import ChildProcess
from fastlinkage._solver import ball_search, cover_search, integer_programs


@pytest.fixture
def children(monkeypatch):
    started, start = [], subprocess.Popen

    def record(*arguments, **keywords):
        started.append(start(*arguments, **keywords))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", record)
    return started


@pytest.fixture
def only_the_solver(monkeypatch):
    monkeypatch.setattr(ball_search, "STEPS_PER_ROW", 0)
    monkeypatch.setattr(cover_search, "_MAX_CENTERS_FOR_WITNESSES", 0)
    monkeypatch.setattr(integer_programs, "SECONDS_IN_PROCESS", 1e-9)


def random_distances(n):
    return squareform(np.random.default_rng(0).random(n * (n - 1) // 2))


def test_one_child_answers_until_a_call_fails(children):
    child = ChildProcess()
    assert child.run(partial(os.write, 1, b"noise"), lambda: None) == 5
    assert child.run(os.getpid, lambda: None) == child.run(os.getpid, lambda: None) != os.getpid()
    with pytest.raises(ZeroDivisionError):
        child.run(partial(operator.truediv, 1, 0), lambda: None)
    with pytest.raises(ChildProcessError):
        child.run(partial(os._exit, 1), lambda: None)
    assert [process.poll() is not None for process in children] == [True, True]


def test_a_child_ends_when_its_parent_is_gone(children):
    child = ChildProcess()
    with pytest.raises(ChildProcessError):
        child.run(partial(time.sleep, 600), lambda: children[0].stdin.close())


def test_the_child_proves_what_this_process_would(only_the_solver, children, monkeypatch):
    D = random_distances(60)
    found = fl.cover(D, 0.1, metric="precomputed", time_limit=math.inf)
    assert [process.poll() is not None for process in children] == [True]
    monkeypatch.setattr(integer_programs, "SECONDS_IN_PROCESS", 600)
    expected = fl.cover(D, 0.1, metric="precomputed", time_limit=math.inf)
    assert len(children) == 1
    assert found.optimal
    assert found.centers.tolist() == expected.centers.tolist()


@pytest.mark.parametrize("is_foreseen", [True, False])
def test_the_child_counts_towards_the_memory(only_the_solver, children, monkeypatch, is_foreseen):
    if not is_foreseen:
        monkeypatch.setattr(integer_programs, "_BYTES_OF_CHILD", 0)
    D = random_distances(600)
    found = fl.cover(D, 0.03, metric="precomputed", time_limit=math.inf, max_memory=2e7)
    assert [process.poll() is not None for process in children] == ([] if is_foreseen else [True])
    assert not found.optimal
    assert D[found.centers].min(axis=0).max() <= 0.03


def test_ctrl_c_ends_the_solver(only_the_solver, children, monkeypatch):
    run, threads = ChildProcess.run, threading.active_count()
    interrupt = partial(signal.default_int_handler, signal.SIGINT, None)
    monkeypatch.setattr(ChildProcess, "run", lambda child, call, _: run(child, call, interrupt))
    with pytest.raises(KeyboardInterrupt):
        fl.cover(random_distances(600), 0.03, metric="precomputed", time_limit=math.inf)
    assert [process.poll() is not None for process in children] == [True]
    assert threading.active_count() == threads
