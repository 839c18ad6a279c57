"""A simulator that was started without a shield."""

from dataclasses import replace

import pytest

from support import PATIENT

pytest.importorskip("rclpy")

from std_msgs.msg import Float64MultiArray

from ferris_bridge.graph.description import NodeSpec, describe
from ferris_bridge.graph.launcher import Launcher
from ferris_bridge.graph.observer import Observer
from ferris_bridge.graph.options import Options
from ferris_bridge.ros import topics
from support.rig import Rig
from support.robots import robot_file

pytestmark = pytest.mark.live


@pytest.mark.parametrize(("told", "moves"), [({}, False), ({"require_shield": False}, True)])
def test_a_simulator_obeys_a_users_controller_only_if_told_to(tmp_path, told, moves):
    robot = str(robot_file(tmp_path, safety=PATIENT))
    graph = replace(describe(Options(robot)), nodes=[NodeSpec("sim", {"robot": robot, **told})])
    with Observer(graph.namespace) as observer, Launcher(graph) as launcher:
        rig, transport = Rig(graph, launcher, observer), observer.transport
        states = transport.inbox(topics.JOINT_STATES)
        publish = transport.publisher(topics.JOINT_COMMANDS)
        transport.publisher(topics.JOINT_GAINS)(Float64MultiArray(data=[1.0] * 24))
        efforts = [0.0]

        def answer():
            state = states.take()
            if state:
                efforts.append(state.effort[0])
                state.effort = [2.0] * 12
                publish(state)

        rig.each_poll = answer
        rig.expect(lambda: (observer.value("sim", "commands") or 0) > 20)
        assert (observer.reports["sim"].message == "driving") == moves
        assert (efforts[-1] > 1.0) == moves
