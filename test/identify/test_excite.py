"""`ferris excite`: the signal, its checks, and one live run."""

import io
from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.cli import excite as command
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.world import parse_world
from ferris_bridge.identify import excite, inputs
from ferris_bridge.identify.excite import rehearse
from ferris_bridge.identify.tracks import find_tracks
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.reading import read_log
from ferris_bridge.sim.simulator import Simulator
from support import PATIENT, ferris_json
from support.log_commands import answer
from support.robots import robot_file
from support.tiny_policies import at_rest


def as_policy(folder, model, excitation):
    excite.write_policy(folder, model.robot, excitation)
    return open_policy(folder, model.robot)


def test_a_hung_robot_stays_where_it_is_and_its_legs_drop(go2_model):
    events = [{"at_s": 0, "push_mps": [0, 1, 0]}]
    simulator = Simulator(
        go2_model, parse_world({"fixed_base": True, "events": events}, go2_model.parts)
    )
    simulator.start_events(np.array([0]))
    physics, place = simulator.physics, simulator.physics.base_position.copy()
    for _ in range(300):
        simulator.step()
    assert np.array_equal(physics.base_position, place)
    assert np.abs(physics.twist).max() < 1e-5
    assert abs(physics.joint_positions()[0, 0]) > 0.05
    with pytest.raises(InputError, match="true or false"):
        parse_world({"fixed_base": "no"}, go2_model.parts)


def test_the_policy_plays_the_signal_and_falls_silent_without_a_command(go2_model, tmp_path):
    robot, excitation = go2_model.robot, excite.design(go2_model, "fixed", 4)
    policy = Policy(as_policy(tmp_path, go2_model, excitation), robot)

    def played(command, steps):
        rows = [policy.step(at_rest(robot), np.array([command]))[0] for _ in range(steps)]
        return np.array(rows) - robot.stand_pose

    steps = len(excitation.offsets)
    assert played((5.0, 1.0, 1.0), steps) == pytest.approx(excitation.offsets, abs=1e-4)
    assert not played(excite.FULL, 5).any()
    policy.reset()
    assert np.abs(played(excite.FULL, 120)).max() > 0.2
    assert np.abs(played((0.0, 0.0, 0.0), 30)[10:]).max() < 0.01
    assert inputs.find_policy(str(tmp_path), robot).network.parent == robot.policy_path


def test_the_standing_signal_passes_its_rehearsal(go2_model, tmp_path):
    excitation = excite.design(go2_model, "floating", 4)
    peaks = rehearse(go2_model, as_policy(tmp_path, go2_model, excitation), excitation)
    assert 0.2 < peaks["torque_share"] < 0.7


def test_an_amplitude_beyond_the_limits_is_refused(go2_model):
    excite.design(go2_model, "fixed", 4, 0.39)
    with pytest.raises(InputError, match=r"would need over 50% of its torque; give 0\.39 at most"):
        excite.design(go2_model, "fixed", 4, 0.4)


def test_the_rehearsal_finds_legs_that_meet(go2_model, tmp_path):
    inwards = np.zeros((50, 12))
    inwards[:, [0, 3]] = np.linspace(0, 0.6, 50)[:, None] * [-1, 1]
    excitation = replace(excite.design(go2_model, "fixed", 4), offsets=inwards)
    with pytest.raises(InputError, match="FL_calf and FR_calf come within 1 cm"):
        rehearse(go2_model, as_policy(tmp_path, go2_model, excitation), excitation)


@pytest.mark.parametrize("typed", ["", "\n", "y\n", "no\n"])
def test_only_yes_confirms(go2_model, monkeypatch, typed):
    asked = excite.design(go2_model, "fixed", 4), {"speed_share": 0.1, "torque_share": 0.1}
    monkeypatch.setattr("sys.stdin", io.StringIO(f"Yes\n{typed}"))
    command._confirm(*asked)
    with pytest.raises(InputError, match="not confirmed"):
        command._confirm(*asked)


@pytest.mark.live
@pytest.mark.flaky(reruns=1)
def test_a_live_excitation_is_recorded_and_replays(tmp_path, ferris_model):
    pytest.importorskip("rclpy")
    robot = robot_file(tmp_path, safety=PATIENT | {"stand_s": 1.0, "sit_s": 0.5})
    result = ferris_json("excite", "--robot", robot, "--duration", 4, "-o", tmp_path / "bag")
    assert (result["complete"], result["mode"]) == (True, "passive")
    log = read_log(tmp_path / "bag", ferris_model.robot)
    assert inputs.find_base(ferris_model, [log], None) == "fixed"
    tracks = find_tracks(log)
    assert (
        log.need("position").between(tracks[0].begin, tracks[-1].end).values.std(0) > 0.03
    ).all()
    assert answer("replay", tmp_path / "bag")["policy"]["same"]
    assert (log.faults, log.shield_spans("caught")) == ([], [])
