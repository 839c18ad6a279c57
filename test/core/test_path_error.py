"""A tracking policy's distance from its clip's path."""

import numpy as np
import pytest

from ferris_bridge.core import InputError, rotations
from ferris_bridge.core.policy import Contract, PolicyIO
from ferris_bridge.core.policy.path import PathError
from support.tiny_policies import at_rest, contract

LEVEL = np.array([[1.0, 0, 0, 0]])


def errors(robot, clip_mps, robot_mps, steps, torso_m=(0, 0, 0), turn=LEVEL, calls=1):
    def places(frames):
        return 5.0 + frames[:, None] * 0.02 * np.array(clip_mps)

    path = PathError(places, np.array(torso_m, float), 0.02, 1)
    sensors = at_rest(robot, linear_velocity=np.array([robot_mps], float))
    steps = np.repeat(steps, calls)[:, None]
    return np.array([path.update(step, step, turn, sensors)[0].copy() for step in steps])


@pytest.mark.parametrize("calls", [1, 2])
def test_a_robot_that_is_slower_than_its_clip_falls_behind(go2, calls):
    found = errors(go2, [1, 0, 0], [0.8, 0.1, 0], range(51), calls=calls)
    assert found[[0, -1]] == pytest.approx(np.array([[0, 0, 0], [0.2, -0.1, 0]]))


def test_the_path_is_turned_with_the_clip(go2):
    left = rotations.from_rotation_vector(np.array([[0, 0, np.pi / 2]]))
    assert errors(go2, [1, 0, 0], [0, 1, 0], range(51), turn=left) == pytest.approx(0, abs=1e-9)


def test_a_hand_over_starts_it_anew(go2):
    assert errors(go2, [1, 0, 0], [0, 0, 0], [0, 1, 2, 0, 1])[:, 0] == pytest.approx(
        [0, 0.02, 0.04, 0, 0.02]
    )


def test_a_drift_in_height_fades_and_a_blocked_robot_is_never_far_behind(go2):
    assert errors(go2, [0, 0, 0], [0, 0, 0.02], range(500))[-1, 2] == pytest.approx(-0.02, abs=1e-3)
    assert errors(go2, [1, 0, 0], [0, 0, 0], range(500))[-1, 0] == pytest.approx(0.5)


def test_the_term_needs_the_clips_path(go2):
    data = contract([{"term": "motion_position"}], motion={"frames": 10})
    with pytest.raises(InputError, match=r"motion\.outputs\.position"):
        PolicyIO(Contract.parse(data), go2)
