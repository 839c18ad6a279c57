"""The checks of what drives, the battery and discovery report."""

import pytest

from ferris_bridge.core.config.safety import Safety
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.shield.checks.health import HealthCheck
from ferris_bridge.core.shield.checks.publishers import DuplicatePublisherCheck, Publisher
from ferris_bridge.core.shield.trips import Alarm, Response


def told(alarms):
    return [(alarm.response, str(alarm)) for alarm in alarms]


@pytest.mark.parametrize(
    ("cause", "code", "text"),
    [
        (None, Code.DRIVE_FAULT, "knee reports a fault: off"),
        (Code.LINK_NOT_READY, Code.DRIVE_NOT_READY, "knee is off"),
        (Code.REMOTE_ESTOP, Code.REMOTE_ESTOP, "knee reports a fault: off"),
    ],
)
def test_a_drives_fault_keeps_its_cause(cause, code, text):
    health = HealthCheck(Safety())
    health.drive(0.0, "knee", fault="off", cause=cause)
    (alarm,) = health.alarms(0.0)
    assert (alarm.response, alarm.fault.code, str(alarm)) == (Response.DAMP, code, text)


def test_a_fault_that_is_taken_back_is_still_told_once_and_silence_after_three_seconds():
    health = HealthCheck(Safety(battery_empty_v=24))
    health.battery(10.0, 0.5, fault="hot")
    health.battery(10.0, 0.5, 24.0)
    assert told(health.alarms(10.0)) == [(Response.SIT, "the battery reports a fault: hot")]
    assert told(health.alarms(13.0)) == []
    assert told(health.alarms(14.0)) == [(Response.WARN, "the battery has not reported for 4 s")]
    health.battery(14.0, 0.15)
    assert told(health.alarms(20.0)) == [
        (Response.SLOW, "slowed: the battery is at 15%, limit 20%")
    ]


def test_a_flood_of_names_is_not_stored_and_hides_no_fault():
    health = HealthCheck(Safety())
    for number in range(300):
        health.drive(0.0, f"drive {number}")
    assert len(list(health.alarms(9.0))) == 256
    for name in "drive 0", "drive 299":
        health.drive(1.0, name, fault="off")
    assert [alarm.fault.joint for alarm in health.alarms(1.0)] == ["drive 0", "drive 299"]
    assert [alarm.fault.joint for alarm in health.alarms(1.0)] == ["drive 0"]


class Discovery(dict):
    """The nodes that publish each topic."""

    listings = 0

    def count_publishers(self, topic):
        return len(self.get(topic, ""))

    def publishers(self, topic):
        self.listings += 1
        return [Publisher(node.encode(), node) for node in self.get(topic, "")]


@pytest.mark.parametrize(
    ("topic", "response"),
    [
        *((f"joint_{name}", Response.DAMP) for name in ("commands", "targets", "gains")),
        ("policy/targets", Response.CATCH),
        *((topic, Response.WARN) for topic in ("joint_states", "imu/data", "mode")),
    ],
)
def test_a_second_publisher_is_looked_for_ten_times_a_second(topic, response):
    discovery = Discovery({topic: "b"})
    check = DuplicatePublisherCheck(discovery)
    assert (check.alarms(0.0), discovery.listings) == ([], 0)
    discovery[topic] = "ba"
    assert check.alarms(0.099) == []
    fault = Fault(Code.DUPLICATE_PUBLISHER, value=2, limit=1, topic=topic, detail="a, b")
    assert check.alarms(0.1) == [Alarm(response, fault)]


@pytest.mark.parametrize(
    ("alive", "excused"), [((True, False, False), True), ((True, True), False), ((False,), False)]
)
def test_a_publisher_that_fell_silent_is_excused_for_25_seconds(alive, excused):
    discovery = Discovery(mode="a")
    check = DuplicatePublisherCheck(discovery)
    for now, state in enumerate(alive):
        check.follow(now, "mode", state)
    discovery["mode"] = "ab"
    assert [bool(check.alarms(now)) for now in (25.8, 26.0)] == [not excused, True]
