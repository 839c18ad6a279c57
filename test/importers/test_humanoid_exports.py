"""Exports for a G1 and its variants, as their trainers and deployers leave them."""

import numpy as np
import pytest

from ferris_bridge.core import InputError, load_robot, rotations
from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.policy.provenance import facts
from ferris_bridge.importers import open_policy
from ferris_bridge.importers.joints import model_of, named_order
from ferris_bridge.logs.joint_order import parse_order
from support.made_up_clips import (
    TERMS,
    XYZW,
    network_with_clip,
    swaying,
    trainer_fields,
    unitree_mimic,
    write_csv,
)
from support.tiny_exports import STOCK, deploy_file, dump, isaac_run, mjlab_env, mjlab_network
from support.tiny_policies import at_rest, write_network

ABSENT = 13, 14, 20, 21, 27, 28
KINDS = "motion_joints motion_attitude angular_velocity joint_offset joint_velocity last_action"


def rows_of(source, robot):
    playback = Policy(source, robot).io.playback
    return playback.clip(np.arange(playback.frames))


def env_file(folder, robot, trainer, anchor="torso_link", second="motion_anchor_ori_b"):
    """It agrees with `network_with_clip` and `unitree_mimic`."""
    motion = {"command_name": "motion"}
    terms = {
        "command": {"func": f"{STOCK}generated_commands", "params": motion},
        "motion_anchor_ori_b": {"func": f"whole_body_tracking.mdp:{second}", "params": motion},
        "base_ang_vel": {"func": f"{STOCK}base_ang_vel"},
        "joint_pos": {"func": f"{STOCK}joint_pos_rel"},
        "joint_vel": {"func": f"{STOCK}joint_vel_rel"},
        "actions": {"func": f"{STOCK}last_action"},
    }
    start = {"joint_pos": dict(zip(robot.joints, robot.stand_pose.tolist(), strict=True))}
    motor = {"joint_names_expr": [".*"], "stiffness": 30, "damping": 2}
    command = {"motion_file": "/gone/sway.npz", "anchor_body_name": anchor, "adaptive_alpha": 0.1}
    env = {"decimation": 4, "observations": {"policy": terms}, "commands": {"motion": command}}
    if trainer == "mjlab":
        entity = {"init_state": start, "articulation": {"actuators": [motor]}}
        env |= {"sim": {"mujoco": {"timestep": 0.005}}, "scene": {"entities": {"robot": entity}}}
        action = {"actuator_names": [".*"], "use_default_offset": True}
    else:
        env |= {"sim": {"dt": 0.005}}
        env |= {"scene": {"robot": {"init_state": start, "actuators": {"all": motor}}}}
        action = {"class_type": "isaaclab.envs.mdp:JointPositionAction", "joint_names": [".*"]}
    dump(folder / "params/env.yaml", env | {"actions": {"all": action | {"scale": 0.25}}})


@pytest.mark.parametrize("trainer", ["isaaclab", "mjlab", "unitree", None])
def test_a_tracking_run_imports_with_no_option(g1, tmp_path, trainer):
    order = "depth_first" if trainer == "mjlab" else "breadth_first"
    truth = swaying(g1)
    fields = trainer_fields(g1, *truth, order)
    if trainer == "unitree":
        unitree_mimic(tmp_path, g1, named_order(order, g1))
        np.savez(tmp_path / "params/sway.npz", **fields)
        np.savez(tmp_path / "params/another.npz")
    else:
        network_with_clip(tmp_path / "exported/policy.onnx", g1, fields, order)
    if trainer:
        env_file(tmp_path, g1, trainer)
    source = open_policy(tmp_path, g1)
    contract, rows = source.contract, rows_of(source, g1)
    assert (contract.rate_hz, contract.joints) == (50, named_order(order, g1))
    assert [term.term for term in contract.inputs["obs"].terms] == KINDS.split()
    assert rows[:, :29] == pytest.approx(fields["joint_pos"], abs=1e-5)
    assert rows[:, -4:] == pytest.approx(truth[1], abs=1e-5)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"anchor": "pelvis"}, "the anchor is pelvis, but another file .* torso_link"),
        ({"second": "root_pos_w"}, "needs its place in the world"),
    ],
)
def test_a_tracking_run_is_refused_for_its_cause(g1, tmp_path, changes, words):
    fields = trainer_fields(g1, *swaying(g1), "breadth_first")
    network_with_clip(tmp_path / "exported/policy.onnx", g1, fields)
    env_file(tmp_path, g1, "isaaclab", **changes)
    with pytest.raises(InputError, match=words):
        open_policy(tmp_path, g1)


