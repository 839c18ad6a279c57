"""The adapter's course, with the real gate and a simulated robot, but a scripted worker."""

import numpy as np
import pytest

from ferris_bridge.adapt.manager import (
    AdaptationManager,
    ShieldState,
    TrackingMeter,
    rollback_reason,
)
from ferris_bridge.core.control.tuning_server import TuningGate
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.world import World
from ferris_bridge.importers import open_policy, robot_legs
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.simulator import Simulator

ACCEPTED = {"accepted": True, "advice": None, "change": "c", "policy": "p", "reason": "r"}
ACCEPTED["rejected"] = None


class Bench:
    """The manager's hands."""

    def __init__(self, model, needs_consent=False, result=ACCEPTED):
        simulator = Simulator(model, World(), threads=1, timestep=0.005)
        self.loop = ClosedLoop(simulator, open_policy(None, model.robot), tunable=True)
        self.layout = self.loop.policy.io.layout
        self.gate, self.tuning = TuningGate(self.layout), self.layout.neutral.copy()
        self.policy = "default"
        self.manager = AdaptationManager(self, needs_consent)
        self.result, self.said, self.veto, self.done = result, [], None, []
        self.loop.command[:] = 0.5, 0.0, 0.0
        self.loop.start_walking()

    @property
    def now(self):
        return 100 + self.loop.simulator.time_s

    def trigger(self, kind="distribution_shift"):
        self.manager.trigger(self.now, {"kind": kind, "evidence": "e", "began_s": self.now})

    def run(self, seconds, until=None):
        loop, gate = self.loop, self.gate
        for _ in range(round(seconds / 0.02)):
            loop.run(0.02)
            self.manager.meter.add(loop.simulator.sensors, loop.command[0], True)
            if gate.step(self.now, self.veto):
                loop.tune(gate.active[None])
            view = ShieldState(True, self.veto, gate.number, gate.on_probation, gate.ended)
            if self.policy != "default":
                view = ShieldState(True, policy=self.policy)
            self.manager.step(self.now, view)
            if self.manager.state == until:
                return
        assert until is None, self.manager.message

    def skip_to(self, state):
        self.trigger()
        self.run(0.02, "collecting")
        self.manager.meter.moved_s = 100
        self.run(0.2, state)

    def select(self, policy):
        self.selected = policy
        return TrackingMeter(robot_legs(self.loop.simulator.robot), 0.02)

    def start_recording(self, running):
        self.done.append(("record", running))

    def start_work(self):
        self.said = [{"stage": "searching", "change": "c", "done": 0.5}, {"result": self.result}]

    def worker_messages(self):
        return [self.said.pop(0)] if self.said else []

    def abandon(self):
        self.done.append("abandon")

    def offer(self, number, policy, keep):
        self.gate.offer(self.now, number, self.tuning, keep, self.veto)

    def withdraw(self, number, reason):
        self.gate.roll_back(self.now, reason)

    def advise(self, advice, reason):
        self.done.append(advice)

    def note(self, entry):
        self.outcome = entry["outcome"]


def test_a_harmless_tuning_is_kept_and_the_next_adaptation_starts_from_it(ferris_model):
    bench = Bench(ferris_model)
    bench.tuning[bench.layout.kp] = 1.1
    bench.trigger()
    bench.run(11, "probation")
    bench.run(15, "idle")
    assert bench.outcome.startswith("kept")
    assert bench.gate.number
    assert not bench.gate.on_probation
    bench.trigger("operator")
    bench.run(0.1)
    assert bench.done[-1] == ("record", "p")
    bench.gate.roll_back(bench.now, "the operator asked")
    bench.run(0.1, "idle")
    first, second = bench.manager.adaptations
    assert (first["accepted"], first["rolled_back"]) == (True, True)
    assert "rolled back meanwhile" in second["outcome"]


def test_a_tuning_from_a_wrong_twin_is_rolled_back_within_its_probation(ferris_model):
    bench = Bench(ferris_model)
    bench.tuning[bench.layout.bias] = 0.12, 0.0, 0.0
    bench.trigger()
    bench.run(11, "probation")
    bench.run(13, "idle")
    assert "rolled back: the tracking error rose" in bench.outcome
    bench.run(2.1)
    assert (bench.loop.policy.io.tunings == bench.layout.neutral).all()
    assert bench.loop.shield.faults == [None]


