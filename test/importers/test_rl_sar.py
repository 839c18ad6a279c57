"""The releases of rl_sar, and quadruped_ros2_control, which say one thing in different ways."""

import pytest

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import Policy
from ferris_bridge.importers import open_policy
from support.tiny_exports import dump, rl_sar_config
from support.tiny_policies import BREADTH_FIRST, BY_LEG

SWAP = [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]
MOTORS = [BY_LEG[i] for i in SWAP]
CONTROLLERS = [name.replace("_joint", "_controller") for name in BY_LEG]
NEWEST_FIRST = {"observations_history": [0, 1], "size": 30}
REVERSED = {"observations_history": [1, 0], "size": 30}
UP_TO_2_2 = {"top": "go2_isaacgym", "rows": 4, "cols": 3, "joint_controller_names": CONTROLLERS}
RELEASES = {
    "4": NEWEST_FIRST | {"joint_mapping": SWAP, "joint_names": MOTORS},
    "3.0": NEWEST_FIRST | {"joint_mapping": SWAP, "joint_names": BY_LEG},
    "3.0 without suffix": NEWEST_FIRST
    | {"joint_mapping": SWAP, "joint_names": [n[:-6] for n in BY_LEG]},
    "2.3": NEWEST_FIRST
    | {"state_mapping": SWAP, "command_mapping": SWAP, "joint_controller_names": CONTROLLERS},
    "2.2": REVERSED | UP_TO_2_2 | {"framework": "isaacgym"},
}


@pytest.mark.parametrize("release", RELEASES)
def test_each_release_spells_the_same_policy(go2, tmp_path, release):
    source = open_policy(rl_sar_config(tmp_path, **RELEASES[release]), go2)
    contract, history = Policy(source, go2).contract, source.contract.inputs["obs"].history
    assert (contract.joints, contract.kp) == (BY_LEG, list(range(20, 32)))
    assert (history.order, history.layout) == ("newest_first", "by_frame")


def test_up_to_2_2_the_arrays_of_an_isaac_sim_policy_are_transposed(go2, tmp_path):
    contract = open_policy(rl_sar_config(tmp_path, framework="isaacsim", **UP_TO_2_2), go2).contract
    assert (contract.joints, contract.kp[:5]) == (BREADTH_FIRST, [20, 23, 26, 29, 21])


def test_mappings_that_do_not_undo_each_other_are_refused(go2, tmp_path):
    rl_sar_config(tmp_path, **RELEASES["2.3"] | {"command_mapping": list(range(12))})
    with pytest.raises(InputError, match=r"command_mapping: \[0, 1, .* does not undo .* \[3, 4,"):
        open_policy(tmp_path, go2)


def test_names_that_contradict_the_motors_are_noted(go2, tmp_path):
    rl_sar_config(tmp_path, joint_mapping=list(range(12)), joint_names=BY_LEG)
    assert (
        "FL_hip_joint, but joint_mapping sends it to the motor FR"
        in open_policy(tmp_path, go2).notes[0]
    )
    assert open_policy(tmp_path, go2, settings={"joint_names": "motors"}).contract.joints == MOTORS


def test_release_2_0_has_fixed_terms_and_six_frames(go2, tmp_path):
    old = {"observations": None, "use_history": True, "ang_vel_scale": 1, "dof_vel_scale": 1}
    old["num_observations"] = 45
    rl_sar_config(tmp_path, size=270, framework="isaacgym", **UP_TO_2_2, **old)
    spec = Policy(open_policy(tmp_path, go2), go2).contract.inputs["obs"]
    assert (spec.terms[0].term, spec.history.order) == ("angular_velocity", "oldest_first")


def test_joint_names_can_be_overridden(go2, tmp_path):
    rl_sar_config(tmp_path, joint_mapping=SWAP, joint_names=[f"m{i}" for i in range(12)])
    with pytest.raises(InputError, match="go2 has no joint m0"):
        open_policy(tmp_path, go2)
    assert open_policy(tmp_path, go2, settings={"joint_names": MOTORS}).contract.joints == BY_LEG


def test_hip_scales_and_target_limits_are_applied_and_other_keys_listed(go2, tmp_path):
    more = {"hip_scale_reduction": 0.5, "hip_scale_reduction_indices": [0, 3], "filter": 0.8}
    more |= {"joint_pos_limit_lower": [-2] * 12, "joint_pos_limit_upper": [1] * 12}
    source = open_policy(rl_sar_config(tmp_path, **RELEASES["4"], **more), go2)
    action = source.contract.action
    assert (action.scale[:4], action.target_clip) == ([0.125, 0.25, 0.25, 0.125], [-2, 1])
    assert "config.yaml: not known, and so not applied: go2/mine.filter (0.8)" in source.notes


def test_quadruped_ros2_control_keeps_joints_pose_and_rate_with_its_controller(go2, tmp_path):
    folder = rl_sar_config(tmp_path / "mine", None, dt=None, default_dof_pos=None, **REVERSED)

    def controller(name, **changes):
        given = {"model_folder": "mine", "update_rate": 400, "joints": MOTORS}
        given |= {"stand_pos": [0, 0.7, -1.3] * 4} | changes
        dump(tmp_path / name, {"rl_quadruped_controller": {"ros__parameters": given}})

    controller("gazebo.yaml", model_folder="other", joints=BY_LEG)
    with pytest.raises(InputError, match=r"(?s)say joints, rate_hz, default_pose.*quadruped_ros2"):
        open_policy(folder, go2)
    controller("robot_control.yaml")
    contract = open_policy(folder, go2).contract
    assert (contract.joints, contract.rate_hz, contract.default_pose[1]) == (MOTORS, 100, 0.7)
    assert contract.inputs["obs"].history.order == "newest_first"
    registered = {"ros__parameters": {"rl_quadruped_controller": {"type": "LeggedGymController"}}}
    dump(tmp_path / "gazebo.yaml", {"controller_manager": registered})
    usual = folder.rename(tmp_path / "legged_gym")
    controller("robot_control.yaml", model_folder="legged_gym")
    assert open_policy(usual, go2).contract == contract
    usual.rename(folder)
    controller("robot_control.yaml")
    controller("gazebo.yaml", update_rate=200)
    with pytest.raises(InputError, match=r"gazebo\.yaml gives 200.*robot_control\.yaml gives 400"):
        open_policy(folder, go2)


def test_a_pose_that_differs_from_the_controllers_is_refused_with_both(go2, tmp_path):
    folder = rl_sar_config(
        tmp_path / "legged_gym", None, dt=None, default_dof_pos=[0, 0.8, -1.5] * 4
    )
    given = {"update_rate": 400, "joints": MOTORS, "stand_pos": [0, 0.8, -1.3] * 4}
    dump(tmp_path / "robot_control.yaml", {"rl_quadruped_controller": {"ros__parameters": given}})
    with pytest.raises(InputError, match=r"FR_calf_joint -1\.5.*stand_pos gives -1\.3"):
        open_policy(folder, go2)
    settled = open_policy(folder, go2, settings={"default_pose": given["stand_pos"]})
    assert settled.contract.default_pose == given["stand_pos"]


def test_another_deployers_file_is_named_as_such(go2, tmp_path):
    dump(rl_sar_config(tmp_path) / "config.yaml", {"walk": {"joint_ids_map": SWAP}})
    with pytest.raises(InputError, match=r"under `walk`.*another deployer.*write a contract"):
        open_policy(tmp_path, go2)
