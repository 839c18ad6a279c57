"""The stages together, on a virtual clock."""

import itertools
from dataclasses import replace

import pytest

from ferris_bridge.core.config.safety import Safety
from ferris_bridge.core.control.handshake import policy_digest
from ferris_bridge.core.faults import Code
from ferris_bridge.core.policy import Policy
from ferris_bridge.importers import open_policy
from support.simulated_graph import Disturbance, SimulatedGraph
from support.simulated_graph.processes import GRIPPER, Joints
from support.tiny_policies import write_policy

BRISK = Safety(stand_s=0.4, sit_s=0.3, stop_s=0.1, blend_s=0.1)
BACKENDS = pytest.mark.parametrize("backend", ["sim", "hardware"])


@pytest.fixture(scope="module")
def new_graph(go2, tmp_path_factory):
    robot = replace(go2, safety=BRISK)
    source = open_policy(write_policy(tmp_path_factory.mktemp("policy")), robot)

    def make(backend="sim", seed=0, walking=True):
        graph = SimulatedGraph(robot, Policy(source, robot), backend, seed)
        graph.run(0.3)
        if walking:
            walk(graph)
        return graph

    return make


def walk(graph):
    assert graph.call("stand") is graph.call("walk") is None
    assert graph.run(2.0, until=lambda: graph.mode == "walk")
    graph.run(0.2)
    assert graph.plant.stiff


@BACKENDS
def test_the_robot_stands_walks_and_sits(new_graph, backend):
    graph = new_graph(backend)
    assert graph.plant.position == pytest.approx([0, 0.8, -1.5] * 4, abs=0.02)
    assert graph.call("sit") is None
    graph.run(1.0)
    assert [mode for _, mode in graph.modes] == ["passive", "stand", "walk", "sit", "passive"]
    assert (graph.fault, graph.plant.stiff) == (None, False)


@BACKENDS
def test_a_stop_damps_and_holds_until_reset(new_graph, backend):
    graph = new_graph(backend)
    assert graph.call("estop") is None
    stopped_at = graph.now
    assert graph.call("stand") == "fault: emergency stop; call reset first"
    graph.run(0.5)
    assert not any(frame.stiff for frame in graph.plant.frames if frame.time_s > stopped_at)
    assert graph.call("reset") is None
    graph.run(0.3)
    walk(graph)


@BACKENDS
@pytest.mark.parametrize("how", ["freeze", "kill"])
@pytest.mark.parametrize(
    ("node", "code", "topic"),
    [
        ("policy", Code.SILENT, "policy/targets"),
        ("pd_controller", Code.TIMED_OUT, "joint_commands"),
    ],
)
def test_a_lost_node_is_named_and_the_robot_walks_again_once_it_is_back(
    new_graph, backend, how, node, code, topic
):
    graph = new_graph(backend)
    getattr(graph, how)(node)
    graph.run(0.14)
    assert (graph.fault.code, graph.fault.topic) == (code, topic)
    assert graph.mode == ("sit" if node == "policy" else "fault")
    graph.run(0.6)
    assert not graph.plant.stiff
    graph.start(node) if how == "kill" else graph.freeze(node, False)
    graph.run(0.3)
    assert graph.call("reset") is None
    graph.run(0.3)
    walk(graph)  # although discovery still lists the killed one's publisher


@BACKENDS
def test_without_the_shield_the_pd_controller_damps_and_tells_the_next_one(new_graph, backend):
    graph = new_graph(backend)
    graph.kill("shield")
    graph.run(0.12)
    assert not graph.plant.stiff
    assert str(graph.nodes["pd_controller"].stage.fault) == "no joint_targets for 100 ms"


def test_a_shield_that_is_ended_damps_at_once_and_leaves_a_fault(new_graph):
    graph = new_graph()
    graph.kill("shield", cleanly=True)
    graph.run(0.01)
    assert (graph.mode, graph.plant.stiff) == ("fault", False)


@pytest.mark.parametrize(("how", "within_s"), [("kill", 0.005), ("freeze", 0.11)])
def test_the_guard_damps_for_a_driver_that_is_gone(new_graph, how, within_s):
    graph = new_graph("hardware")
    getattr(graph, how)("hardware")
    graph.run(within_s)
    assert (graph.plant.frames[-1].sender, graph.plant.stiff) == ("guard", False)