@pytest.mark.parametrize("inside", [True, False])
def test_a_policy_that_reads_the_anchors_position_is_shown_the_clips_way(g1, tmp_path, inside):
    place, base, angles = swaying(g1, turn=0)
    ahead = rotations.rotate(base[0], np.array([0.01, 0, 0]))
    fields = trainer_fields(g1, place + np.outer(range(40), ahead), base, angles, "breadth_first")
    if inside:
        names = TERMS.replace("base_ang_vel", "motion_anchor_pos_b").replace(" ", ",")
        network_with_clip(tmp_path / "policy.onnx", g1, fields, observation_names=names)
    else:
        unitree_mimic(tmp_path, g1, named_order("breadth_first", g1))
        deploy = tmp_path / "params/deploy.yaml"
        deploy.write_text(deploy.read_text().replace("base_ang_vel", "motion_anchor_pos_b"))
        np.savez(tmp_path / "params/sway.npz", **fields)
    policy = Policy(open_policy(tmp_path, g1), g1)
    facing = rotations.from_rotation_vector(np.array([[0, 0, -2.0]]))
    for _ in range(11):
        policy.step(at_rest(g1, orientation=facing), np.zeros((1, 3)))
    assert policy.inputs["obs"][0, 64:67] == pytest.approx([0.1, 0, 0], abs=1e-3)


@pytest.mark.parametrize("settings", [{}, {"torso": "torso_link"}])
def test_metadata_without_an_anchor_and_with_xyzw_is_read(g1, tmp_path, settings):
    fields = trainer_fields(g1, *swaying(g1, yaw=0), "breadth_first")
    fields["body_quat_w"] = fields["body_quat_w"][..., XYZW]
    path = network_with_clip(tmp_path / "policy.onnx", g1, fields, anchor_body_name=None)
    source = open_policy(path, g1, settings=settings)
    motion = source.contract.motion
    assert model_of(g1).bodies[motion.outputs.body] == "torso_link"
    assert (motion.outputs.order, len(motion.waist)) == ("xyzw", 3)
    assert any("torso=BODY" in note for note in source.notes) == (not settings)


@pytest.mark.parametrize("given", ["config", "config/policy/sway", "config/policy/sway/params"])
@pytest.mark.parametrize(("window", "kept"), [((0.4, 0.8), (10, 20)), ((None, 1000), (0, 39))])
def test_the_deployers_state_gives_the_clip_its_rate_and_window(g1, tmp_path, given, window, kept):
    place, base, angles = swaying(g1)
    folder = unitree_mimic(tmp_path / "config/policy/sway", g1)
    write_csv(folder / "params/sway.csv", place, base[:, XYZW], angles)
    write_csv(folder / "params/another.csv", place)
    state = {
        "policy_dir": "config/policy/sway/",
        "motion_file": "config/policy/sway/params/sway.csv",
    }
    state |= {"fps": 25, "time_start": window[0], "time_end": window[1]}
    other = state | {"policy_dir": "config/policy/other", "fps": 99}
    dump(tmp_path / "config/config.yaml", {"FSM": {"Other": other, "Sway": state}})
    rows = rows_of(open_policy(tmp_path / given, g1), g1)
    assert rows[::2, :29] == pytest.approx(angles[kept[0] : kept[1] + 1], abs=1e-5)


@pytest.fixture(scope="module")
def g1_23(g1, tmp_path_factory):
    """Its model keeps the other six joints, which are then not driven."""
    slots = [None if slot in ABSENT else joint for slot, joint in enumerate(g1.joints)]
    kept = [slot for slot, joint in enumerate(slots) if joint]
    path = tmp_path_factory.mktemp("g1_23") / "g1_23.yaml"
    ranges = np.c_[g1.limits.lower, g1.limits.upper][kept].tolist()
    data = {
        "name": "g1",
        "model": str(g1.model_path),
        "joints": [slots[slot] for slot in kept],
        "motor_order": slots[:-2],
        "feet": list(g1.feet),
        "limits": {"position_rad": ranges, "torque_nm": 25, "speed_rad_s": 20},
        "poses": {"stand": g1.stand_pose[kept].tolist()},
        "gains": {"stand": {"kp": 40, "kd": 2}, "damping": 2},
    }
    write_yaml(path, data)
    return load_robot(path)


