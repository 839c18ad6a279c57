"""Isaac Lab's and mjlab's runs: every file counts, and files that disagree are refused."""

import numpy as np
import pytest

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import Policy
from ferris_bridge.importers import open_policy
from support.tiny_exports import STOCK, deploy_file, dump, isaac_run, mjlab_env, mjlab_network
from support.tiny_policies import BREADTH_FIRST, BY_LEG, at_rest, write_network

SPIN, LEGS = "observations.policy.spin", "actions.legs"


def isaac(folder, robot, **settings):
    return open_policy(folder, robot, settings={"joints": "breadth_first"} | settings)


def terms(source):
    return source.contract.inputs["obs"].terms


def noted(source, words):
    return any(words in note for note in source.notes)


@pytest.mark.parametrize(
    "agent", [{"clip_actions": 0.01}, {"params": {"env": {"clip_actions": 0.01}}}]
)
@pytest.mark.parametrize("deployed", [False, True])
def test_the_agents_clip_bounds_the_action(go2, tmp_path, agent, deployed):
    dump(isaac_run(tmp_path) / "params/agent.yaml", agent)
    if deployed:
        deploy_file(tmp_path)
    policy = Policy(isaac(tmp_path, go2), go2)
    targets = policy.step(at_rest(go2, angular_velocity=[99, 0, 0]), np.zeros((1, 3)))
    assert targets[0, 0] == pytest.approx(0.1 + 0.25 * 0.01)


def test_an_empty_agent_file_is_refused(go2, tmp_path):
    (isaac_run(tmp_path) / "params/agent.yaml").touch()
    with pytest.raises(InputError, match=r"agent\.yaml: it is empty"):
        isaac(tmp_path, go2)


def test_the_agent_chooses_the_observation_groups(go2, tmp_path):
    more = {"observations.more": {"down": {"func": f"{STOCK}projected_gravity"}}}
    groups = {"obs_groups": {"actor": ["more", "policy"], "critic": ["critic"]}}
    dump(isaac_run(tmp_path, more, 21) / "params/agent.yaml", groups)
    assert [term.term for term in terms(isaac(tmp_path, go2))][:2] == [
        "gravity",
        "angular_velocity",
    ]


def test_a_normaliser_that_the_network_lacks_is_noted(go2, tmp_path):
    dump(isaac_run(tmp_path) / "params/agent.yaml", {"actor": {"obs_normalization": True}})
    assert noted(isaac(tmp_path, go2), "actor.obs_normalization is true, but policy.onnx")


@pytest.mark.parametrize("part", ["", "params/env.yaml"])
def test_deploy_yaml_gives_the_order_and_env_yaml_confirms_the_rest(go2, tmp_path, part):
    deploy_file(isaac_run(tmp_path), {"stiffness": [0] * 12, "damping": [0] * 12})
    source = open_policy(tmp_path / part, go2)
    assert (source.contract.joints, source.contract.kp) == (BREADTH_FIRST, 25)
    stated = source.provenance.stated
    assert (stated["action.scale"].file, stated["joints"].file) == ("env.yaml", "deploy.yaml")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stiffness.0": 40}, "kp: this file gives 40 at FR_hip_joint, but env.yaml gives 25"),
        ({"damping": [0.6] * 12}, "kd: this file gives 0.6, but env.yaml gives 0.5"),
        ({"step_dt": 0.01}, "rate_hz: this file gives 100, but env.yaml gives 50"),
        ({"actions.JointPositionAction.scale": 0.3}, "action.scale: .* 0.3, but .* 0.25"),
        ({"actions.JointPositionAction.clip": [-1, 1]}, r"target_clip: .* \[-1, 1\], but .* none"),
        ({"observations.base_ang_vel.scale": 0.25}, "terms.0.scale: .* 0.25 for spin, but .* 0.2"),
        ({"observations.joint_pos_rel.history_length": 2}, "terms.2.history: .* 2 for q, but .* 1"),
        ({"observations.last_action": {"scale": 1}}, "terms: this file gives .*last_action"),
    ],
)
def test_files_that_disagree_are_refused_with_both_values(go2, tmp_path, changes, message):
    deploy_file(isaac_run(tmp_path), changes)
    with pytest.raises(InputError, match=message):
        open_policy(tmp_path, go2)
    assert noted(open_policy(tmp_path, go2, settings={"ignore": "env.yaml"}), "env.yaml is ignored")


