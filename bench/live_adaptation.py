"""In the live graph: the robot changes, adapts, changes back, and adapts again."""

import argparse
import json
import os
import tempfile
import time

import numpy as np
from std_msgs.msg import String

from ferris_bridge.adapt.job import FOLDER_VARIABLE
from ferris_bridge.core.metrics import tracking_error
from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.nodes.sim import EVENT
from ferris_bridge.sim.evaluate import COMMAND_LIMITS
from support.rig import Rig, live_rig

CHANGES = {
    "changed": {
        "payload_kg": 3,
        "payload_position_m": [0.06, 0, 0.08],
        "motor_strength": {"FL_.*": 0.6},
    },
    "changed back": {"payload_kg": 0, "motor_strength": 1},
}
COMMANDS = np.random.default_rng(0).uniform(-1, 1, (4, 3)) * COMMAND_LIMITS
COMMAND_S, SETTLE_S, TRUTHS_A_WINDOW, PATIENCE_S = 3.5, 1.5, 25, 300


class Driver:
    """Goes round `COMMANDS`, and keeps the PD controller's counts and the adapter's states."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.counts, self.states = rig, {}, {}
        self._truths: list[np.ndarray] = []
        rig.each_poll = self._poll

    def _poll(self) -> None:
        observer = self.rig.observer
        report = observer.reports["pd_controller"]
        self.counts[report.stamp_s] = report.values["commands"]
        self.states.setdefault(observer.value("adapter", "state"), time.time())
        self._truths += observer.true_velocities

    def round(self) -> float:
        """The true tracking error."""
        errors = []
        for command in COMMANDS:
            self.rig.command = command
            self.rig.run(SETTLE_S)
            self._truths = []
            self.rig.run(COMMAND_S - SETTLE_S)
            if self.rig.fault:
                raise SystemExit(f"fault: {self.rig.fault}")
            whole = self._truths[: len(self._truths) // TRUTHS_A_WINDOW * TRUTHS_A_WINDOW]
            errors.append(
                tracking_error(np.reshape(whole, (-1, TRUTHS_A_WINDOW, 3)).mean(1) - command)
            )
        return round(float(np.mean(errors)), 4)

    def pd_hz(self) -> dict[str, float]:
        stamps, counts = np.array(sorted(self.counts.items())).T
        five_s = (counts[10:] - counts[:-10]) / (stamps[10:] - stamps[:-10])
        mean = (counts[-1] - counts[0]) / (stamps[-1] - stamps[0])
        return {"mean": round(mean, 1), "worst_5_s": round(five_s.min(), 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", default="ferris")
    parser.add_argument("--policy")
    options = parser.parse_args()
    graph = describe(Options(options.robot, "sim", options.policy, adapt=True))
    os.environ.setdefault(FOLDER_VARIABLE, tempfile.mkdtemp())
    with live_rig(graph) as rig:
        observer, send = rig.observer, rig.observer.transport.publisher(EVENT)
        rig.walk()
        driver = Driver(rig)
        print(json.dumps({"healthy_error": driver.round()}), flush=True)
        for name, change in CHANGES.items():
            driver.counts, driver.states, began = {}, {}, time.time()
            send(String(data=json.dumps({"set": change})))
            before = driver.round()
            while observer.value("adapter", "state") != "idle" and time.time() < began + PATIENCE_S:
                driver.round()
            triggers = observer.value("performance_monitor", "triggers")
            result = {
                "phase": name,
                "triggers": [
                    (round(t["stamp_s"] - began, 1), t["kind"])
                    for t in triggers
                    if t["stamp_s"] > began
                ],
                "states_began_s": {
                    state: round(at - began, 1) for state, at in driver.states.items()
                },
                "trigger_to_take_over_s": [
                    round(driver.states["probation"] - t["stamp_s"], 1)
                    for t in triggers
                    if began < t["stamp_s"] < driver.states.get("probation", 0)
                ][:1],
                "adaptation": observer.value("adapter", "adaptations")[-1:],
                "error": [before, driver.round()],
                "pd_hz": driver.pd_hz(),
            }
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
