"""Random histories keep the invariants. `bench/histories.py` runs more of them."""

import pytest

from support.simulated_graph.history import BACKENDS, HUMANOID_BACKENDS, History
from support.simulated_graph.violation import ViolationError

# The backend, the first history's number, and how many. In parts, so that workers can share them.
PARTS = [(backend, 0, 130) for backend in BACKENDS[2:]] + [
    (backend, first, 100) for backend in BACKENDS[:2] for first in range(0, 200, 100)
]


@pytest.mark.parametrize(("backend", "first", "count"), PARTS)
def test_a_stop_always_stops_and_nothing_else_drops_the_robot(cast, backend, first, count):
    numbers = range(first, first + count)
    run_histories(cast, backend, [n * len(BACKENDS) + BACKENDS.index(backend) for n in numbers])


@pytest.mark.parametrize("backend", HUMANOID_BACKENDS)
def test_a_biped_is_dropped_only_by_a_stop_a_lost_policy_or_the_word_that_it_hangs(
    humanoid_cast, backend
):
    first = HUMANOID_BACKENDS.index(backend)
    run_histories(humanoid_cast, backend, range(first, 60, len(HUMANOID_BACKENDS)))


def test_external_targets_change_none_of_that_and_an_arms_fault_drops_nobody(cast_with_arms):
    run_histories(cast_with_arms, "sim", range(60))


@pytest.mark.parametrize("backend", ["sim", "go2"])
def test_wheels_change_none_of_that(cast_on_wheels, backend):
    run_histories(cast_on_wheels, backend, range(30))


def test_a_played_joint_state_does_not_displace_one_that_jitters(cast):
    run_histories(cast, "go2", [601])


def run_histories(cast, backend, seeds):
    walked = 0
    for seed in seeds:
        history = History(cast, backend, seed)
        try:
            history.run()
        except ViolationError as error:
            pytest.fail("\n".join([f"seed {seed}: {error}", *history.events]))
        walked += any(mode == "walk" for _, mode in history.graph.modes)
    assert walked > len(seeds) / 2
