"""The graph on simulated time: in lockstep, and on the clock of an outside simulator."""

import signal
import subprocess
import sys

import pytest

from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from support import PATIENT
from support.lockstep_walk import scripted_walk, true_velocities
from support.log_commands import answer
from support.robots import robot_file

pytest.importorskip("rclpy")
from support.rig import in_lockstep, live_rig

pytestmark = pytest.mark.live


def test_a_walk_repeats_exactly_on_a_busy_machine_and_its_bag_replays(tmp_path):
    robot = robot_file(tmp_path, safety={"stand_s": 0.8, "sit_s": 0.5, "stop_s": 0.2})
    idle, busy = (
        scripted_walk(
            tmp_path, 2, "--robot", robot, "--record", tmp_path / f"bag_{busy}", busy=busy
        )
        for busy in (False, True)
    )
    assert (idle["modes"], idle["triggers"], idle["warnings"]) == (busy["modes"], [], [])
    assert idle["rate_hz"]["policy"] == 50
    assert idle["delay_ms"]["sensor"]["p50"] == pytest.approx(3, abs=1.5)
    first, second = (true_velocities(tmp_path / f"bag_{busy}", 4.8) for busy in (False, True))
    assert (len(first), first[:, 0].max() > 0.4) == (240, True)
    assert first.tolist() == second.tolist()
    result = answer("replay", tmp_path / "bag_True")
    assert result["policy"]["same"] and result["shield"]["targets"]["same"]  # noqa: PT018


def test_time_waits_for_a_frozen_node_and_goes_on_without_a_dead_one():
    with live_rig(in_lockstep()) as rig:
        observer, policy = rig.observer, rig.launcher.processes["policy"]
        rig.walk()
        policy.send_signal(signal.SIGSTOP)
        waited, give_up = [], observer.clock.on_idle

        def thaw(still_s):
            if still_s > 1.0:
                waited.append(observer.clock.now())
                policy.send_signal(signal.SIGCONT)

        observer.clock.on_idle, frozen_at = thaw, observer.clock.now()
        assert not rig.run(0.5, lambda: rig.fault)
        assert waited[0] == frozen_at
        observer.clock.on_idle = give_up
        policy.kill()
        rig.expect(lambda: rig.fault)
        assert "no policy/targets for 1" in rig.fault
        rig.revive("policy", killed=True)
        rig.reset()
        rig.walk()


def test_an_outside_simulator_sets_the_time_and_may_pause(tmp_path):
    robot = robot_file(tmp_path, safety=PATIENT | {"stand_s": 0.8}, hardware={"driver": "external"})
    graph = describe(Options(str(robot), "hardware", record="off", use_sim_time=True))
    # Our simulator, told of no members, plays one that waits for nobody.
    values = f"robot:={robot}", "use_sim_time:=true", "real_time_factor:=0.6"
    command = [sys.executable, "-m", "ferris_bridge.nodes", "sim", "--ros-args"]
    with subprocess.Popen(command + [word for v in values for word in ("-p", v)]) as simulator:
        try:
            with live_rig(graph) as rig:
                observer, rig.command = rig.observer, (0.5, 0, 0)
                rig.walk()
                rig.expect(lambda: any(v[0] > 0.4 for v in observer.true_velocities))
                simulator.send_signal(signal.SIGSTOP)
                rig.run(PATIENT["timeout_s"] + 0.5)
                simulator.send_signal(signal.SIGCONT)
                assert not rig.run(1.5, lambda: rig.fault or observer.mode != "walk")
                assert observer.reports["shield"].stamp_s < 600
                assert observer.value("policy", "rate_hz") == pytest.approx(50, abs=15)
        finally:
            simulator.kill()