def test_a_motor_order_may_have_gaps(g1_23):
    used = [slot for slot in range(29) if slot not in ABSENT]
    assert [i for i, joint in enumerate(parse_order("motors", g1_23)) if joint != "-"] == used


@pytest.mark.parametrize("suffix", ["csv", "npz"])
def test_a_policy_and_a_clip_for_23_joints_fit_the_whole_g1(g1, g1_23, tmp_path, suffix):
    place, base, angles = swaying(g1)
    angles, gains = angles[:, g1.indices(g1_23.joints)], [90] * 12 + [60] + [16] * 10
    unitree_mimic(tmp_path, g1, list(g1_23.joints), {"stiffness": gains, "damping": [2] * 23})
    if suffix == "csv":
        write_csv(tmp_path / "sway_50hz.csv", place, base[:, XYZW], angles)
    else:
        np.savez(tmp_path / "sway.npz", fps=50, joint_pos=angles, body_quat_w=base[:, None])
    source = open_policy(tmp_path, g1)
    assert source.contract.kp == gains
    rows = rows_of(source, g1)
    assert np.hstack([rows[:, :23], rows[:, -4:]]) == pytest.approx(np.c_[angles, base], abs=1e-5)


@pytest.mark.parametrize("by_slot", [False, True])
def test_an_export_numbers_the_motors_of_a_robot_with_gaps(g1, g1_23, tmp_path, by_slot):
    gains = [90] * 12 + [60] + [16] * 10
    listed = np.insert(gains, [13, 13, 18, 18, 23, 23], 0).tolist() if by_slot else gains
    changes = {"stiffness": listed, "damping": [2] * len(listed)}
    changes["observations"] = {"base_ang_vel": {"scale": None}}
    unitree_mimic(tmp_path, g1, list(g1_23.joints), changes)
    contract = open_policy(tmp_path, g1_23).contract
    assert (contract.joints, contract.kp) == (list(g1_23.joints), gains)
    unitree_mimic(tmp_path, g1, list(g1.joints[:20]))
    with pytest.raises(InputError, match="has no motor 13"):
        open_policy(tmp_path, g1_23)


def test_gains_in_the_policys_order_are_told_by_left_and_right(g1, tmp_path):
    joints = named_order("breadth_first", g1)
    gains = g1.stand_gains.kp[g1.indices(joints)].tolist()
    changes = {"stiffness": gains, "observations": {"base_ang_vel": {"scale": None}}}
    source = open_policy(unitree_mimic(tmp_path, g1, joints, changes), g1)
    assert source.contract.kp == gains
    assert any("in the policy's order" in note for note in source.notes)


def test_gains_in_the_actuators_order_are_asked_for_or_taken_from_the_run(go2, tmp_path):
    mjlab_network(tmp_path, joint_stiffness=",".join(["16"] * 8 + ["36"] * 4))
    with pytest.raises(InputError, match=r"(?s)does not say kp, kd.*another order.*env\.yaml"):
        open_policy(tmp_path, go2, settings={"rate_hz": 50})
    mjlab_env(tmp_path)
    assert open_policy(tmp_path, go2).contract.kp == pytest.approx(15.895, abs=1e-3)


@pytest.mark.parametrize(
    ("operation", "spread", "shift", "accepted"),
    [
        ("add", [-0.01, 0.01], 0.0093, True),
        ("add", [-0.05, 0.05], -0.0421, True),
        ("scale", [0.9, 1.1], 0.0093, True),
        ("add", [-0.01, 0.01], 0.03, False),
    ],
)
def test_a_randomised_pose_gives_way_to_the_runs(go2, tmp_path, operation, spread, shift, accepted):
    params = {"pos_distribution_params": spread, "operation": operation}
    event = {"func": "mine:randomize_joint_default_pos", "mode": "startup", "params": params}
    isaac_run(tmp_path, {"events": {"shift": event}})
    nominal = [0.1] * 4 + [0.8] * 4 + [-1.5] * 4
    pose = [round(angle + shift, 4) for angle in nominal]
    deploy_file(tmp_path, {"default_joint_pos": pose, "actions.JointPositionAction.offset": pose})
    if accepted:
        contract = open_policy(tmp_path, go2).contract
        assert (contract.default_pose, contract.action.offset) == (nominal, None)
    else:
        with pytest.raises(InputError, match=r"disagree.*only 0\.09 to 0\.11"):
            open_policy(tmp_path, go2)