def test_it_tells_how_long_is_left_and_asks_for_more_walking(ferris_model):
    bench = Bench(ferris_model)
    assert bench.manager.progress(bench.now) is None
    bench.trigger()
    bench.run(1.5)
    walking = bench.manager.progress(bench.now)
    bench.loop.command[:] = 0.0
    bench.run(1.2)
    standing = bench.manager.progress(bench.now)
    assert (walking.request, standing.request) == (None, "Walk the robot for 5 s more")
    assert standing.share == pytest.approx(walking.share, abs=0.01)
    bench.manager.meter.moved_s = 100
    bench.run(0.1, "searching")
    searching = bench.manager.progress(bench.now)
    assert searching.share > standing.share > 0
    assert 0 < searching.left_s < standing.left_s


def test_a_real_robot_waits_for_its_operator(ferris_model):
    bench = Bench(ferris_model, needs_consent=True)
    assert "no adaptation is waiting" in bench.manager.take_over()
    bench.skip_to("waiting")
    bench.run(1)
    assert bench.gate.number == 0
    assert bench.manager.take_over() is None
    bench.run(0.1, "probation")
    assert bench.gate.on_probation


@pytest.mark.parametrize("state", ["idle", "searching", "waiting", "probation"])
def test_heat_forbids_adapting_at_every_point(ferris_model, state):
    bench = Bench(ferris_model, needs_consent=state == "waiting")
    bench.trigger() if state == "idle" else bench.skip_to(state)
    bench.veto = "FL_calf_joint is warm"
    bench.run(0.1)
    assert (bench.manager.state, bench.gate.number) == ("idle", 0)
    assert "FL_calf_joint is warm" in bench.outcome


@pytest.mark.parametrize("state", ["searching", "probation"])
def test_a_further_change_starts_it_anew(ferris_model, state):
    bench = Bench(ferris_model)
    bench.skip_to(state)
    bench.trigger()
    bench.run(0.1, "collecting")
    assert bench.gate.number == 0
    assert bench.done[-1] == ("record", None)


def test_when_nothing_helps_it_says_so_and_slows_the_robot(ferris_model):
    bench = Bench(ferris_model, result=ACCEPTED | {"accepted": False, "advice": "slow"})
    bench.skip_to("idle")
    assert bench.outcome == "not adapted: r; slowing down"
    assert (bench.done[-1], bench.gate.number) == ("slow", 0)


def test_a_full_disk_or_a_dead_worker_ends_only_the_attempt(ferris_model):
    bench = Bench(ferris_model)
    bench.skip_to("fitting")
    bench.said = [{"error": "the worker ended with status -9"}]
    bench.run(0.1, "idle")

    def full():
        raise InputError("the disk is full")

    bench.start_work = full
    bench.skip_to("idle")
    outcomes = [entry["outcome"] for entry in bench.manager.adaptations]
    assert outcomes == ["given up: the worker ended with status -9", "given up: the disk is full"]
    assert np.array_equal(bench.gate.active, bench.layout.neutral)


def test_a_rise_within_the_estimators_own_error_is_no_complaint():
    assert rollback_reason([0.01] * 20, [0.04] * 20) is None
    assert "rose from 0.010 to 0.060" in rollback_reason([0.01] * 20, [0.06] * 20)


@pytest.mark.parametrize(
    ("state", "outcome"), [("searching", "given up"), ("probation", "rolled back")]
)
def test_a_switch_ends_an_adaptation_and_the_next_is_of_the_new_policy(
    ferris_model, state, outcome
):
    bench = Bench(ferris_model)
    bench.skip_to(state)
    bench.trigger("operator")
    bench.policy = "fast"
    bench.run(0.1)
    assert (bench.manager.state, bench.gate.number, bench.selected) == ("idle", 0, "fast")
    assert bench.outcome == f"{outcome}: the operator switched to fast"
    bench.skip_to("probation")
    assert [entry["controller"] for entry in bench.manager.adaptations] == ["default", "fast"]
