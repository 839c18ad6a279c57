"""`odom` in the live graph."""

import sys
from types import SimpleNamespace

import pytest

pytest.importorskip("rclpy")
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message

from ferris_bridge.core.frames import Frames
from ferris_bridge.core.policy import Policy
from ferris_bridge.importers import open_policy
from ferris_bridge.ros import topics
from ferris_bridge.ros.odometry import OdometryPublisher
from support.rig import in_lockstep, live_rig
from support.tiny_policies import at_rest


@pytest.mark.live
def test_odom_follows_the_walk():
    with live_rig(in_lockstep()) as rig:
        inboxes = [rig.observer.transport.inbox(t) for t in (topics.ODOM, topics.GROUND_TRUTH)]
        rig.command, pairs = (0.5, 0, 0), []
        rig.walk()
        rig.each_poll = lambda: pairs.append([inbox.take() for inbox in inboxes])
        rig.run(3.0)
    pairs = list(filter(all, pairs))
    estimated, true = (sum(p[i].twist.twist.linear.x for p in pairs) / len(pairs) for i in (0, 1))
    odom, truth = pairs[-1]
    assert true > 0.2
    assert estimated == pytest.approx(true, abs=0.08)
    assert odom.pose.pose.position.x == pytest.approx(truth.pose.pose.position.x, abs=0.4)
    assert (odom.header.frame_id, odom.child_frame_id) == ("odom", truth.child_frame_id)


@pytest.mark.parametrize(("prefix", "topic"), [("", "tf"), ("dog/", "/tf")])
def test_the_transform_repeats_the_pose_where_tf2_is_installed(ferris, monkeypatch, prefix, topic):
    for name in ("tf2_msgs", "tf2_msgs.msg"):
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(TFMessage=SimpleNamespace))
    sent = {}

    def publisher(topic):
        return lambda message: sent.update({topic.name: message})

    transport = SimpleNamespace(
        publisher=publisher,
        raw_publisher=publisher,
        node=SimpleNamespace(count_subscribers=len),
        resolve=str,
    )
    frames = Frames(prefix, "base_link", "odom", "imu_link")
    policies = [Policy(open_policy(None, ferris), ferris)]
    OdometryPublisher(transport, ferris, policies, frames, False).publish(at_rest(ferris), 1, 0.02)
    assert topic not in sent
    odometry = OdometryPublisher(transport, ferris, policies, frames, True)
    odometry.publish(
        at_rest(ferris, orientation=[0, 0, 0, 1], velocity=[0, 1, 0] * 4), 5 * 10**9, 0.02
    )
    pose, (link,) = deserialize_message(sent["odom"], Odometry).pose.pose, sent[topic].transforms
    assert (link.header.frame_id, link.header.stamp.sec, link.transform.rotation.z) == (
        f"{prefix}odom",
        5,
        1,
    )
    assert link.transform.translation.x == pose.position.x < 0
    assert link.child_frame_id == f"{prefix}base_link"
