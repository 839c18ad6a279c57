"""Params files and simulated time in the description of the graph."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from ferris_bridge.core import InputError, load_robot
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.frames import Frames
from ferris_bridge.core.policy import PolicyIO
from ferris_bridge.core.timing.lockstep import Schedule
from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.recorder.setup_files import BagSetup, Recording
from ferris_bridge.sim.frame_tree import description_with_frames
from support.robots import robot_file


@pytest.fixture
def described(tmp_path):
    def described(text, sources=(), **options):
        (file := tmp_path / "params.yaml").write_text(text)
        return describe(Options(params_file=str(file), **options), sources=sources)

    return described


def of(graph, node):
    return next(spec.parameters for spec in graph.nodes if spec.name == node)


@pytest.mark.parametrize(
    "key",
    ["/**: {%s}", "/a/b/shield: {%s}", "a: {b: {policy: {%s}}}", "/**/sim: {%s}", "/*/b/*: {%s}"],
)
def test_a_limit_under_any_of_our_nodes_reaches_all_and_the_bag(described, tmp_path, key):
    text = key % "ros__parameters: {safety.max_tilt_rad: 0.5, safety: {gamepad: {estop: 4}}}"
    graph = described(text, namespace="/a/b")
    assert [spec.parameters["safety.max_tilt_rad"] for spec in graph.nodes] == [0.5] * 7
    BagSetup(graph.robot, open_policy(None, graph.robot)).write(tmp_path)
    safety = Recording(tmp_path / "ferris", {"model": {}, "whole_model": True}).robot().safety
    assert (safety, safety.max_tilt_rad, safety.gamepad.estop) == (graph.robot.safety, 0.5, 4)


def test_other_nodes_sections_are_left_alone_and_an_unknown_name_is_warned_of(described, caplog):
    text = """
amcl: {ros__parameters: {robot: turtle}}
/other/shield: {ros__parameters: {safety.max_tilt_rad: 0.2}}
shield: {ros__parameters: {max_tilt_rad: 0.5, kp_scale: 1, robot: go2}}
"""
    graph = described(text, [("use_sim_time", True)])
    assert (graph.robot.name, graph.robot.safety.max_tilt_rad) == ("go2", 1.0)
    assert (of(graph, "shield")["kp_scale"], "kp_scale" in of(graph, "policy")) == (1.0, False)
    assert of(graph, "sim")["lockstep"].startswith("pd_controller,shield,policy")
    (warning,) = caplog.messages
    assert "max_tilt_rad is unknown here and has no effect; did you mean safety.max_" in warning


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ("safety.max_tilt: 1", "safety.max_tilt: unknown key; did you mean max_tilt_rad"),
        ("safety.max_tilt_rad: -1", "safety.max_tilt_rad: -1 is out of range"),
        ("safety.gamepad.estop: 0", "estop and stand are both 0"),
        ("safety.timeout_s.x: 1", "safety.timeout_s: expected a number"),
        ("publish_odom_tf: 0", "publish_odom_tf: expected true or false, found 0"),
        ("imu_orientation_stddev: -1", "imu_orientation_stddev: -1 is out of range"),
        ("frame_prefix: /a", "frame_prefix: tf2 takes no space or leading /"),
        ("base_frame: odom", "give three names"),
        ("require_shield: false", "require_shield: the graph sets it"),
        ("kp_scale: 9", "parameter kp_scale is 9, allowed 0.9 to 1.25"),
        ("seed: 4", "seed: is 3, but the parameter is 4"),
        ("real_time_factor: 2", "needs the simulator in lockstep"),
    ],
)
def test_a_wrong_parameter_is_refused(described, values, reason):
    with pytest.raises(InputError, match=reason):
        described(f"/**: {{ros__parameters: {{{values}}}}}", seed=3)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            "dog/sheild: {ros__parameters: {safety.stand_s: 1}}",
            "has `safety`, but is no node of ours",
        ),
        ("# nothing", "is empty"),
        ("/**: {ros__parameters: {safety.max_tilt_rad: }}", "safety.max_tilt_rad has no value"),
        ("safety: {max_tilt_rad: 0.5}", "expected a node's name, and under it ros__parameters"),
        ("shield: {ros__parameters: {kp_scale: 2}}", r"the node is /dog/shield; write that"),
        (
            "dog: {sim: {ros__parameters: {seed: 1}}, policy: {ros__parameters: {seed: 2}}}",
            "seed differs between dog/sim and dog/policy",
        ),
    ],
)
def test_a_file_that_would_not_do_what_it_says_is_refused(described, text, reason):
    with pytest.raises(InputError, match=reason):
        described(text, namespace="dog")


def test_a_file_for_other_nodes_alone_is_warned_of(described, caplog):
    described("amcl: {ros__parameters: {alpha1: 0.2}}")
    assert "sets nothing for this graph" in caplog.text


def test_hardware_takes_no_implausible_parameter_and_no_simulated_time(described):
    pytest.importorskip("cyclonedds")
    real = {"robot": "go2", "backend": "hardware", "interface": "lo"}
    with pytest.raises(InputError, match="45 is outside the plausible"):
        described("/**: {ros__parameters: {safety.max_tilt_rad: 45}}", **real)
    with pytest.raises(InputError, match="needs real time"):
        describe(Options("go2", "hardware", emulate=True, use_sim_time=True))


def test_turns_follow_the_data():
    schedule = Schedule(["recorder", "pd_controller", "shield", "policy", "operator"])
    assert list(schedule.turns(1)) == ["operator", "policy", "shield", "pd_controller", "recorder"]
    schedule.wake_ns.update(operator=None, policy=20, shield=30, pd_controller=99, recorder=21)
    assert list(schedule.turns(19)) == ["pd_controller"]
    assert list(schedule.turns(20)) == ["policy", "shield", "pd_controller"]


@pytest.mark.parametrize("base", ["", "base_link", "plate"])
def test_the_frames_form_one_tree_below_the_one_that_odom_moves(
    ferris, ferris_model, tmp_path, base
):
    trunk = ferris_model.base
    above = f"""<link name="world"/><link name="plate"/>
