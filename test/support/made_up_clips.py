"""Made-up clips for a humanoid, in each kind of file, and exports that track them."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ferris_bridge.core import rotations
from ferris_bridge.importers.joints import model_of, named_order
from support.tiny_exports import dump
from support.tiny_policies import write_network

RATE_HZ = 50
XYZW = [1, 2, 3, 0]
TERMS = "command motion_anchor_ori_b base_ang_vel joint_pos joint_vel actions"
WIDTH = 9 + 5 * 29


def swaying(robot, yaw=0.9, turn=0.4, lean=0.0, frames=40):
    """The base's places and its w, x, y, z, and the joints: it turns while it lifts an arm."""
    share = np.linspace(0, 1, frames)[:, None]
    lifted = np.array([joint == "left_shoulder_pitch_joint" for joint in robot.joints])
    angles = robot.stand_pose - lifted * share
    heading = rotations.from_rotation_vector((yaw + turn * share) * [0, 0, 1])
    base = rotations.multiply(heading, rotations.from_rotation_vector(np.array([lean, 0, 0])))
    model = model_of(robot)
    lowest = rotations.rotate(base[0], model.posed(angles[0]).xpos[1:])[:, 2].min()
    return np.tile([0.3, 0.1, 0.04 - lowest], (frames, 1)), base, angles


def trainer_fields(robot, place, base, angles, order="depth_first"):
    """As BeyondMimic's .npz has them."""
    poses = [model_of(robot).posed(row) for row in angles]
    offsets, turns = (np.array([getattr(p, k)[1:] for p in poses]) for k in ("xpos", "xquat"))
    listed = angles[:, robot.indices(named_order(order, robot))]
    return {
        "fps": [RATE_HZ],
        "joint_pos": listed,
        "joint_vel": np.gradient(listed, 1 / RATE_HZ, axis=0),
        "body_pos_w": place[:, None] + rotations.rotate(base[:, None], offsets),
        "body_quat_w": rotations.multiply(base[:, None], turns),
    }


def write_csv(path, *columns, header=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.hstack(columns), "%.6f", ",", header=header, comments="", encoding="utf-8")
    return path


def unitree_mimic(folder, robot, joints=None, changes=None):
    """A deploy.yaml and its network, with no clip yet."""
    joints = joints or list(robot.joints)
    pose = robot.stand_pose[robot.indices(joints)].tolist()
    names = (
        "motion_command motion_anchor_ori_b base_ang_vel joint_pos_rel joint_vel_rel last_action"
    )
    content = {
        "joint_ids_map": [robot.motor_slots.index(joint) for joint in joints],
        "step_dt": 0.02,
        "stiffness": [30] * 29,
        "damping": [2] * 29,
        "default_joint_pos": pose,
        "actions": {"JointPositionAction": {"scale": 0.25, "offset": pose}},
        "observations": {name: {"scale": None} for name in names.split()},
    }
    dump(folder / "params/deploy.yaml", content, changes)
    write_network(folder / "exported/policy.onnx", {"obs": 9 + 5 * len(joints)}, len(joints))
    return folder


def network_with_clip(path, robot, fields, order="breadth_first", **changes):
    """As BeyondMimic exports it. A change to None leaves that key out of the metadata."""
    joints = named_order(order, robot)
    metadata = {
        "joint_names": ",".join(joints),
        "joint_stiffness": "30",
        "joint_damping": "2",
        "default_joint_pos": ",".join(map(str, robot.stand_pose[robot.indices(joints)])),
        "action_scale": "0.25",
        "observation_names": TERMS.replace(" ", ","),
        "anchor_body_name": "torso_link",
        "body_names": ",".join(model_of(robot).bodies),
    }
    metadata = {key: value for key, value in (metadata | changes).items() if value}
    write_network(path, {"obs": WIDTH}, 29, metadata)
    model, real = onnx.load(path), onnx.TensorProto.FLOAT
    graph = model.graph
    graph.input.append(helper.make_tensor_value_info("time_step", real, [1, 1]))
    graph.initializer.append(numpy_helper.from_array(np.array([-1]), "flat"))
    graph.node.append(helper.make_node("Cast", ["time_step"], ["whole"], to=onnx.TensorProto.INT64))
    graph.node.append(helper.make_node("Reshape", ["whole", "flat"], ["row"]))
    for name in fields.keys() - {"fps"}:
        graph.initializer.append(numpy_helper.from_array(fields[name].astype("f"), f"all_{name}"))
        graph.node.append(helper.make_node("Gather", [f"all_{name}", "row"], [name]))
        graph.output.append(helper.make_tensor_value_info(name, real, [1, *fields[name].shape[1:]]))
    onnx.save(model, path)
    return path
