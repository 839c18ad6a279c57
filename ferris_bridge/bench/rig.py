"""The live graph on a simulated robot, with the means to disturb its processes."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rclpy.qos import QoSProfile, ReliabilityPolicy

from ferris_bridge.nodes import topics, wire
from ferris_bridge.nodes.graph import Graph
from ferris_bridge.nodes.launcher import Launcher
from ferris_bridge.nodes.observer import Observer
from ferris_bridge.nodes.process import PARENT_VARIABLE
from ferris_bridge.nodes.transport import Inbox

_POLL_S = 0.05
_DEEP = QoSProfile(depth=4000, reliability=ReliabilityPolicy.BEST_EFFORT)


class Rig:
    def __init__(self, graph: Graph, launcher: Launcher, observer: Observer) -> None:
        self.graph, self.launcher, self.observer = graph, launcher, observer
        self.command: Sequence[float] | None = None
        self.each_poll: Callable[[], object] = lambda: None

    @property
    def fault(self) -> str | None:
        reports = self.observer.reports
        faulted = (name for name in ("shield", *reports) if name in reports and reports[name].fault)
        return next((reports[name].message for name in faulted), None)

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Whether `until` came true in time."""
        deadline = time.monotonic() + seconds
        while not until():
            if time.monotonic() > deadline:
                return False
            if self.command is not None:
                self.observer.send_command(self.command)
            self.each_poll()
            self.observer.sleep(_POLL_S)
            self.observer.poll()
        return True

    def expect(self, until: Callable[[], object], seconds: float = 60.0) -> None:
        if not self.run(seconds, until):
            said = {name: report.message for name, report in self.observer.reports.items()}
            raise TimeoutError(f"gave up after {seconds:g} s in mode {self.observer.mode}: {said}")

    def wait_until_ready(self) -> None:
        observer, names = self.observer, [spec.name for spec in self.graph.nodes]
        self.expect(lambda: observer.can_call() and all(observer.value(n, "ready") for n in names))

    def reset(self) -> None:
        """Waits for the fault's motion to end, and clears it."""
        self.expect(lambda: self.observer.mode == "fault")
        self.wait_until_ready()

        def cleared() -> bool:
            self.observer.call("reset")
            self.run(0.4)  # a stage that has not heard of it faults the shield again
            return self.observer.mode == "passive" and not self.fault

        self.expect(cleared)

    def walk(self) -> None:
        for service in ("stand", "walk"):
            if refusal := self.observer.call(service, 10.0):
                raise RuntimeError(f"{service} was refused: {refusal}")
        self.expect(lambda: self.observer.mode == "walk" or self.fault)
        if self.fault:
            raise RuntimeError(f"it did not walk: {self.fault}")

    def stall(self, node: str, seconds: float) -> None:
        process = self.launcher.processes[node]
        process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        process.send_signal(signal.SIGCONT)

    def time_to_safety_s(self, node: str, number: signal.Signals) -> float | None:
        """From the signal until `mode` is sit or fault; for the shield, until commands damp."""
        observer = self.observer
        topic = topics.JOINT_COMMANDS._replace(requested=_DEEP) if node == "shield" else topics.MODE
        inbox = Inbox(observer.node, topic, raw=node == "shield", private=True)
        reader = wire.JointStateReader(self.graph.robot.joints)
        self.run(0.5)
        inbox.drain()
        began_ns = time.time_ns()
        self.launcher.processes[node].send_signal(number)
        self.run(0.5)
        try:
            for message in iter(inbox.take, None):
                if node == "shield":
                    reader.read(message)
                if reader.effort is None if node == "shield" else message.data in ("sit", "fault"):
                    return (inbox.arrival_ns() - began_ns) * 1e-9
            return None
        finally:
            observer.node.destroy_subscription(inbox.subscription)

    def revive(self, node: str, killed: bool) -> None:
        process = self.launcher.processes[node]
        if killed:
            process.wait()
            environment = os.environ | {PARENT_VARIABLE: str(os.getpid())}
            self.launcher.processes[node] = subprocess.Popen(process.args, env=environment)
        else:
            process.send_signal(signal.SIGCONT)
        del self.observer.reports[node]
        self.wait_until_ready()


@contextmanager
def live_rig(graph: Graph, stand_ins: Mapping[str, Sequence[str]] | None = None) -> Iterator[Rig]:
    with Observer(graph.namespace, "rig") as observer, Launcher(graph, stand_ins) as launcher:
        rig = Rig(graph, launcher, observer)
        try:
            rig.wait_until_ready()
            yield rig
        finally:
            for process in launcher.processes.values():
                process.send_signal(signal.SIGCONT)