<joint name="free" type="floating"><parent link="world"/><child link="plate"/></joint>
<joint name="bolt" type="fixed"><parent link="plate"/><child link="{trunk}"/>
<origin xyz="1 0 0" rpy="0 0 1.5707963268"/></joint></robot>"""
    (urdf := tmp_path / "own.urdf").write_text(
        ferris.urdf_path.read_text().replace("</robot>", above)
    )
    robot = load_robot(robot_file(tmp_path, urdf=str(urdf)))
    root = ElementTree.fromstring(description_with_frames(robot, Frames("", base, "odom", "imu")))
    links = {link.get("name") for link in root.findall("link")}
    children = [child.get("link") for child in root.findall("joint/child")]
    assert (links - set(children), len(children)) == ({base or trunk}, len(links) - 1)
    assert {"imu", "plate", *ferris.feet} <= links
    bolt = root.find("joint[@name='bolt']/origin").get("xyz")
    assert bolt == ("1 0 0" if base == "plate" else "0 1 0")
    with pytest.raises(InputError, match="FL_foot is not fixed to the trunk"):
        description_with_frames(robot, Frames("", "FL_foot", "odom", "imu"))


def test_the_examples_fit_the_graph_and_the_shipped_policies(caplog, ferris, go2):
    examples = Path(__file__).parents[2] / "examples"
    graph = describe(Options(params_file=str(examples / "navigation.yaml")))
    assert (graph.frames.base_frame, of(graph, "policy")["publish_odom_tf"]) == ("base_link", False)
    assert not caplog.messages
    smoother = read_yaml(examples / "nav2.yaml")["velocity_smoother"]["ros__parameters"]
    for robot in ferris, go2:
        io = PolicyIO(open_policy(None, robot).contract, robot)
        for velocity in smoother["min_velocity"], smoother["max_velocity"]:
            assert io.clip_command(np.array(velocity)).tolist() == velocity
    view = read_yaml(examples / "ferris.rviz")["Visualization Manager"]
    assert view["Global Options"]["Fixed Frame"] == graph.frames.odom_frame
