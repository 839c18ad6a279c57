"""The forecast in the closed loop: delay compensation, its self-check, and the risk of a fall."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from ferris_bridge.core import Code, InputError, load_robot
from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.policy.contract import DELAY_KEYS
from ferris_bridge.core.world import parse_world
from ferris_bridge.forecast.forecaster import EngineForecaster
from ferris_bridge.forecast.safeguards import known_world, open_safeguards
from ferris_bridge.importers import open_policy
from ferris_bridge.importers.backup import open_backup
from ferris_bridge.sim.evaluate import walk
from ferris_bridge.sim.loop import ClosedLoop, Safeguards
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from support.healthy_walks import NotingShield
from support.robots import robot_file
from support.walkers import open_walker

COMMANDS = np.array([[0.6, 0, 0], [-0.5, 0, 0.4], [0.3, 0.3, 0], [0.4, 0, -0.7]])


def late_loop(model, delay_ms, safeguards, source=None):
    source = source or open_policy(None, model.robot)
    unlimited = source.contract.model_copy(update=dict.fromkeys(DELAY_KEYS, 1e4))
    late = {"sensor_delay_ms": delay_ms / 2, "action_delay_ms": delay_ms / 2}
    simulator = Simulator(model, parse_world(late, model.parts), 4, threads=1, timestep=0.002)
    loop = ClosedLoop(simulator, replace(source, contract=unlimited), safeguards=safeguards)
    loop.command = COMMANDS.copy()
    return loop


def test_a_public_policy_walks_at_80_ms_only_with_compensation(data, tmp_path):
    walker = open_walker("g1_mjlab_extdata", tmp_path, data)
    walked = [
        walk(late_loop(walker.model, 80, walker.safeguards(on), walker.source), 4.0).failures
        for on in (True, False)
    ]
    assert walked[0] == [None] * 4
    assert walked[1].count(None) <= 1


def test_a_small_delay_is_left_alone(ferris_model):
    with_it, without = (
        walk(late_loop(ferris_model, 8, open_safeguards(ferris_model, on)), 3.0).velocity
        for on in (True, False)
    )
    assert with_it.tolist() == without.tolist()


def test_a_forecast_that_is_worse_than_none_gives_up_and_says_so(ferris_model):
    alarms = []
    for strength in 1.0, 6.0:
        known = ferris_model.nominal | {
            "motor_strength": ferris_model.nominal["motor_strength"] * strength
        }
        forecaster = partial(EngineForecaster, ferris_model, known, None, True)
        loop = late_loop(ferris_model, 40, Safeguards(None, forecaster))
        walk(loop, 3.0)
        assert loop.shield.delay.compensated.tolist() == [strength == 1.0] * 4
        alarms.append(loop.shield.alarm() and loop.shield.alarm().fault.code)
    assert alarms == [None, Code.NOT_COMPENSATED]


def test_the_risk_is_low_in_a_walk_and_foretells_a_fall(ferris_model):
    loop = late_loop(ferris_model, 0, open_safeguards(ferris_model))
    loop.shield.__class__, loop.shield.noted = NotingShield, []
    loop.start_walking()
    loop.run(1.5)
    assert 0 < loop.shield.forecast.risk.max() < 0.5
    loop.simulator.physics.push(np.array([0]), np.array([[0.0, 6.0, 2.0]]))
    loop.run(1.0)
    assert {index for _, index, *_ in loop.shield.noted} == {0}
    first_at = {fault.code: at for at, *_, fault in reversed(loop.shield.noted)}
    assert first_at[Code.FALL_FORECAST] < first_at[Code.TILT]


def test_the_robot_file_names_the_backup_and_the_identified_world(tmp_path, ferris):
    write_yaml(tmp_path / "fitted.yaml", {"payload_kg": {"min": 1.9, "max": 2.1}})
    robot = load_robot(robot_file(tmp_path, identified_world="fitted.yaml", backup=False))
    assert known_world(RobotModel(robot))["payload_kg"] == pytest.approx(2.0, abs=0.05)
    assert open_backup(robot) is None
    assert open_backup(ferris).network == open_policy("backup", ferris).network
    assert "has no backup policy" in open_safeguards(RobotModel(robot)).notes[0]
    with pytest.raises(InputError, match="it is false"):
        open_policy("backup", robot)
    with pytest.raises(InputError, match="backup: expected a policy's folder or false"):
        load_robot(robot_file(tmp_path, backup=True))
    for kind, words in ("stairs", "needs a camera"), ("get_up", "reads no velocity command"):
        unfit = load_robot(robot_file(tmp_path, backup=f"{ferris.policy_path}_{kind}"))
        with pytest.raises(InputError, match=words):
            open_backup(unfit)