def test_the_user_settles_a_disagreement_and_commands_may_be_narrower(go2, tmp_path):
    slower = {"commands.base_velocity.ranges.lin_vel_x": [0, 0.5], "stiffness": [40] * 12}
    deploy_file(isaac_run(tmp_path), slower)
    source = open_policy(tmp_path, go2, settings={"kp": 30})
    assert (source.contract.kp, source.contract.commands.vx) == (30, (0, 0.5))
    assert noted(
        source,
        "deploy.yaml gives vx [0, 0.5], vy [-1, 1], wz [-1, 1], but env.yaml gives vx [-1, 2]",
    )
    assert not source.provenance.stated["kp"].generated


def test_an_env_of_another_run_in_the_tree_is_not_compared(go2, tmp_path):
    deploy_file(isaac_run(tmp_path / "deployed"), {"stiffness": [40] * 12})
    (tmp_path / "deployed/params/env.yaml").unlink()
    isaac_run(tmp_path / "logs/a"), isaac_run(tmp_path / "logs/b")
    network = tmp_path / "deployed/exported/policy.onnx"
    assert open_policy(tmp_path, go2, network=network).contract.kp == 40


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        ("imu_ang_vel", "angular_velocity"),
        ("imu_projected_gravity", "gravity"),
        ("imu_lin_acc", "acceleration"),
    ],
)
@pytest.mark.parametrize(
    ("engine", "level", "turned"),
    [("physx", [1, 0, 0, 0], [0, 0, 0, 1]), ("physics", [0, 0, 0, 1], [1, 0, 0, 0])],
)
def test_imu_terms_load_unless_the_imu_is_turned(
    go2, tmp_path, function, kind, engine, level, turned
):
    changes = {f"{SPIN}.func": STOCK + function, f"{SPIN}.params.asset_cfg.name": "gyro"}
    changes[f"sim.{engine}"] = {"solver": 1}
    isaac_run(tmp_path, changes | {"scene.gyro.offset.rot": level})
    assert terms(isaac(tmp_path, go2))[0].term == kind
    isaac_run(tmp_path, changes | {"scene.gyro.offset.rot": turned})
    with pytest.raises(InputError, match=r"scene\.gyro\.offset\.rot: .* turns the IMU"):
        isaac(tmp_path, go2)


def test_a_users_function_is_noted_and_its_unknown_parameter_refused(go2, tmp_path):
    own = {f"{SPIN}.func": "mine.mdp:base_ang_vel"}
    assert noted(isaac(isaac_run(tmp_path, own), go2), "mine.mdp:base_ang_vel is not the trainer's")
    isaac_run(tmp_path, own | {f"{SPIN}.params.smoothing": 0.9})
    with pytest.raises(InputError, match=r"params\.smoothing: 0\.9, in mine\.mdp:base_ang_vel"):
        isaac(tmp_path, go2)
    assert noted(isaac(tmp_path, go2, ignore="smoothing"), "smoothing (0.9)")


def test_preserve_order_is_in_doubt_before_isaac_lab_2(go2, tmp_path):
    listed = {f"{LEGS}.joint_names": BY_LEG, f"{LEGS}.preserve_order": True}
    assert not noted(isaac(isaac_run(tmp_path, listed), go2), "preserve_order")
    isaac_run(tmp_path, listed | {f"{LEGS}.class_type": "omni.isaac.lab.mdp:JointPositionAction"})
    source = isaac(tmp_path, go2)
    assert source.contract.joints == BY_LEG
    assert noted(source, "--set preserve_order=false")
    assert "joints" not in source.provenance.stated
    assert isaac(tmp_path, go2, preserve_order=False).contract.joints == BREADTH_FIRST


def test_isaac_lab_3_may_fix_the_order_and_stack_whole_frames(go2, tmp_path):
    changes = {"scene.robot.joint_ordering": BY_LEG, "observations.policy.history_length": 2}
    isaac_run(tmp_path, changes | {"observations.policy.history_order": "time"}, 36)
    contract = open_policy(tmp_path, go2).contract
    assert (contract.joints, contract.inputs["obs"].history.layout) == (BY_LEG, "by_frame")


