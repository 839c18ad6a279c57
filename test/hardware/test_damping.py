"""Whenever a link can carry damping it does, and a driver is ready only when it would be obeyed."""

import random

import pytest
from memory_link import TICK_S, Bench

from support.simulated_graph.links import LINKS

BUILT_IN_RUNS = "a LowCmd while the built-in controller runs"
EVERY_DRIVER = pytest.mark.parametrize("kind", list(LINKS))
CAN = pytest.mark.parametrize("kind", ["damiao", "robstride", "cubemars"])


@EVERY_DRIVER
def test_after_a_stop_no_drive_in_reach_stays_stiff_whatever_befalls_the_link(go2, kind):
    for seed in range(8):
        rng = random.Random(seed)
        bench = Bench(kind, go2, rng.randrange(12))
        link, overdue_s = bench.link, 0.0
        bench.drive()
        bench.fault("cable")
        bench.driving = False
        for _ in range(8):
            bench.fault(name := rng.choice(link.faults), on=name not in link.active)
            bench.fault("cable", on=rng.random() < 0.5)
            if rng.random() < 0.3:
                bench.driver.reset()
            for _ in range(rng.choice([2, 20, 60])):
                bench.tick()
                overdue_s = (overdue_s + TICK_S) * link.stiff
                assert overdue_s < 0.11, (seed, link.active)  # an adapter is reopened every 0.1 s
        bench.fault(*link.active.copy(), on=False)
        bench.run(0.3)
        bench.driver.reset()
        assert bench.run(8, until=lambda bench=bench: bench.ready), (seed, bench.driver.problem)
        bench.drive()
        # These reboots are quicker than any real one, so a few frames may meet that controller.
        assert set(link.emulator.violations) <= {BUILT_IN_RUNS}, seed


@pytest.mark.parametrize("out_s", [6, 12])
@pytest.mark.parametrize(
    "fault", ["remote_stop", "drive_fault", "silent_motor", "garbage", "frozen_tick"]
)
def test_a_go2_whose_cable_comes_back_with_a_problem_is_damped(go2, fault, out_s):
    bench = Bench("go2", go2)
    bench.drive()
    bench.fault("cable", fault)
    bench.run(out_s)
    assert bench.kinds == {"stiff"}
    bench.fault("cable", on=False)
    bench.run(0.035)
    assert bench.kinds == {"damping"}
    bench.run(0.2)
    assert bench.driver.problem
    assert bench.driver.estop_pressed == (fault == "remote_stop")


def test_a_go2_is_damped_through_a_link_that_has_come_back_one_way(go2):
    bench = Bench("go2", go2)
    bench.drive()
    bench.fault("no_states", "no_commands")
    bench.run(8)
    bench.fault("no_commands", on=False)
    bench.tick()
    assert bench.kinds == {"damping"}


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        *(("go2", fault) for fault in ("remote_stop", "drive_fault", "garbage", "frozen_tick")),
        *(("cubemars", fault) for fault in ("silent_motor", "adapter_unplugged", "imu", "garbage")),
    ],
)
def test_a_new_driver_damps_what_the_last_one_left_stiff_in_spite_of_a_problem(go2, kind, fault):
    bench = Bench(kind, go2)
    bench.drive()
    bench.fault(fault)
    bench.driver, bench.driving = bench.link.open_driver(), False
    assert bench.run(0.6, until=lambda: not bench.link.stiff)
    assert {held.kind for held in bench.link.drives() if held.reachable} == {"damping"}
    bench.run(0.5)
    assert bench.driver.problem


@pytest.mark.parametrize("out_s", [2, 12])
def test_a_go2_that_has_rebooted_is_left_to_its_own_controller_until_reset(go2, out_s):
    bench = Bench("go2", go2)
    bench.run(5)
    bench.fault("reboot")
    bench.run(out_s)
    bench.fault("reboot", on=False)
    bench.run(3)
    assert "is back; reset releases it" in bench.driver.problem
    assert (bench.kinds, bench.link.emulator.violations) == ({"built_in"}, {})
    bench.driver.reset()
    assert bench.run(3, until=lambda: bench.ready)


def test_the_driver_gives_way_to_a_built_in_controller_that_was_switched_on_again(go2):
    bench = Bench("go2", go2)
    bench.link.emulator.controller = "mcf"
    assert bench.run(0.05, until=lambda: not bench.driver.holds_link)
    bench.run(0.1)
    assert "mcf is back" in bench.driver.problem


def test_a_go2_is_not_released_while_its_stop_is_held(go2):
    bench = Bench("go2", go2, ready=False)
    bench.fault("remote_stop")
    bench.run(3)
    assert (bench.kinds, bench.driver.estop_pressed) == ({"built_in"}, True)


@EVERY_DRIVER
def test_the_first_command_of_a_driver_that_says_it_is_ready_is_obeyed(go2, kind):
    bench = Bench(kind, go2, ready=False)
    if kind == "go2":
        bench.fault("slow_release")
    assert bench.run(6, until=lambda: bench.driver.busy is None)
    assert bench.ready
    assert bench.driver.joints[0] == pytest.approx(go2.rest_pose, abs=0.01)
    bench.driving = True
    bench.tick()
    assert (bench.kinds, bench.link.emulator.violations) == ({"stiff"}, {})


@CAN
def test_a_reset_leaves_the_sound_drives_damping(go2, kind):
    bench = Bench(kind, go2, joint=4)
    bench.fault("drive_fault")
    bench.run(0.05)
    bench.driver.reset()
    assert not bench.run(1.5, lambda: sum(h.kind == "damping" for h in bench.link.drives()) < 11)
    assert "FR_thigh_joint reports over-current" in bench.driver.problem


@CAN
def test_a_drive_that_lost_its_power_is_enabled_again_before_the_driver_is_ready(go2, kind):
    bench = Bench(kind, go2)
    bench.fault("power_cut")
    bench.run(0.1)
    bench.fault("power_cut", on=False)
    assert not bench.run(0.5, until=lambda: bench.ready)
    bench.driver.reset()
    assert bench.run(1, until=lambda: bench.ready)
    bench.drive()


def test_a_robot_that_was_left_standing_sinks_before_its_drives_are_disabled(go2):
    bench = Bench("cubemars", go2)
    bench.drive()
    bench.driver, bench.driving, bench.joints[1] = bench.link.open_driver(), False, -1.0
    assert not bench.run(1.5, until=lambda: "limp" in bench.kinds)
    bench.joints[1] = 0.0
    assert bench.run(0.5, until=lambda: bench.ready)


def test_the_guard_of_ros2_control_does_not_damp_by_an_old_velocity(go2):
    bench = Bench("ros2_control", go2)
    damper, bench.joints[1] = bench.link.open_damper(), 3.0
    bench.run(0.05)
    bench.fault("no_states")
    bench.run(0.5)
    damper.damp()
    assert (bench.kinds, bench.link.drives()[0].sender) == ({"limp"}, "guard")


@CAN
def test_a_slow_opening_does_not_count_as_listening_for_a_rival(go2, kind):
    bench = Bench(kind, go2, ready=False)
    bench.tick()
    bench.link.now += 2.0
    assert not bench.run(0.19, until=lambda: bench.driver.holds_link)
    assert bench.run(0.03, until=lambda: bench.driver.holds_link)
