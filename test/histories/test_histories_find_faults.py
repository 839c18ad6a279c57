"""The random histories can fail: with each known fault put back in, they do."""

import pytest

from support.simulated_graph.history import History
from support.simulated_graph.mutants import MUTANTS, STOP_MUTANTS, SWALLOWED
from support.simulated_graph.violation import ViolationError

SEEDS = 1000
# The search begins at the seed that last found the fault, and goes on through all the others. After
# a change to the histories, `pytest -s` prints the new ones.
LAST_FOUND = {
    "estop is ignored while walking": 53,
    "the remote's stop is ignored": 147,
    "a request sent before a stop undoes it": 63,
    "a stop is acknowledged at once": 65,
    "a new shield forgets a stop": 63,
    "a stage runs with another robot file": 732,
    "a PD controller that is ended latches nothing": 283,
    "a stalled driver sends one more frame": 207,
    "stand is accepted while the driver starts": 69,
    "a Go2 that comes back with a problem is not damped": 403,
    "a velocity command hides a lost gamepad": 41,
    "the command is slowed before it is clipped": 41,
    "get_up clears an emergency stop": 53,
    "a stall is not forgiven": 42,
    "a bad reading is ridden through for ever": 82,
    "a catch is forgotten": 96,
    "a gripper's state is a fault": 26,
}


@pytest.mark.parametrize("name", MUTANTS)
def test_a_fault_that_is_put_back_in_is_found(cast, name):
    def first_failing(cases):
        for backend, seed in cases:
            try:
                History(cast, backend, seed).run()
            except ViolationError:
                return backend, seed
        return None

    # Only a real link shows what gains do to a drive.
    backends = ("go2", "go2") if "gains" in name or "Go2" in name else ("sim", "hardware")
    seeds = ((LAST_FOUND.get(name, 0) + step) % SEEDS for step in range(SEEDS))
    with MUTANTS[name]():
        found = first_failing((backends[seed % 2], seed) for seed in seeds)
    assert found
    print(f'"{name}": {found[1]},')
    assert first_failing([found]) is None


@pytest.mark.parametrize("name", STOP_MUTANTS)
def test_an_ignored_stop_is_found_in_nearly_every_history_that_has_one(cast, name):
    found = []
    for seed in range(SEEDS):
        history = History(cast, "hardware", seed)
        if not history.has_extra_stop:
            continue
        SWALLOWED.clear()
        try:
            with STOP_MUTANTS[name]():
                history.run()
            found += [False] * bool(SWALLOWED)
        except ViolationError:
            found += [True] * bool(SWALLOWED)
        if len(found) == 5:
            break
    assert sum(found) >= 4
