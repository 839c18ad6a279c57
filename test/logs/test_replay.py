"""Replay and export of our own bags."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.errors import InputError
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.reading import read_log
from ferris_bridge.runtime import wire
from support.log_commands import answer, say
from support.public_policies import open_public
from support.robots import robot_file
from support.simulated_bag import walk_messages, write_bag


@pytest.fixture(scope="module")
def walk(ferris):
    return walk_messages(ferris, open_policy(None, ferris), 2.0)


@pytest.fixture(scope="module")
def bag(tmp_path_factory, ferris, walk):
    return write_bag(tmp_path_factory.mktemp("replay") / "bag", ferris, walk)


def nth(walk, topic, number):
    return [index for index, message in enumerate(walk) if message.topic == topic][number]


def test_a_bag_replays_to_the_same_targets_wherever_it_is_moved(bag, tmp_path):
    result = answer("replay", shutil.copytree(bag, tmp_path / "moved"))
    assert result["policy"]["compared_steps"] == result["steps"] == 110
    assert result["policy"]["largest"]["rad"] < 1e-6
    assert result["shield"]["walking_steps"] > 70
    assert (result["shield"]["faults"], result["notes"]) == ([], [])
    assert "same targets in 110 steps" in say("replay", bag)


@pytest.mark.parametrize(("limit_ms", "faults"), [(None, 0), (15, 1)])
def test_a_policy_without_a_tolerated_delay_replays_as_its_release_ran_it(
    tmp_path, ferris, limit_ms, faults
):
    def tolerating(delay_ms):
        source = open_policy(None, ferris)
        contract = source.contract.model_copy(
            update={"tolerated_delay_ms": delay_ms, "uncompensated_delay_ms": None}
        )
        return replace(source, contract=contract)

    write_yaml(tmp_path / "late.yaml", {"sensor_delay_ms": 30})
    walk = walk_messages(ferris, tolerating(limit_ms), 3.0, tmp_path / "late.yaml")
    result = answer("replay", write_bag(tmp_path / "bag", ferris, walk, tolerating(None)))
    assert len(result["shield"]["faults"]) == len(result["recorded_faults"]) == faults


def test_one_changed_target_is_found(tmp_path, ferris, walk):
    index, reader = nth(walk, "/policy/targets", 60), wire.JointStateReader(ferris.joints)
    reader.read(walk[index].data)
    reader.position[4] += 3e-6
    changed = [*walk[:index], walk[index]._replace(data=reader.pack()), *walk[index + 1 :]]
    policy = answer("replay", write_bag(tmp_path / "bag", ferris, changed), status=1)["policy"]
    assert policy["differing_steps"] == 1
    assert policy["first"] == {"at_s": 1.2, "joint": ferris.joints[4], "rad": pytest.approx(3e-6)}


def test_steps_after_a_lost_one_are_not_compared(tmp_path, ferris, walk):
    index = nth(walk, "/policy/steps", 60)
    result = answer("replay", write_bag(tmp_path / "gap", ferris, walk[:index] + walk[index + 1 :]))
    assert (result["steps"], result["policy"]["compared_steps"]) == (109, 60)
    late = write_bag(tmp_path / "late", ferris, walk[index:])
    assert "none of its 50 steps" in say("replay", late, status=1)


@pytest.mark.parametrize("answered", [True, False])
def test_a_late_policy_may_answer_the_state_on_which_the_shield_has_just_stepped(
    tmp_path, ferris, walk, answered
):
    index, reader = nth(walk, "/joint_targets", 60), wire.JointStateReader(ferris.joints)
    reader.read(walk[nth(walk, "/joint_targets", 59)].data)
    writer = wire.JointStateWriter(ferris.joints, 1)
    writer.position[:] = reader.position
    unaided = walk[index]._replace(data=writer.pack(wire.stamp_ns(walk[index].data)))
    both = [*walk[:index], unaided, walk[index] if answered else unaided, *walk[index + 1 :]]
    result = answer("replay", write_bag(tmp_path / "bag", ferris, both), status=int(not answered))
    assert result["shield"]["targets"]["same"] == answered


def test_a_ramp_whose_start_the_recorder_lost_is_not_compared(tmp_path, ferris, walk):
    first, last = (nth(walk, "/joint_targets", number) for number in (5, 18))
    kept = [m for i, m in enumerate(walk) if m.topic != "/joint_targets" or not first <= i <= last]
    targets = answer("replay", write_bag(tmp_path / "bag", ferris, kept))["shield"]["targets"]
    assert targets["same"]
    assert targets["compared_steps"] > 60


@pytest.mark.parametrize(("rate_hz", "exact"), [(50, True), (25, False)])
def test_another_policy_shows_where_it_differs(bag, tmp_path, ferris, rate_hz, exact):
    other = shutil.copytree(ferris.policy_path, tmp_path / "other")
    contract = read_yaml(other / "contract.yaml") | {"rate_hz": rate_hz}
    contract["action"]["scale"] = (np.array(contract["action"]["scale"]) / 2).tolist()
    write_yaml(other / "contract.yaml", contract)
    result = answer("replay", bag, "--policy", other, status=1)
    assert result["exact_inputs"] == exact
    assert result["steps"] == pytest.approx(2.2 * rate_hz, abs=1)
    assert result["policy"]["largest"]["rad"] > 0.05
    assert "other targets in" in say("replay", bag, "--policy", other, status=1)


def test_other_limits_show_what_the_shield_would_have_done(bag, tmp_path, ferris):
    usual = answer("replay", bag)["shield"]["limited_steps"]
    limits = read_yaml(ferris.path)["limits"] | {"torque_nm": {".*": 20, "FL_calf.*": 3}}
    joints = list(ferris.joints[::-1])  # a robot file may list them in another order
    weak = robot_file(tmp_path, limits=limits, joints=joints)
    result = answer("replay", bag, "--robot", weak, status=1)
    assert result["policy"]["same"]
    assert result["shield"]["targets"]["first"]["joint"] == "FL_calf_joint"
    assert result["shield"]["limited_joints"]["FL_calf_joint"] > usual + 10
    timid = robot_file(tmp_path, safety={"overspeed_factor": 0.1})
    (fault,) = answer("replay", bag, "--robot", timid, status=1)["shield"]["faults"]
    assert "rad/s, limit" in fault["reason"]


def test_a_recorded_fall_is_found_again(tmp_path, ferris):
    write_yaml(tmp_path / "world.yaml", {"events": [{"at_s": 0.5, "push_mps": [0, 8, 2]}]})
    walk = walk_messages(ferris, open_policy(None, ferris), 2.0, tmp_path / "world.yaml")
    result = answer("replay", write_bag(tmp_path / "bag", ferris, walk))
    assert len(result["recorded_faults"]) == 1
    assert result["shield"]["faults"] == result["recorded_faults"]


def test_a_policy_that_reads_the_estimator_replays_from_a_late_start(tmp_path, data):
    robot, source = open_public("go1_playground_linvel", tmp_path, data)
    walk = walk_messages(robot, source, 1.0)
    late = walk[nth(walk, "/policy/targets", 8) :]
    policy = answer("replay", write_bag(tmp_path / "bag", robot, late, source))["policy"]
    assert (policy["same"], policy["compared_steps"]) == (True, 52)


def test_the_shield_alone_tells_a_real_faulty_run_from_a_sound_one(data):
    runs = data / "logs/go2_policy_runs"
    with pytest.raises(InputError, match="give --robot"):
        say("replay", runs / "run_0128_093556.csv.gz")
    assert "no replayed fault" in say("replay", runs / "run_0128_093556.csv.gz", "--robot", "go2")
    assert "not follow" in say(
        "replay", runs / "run_0126_112205.csv.gz", "--robot", "go2", status=1
    )


def test_the_log_holds_what_the_loop_did(bag, ferris):
    log = read_log(bag, ferris, topics={"joint_commands": "joint_commands"})
    assert ([mode for _, mode in log.modes], log.notes) == (["stand", "walk"], [])
    command = log.signals["torque_command"].between(0.01, 3)
    target, angle, speed, kp, kd = (
        log.signals[name].at(command.time)
        for name in ("target", "position", "velocity", "kp", "kd")
    )
    law = np.clip(kp * (target - angle) - kd * speed, -ferris.limits.torque, ferris.limits.torque)
    assert command.values == pytest.approx(law, abs=1e-4)
    assert log.signals["command"].values[-1].tolist() == [0.5, 0, 0]
    assert log.signals["acceleration"].values[:, 2].mean() == pytest.approx(9.8, abs=0.5)


def test_an_exported_table_reads_back_and_replaces_nothing(bag, tmp_path):
    path, log = tmp_path / "walk.csv.gz", read_log(bag)
    time = log.signals["position"].time
    assert answer("export", bag, "-o", path)["rows"] == len(time)
    table = read_log(path)
    assert (table.joints, set(table.signals), table.notes) == (log.joints, set(log.signals), [])
    assert [mode for _, mode in table.modes] == ["stand", "walk"]
    for name, signal in log.signals.items():
        again = table.signals[name].at(time[10:] - time[0] + 1e-5)
        assert np.allclose(again, signal.at(time[10:]), rtol=1e-6), name
    before = path.read_bytes()
    with pytest.raises(InputError, match="exists already"):
        say("export", bag, "-o", path)
    assert path.read_bytes() == before
    assert answer("export", bag, "-o", tmp_path / "slow.csv", "--rate", 100)["rows"] == 220
