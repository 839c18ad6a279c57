"""The adapter. It waits for triggers; the fitting and the search run in another process."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ferris_bridge.adapt.job import FOLDER_VARIABLE, Job, write_outcome
from ferris_bridge.adapt.manager import AdaptationManager, ShieldState, TrackingMeter
from ferris_bridge.core import InputError
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.control.tuning_server import TuningRequest
from ferris_bridge.core.policy import TuningLayout
from ferris_bridge.importers import open_policy, robot_legs
from ferris_bridge.logs.payloads.steps import Steps, step_width
from ferris_bridge.logs.recorder.location import BagLocation
from ferris_bridge.logs.recorder.setup_files import BagSetup
from ferris_bridge.logs.recorder.write_queue import WriteQueue
from ferris_bridge.logs.recorder.writer import BagWriter
from ferris_bridge.monitor.extractor import as_obeyed
from ferris_bridge.nodes.recorder.subscriptions import BagSubscriptions
from ferris_bridge.ros import topics
from ferris_bridge.ros.node_base import NodeBase, Status
from ferris_bridge.ros.policy_parameters import PolicyParameters
from ferris_bridge.runtime.process import Signals
from ferris_bridge.runtime.worker import Worker

_PERIOD_S = 0.2
_TRIGGER_KEYS = {"kind": str, "evidence": str, "began_s": float}
_RECORDED = (
    topics.JOINT_STATES, topics.IMU, topics.JOINT_TARGETS, topics.JOINT_GAINS, topics.MODE,
    topics.DIAGNOSTICS, topics.POLICY_STEPS,
)  # fmt: skip


class AdapterNode(NodeBase):
    """Its public methods are the manager's `AdapterActions`."""

    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        transport, policies = self.transport, PolicyParameters(self)
        self._paths, self._sources = policies.paths, policies.open()
        self._manager = AdaptationManager(self, self.parameter("ask_operator"))
        self._triggers = transport.inbox(topics.TRIGGERS)
        self._states = transport.inbox(topics.TUNING_STATE)
        self._steps = transport.inbox(topics.POLICY_STEPS)
        self._publish = transport.publisher(topics.TUNING_REQUESTS)
        self._sleep = self.clock.waiter()
        transport.service(Trigger, "take_over", self._take_over)
        self._shield: ShieldState | None = None
        self._job: Job | None = None
        self._worker: Worker | None = None
        self._subscriptions: BagSubscriptions | None = None
        self._running, self._offered = "", TuningRequest()
        self._epoch_s = self.clock.stamp_s() - self.clock.now()
        self._noted_at: dict[float, float] = {}
        """For each adaptation's `stamp_s`, the monotonic time."""

    def _clock_s(self) -> float:
        """The wall clock, had nobody set it since the start: a step would end a probation."""
        return self.clock.now() + self._epoch_s

    def _take_over(self, _: object, response: Trigger.Response) -> Trigger.Response:
        refusal = self._manager.take_over()
        response.success, response.message = refusal is None, refusal or ""
        return response

    def step(self) -> float:
        self._sleep(self._subscriptions.period_s if self._subscriptions else _PERIOD_S)
        manager, before = self._manager, self._manager.message
        if self._subscriptions:
            self._subscriptions.drain()
        self._score()
        self.transport.serve()
        for message in self._triggers.drain():
            self._read_trigger(message.data)
        for message in self._states.drain():
            state = ShieldState(**json.loads(message.data))
            self._shield = state if state.policy in self._sources else None
        if self._shield and self.signals.asked_at is None:
            manager.step(self._clock_s(), replace(self._shield, walking=self.mode == "walk"))
        if manager.message != before:
            self.node.get_logger().info(manager.message)
            self.report_soon()
        return self.clock.now()

    def _read_trigger(self, text: str) -> None:
        try:
            data = json.loads(text)
            trigger = {key: kind(data[key]) for key, kind in _TRIGGER_KEYS.items()}
        except (ValueError, TypeError, KeyError):
            self.node.get_logger().warning(
                f"triggers: expected JSON with {', '.join(_TRIGGER_KEYS)}"
            )
        else:
            now = self._clock_s()
            trigger["began_s"] += now - self.clock.stamp_s()
            self._manager.trigger(now, trigger | {"policy": data.get("policy", self._name)})

    def _score(self) -> None:
        joints = len(self.robot.joints)
        rows = [m.data for m in self._steps.drain() if len(m.data) == step_width(joints)]
        if rows and self._manager.state != "idle":
            steps = Steps.unpack(np.array(rows), np.arange(joints))
            commands = as_obeyed(steps.command, self._sources[self._name].contract.commands)
            for row, (mode, command) in enumerate(zip(steps.mode, commands, strict=True)):
                self._manager.meter.add(steps.sensors_at(row), command, mode == Mode.WALK)

    def select(self, policy: str) -> TrackingMeter:
        self._name = policy
        return TrackingMeter(robot_legs(self.robot), 1.0 / self._sources[policy].contract.rate_hz)

    def start_recording(self, running: str | None) -> None:
        namespace = self.node.get_namespace()
        self._job, self._running = Job(namespace), running or self._paths[self._name]
        setup = BagSetup(self.robot, open_policy(self._running or None, self.robot), namespace)
        self._subscriptions = BagSubscriptions(
            self, _RECORDED, WriteQueue(BagWriter(BagLocation(self._job.bag), setup))
        )
        self._worker = self._job.start(self.robot.path, self._running)

    def start_work(self) -> None:
        subscriptions, self._subscriptions = self._subscriptions, None
        assert subscriptions
        assert self._job
        assert self._worker
        if (
            problem := (None if subscriptions.close() else "the disk is too slow")
            or subscriptions.queue.problem
        ):
            raise InputError(f"cannot record to {self._job.bag}: {problem}; set {FOLDER_VARIABLE}")
        self._worker.release()

    def worker_messages(self) -> list[dict[str, Any]]:
        return self._worker.messages() if self._worker else []

    def abandon(self) -> None:
        subscriptions, self._subscriptions = self._subscriptions, None
        if self._worker:
            self._worker.stop()
        if subscriptions:
            subscriptions.close()

    def offer(self, number: int, policy: str, keep: bool) -> None:
        if self._offered.number != number:
            contract = open_policy(policy, self.robot).contract
            tuning = TuningLayout(contract, self.robot).stored().tolist()
            self._offered = TuningRequest(
                number=number, tuning=tuning, tolerated_delay_ms=contract.tolerated_delay_ms
            )
        self._request(self._offered.model_copy(update={"keep": keep}))

    def withdraw(self, number: int, reason: str) -> None:
        self._request(TuningRequest(number=number, withdraw=reason))

    def advise(self, advice: str | None, reason: str) -> None:
        self._request(TuningRequest(advice=advice or "none", reason=reason))

    def note(self, entry: dict[str, Any]) -> None:
        if entry["stamp_s"] not in self._noted_at:
            entry["stamp_s"] = self.clock.stamp_s()
            self._noted_at[entry["stamp_s"]] = self.clock.now()
        if entry["rolled_back"]:
            entry.setdefault("rolled_back_s", self.clock.stamp_s())
        if "folder" not in entry and self._job:
            entry["folder"], self._job = str(self._job.folder), None
        if entry.setdefault("folder", None):
            write_outcome(Path(entry["folder"]), entry)
        self.report_soon()

    def _request(self, request: TuningRequest) -> None:
        named = request.model_copy(update={"policy": self._name})
        self._publish(String(data=named.model_dump_json(exclude_defaults=True)))

    def status(self, now: float) -> Status:
        manager = self._manager
        ages_s = [round(now - self._noted_at[e["stamp_s"]], 3) for e in manager.adaptations]
        values = {"state": manager.state, "adaptations": manager.adaptations, "ages_s": ages_s}
        progress = manager.progress(self._clock_s())
        return Status(
            message=manager.message,
            ready=self._shield is not None,
            values=values | {"progress": progress and vars(progress)},
        )

    def close(self) -> None:
        self.abandon()
