"""One contract for the simulator and every driver, in the live graph."""

import re
import signal

import numpy as np
import psutil
import pytest

from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from support import BACKEND_LOST, PATIENT
from support.robots import robot_file

pytest.importorskip("rclpy")
pytest.importorskip("can")
pytest.importorskip("cyclonedds")
from rclpy.qos import ReliabilityPolicy

from ferris_bridge.ros import topics
from support.link_faults import LinkBreaker, behind_ros2_control
from support.rig import live_rig

pytestmark = pytest.mark.live
# The faults wait for these time-outs, so they are shorter than in other live tests.
SAFETY = PATIENT | {"timeout_s": 0.8, "frozen_s": 0.8, "stand_s": 1.0}
SHARED = {"garbage": "garbled", "rival": "another controller", "silent_motor": "FL_hip_joint"}
DRIVER = {"frozen_driver": BACKEND_LOST, "killed_driver": BACKEND_LOST}
CAUSES = {
    "go2": SHARED | {"frozen_tick": "tick is frozen", "drive_fault": "error flags"},
    "unitree_hg": {"garbage": "garbled", "motor_angles": "mode_pr 1"},
    "can": SHARED | {"cable": "no drive answers", "drive_fault": "over-current"},
    "ros2_control": SHARED | {"garbage": "cannot use", "frozen_tick": "stamp is frozen"},
    "sim": {},
}


@pytest.fixture(scope="module", params=list(CAUSES))
def backend(request, tmp_path_factory, ferris):
    name, changes = request.param, {}
    # Both at half their rate, to leave a slow machine some room.
    if name == "can":
        changes = {"hardware": ferris.hardware | {"rate_hz": 500}}
    elif name == "ros2_control":
        changes = behind_ros2_control(ferris)
        changes["hardware"] |= {"command_timeout_ms": 2000, "rate_hz": 500}
    robot = {"go2": "go2", "unitree_hg": "g1"}.get(name, "ferris")
    path = robot_file(tmp_path_factory.mktemp(name), robot, safety=SAFETY, **changes)
    real = {} if name == "sim" else {"backend": "hardware", "emulate": True}
    with live_rig(describe(Options(str(path), namespace=name, **real))) as rig:
        guards = psutil.Process(next(iter(rig.launcher.processes.values())).pid).children()
        assert len(guards) == (name != "sim")
        yield name, rig
    assert psutil.wait_procs(guards, timeout=10)[1] == []


def test_it_offers_the_same_topics_types_qos_and_frames(backend):
    name, rig = backend
    node, own = rig.observer.node, "sim" if name == "sim" else "hardware"
    for topic, kind in (("joint_states", "JointState"), ("imu/data", "Imu")):
        (info,) = node.get_publishers_info_by_topic(f"/{name}/{topic}")
        assert (info.node_name, info.topic_type) == (own, f"sensor_msgs/msg/{kind}")
        assert info.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    for topic in "joint_commands", "joint_targets":
        assert own in [
            i.node_name for i in node.get_subscriptions_info_by_topic(f"/{name}/{topic}")
        ]
    inboxes = [rig.observer.transport.inbox(topic) for topic in (topics.JOINT_STATES, topics.IMU)]
    pairs = []
    while len(pairs) < 25:  # the robot may still be settling, so one reading says little
        rig.run(0.04)
        pairs += filter(all, [[inbox.take() for inbox in inboxes]])
    state, imu = pairs[-1]
    for inbox in inboxes:
        node.destroy_subscription(inbox.subscription)
    assert (state.header.frame_id, imu.header.frame_id) == ("", "imu_link")
    assert tuple(state.name) == rig.graph.robot.joints
    robot = rig.graph.robot
    knees = ["calf" in joint or "knee" in joint for joint in robot.joints]
    limp = 0 * robot.rest_pose if robot.hoist else robot.rest_pose  # hanging legs are straight
    assert np.array(state.position)[knees] == pytest.approx(limp[knees], abs=0.3)
    assert len(state.velocity) == len(state.effort) == len(robot.joints)
    assert np.median([i.linear_acceleration.z for _, i in pairs]) == pytest.approx(9.81, abs=1.5)
    assert abs(imu.orientation.w) == pytest.approx(1, abs=0.02)


@pytest.mark.flaky(reruns=1)
def test_the_robot_stands_walks_and_sits(backend):
    _, rig = backend
    hoist = rig.graph.robot.hoist
    rig.command, speeds = None if hoist else (0.5, 0, 0), []
    rig.walk()
    if hoist:
        assert rig.observer.call("sim/release", 10) is None
        rig.run(0.5)
        rig.command = 0.5, 0, 0
    rig.each_poll = lambda: speeds.extend(rig.observer.true_velocities)
    wanted = pytest.approx([0.5, 0, 0], abs=0.1)
    # Any 1.5 s will do: when this process is starved of CPU, the shield rightly stops the robot.
    rig.run(30, lambda: len(speeds) >= 125 and np.mean(speeds[-75:], 0) == wanted)
    rig.each_poll, rig.command = lambda: None, None
    assert np.mean(speeds[-75:], 0) == wanted
    assert rig.observer.call("sit", 10) is None
    assert not hoist or rig.observer.call("sim/hoist", 10) is None
    rig.expect(lambda: rig.observer.mode in ("passive", "fault"))
    assert rig.fault is None


def rise(rig):
    assert rig.observer.call("stand", 10) is None
    rig.expect(lambda: rig.observer.mode == "stand")
    rig.run(0.3)


def test_it_damps_and_latches_when_commands_stop(backend):
    name, rig = backend
    own = "sim" if name == "sim" else "hardware"
    rise(rig)
    rig.launcher.processes["pd_controller"].send_signal(signal.SIGSTOP)
    rig.expect(lambda: rig.observer.mode == "fault" and rig.observer.reports[own].fault)
    assert "no joint_commands" in rig.observer.reports[own].message
    assert name == "sim" or rig.run(10, lambda: rig.observer.value("emulator", "damping_since"))
    rig.revive("pd_controller", killed=False)
    assert "call reset first" in rig.observer.call("stand", 10)
    rig.reset()


def test_a_broken_link_ends_in_damping_with_its_cause_and_nothing_rearms(backend):
    name, rig = backend
    if name == "sim":
        pytest.skip("the simulator has no link to break")
    breaker = LinkBreaker(rig)
    for fault, cause in (CAUSES[name] | DRIVER).items():
        rise(rig)
        outcome = breaker.strike(fault)
        assert re.search(cause, outcome.reason), fault
        assert outcome.damped_after_s is not None, fault
        assert outcome.stayed_down, fault
        if fault != "killed_driver":
            breaker.recover()
    misuse = rig.observer.value("emulator", "violations")
    misuse.pop("frames for which the bus had no time", None)  # driver and guard may overlap
    assert misuse == {}
