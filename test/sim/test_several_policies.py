"""Switching, getting up, channels and scripts in the closed loop, and `ferris eval`'s options."""

import json

import numpy as np
import pytest

from ferris_bridge.api import Simulation
from ferris_bridge.check.golden import SAMPLES_FILE, first_difference, read_samples
from ferris_bridge.core import InputError, load_world, rotations
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.falls import evaluate_get_up
from support.described_policies import open_described
from support.height_policy import write_height_policy
from support.log_commands import answer, say
from support.public_policies import export_of
from support.rolled_robots import from_rolled

SHORT = "--episodes", 2, "--duration", 3


def test_three_policies_take_turns_each_on_its_own_gains(data, tmp_path):
    paths = {"a": "go2_rlsar_mlp", "b": "go2_unitree_rl_lab_hist"}
    paths = {name: export_of(public, tmp_path, data) for name, public in paths.items()}
    simulation = Simulation("go2", policies=paths, threads=1)
    simulation.run(1.0, (0.6, 0, 0))
    for name in ["a", "b", "default"] * 2:
        assert simulation.call(f"switch/{name}") == [None]
        walk, loop = simulation.run(0.7), simulation._loop
        assert set(walk.controller[:, 0]) == {name}
        assert loop.allowed.kp[0].tolist() == loop.policies[name].io.gains.kp.tolist()
        assert walk.velocity[:, 0, 0].mean() > 0.3


@pytest.mark.parametrize("robot", ["ferris", "go2"])
def test_the_shipped_policies_get_up_from_random_falls(request, robot):
    model = request.getfixturevalue(f"{robot}_model")
    folder = model.robot.policies["get_up"].path
    source, world = open_policy(folder, model.robot), load_world("ranges", model.parts)
    samples = read_samples(folder / SAMPLES_FILE, model.robot)
    assert first_difference(samples, source, model.robot) is None
    summary = evaluate_get_up(model, source, world, episodes=48, seed=11).summary()
    assert summary["success_rate"] >= 14 / 16
    assert summary["from"]["back"]["episodes"] >= 4
    assert max(summary["speed_share"], summary["torque_share"]) <= 1


def test_pushed_over_it_gets_up_and_walks_on():
    simulation = Simulation(threads=1)
    simulation.fire({"push_mps": [0, 6, 2]})
    fall = simulation.run(2.0, (0.5, 0, 0))
    assert list(dict.fromkeys(fall.controller[1:, 0])) == ["default", "backup", "damping"]
    assert simulation.call("get_up") == simulation.call("walk") == [None]
    walk = simulation.run(5.0)
    assert list(dict.fromkeys(walk.controller[1:, 0])) == ["get_up", "stand", "default"]
    assert walk.velocity[-25:, 0, 0].mean() == pytest.approx(0.5, abs=0.1)


def test_a_reset_puts_it_back_on_its_feet():
    simulation = Simulation(threads=1)
    simulation.fire({"push_mps": [0, 6, 2]})
    simulation.run(2.0)
    assert simulation.call("sim/reset") == simulation.call("reset") == [None]
    assert rotations.tilt(simulation.run(0.5).orientation[-1])[0] < 0.2
    assert simulation.call("stand") == [None]


def test_a_public_get_up_policy_rises_from_its_side_and_is_given_up_on_its_back(data, tmp_path):
    _, source = open_described("go2_isaaclab_dls_getup", tmp_path, data)
    falls = from_rolled(source, tmp_path, data, [90, -90] * 4 + [180] * 2, seed=0)
    assert falls.failures[:8].count(None) >= 3
    assert all(str(why).startswith("stopped getting up") for why in falls.failures[8:])


def test_the_body_follows_a_height_input(go2, tmp_path):
    simulation = Simulation("go2", write_height_policy(tmp_path / "p", go2), count=2, threads=1)
    simulation.set_input("height", [[0.3], [0.25]])
    usual, low = simulation.run(2.0, (0.4, 0, 0)).base_position[50:, :, 2].mean(0)
    assert usual - low == pytest.approx(0.05, abs=0.02)


def test_a_world_as_a_dict_can_script_the_command():
    events = [{"at_s": 0.1, "command": [0.5, 0, 0]}, {"at_s": 2, "command": [0, 0, -0.8]}]
    walk = Simulation(world={"payload_kg": 1, "events": events}, threads=1).run(4.0)
    assert walk.joint_position.shape == (200, 1, 12)
    for rows, event in zip((slice(50, 95), slice(150, 200)), events, strict=True):
        assert walk.velocity[rows, 0].mean(0) == pytest.approx(event["command"], abs=0.12)
        assert (walk.command[rows, 0] == event["command"]).all()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda s: s.call("wlak"), "did you mean walk"),
        (lambda s: s.run(1.0, (1, 2)), "command: expected"),
        (lambda s: s.fire({}), "^an event needs set"),
        (lambda s: Simulation(count=1.5), "count: expected a whole number"),
        (lambda s: Simulation(policies=["go2"]), "policies: expected a dict"),
        (lambda s: s.run(np.inf), "period_s <= seconds"),
        (lambda s: s.set_input("height", 1), "no policy has a channel"),
        (lambda s: s.fire({"set": {"frction": 1}}), "did you mean friction"),
    ],
)
def test_a_scripts_mistake_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call(Simulation(walking=False, threads=1))


def test_eval_takes_turns_sweeps_the_contract_and_can_fail_a_build():
    sweeps = "--sweep", "kp=30,1", "--sweep", "action_scale=0.9"
    result = answer(
        "eval", *SHORT, "--with", "twin=ferris", *sweeps, "--min-success", 0.9, status=1
    )
    assert result["switches"] == {"asked": 2, "made": 2, "refusals": {}}
    assert [row["success_rate"] for row in result["sweeps"]] == [1, 0, 1]
    assert (result["passed"], result["success_rate"]) == (False, 1)
    assert json.loads(say("eval", *SHORT, "--min-success", 1, "--json"))["passed"]


def test_eval_scores_the_robots_get_up_policy():
    assert "from back" in say("eval", "--task", "get_up", "--episodes", 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--with", "fast"), "NAME=PATH"),
        (("--with", "fast=go2"), "made for go2"),
        (("--switch-every", 1), "no policy to switch to"),
        (("--task", "get_up", "--cmd", 1, 0, 0), "--cmd: is for walking"),
        (("--sweep", "kp"), "needs values"),
        (("--sweep", "kp=-1"), "kp"),
        (("--sweep", "action.scle=1"), "scle"),
        (("--input", "height=0.2"), "no policy has a channel"),
        (("--with", "a=ferris", "--switch-every", 99), "would end before a switch"),
        (("--task", "get_up"), "--duration: is for walking"),
        (("--input", "height"), "NAME=VALUE"),
    ],
)
def test_eval_refuses_what_it_cannot_do(options, words):
    with pytest.raises(InputError, match=words):
        say("eval", *SHORT, *options)
