"""What the policy is told around a stop."""

from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.policy.runner import PolicyRunner
from ferris_bridge.importers import open_policy
from support.tiny_policies import at_rest

BRISK, CREEP, ZERO = [0.8, -0.6, 0], [0.12, -0.09, 0], [0, 0, 0]


def told(robot, *steps):
    """Each step, 0.2 s after the one before, is a mode and a command."""
    policy, commands = Policy(open_policy(None, robot), robot), []
    policy.step = lambda sensors, command, *_: commands.append(command[0].copy())
    runner = PolicyRunner(policy, robot.safety)
    for index, (mode, command) in enumerate(steps):
        runner.step(
            0.2 * index, np.array([mode == Mode.WALK]), at_rest(robot), np.array([command], float)
        )
    return np.array(commands)


@pytest.mark.parametrize("stop", [(Mode.WALK, ZERO), (Mode.SIT, BRISK)])
def test_a_stop_is_preceded_by_a_short_creep_in_the_old_direction(ferris, stop):
    commands = told(ferris, (Mode.WALK, BRISK), stop, stop)
    assert commands == pytest.approx(np.array([BRISK, CREEP, ZERO]))


def test_other_commands_pass_as_they_are(ferris):
    commands = [[0.05, 0, 0], ZERO, BRISK, [-0.2, 0, 0]]
    assert told(ferris, *((Mode.WALK, c) for c in commands)).tolist() == commands


def test_a_new_walk_does_not_creep_on_from_the_last(ferris):
    slow = replace(ferris, safety=ferris.safety.model_copy(update={"last_steps_s": 5.0}))
    steps = (Mode.WALK, BRISK), (Mode.STAND, ZERO), (Mode.WALK, ZERO)
    assert told(slow, *steps)[1:] == pytest.approx(np.array([CREEP, ZERO]))
