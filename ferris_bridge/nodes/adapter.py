"""The adapter. It waits for triggers; the fitting and the search run in another process."""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ferris_bridge.adapt.job import FOLDER_VARIABLE, Job, write_outcome
from ferris_bridge.adapt.manager import Manager, ShieldView
from ferris_bridge.adapt.probation import Scorecard
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.tuning import TuningLayout
from ferris_bridge.importers import open_policy, robot_legs
from ferris_bridge.logs.place import Place
from ferris_bridge.logs.setup_files import Setup
from ferris_bridge.logs.spool import Spool
from ferris_bridge.logs.steps import Steps, step_width
from ferris_bridge.logs.writer import BagWriter
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.shell import Shell, Status
from ferris_bridge.nodes.taps import Taps
from ferris_bridge.nodes.tuning_desk import Request

_PERIOD_S = 0.2
_TRIGGER_KEYS = {"kind": str, "evidence": str, "began_s": float}
_RECORDED = (
    topics.JOINT_STATES, topics.IMU, topics.JOINT_TARGETS, topics.JOINT_GAINS, topics.MODE,
    topics.DIAGNOSTICS, topics.POLICY_STEPS,
)  # fmt: skip


class AdapterNode(Shell):
    """Its public methods are the manager's `Hands`."""

    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        transport, self._policy = self.transport, self.parameter("policy", "")
        contract = open_policy(self._policy or None, self.robot).contract
        scorecard = Scorecard(robot_legs(self.robot), 1.0 / contract.rate_hz)
        self._manager = Manager(self, scorecard, self.parameter("ask_operator", True))
        self._triggers = transport.inbox(topics.TRIGGERS)
        self._states = transport.inbox(topics.TUNING_STATE)
        self._steps = transport.inbox(topics.POLICY_STEPS)
        self._publish = transport.publisher(topics.TUNING_REQUESTS)
        self._sleep = transport.waiter()
        transport.service(Trigger, "take_over", self._take_over)
        self._shield: ShieldView | None = None
        self._job: Job | None = None
        self._taps: Taps | None = None
        self._running = self._policy
        self._offered = Request()

    def _take_over(self, _: object, response: Trigger.Response) -> Trigger.Response:
        refusal = self._manager.take_over()
        response.success, response.message = refusal is None, refusal or ""
        return response

    def step(self) -> float:
        self._sleep(self._taps.period_s if self._taps else _PERIOD_S)
        manager, before = self._manager, self._manager.message
        if self._taps:
            self._taps.drain()
        self._score()
        self.transport.serve()
        for message in self._triggers.drain():
            self._hear_trigger(message.data)
        for message in self._states.drain():
            self._shield = ShieldView(**json.loads(message.data))
        if self._shield and self.signals.asked_at is None:
            manager.step(time.time(), replace(self._shield, walking=self.mode == "walk"))
        if manager.message != before:
            self.node.get_logger().info(manager.message)
            self.report_soon()
        return time.monotonic()

    def _hear_trigger(self, text: str) -> None:
        try:
            data = json.loads(text)
            trigger = {key: kind(data[key]) for key, kind in _TRIGGER_KEYS.items()}
        except (ValueError, TypeError, KeyError):
            self.node.get_logger().warning(
                f"triggers: expected JSON with {', '.join(_TRIGGER_KEYS)}"
            )
        else:
            self._manager.trigger(time.time(), trigger)

    def _score(self) -> None:
        joints = len(self.robot.joints)
        rows = [m.data for m in self._steps.drain() if len(m.data) == step_width(joints)]
        if rows and self._manager.state != "idle":
            steps = Steps.unpack(np.array(rows), np.arange(joints))
            for row, (mode, command) in enumerate(zip(steps.mode, steps.command, strict=True)):
                self._manager.scorecard.add(steps.sensors_at(row), command, mode == Mode.WALK)

    def start_recording(self, running: str | None) -> None:
        namespace = self.node.get_namespace()
        self._job, self._running = Job(namespace), running or self._policy
        setup = Setup(self.robot, open_policy(self._running or None, self.robot), namespace)
        self._taps = Taps(self.transport, _RECORDED, Spool(BagWriter(Place(self._job.bag), setup)))

    def start_work(self) -> None:
        taps, self._taps = self._taps, None
        assert taps
        assert self._job
        if problem := (None if taps.close() else "the disk is too slow") or taps.spool.problem:
            raise InputError(f"cannot record to {self._job.bag}: {problem}; set {FOLDER_VARIABLE}")
        self._job.start(self.robot.path, self._running)

    def news(self) -> list[dict[str, Any]]:
        return self._job.news() if self._job else []

    def abandon(self) -> None:
        taps, self._taps = self._taps, None
        if taps:
            taps.close()
        if self._job:
            self._job.stop()

    def offer(self, number: int, policy: str, keep: bool) -> None:
        if self._offered.number != number:
            contract = open_policy(policy, self.robot).contract
            tuning = TuningLayout(contract, self.robot).stored().tolist()
            self._offered = Request(
                number=number, tuning=tuning, tolerated_delay_ms=contract.tolerated_delay_ms
            )
        self._request(self._offered.model_copy(update={"keep": keep}))

    def withdraw(self, number: int, reason: str) -> None:
        self._request(Request(number=number, withdraw=reason))

    def advise(self, advice: str | None, reason: str) -> None:
        self._request(Request(advice=advice or "none", reason=reason))

    def note(self, entry: dict[str, Any]) -> None:
        if "folder" not in entry and self._job:
            entry["folder"], self._job = str(self._job.folder), None
        if entry.setdefault("folder", None):
            write_outcome(Path(entry["folder"]), entry)
        self.report_soon()

    def _request(self, request: Request) -> None:
        self._publish(String(data=request.model_dump_json(exclude_defaults=True)))

    def status(self, now: float) -> Status:
        manager = self._manager
        return Status(
            message=manager.message,
            ready=self._shield is not None,
            values={"state": manager.state, "adaptations": manager.adaptations},
        )

    def close(self) -> None:
        self.abandon()
