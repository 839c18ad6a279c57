"""Changing a simulator that is running, as the dashboard does."""

import json

import numpy as np
import pytest

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.world import World
from ferris_bridge.sim.live_event import LONGEST_DELAY_MS, parse_event
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.ui.dashboard.dashboard import Disturbances


def test_each_control_changes_what_it_names(ferris_model):
    simulator = Simulator(ferris_model, World(), longest_delay_ms=LONGEST_DELAY_MS)
    controls = Disturbances(ferris_model)
    for key, value in {
        "push_y": -1.5,
        "payload_kg": 3,
        "leg 2": 0.5,
        "action_delay_ms": 60,
    }.items():
        text = json.dumps(controls.event(key, value))
        simulator.fire(parse_event(text, ferris_model.parts), np.array([0]))
    assert simulator.physics.twist[0, :3] == pytest.approx([0, -1.5, 0])
    assert simulator.values["payload_kg"][0, 0] == 3
    assert controls.introduction["legs"][2] == "RL_foot"
    strengths = [0.5 if joint.startswith("RL") else 1 for joint in ferris_model.robot.joints]
    assert simulator.values["motor_strength"][0].tolist() == strengths
    for _ in range(80):
        simulator.send_damping()
        simulator.step()
    link = simulator.command_link
    assert link.arrival_tick[0] - link.sent_tick[0] == 60
    assert controls.event("friction", 0) is None


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{set: {payload: 3}}", "^set.payload: unknown key; did you mean payload_kg"),
        ("{set: {action_delay_ms: 501}}", "out of range"),
        ("{push_mps: [0, .nan, 0]}", "finite"),
        ("{at_s: 3, push_mps: [0, 1, 0]}", "at_s: unknown key"),
        ("{push_mps: &a [*a, *a, 0]}", "expected an event"),
        ("{push_mps: [", "expected an event"),
        ("", "expected an event"),
        (" " * 3000, "2000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_event_is_refused_with_its_cause(ferris_model, text, reason):
    with pytest.raises(InputError, match=reason):
        parse_event(text, ferris_model.parts)