def test_a_key_of_the_clips_state_that_is_not_read_is_named(g1, tmp_path):
    place, base, angles = swaying(g1)
    folder = unitree_mimic(tmp_path / "config/policy/m", g1)
    write_csv(folder / "params/m.csv", place, base[:, XYZW], angles)
    state = {"policy_dir": "config/policy/m", "motion_file": "config/policy/m/params/m.csv"}
    state |= {"fps": 50, "start_time": 0.2, "transitions": {"Passive": "B"}}
    dump(tmp_path / "config/config.yaml", {"FSM": {"M": state}})
    assert "config.yaml: not read: FSM.M.start_time" in open_policy(folder, g1).notes


def robomimic(folder, size, actions, **keys):
    content = {"kps": [*range(20, 49)], "kds": [1] * 29, "default_angles": [0.01] * 29}
    content |= {"ang_vel_scale": 0.25, "dof_pos_scale": 1, "dof_vel_scale": 0.05}
    content |= {"action_scale": 0.25, "num_actions": actions, "num_obs": size}
    dump(folder / "config/Skill.yaml", content | keys)
    for name in "mine", "older":
        write_network(folder / f"model/{name}.onnx", {"obs": size}, actions)
    return folder


@pytest.mark.parametrize("given", [".", "config/Skill.yaml", "model/mine.onnx"])
def test_robomimics_skill_has_its_history_amid_its_terms(g1, tmp_path, given):
    motors = [*range(19), *range(22, 26)]
    keys = {"onnx_path": "mine.onnx", "dof23_index": motors, "motion_length": 3.0}
    robomimic(tmp_path, 380, 23, history_length=4, **keys)
    source = open_policy(tmp_path / given, g1)
    io = Policy(source, g1).io
    blocks = [*dict.fromkeys(label[:2] for label in io.observations["obs"].labels)]
    early = ["last_action", "angular_velocity", "joint_offset", "joint_velocity"]
    late = ["gravity", "motion_progress"]
    past = [(term, age) for term in early + late for age in (1, 2, 3, 4)]
    assert blocks == [(term, 0) for term in early] + past + [(term, 0) for term in late]
    assert (source.network.name, io.playback.frames) == ("mine.onnx", 150)
    assert (io.order.tolist(), io.gains.kp.tolist()) == (motors, [*range(20, 49)])


@pytest.mark.parametrize(("step", "first_age"), [(1, 0), (-1, 1)])
def test_robomimics_script_tells_the_history_and_the_clip(g1, tmp_path, step, first_age):
    keys = {"onnx_path": "mine.onnx", "dof23_index": [*range(23)], "motion_length": 3.009}
    robomimic(tmp_path, 380, 23, history_length=4, **keys)
    lines = ["self.ang_vel_buf = np.concatenate(a)", "mimic_history_obs_buf = b"][::step]
    lines += [f"{'# ' * (step == 1)}self.action = np.clip(self.action, -10., 10.)"]
    (tmp_path / "Skill.py").write_text("\n    ".join(["def run(self):", *lines]))
    source = open_policy(tmp_path, g1)
    io = Policy(source, g1).io
    past = io.observations["obs"].labels[3 + 3 * 23 :]
    assert past[0][:2] == ("last_action", first_age)
    assert io.clip(np.full((1, 23), 50.0)).max() == (10 if first_age else 50)
    assert source.contract.inputs["obs"].terms[-1].scale == pytest.approx(3 / 3.009)


def test_robomimics_walker_lists_all_in_its_own_order(g1, tmp_path):
    joints = named_order("breadth_first", g1)
    keys = {"joint2motor_idx": g1.indices(joints).tolist(), "cmd_range": {"lin_vel_x": [-0.4, 0.7]}}
    robomimic(tmp_path, 96, 29, policy_path="mine.onnx", **keys)
    contract = Policy(open_policy(tmp_path, g1), g1).contract
    assert facts(contract)["kp"] == dict(zip(joints, range(20, 49), strict=True))
    assert contract.commands.vx == (-0.4, 0.7)
    robomimic(tmp_path, 99, 29, policy_path="mine.onnx", **keys)
    with pytest.raises(InputError, match="num_obs: is 99, but the stock script makes 96"):
        open_policy(tmp_path, g1)


