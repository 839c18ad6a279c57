"""Work in forks: its results, its errors, and that no process outlives it."""

import multiprocessing
import os
import subprocess
import sys
import time

import psutil
import pytest

from ferris_bridge.core.schema import KeyedError
from ferris_bridge.runtime.forks import run_side_by_side, shared_zeros


def test_results_come_in_the_jobs_order_and_shared_arrays_are_written():
    shared = shared_zeros(5)
    done = []

    def job(index):
        time.sleep(0.05 * (index == 0))
        shared[index] = index + 1
        return index

    jobs = [lambda index=index: job(index) for index in range(5)]
    assert run_side_by_side(jobs, 2, done.append) == sorted(done) == [0, 1, 2, 3, 4]
    assert shared.tolist() == [1, 2, 3, 4, 5]


def refuse():
    raise KeyedError(["costs", "tilt"], "is wrong")


@pytest.mark.parametrize(
    ("job", "error", "words"),
    [
        (refuse, KeyedError, "costs.tilt: is wrong"),
        (lambda: os._exit(9), ChildProcessError, "ended with status 9"),
    ],
)
def test_a_job_that_fails_ends_the_others(job, error, words):
    with pytest.raises(error, match=words):
        run_side_by_side([lambda: time.sleep(600), job], 2, print)
    assert not multiprocessing.active_children()


def test_forks_end_when_their_parent_is_killed():
    code = "from ferris_bridge.runtime.forks import forked\n"
    code += "with forked(str, 2): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) == 2
        parent.kill()
        parent.communicate(timeout=60)  # the forks hold its output open until they end