def test_patterns_and_answers_may_lack_the_suffix(go2, tmp_path):
    short = {"scene.robot.init_state.joint_pos": {".*_calf": -1.5}, f"{LEGS}.scale": {"FL_hip": 2}}
    order = [name.removesuffix("_joint") for name in BY_LEG]
    contract = isaac(isaac_run(tmp_path, short), go2, joints=order).contract
    assert (contract.default_pose[:3], contract.action.scale[:2]) == ([0, 0, -1.5], [2, 1])


def test_mjlabs_metadata_gives_scales_clips_and_history(go2, tmp_path):
    mjlab_network(tmp_path, 21, observation_terms_history_length="2.000,0.000,0.000")
    policy = Policy(open_policy(tmp_path, go2, settings={"rate_hz": 50}), go2)
    for spin in (5, 10):
        policy.step(
            at_rest(go2, angular_velocity=[spin, 0, 0], position=[9] * 12), np.full((1, 3), 0.5)
        )
    assert policy.inputs["obs"][0, :10] == pytest.approx([1, 0, 0, 2, 0, 0, 1, 1, 0.125, 5])
    with pytest.raises(InputError, match=r"gives 1\.0 for base_ang_vel, but the export gives 0\.2"):
        open_policy(tmp_path, go2, settings={"rate_hz": 50, "scales": 1})


def test_deploy_yaml_is_compared_with_the_metadatas_terms(go2, tmp_path):
    deploy_file(mjlab_network(tmp_path))
    with pytest.raises(InputError, match=r"(?s)terms\.1\.scale: .*\[2, 2, 0\.25\].*terms\.2\.clip"):
        open_policy(tmp_path, go2)


@pytest.mark.parametrize(
    ("kp", "kd"), [("1.000", "-0.000"), ("0.000", "0.000"), ("1.012", "1.012")]
)
def test_placeholder_gains_are_asked_for_or_taken_from_the_run(go2, tmp_path, kp, kd):
    mjlab_network(tmp_path, joint_stiffness=",".join([kp] * 12), joint_damping=",".join([kd] * 12))
    with pytest.raises(InputError, match="does not say kp, kd"):
        open_policy(tmp_path, go2, settings={"rate_hz": 50})
    mjlab_env(tmp_path)
    assert open_policy(tmp_path, go2).contract.kp == 15.89524


def test_an_mjlab_term_is_told_by_its_function_and_not_its_name(go2, tmp_path):
    absolute = {"observations.actor.terms.joint_pos.func": "mjlab.envs.mdp.observations.joint_pos"}
    mjlab_env(mjlab_network(tmp_path), absolute | {"actions.joint_pos.clip": {".*hip.*": [-1, 1]}})
    source = open_policy(tmp_path, go2)
    assert terms(source)[2].term == "joint_position"
    assert (source.contract.action.target_clip[0], source.contract.commands.vx) == (
        [-1, 1],
        (-1, 2),
    )
    assert source.provenance.stated["joints"].generated


def test_an_mjlab_env_that_contradicts_the_metadata_is_refused(go2, tmp_path):
    mjlab_env(mjlab_network(tmp_path), {"actions.joint_pos.scale": 0.5})
    with pytest.raises(InputError, match=r"env\.yaml gives 0\.5, but the metadata .* gives 0\.25"):
        open_policy(tmp_path, go2)


def test_a_preset_says_which_files_it_leaves_unread(go2, tmp_path):
    write_network(isaac_run(tmp_path) / "exported/policy.onnx", {"obs": 45})
    assert noted(open_policy(tmp_path, go2, preset="legged_gym_go2"), "not read: env.yaml")


def test_other_files_and_metadata_of_the_run_are_named(go2, tmp_path):
    dump(isaac_run(tmp_path) / "params/filter.yaml", {"cutoff_hz": 5})
    write_network(tmp_path / "exported/policy.onnx", {"obs": 18}, metadata={"kp": "[40]"})
    notes = isaac(tmp_path, go2).notes
    assert {"not read: filter.yaml", "not read: the metadata of policy.onnx (kp)"} <= set(notes)


def test_an_order_that_replaces_the_exports_own_is_noted(go2, tmp_path):
    isaac_run(tmp_path, {"scene.robot.joint_ordering": BY_LEG})
    assert noted(isaac(tmp_path, go2), "--set joints replaces env.yaml's order")
