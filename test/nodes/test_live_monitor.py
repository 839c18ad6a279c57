"""The performance monitor in the real graph."""

import json
import signal

import pytest

pytest.importorskip("rclpy")

from ferris_bridge.ros import topics
from support.rig import in_lockstep, live_rig

pytestmark = pytest.mark.live
NODE = "performance_monitor"


def ask_to_adapt(observer):
    return observer.clients.call("adapt", 30, observer.clock)


def test_a_payload_and_the_operator_each_trigger_once_and_control_needs_no_monitor(tmp_path):
    world = tmp_path / "world.yaml"
    world.write_text("events: [{at_s: 3, set: {payload_kg: 5}}]\n")
    with live_rig(in_lockstep(world=str(world))) as rig:
        observer = rig.observer
        inbox = observer.transport.inbox(topics.TRIGGERS)
        granted, why = ask_to_adapt(observer)
        assert not granted
        assert "the mode is passive" in why
        rig.command = 0.5, 0, 0
        rig.walk()
        began_s = observer.clock.stamp_s()
        rig.expect(lambda: observer.value(NODE, "triggers"))
        granted, why = ask_to_adapt(observer)
        assert granted
        assert "no adapter runs" in why
        rig.expect(lambda: len(observer.value(NODE, "triggers")) > 1)

        change, operator = triggers = observer.value(NODE, "triggers")
        assert [json.loads(message.data) for message in inbox.drain()] == triggers
        assert "seem to bear" in change["evidence"]
        assert operator["kind"] == "operator"
        assert began_s < change["began_s"] < change["stamp_s"]
        assert observer.value(NODE, "tracking_error") > 0
        assert not (observer.reports[NODE].warning)
        assert not (observer.reports[NODE].fault)

        rig.launcher.processes[NODE].send_signal(signal.SIGKILL)
        rig.run(2.5)
        assert (observer.mode, rig.fault) == ("walk", None)
