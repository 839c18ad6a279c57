"""What `ferris run` and the monitors say after a full disk, a killed recorder or a set clock."""

from types import SimpleNamespace

import pytest

from ferris_bridge.cli.run import recording_summary
from ferris_bridge.logs.recorder.writer import Received
from ferris_bridge.runtime import diagnostics
from support.simulated_bag import new_writer

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from ferris_bridge.graph.observer import Report
from ferris_bridge.graph.supervisor import MeanRate
from ferris_bridge.nodes import dashboard, delay_monitor


def report(stamp_s=0.0, heard_at=0.0, **values):
    return Report(stamp_s, "", False, False, values, heard_at)


@pytest.mark.parametrize(
    ("bag", "reported", "closed", "expected"),
    [
        ("closed", 0, False, (0, 0)),  # the last report went astray
        ("open", 0, False, (None, 0)),  # killed
        ("open", 40, False, (None, 40)),
        ("open", 16772, True, (16772, 16772)),  # the disk had no room even for the count
        (None, 500, True, (500, 500)),  # nor for the bag
    ],
)
def test_lost_is_a_number_only_if_it_was_counted_to_the_end(
    tmp_path, ferris, bag, reported, closed, expected
):
    writer = new_writer(tmp_path / "bag", ferris)
    if bag:
        writer.write([Received(1, 1, "/mode", "std_msgs/msg/String", b"")])
    if bag == "closed":
        writer.close()
    last = report(
        folder=str(writer.folder), lost=reported, closed=closed, counts_transport_losses=True
    )
    summary = recording_summary(SimpleNamespace(reports={"recorder": last}))
    assert (summary["lost"], summary["lost_at_least"]) == expected
    writer.close()


@pytest.mark.parametrize("step_s", [0, -3600, -4, 2, 3600])
def test_a_rate_survives_a_step_of_the_wall_clock(step_s):
    rate = MeanRate("steps")
    for n in range(20):
        rate.add(report(1e9 + n / 2 + step_s * (n > 9), n / 2 + 0.03 * (n % 3), steps=25 * n))
    assert rate.hertz == 50


@pytest.mark.parametrize("step_s", [-3600, 0.3, 3600])
def test_the_delays_survive_it_too(step_s, monkeypatch):
    clock, rows = SimpleNamespace(now=0.0), ([], [], [])

    def wall(at):
        return 1e9 + at + step_s * (at > 2.001)

    def sleep(seconds):
        for _ in range(5):
            stamp, taken, sent = (wall(clock.now + ms * 1e-3) for ms in (0, 2, 4))
            reports = [stamp, stamp, taken, taken], [stamp, taken, sent, 0.0], [stamp, sent]
            for queue, row in zip(rows, reports, strict=True):
                queue.append(SimpleNamespace(data=row))
            clock.now += 0.02

    def inbox(queue):
        return SimpleNamespace(drain=lambda: [queue.pop(0) for _ in queue[:-3]])  # some lag

    def start(self, *_):
        inboxes = iter([*map(inbox, rows), inbox([])])
        self.mode, self.parameter = "walk", {"cameras": ""}.get
        self.transport = SimpleNamespace(inbox=lambda _: next(inboxes))
        self.clock = SimpleNamespace(
            now=lambda: clock.now, stamp_s=lambda: wall(clock.now), waiter=lambda: sleep
        )

    monkeypatch.setattr(delay_monitor.NodeBase, "__init__", start)
    node = delay_monitor.DelayMonitorNode(None, None)
    for _ in range(60):
        node.step()
    total = node.status(clock.now).values["delay_ms"]["total"]
    assert total["worst"] == pytest.approx(4, abs=0.1)
    assert total["loss"] < 0.002


def test_another_programs_status_is_not_ours_whatever_its_name_and_values():
    def status(**values):
        pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
        return DiagnosticStatus(level=DiagnosticStatus.ERROR, name="shield", values=pairs)

    ours = status(ready="true", realtime="false", heat="NaN", deep="[" * 100_000, mode="walk")
    assert diagnostics.is_ours(ours)
    assert list(diagnostics.read_values(ours).values()) == [
        True,
        False,
        None,
        "[" * 100_000,
        "walk",
    ]
    assert dashboard._report(ours, 0.0, 0.0)[0] == "shield"
    for foreign in status(), status(ready="true"), status(ready="yes", realtime="1"):
        assert not diagnostics.is_ours(foreign)
        name, shown = dashboard._report(foreign, 0.0, 0.0)
        assert (name, shown.level) == ("shield (another program)", "warning")
