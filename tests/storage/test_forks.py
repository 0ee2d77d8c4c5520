"""After a fork at any moment the child works, or is refused at once. The parent loses nothing."""

import subprocess
import sys
from pathlib import Path

import pytest


def run(name, target):
    """In a process of its own, since a fork would copy the test runner."""
    program = [sys.executable, Path(__file__).with_name("forking.py"), name, target]
    done = subprocess.run(program, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "name",
    [
        "a_child_outlives_a_busy_parent",
        "another_threads_batch_is_left_alone",
        "a_thread_is_waiting_for_a_lock",
        "a_fork_inside_a_batch_is_refused_with_advice_that_works",
        "a_child_that_leaves_the_batch_neither_commits_nor_undoes_it",
        "a_child_does_not_keep_the_locks_of_a_parent_that_is_killed",
        "a_pool_of_workers",
    ],
)
def test_on_both_back_ends(name, shared):
    run(name, shared)


@pytest.mark.parametrize(
    "name", ["a_store_in_ram_is_copied", "a_call_that_outlasts_the_forks_patience"]
)
def test_on_sqlite(name, path):
    run(name, path)