def test_spare_files_and_the_name_of_mjlabs_gyro_do_not_stop_an_import(go2, tmp_path):
    gyro = "observations.base_ang_vel.params.sensor_name"
    deploy_file(tmp_path, {"step_dt": 0.01}).rename(tmp_path / "params/deploy_old.yaml")
    deploy_file(tmp_path / "backup", {"step_dt": 0.01})
    deploy_file(tmp_path, {gyro: "robot/imu_ang_vel"})
    for name in "exported/policy.onnx", "exported/old/policy.onnx", "policy.onnx":
        write_network(tmp_path / name, {"obs": 18})
    source = open_policy(tmp_path, go2)
    assert (source.contract.rate_hz, source.network) == (50, tmp_path / "exported/policy.onnx")
    assert "not read: deploy_old.yaml" in source.notes
    deploy_file(tmp_path, {gyro: "robot/torso_imu_ang_vel"})
    with pytest.raises(InputError, match="torso_imu_ang_vel"):
        open_policy(tmp_path, go2)


def test_unitree_rl_gyms_file_finds_its_network_in_the_repository(g1, tmp_path):
    network = tmp_path / "deploy/pre_train/motion.onnx"
    network.parent.mkdir(parents=True)
    write_network(network, {"obs": 45})
    scales = {f"{key}_scale": 1 for key in ("ang_vel", "cmd", "dof_pos", "dof_vel", "action")}
    gains = {"kps": [100] * 12, "kds": [2] * 12, "default_angles": [0] * 12}
    config = {"leg_joint2motor_idx": list(range(12)), "num_actions": 12, "num_obs": 45}
    config |= scales | gains | {"control_dt": 0.02, "imu_type": "torso"}
    file = tmp_path / "deploy/deploy_real/configs/g1.yaml"
    dump(file, config | {"policy_path": "{LEGGED_GYM_ROOT_DIR}/deploy/pre_train/motion.onnx"})
    assert open_policy(file, g1).network == network
    dump(file, config | {"policy_path": str(network)})
    with pytest.raises(InputError, match=r"holds no policy\.onnx"):
        open_policy(file, g1)


def test_a_deploy_file_that_lists_no_term_of_the_clip_yields_to_the_metadata(g1, tmp_path):
    fields = trainer_fields(g1, *swaying(g1), "breadth_first")
    stub = {"observations": {"base_ang_vel": {"scale": 1.0}}}
    unitree_mimic(tmp_path, g1, named_order("breadth_first", g1), stub)
    network_with_clip(tmp_path / "exported/policy.onnx", g1, fields)
    source = open_policy(tmp_path, g1)
    assert [term.term for term in source.contract.inputs["obs"].terms] == KINDS.split()
    assert rows_of(source, g1)[:, :29] == pytest.approx(fields["joint_pos"], abs=1e-5)
    assert "those of the metadata are used" in " ".join(source.notes)


def test_the_metadata_may_name_fingers_that_are_not_driven(g1, tmp_path):
    joints = list(g1.joints)
    unitree_mimic(tmp_path, g1, joints, {"observations": {"base_ang_vel": {"scale": 1.0}}})
    trained = [*joints[:22], "left_thumb_joint", *joints[22:]]
    metadata = {"joint_names": ",".join(trained), "observation_names": "base_ang_vel"}
    network = tmp_path / "exported/policy.onnx"
    write_network(network, {"obs": 3}, 29, metadata | {"joint_damping": "2," * 30})
    assert "does not drive: left_thumb_joint" in " ".join(open_policy(tmp_path, g1).notes)
    write_network(network, {"obs": 3}, 29, metadata | {"joint_damping": "2," * 29 + "5"})
    with pytest.raises(InputError, match="kd: this file gives 2 at right_wrist_yaw_joint"):
        open_policy(tmp_path, g1)


def test_of_several_networks_the_one_that_the_deployer_loads_is_taken(g1, tmp_path):
    fields = trainer_fields(g1, *swaying(g1), "breadth_first")
    for name in "old", "new one":
        network_with_clip(tmp_path / f"model/{name}.onnx", g1, fields)
    (tmp_path / "config").mkdir()
    settings = tmp_path / "config/Mine.yaml"
    settings.write_text('# onnx_path: old.onnx\nonnx_path: "new one.onnx"\n')
    assert open_policy(tmp_path, g1).network.name == "new one.onnx"
    settings.write_text("onnx_path: gone.onnx\n")
    with pytest.raises(InputError, match="several networks"):
        open_policy(tmp_path, g1)
