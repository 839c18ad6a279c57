"""A simulated robot behind a real dashboard, in one process and without ROS."""

import json
import time

import numpy as np

from ferris_bridge.core import load_world
from ferris_bridge.core.control.requests import HOISTED, SIM_HOIST, SIM_RELEASE
from ferris_bridge.core.policy.tuning import AS_TRAINED
from ferris_bridge.forecast.safeguards import open_safeguards
from ferris_bridge.importers import open_policies
from ferris_bridge.logs.payloads.sim_events import event_text
from ferris_bridge.sim.attendant import Attendant
from ferris_bridge.sim.live_event import event_from
from ferris_bridge.sim.loop import NO_SAFEGUARDS, ClosedLoop
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.ui.dashboard.dashboard import FRAME_S, Dashboard
from ferris_bridge.ui.dashboard.reports import NodeReport

_ROBOT = np.array([0])


def report(at, level="ok", message="", stamp_s=0.0, **values):
    """With its values as a node publishes them."""
    texts = {key: v if isinstance(v, str) else json.dumps(v) for key, v in values.items()}
    return NodeReport(at, level, message, texts, stamp_s)


class ServedRobot:
    """Stands in for the nodes. Unless `simulated`, it tells only what a real robot would."""

    def __init__(self, model, world=None, policy=None, simulated=True, forecast=False):
        robot = model.robot
        sources = open_policies(robot, policy, {})
        contracts = {name: each.contract for name, each in sources.items()}
        default = sources.pop("default")
        self.simulated = simulated
        self.simulator = Simulator(model, load_world(world, model.parts), threads=1, timestep=0.002)
        safeguards = open_safeguards(model, True) if forecast else NO_SAFEGUARDS
        self.loop = ClosedLoop(self.simulator, default, others=sources, safeguards=safeguards)
        self.shield = self.loop.shield
        self.attendant = Attendant(self.simulator) if robot.hoist else None
        self.dashboard = Dashboard(robot, contracts, "127.0.0.1:0", bool(self.loop.sight), False)
        if world:
            self.dashboard.show_world(str(world), 0)
        self.mode = ""
        requests = "stand", "walk", "sit", "reset", "get_up", "lie_down", "estop", HOISTED
        self._services = {name: getattr(self.shield, name) for name in requests}
        if simulated:
            self._services["sim/reset"] = self.put_back
        if simulated and self.attendant:
            self._services |= {SIM_HOIST: self.attendant.hoist, SIM_RELEASE: self.attendant.release}
        self.run(FRAME_S)

    @property
    def now(self):
        return self.simulator.time_s

    @property
    def height_m(self):
        return self.simulator.physics.base_position[0, 2]

    def run(self, seconds):
        for _ in range(max(round(seconds / FRAME_S), 1)):
            self.serve()
            self.loop.run(FRAME_S)
        self.serve()

    def run_until(self, done, seconds=30.0):
        deadline = self.now + seconds
        while not done():
            assert self.now < deadline, (self.mode, self.shield.faults[0], self.state["step"])
            self.run(FRAME_S)

    @property
    def state(self):
        return json.loads(self.dashboard.sessions.state)

    def await_press(self):
        assert self.dashboard.sessions.wake.wait(60)
        self.run(FRAME_S)

    def serve(self):
        dashboard = self.dashboard
        for request in dashboard.requests(self.now):
            if isinstance(request, dict):
                event = event_from(request, self.simulator.model.parts)
                self.simulator.fire(event, _ROBOT)
                dashboard.on_event(self.now, event_text(event))
            else:
                refusal = self._services[request]()
                dashboard.on_answer(self.now, request, not refusal, refusal or "")
        if command := dashboard.sessions.command(time.monotonic()):
            self.loop.command[0] = command
        if self.mode != (mode := self.shield.mode().label):
            self.mode = mode
            dashboard.diagnostics.on_mode(mode, self.now)
        if self.attendant:
            self.attendant.on_mode(mode)
            self.attendant.step()
        self._report()
        dashboard.summarize(self.now, list(self._services), [])
        self._sense()
        dashboard.summarize(self.now, list(self._services), [])
        dashboard.post(self.now)

    def put_back(self):
        self.simulator.put_back(_ROBOT, ~self.shield.modes.is_damped())

    def _report(self):
        shield = self.shield
        fault = shield.faults[0]
        values = {
            "mode": self.mode,
            "controller": shield.in_charge(),
            "policy": "default",
            "scales": AS_TRAINED._asdict(),
            "finishing": shield.is_finishing(),
            "needs_reset": bool(shield.recovery.needs_reset[0]),
            "total_delay_ms": 1e3 * shield.delay.total_s[0],
            "fault": fault and fault.as_json(),
        }
        on_report = self.dashboard.diagnostics.on_report
        level = "fault" if fault else "ok"
        on_report("shield", report(self.now, level, str(fault), self.now, **values))
        if self.simulated:
            keys = "payload_kg", "action_delay_ms", "motor_strength"
            world = {key: self.simulator.values[key][0].tolist() for key in keys}
            rope = self.attendant and self.attendant.rope().value
            on_report("sim", report(self.now, world=world, rope=rope))

    def _sense(self):
        dashboard = self.dashboard
        physics = self.simulator.physics
        if self.simulated:
            dashboard.on_truth(physics.base_position[0].copy(), physics.orientation[0].copy())
        if sight := self.loop.sight:
            odometry = sight.sight.odometry
            dashboard.on_odometry(self.now, odometry.position[0].copy(), odometry.velocity[0])
        if forecast := self.shield.forecast:
            dashboard.on_forecast(self.now, forecast)
        if allowed := getattr(self.loop, "allowed", None):
            dashboard.scene.targets = None if allowed.damp[0] else allowed.targets[0]
        dashboard.on_step(self.now, self.simulator.sensors, self.loop.command[0])

    def close(self):
        self.dashboard.close()
