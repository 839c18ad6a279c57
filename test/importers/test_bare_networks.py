"""Networks that come with no settings, but whose tensors tell their trainer; and FALCON's file."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from ferris_bridge.core import InputError, schema
from ferris_bridge.core.config import shipped
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.policy import Policy
from ferris_bridge.importers import open_policy
from ferris_bridge.importers.joints import model_of, named_order
from support.made_up_clips import WIDTH, network_with_clip, swaying, trainer_fields
from support.tiny_exports import dump
from support.tiny_policies import at_rest, write_network


def bare_tracker(path, robot, order, remembered_pose=None):
    fields = trainer_fields(robot, *swaying(robot), order)
    kept = [0, 2, 4, 6, 8, 10, 12, model_of(robot).bodies.index("torso_link"), *range(17, 29, 2)]
    for key in "body_pos_w", "body_quat_w":
        fields[key] = fields[key][:, kept]
    model = onnx.load(network_with_clip(path, robot, fields, order))
    del model.metadata_props[:]
    if remembered_pose is not None:
        mean = np.full(WIDTH, 0.1, "f")
        mean[:29] += remembered_pose
        model.graph.initializer.append(numpy_helper.from_array(mean, "mean"))
        model.graph.node.insert(0, helper.make_node("Sub", ["obs", "mean"], ["centred"]))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("order", ["breadth_first", "depth_first"])
def test_a_tracking_network_without_metadata_is_read_as_the_stock_task(g1, tmp_path, order):
    source = open_policy(bare_tracker(tmp_path / "policy.onnx", g1, order), g1)
    io = Policy(source, g1).io
    knee = source.contract.joints.index("left_knee_joint")
    assert source.contract.joints == named_order(order, g1)
    assert (io.default_pose[knee], io.scale[knee]) == (0.669, 0.3507)
    assert (source.contract.rate_hz, source.contract.motion.outputs.body) == (50, 7)
    assert any("no metadata" in note for note in source.notes)
    assert "kp" not in source.provenance.stated


def test_its_normaliser_gives_a_known_pose_and_any_other_is_asked_for(g1, tmp_path):
    path = bare_tracker(tmp_path / "policy.onnx", g1, "breadth_first", 0.02)
    contract = open_policy(path, g1).contract
    assert not schema.per_joint(contract.default_pose, contract.joints).any()
    bare_tracker(path, g1, "breadth_first", 0.4)
    with pytest.raises(InputError, match="--set default_pose"):
        open_policy(path, g1)


def falcon_network(path, actors=("lower_body", "upper_body"), actions=29):
    write_network(path, {"actor_obs": 575}, actions)
    model = onnx.load(path)
    graph = model.graph
    graph.node[-1].output[0] = graph.output[0].name = "action"
    for actor in actors:
        graph.initializer.append(numpy_helper.from_array(np.zeros(1, "f"), f"actors.{actor}.bias"))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(("vx", "stepping"), [(0.0, 0.0), (0.4, 1.0)])
def test_falcons_network_reads_its_terms_by_the_alphabet(g1, tmp_path, vx, stepping):
    policy = Policy(open_policy(falcon_network(tmp_path / "g1.onnx"), g1), g1)
    policy.step(at_rest(g1, angular_velocity=np.ones((1, 3))), np.array([[vx, 0.0, 0.0]]))
    older, newest = np.split(policy.inputs["actor_obs"][0], [460])
    assert not older.any()
    assert newest[29:37] == pytest.approx([0.25, 0.25, 0.25, 0, 1.5, vx, 0, stepping])


def test_a_network_of_falcons_size_alone_is_refused(g1, tmp_path):
    with pytest.raises(InputError, match="nothing here says"):
        open_policy(falcon_network(tmp_path / "g1.onnx", actors=()), g1)


def test_falcons_file_gives_its_own_gains_and_names_its_network(g1, tmp_path):
    settings = read_yaml(shipped.CONFIG / "presets/falcon.yaml")
    path = tmp_path / "config/g1/mine.yaml"
    dump(path, settings | {"JOINT_KP": [77] * 29, "model_path": "models/mine.onnx"})
    (tmp_path / "models").mkdir()
    falcon_network(tmp_path / "models/mine.onnx")
    assert open_policy(path, g1).contract.kp == 77
    falcon_network(tmp_path / "models/mine.onnx", actions=15)
    with pytest.raises(InputError, match="15 actions for 29 joints"):
        open_policy(path, g1)