def test_a_driver_that_stalled_or_lost_its_guard_latches_a_fault(new_graph):
    graph = new_graph("hardware")
    graph.freeze("hardware")
    graph.run(0.15)
    graph.freeze("hardware", False)
    graph.run(0.02)
    assert graph.nodes["hardware"].stage.fault.code is Code.DRIVER_STALLED
    for how, code in (("kill", Code.GUARD_ENDED), ("freeze", Code.GUARD_SILENT)):
        graph = new_graph("hardware")
        getattr(graph, how)("guard")
        graph.run(1.1)
        assert (graph.fault.code, graph.fault.stage, graph.plant.stiff) == (code, "hardware", False)


@pytest.mark.parametrize("pressed", [False, True])
def test_a_problem_of_the_link_latches_and_a_reset_reaches_the_driver(new_graph, pressed):
    graph = new_graph("hardware")
    driver = graph.nodes["hardware"].driver
    driver.problem, driver.estop_pressed = "the cable is out", pressed
    graph.run(0.05)
    assert (str(graph.fault), graph.plant.stiff) == ("hardware: the cable is out", False)
    assert graph.fault.is_operator_stop == pressed
    driver.problem = None
    graph.run(0.2)
    assert (graph.call("reset"), graph.run(0.1), driver.resets) == (None, False, 1)


def test_a_driver_that_is_still_starting_gets_nothing_and_forbids_standing(new_graph):
    graph = new_graph("hardware", walking=False)
    driver = graph.nodes["hardware"].driver
    driver.busy, driver.holds_link, sent = "releasing", False, len(graph.plant.frames)
    graph.run(0.1)
    assert graph.call("stand") == "the hardware is not ready yet: releasing"
    assert len(graph.plant.frames) == sent


def test_after_ctrl_c_the_robot_sits_and_stays_down(new_graph):
    graph = new_graph()
    graph.nodes["shield"].stage.shutting_down = True
    assert graph.call("stand") == graph.call("walk") == "shutting down"
    graph.run(1.0)
    assert (graph.mode, graph.fault) == ("passive", None)


@pytest.mark.parametrize(
    ("topic", "message", "code"),
    [
        ("estop_button", True, Code.BUTTON_PRESSED),
        ("joy", ([0.0] * 3, [0, 1] + [0] * 13), Code.GAMEPAD_ESTOP),
    ],
)
def test_a_message_from_outside_that_stops_the_robot(new_graph, topic, message, code):
    graph = new_graph()
    graph.network.publish(topic, message)
    graph.run(0.05)
    assert (graph.fault.code, graph.mode, graph.plant.stiff) == (code, "fault", False)


def test_a_second_publisher_of_commands_is_a_fault(new_graph):
    graph = new_graph()
    graph.network.advertise("other", "joint_commands")
    graph.run(0.15)
    assert str(graph.fault) == "joint_commands has 2 publishers, limit 1: other, pd_controller"


@BACKENDS
def test_a_poor_network_causes_no_fault_and_a_seed_repeats_it(new_graph, backend):
    def outcome(seed):
        graph = new_graph(backend, seed)
        for topic in ("joint_states", "policy/targets", "joint_targets", "joint_commands"):
            graph.network.disturbances[topic] = Disturbance(0.005, 0.015, 0.05, 0.2)
        graph.run(1.0)
        assert (graph.mode, graph.fault) == ("walk", None)
        return graph.plant.position.tolist()

    assert outcome(1) == outcome(1) != outcome(2)


def test_a_topic_that_loses_everything_ends_in_damping(new_graph):
    graph = new_graph()
    graph.network.disturbances["imu/data"] = Disturbance(loss=1.0)
    graph.run(0.38)
    assert (graph.mode, graph.fault) == ("walk", None)
    graph.run(0.07)
    assert (graph.fault.code, graph.fault.topic, graph.plant.stiff) == (
        Code.SILENT,
        "imu/data",
        False,
    )


@BACKENDS
def test_a_bag_that_is_played_after_a_stop_moves_nothing(new_graph, backend):
    graph = new_graph(backend)
    recording = list(graph.network.traffic)
    assert graph.call("estop") is None
    stopped_at = graph.now
    for at, topic, message in recording:
        graph.network.post(topic, message, at)
    graph.run(stopped_at)
    assert not any(frame.stiff for frame in graph.plant.frames if frame.time_s > stopped_at)


