"""The performance monitor. It only listens, twice a second."""

import json
import math
import time
from collections import deque
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger as TriggerService

from ferris_bridge.core.errors import InputError
from ferris_bridge.importers import open_policy
from ferris_bridge.monitor.background import Simulation
from ferris_bridge.monitor.detector import Trigger
from ferris_bridge.monitor.monitor import NO_FIGURES, Monitor
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.shell import CHORES_PERIOD_S, Shell, Status
from ferris_bridge.nodes.step_feed import StepFeed

_PERIOD_S = 0.5
_KEPT_TRIGGERS = 50
_FAULT_FOLLOWS_S = 1.5  # the shield's report of a fault may come this long after the walk's end


class PerformanceMonitorNode(Shell):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        self._policy, self._adapt = self.parameter("policy", ""), self.parameter("adapt", False)
        self._feed = StepFeed(self.transport, self.robot)
        self._tunings = self.transport.inbox(topics.TUNING, raw=True)
        self._tuning: bytes | None = None
        self._publish = self.transport.publisher(topics.TRIGGERS)
        self.transport.service(TriggerService, "adapt", self._answer)
        self._sleep = self.transport.waiter()
        self._monitor: Monitor | None = None
        self._simulation: Simulation | None = None
        self._problem: str | None = None
        self._triggers: deque[dict[str, Any]] = deque(maxlen=_KEPT_TRIGGERS)
        self._walked_at = -math.inf

    def step(self) -> float:
        self._sleep(_PERIOD_S if self.mode else CHORES_PERIOD_S)
        self.follow_mode()
        self.transport.serve()
        now, feed = time.time(), self._feed
        readings, follows_on = feed.poll(now)
        # Not before the robot stands up: reading its model would hold up the graph's start.
        if self._monitor is None and self.mode in ("", "passive"):
            return time.monotonic()
        monitor = self._started()
        self._follow_simulation(monitor)
        for message in self._tunings.drain():
            if self._tuning not in (None, message):
                monitor.reanchor()
            self._tuning = message
        if not follows_on:
            monitor.interrupt()
        triggers = monitor.update(readings) if readings else []
        triggers += monitor.slowed(now, feed.slowed if self.mode == "walk" else None)
        if feed.fault and now - self._walked_at < _FAULT_FOLLOWS_S and self.mode != "walk":
            self._walked_at = -math.inf
            triggers += monitor.faulted(now, feed.fault)
        for trigger in triggers:
            self._announce(trigger)
        return time.monotonic()

    def on_mode(self, before: str) -> None:
        if before == "walk":
            self._walked_at = time.time()

    def _started(self) -> Monitor:
        if self._monitor is None:
            from ferris_bridge.monitor.store import Store  # it imports MuJoCo

            source = open_policy(self._policy or None, self.robot)
            store = Store(self.robot, source)
            if (baseline := store.find()) is None:
                self._simulation = Simulation(str(self.robot.path), self._policy)
            self._monitor, self._problem = Monitor(self.robot, source, baseline), store.problem
        return self._monitor

    def _follow_simulation(self, monitor: Monitor) -> None:
        try:
            if not (self._simulation and (baseline := self._simulation.result())):
                return
            monitor.use(baseline)
        except InputError as error:
            self._problem = str(error)
        self.close()

    def _answer(self, _: object, response: TriggerService.Response) -> TriggerService.Response:
        self.follow_mode()
        response.success = self.mode == "walk"
        if not response.success:
            response.message = (
                f"the mode is {self.mode or 'unknown'}; adapting needs a walking robot"
            )
            return response
        self._announce(self._started().ask(time.time()))
        if not self._adapt:
            response.message = (
                "the trigger is reported, but no adapter runs; start with adapt:=true"
            )
        return response

    def _announce(self, trigger: Trigger) -> None:
        entry = {
            "stamp_s": round(time.time(), 3),
            "began_s": round(trigger.began_s, 3),
            "kind": trigger.kind,
            "evidence": trigger.evidence,
        }
        self._triggers.append(entry)
        self._publish(String(data=json.dumps(entry)))
        self.report_soon()

    def status(self, now: float) -> Status:
        monitor = self._monitor
        baseline = monitor.baseline if monitor else None
        if baseline:
            notes = [f"watching, against a baseline from {baseline.origin}"]
        elif monitor:
            notes = ["simulating a baseline" if self._simulation else "no baseline"]
        else:
            notes = ["waiting for the robot to stand up"]
        if self._problem:
            notes.append(self._problem)
        if not self.robot.feet:
            notes.append(
                "the robot file names no feet, so load and linear velocity are not watched"
            )
        values = {
            **(monitor.figures() if monitor else NO_FIGURES),
            "baseline": baseline and {"origin": baseline.origin, **baseline.figures},
            "triggers": list(self._triggers),
        }
        return Status("; ".join(notes), values=values)

    def close(self) -> None:
        if self._simulation:
            self._simulation.close()
            self._simulation = None