@pytest.mark.parametrize("delays_s", list(itertools.permutations([0.0, 0.01, 0.03, 0.3]))[::2])
def test_a_stop_wins_over_requests_sent_before_it_in_any_order_of_arrival(new_graph, delays_s):
    graph = new_graph(walking=False)
    assert graph.call("estop") is None
    graph.run(0.05)
    calls = list(map(graph.send, ("reset", "stand", "stand", "estop"), delays_s))
    graph.run(0.4)
    assert (calls[-1].granted, graph.mode, graph.plant.stiff) == (True, "fault", False)


def test_a_stand_that_was_sent_before_sit_does_not_undo_it(new_graph):
    graph = new_graph()
    late, _ = graph.send("stand", 0.1), graph.send("sit")
    graph.run(0.15)
    assert (late.refusal, graph.mode) == ("it was sent before the last stop; call it again", "sit")


def test_a_stop_outlasts_the_shield_that_acknowledged_it(new_graph):
    graph = new_graph(walking=False)
    assert graph.call("estop") is None
    graph.kill("shield", cleanly=True)
    graph.run(0.2)
    graph.start("shield")
    graph.run(0.3)
    assert "the shield was restarted; call reset first" in graph.call("stand")
    assert graph.call("reset") is None
    graph.run(0.1)
    walk(graph)


def test_a_policy_that_the_shield_was_not_started_with_never_gets_the_legs(new_graph, tmp_path):
    graph = new_graph()
    other = open_policy(write_policy(tmp_path, kp=40), graph.robot)
    graph.kill("policy", cleanly=True)
    graph.start("policy", Policy(other, graph.robot))
    graph.run(0.8)
    assert (graph.mode, graph.fault.code) == ("fault", Code.OTHER_POLICY)
    assert graph.call("reset") is graph.call("stand") is None
    assert "another policy" in graph.call("walk")
    assert graph.nodes["shield"].stage.unready_because().fault.code is Code.OTHER_POLICY


def test_a_pd_controller_with_another_robot_file_forbids_standing(new_graph, ferris):
    graph = new_graph(walking=False)
    graph.kill("pd_controller", cleanly=True)
    graph.run(0.2)
    graph.start("pd_controller", ferris)
    graph.run(0.3)
    assert "pd_controller was started with another robot file" in graph.call("stand")


def test_a_pd_controller_that_is_ended_latches_a_fault(new_graph):
    graph = new_graph()
    graph.kill("pd_controller", cleanly=True)
    graph.run(0.03)
    assert (graph.fault.code, graph.mode, graph.plant.stiff) == (Code.STAGE_STOPPED, "fault", False)


def test_stand_waits_for_a_recorder_of_this_policy(new_graph):
    graph = new_graph(walking=False)
    stage = graph.nodes["shield"].stage
    stage.awaits_recorder = True
    for digest in None, "policy:0123456789abcdef":
        stage.on_recorder(digest)
        graph.run(0.05)
        assert "recorder" in graph.call("stand")
        assert not stage.ready(graph.now, 0.0)
    stage.on_recorder(policy_digest(graph.robot, graph.policy.source))
    graph.run(0.05)
    assert stage.ready(graph.now, 0.0)
    walk(graph)


@pytest.mark.parametrize("false", [False, True])
def test_false_joint_states_raise_a_warning_and_a_grippers_do_not(new_graph, false):
    graph = new_graph()
    publish = graph.network.advertise("other", "joint_states")
    for _ in range(20):
        publish(Joints(1e-3, *graph.plant.joints) if false else GRIPPER)
        graph.run(0.01)
    warning = "joint_states has 2 publishers, limit 1: other, sim" if false else "None"
    assert (graph.mode, str(graph.nodes["shield"].stage.shield.alarm())) == ("walk", warning)


@pytest.mark.parametrize(
    ("topic", "code"), [("imu/data", Code.SILENT), ("policy/targets", Code.STALE_TARGETS)]
)
def test_a_queue_that_fills_slowly_is_noticed(new_graph, topic, code):
    graph = new_graph()
    graph.network.disturbances[topic] = Disturbance(growth=1.0, since=graph.now)
    graph.run(0.7)
    assert graph.fault.code is code


def test_a_command_beyond_the_policys_range_is_slowed_too(new_graph):
    graph = new_graph()
    graph.network.publish("drive_status", {"name": "a drive", "temperature_c": 75.0})
    graph.network.publish("cmd_vel", (30.0, 0.0, 0.0))
    graph.run(0.1)
    assert graph.nodes["policy"].stage.command(graph.now).tolist() == [4.5, 0, 0]
    assert graph.nodes["shield"].stage.slowed_by().code is Code.DRIVE_TEMPERATURE
