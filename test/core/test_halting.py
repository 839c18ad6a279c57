"""Halting on ground that would tip a robot which lies down."""

from dataclasses import replace

import numpy as np
import pytest
from test_shield_stage import Rig

from ferris_bridge.core import rotations
from ferris_bridge.core.control.halting import Halt
from ferris_bridge.core.control.modes import Mode, ModeMachine, Phase
from ferris_bridge.core.control.policy_stage import PolicyStage
from ferris_bridge.core.control.selection import Selection
from ferris_bridge.core.control.shield_loop import SensorSample
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.ground_plane import GroundPlane
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.shield.checks.support import footing_of
from ferris_bridge.core.shield.trips import Alarm, Response
from ferris_bridge.importers import open_policy
from support.snapshots import one, snapshot, with_safety
from support.tiny_policies import at_rest, write_policy
from support.toy_robot import CORNERS, FourFeet, walker


def sloping(angle):
    return CORNERS[:, 0] * np.tan(angle)


def twisted(by_m):
    return by_m * np.array([1, -1, -1, 1])


@pytest.fixture(scope="module")
def source(go2, tmp_path_factory):
    return open_policy(write_policy(tmp_path_factory.mktemp("policy")), go2)


def test_the_plane_through_the_feet_has_their_slope_and_unevenness():
    plane, points = GroundPlane(1), CORNERS[None].copy()
    points[0, :, 2] += sloping(0.3) + twisted(0.02)
    plane.update(points, np.ones((1, 4)), 0.02)
    assert (plane.slope_rad[0], plane.unevenness_m[0]) == pytest.approx((0.3, 0.02), rel=0.01)
    plane.update(0 * points, np.eye(4)[:1], 0.02)  # one foot tells nothing
    assert plane.slope_rad[0] == pytest.approx(0.3, rel=0.01)


def test_the_feet_are_placed_along_the_worlds_axes(go2):
    turn = rotations.from_rotation_vector(np.array([0.0, 0.3, 0.0]))
    footing = footing_of(FourFeet(), snapshot(go2, orientation=turn))
    assert footing.soles[1] == pytest.approx(rotations.rotate(turn, CORNERS))
    assert footing.load == pytest.approx(np.full((2, 4), 0.25))


@pytest.mark.parametrize(
    ("heights_m", "stays"),
    [
        (sloping(0.19), False),
        (sloping(0.21), True),
        (twisted(0.024), False),
        (twisted(0.026), True),
    ],
)
@pytest.mark.parametrize("request_", ["sit", "stand"])
def test_the_policy_keeps_the_legs_on_ground_that_would_tip_the_robot(
    go2, heights_m, stays, request_
):
    toy = walker(go2, heights_m)
    shield, stop_s = toy.shield, go2.safety.stop_s
    getattr(shield, request_)()
    toy.run(stop_s - 0.02)
    assert (shield.halt.held[0], shield.speed_scale[0], toy.warning) == (False, 1.0, None)
    toy.run(0.08)
    assert shield.halt.held[0] == stays
    toy.run(3.0)
    assert (shield.in_charge() == "default", toy.fault) == (stays, None)
    assert shield.speed_scale[0] == (go2.safety.slow_share if stays else 1.0)
    if stays:
        ground = shield._support.ground
        extra = pytest.approx(
            (np.degrees(ground.slope_rad[0]), 100 * ground.unevenness_m[0]), 0.1, 0.1
        )
        assert shield.alarm() == Alarm(Response.WARN, Fault(Code.CANNOT_SIT, extra=extra))


@pytest.mark.parametrize(("load", "stays"), [(0.06, False), (0.08, True)])
def test_a_foot_in_the_air_tells_nothing_of_the_ground(go2, load, stays):
    toy = walker(go2, np.array([0.0, 0.0, 0.0, 0.0]))
    toy.legs.heights_m[0], toy.legs.load[0] = 0.2, load
    toy.shield.sit()
    toy.run(3.0)
    assert toy.shield.halt.held[0] == stays


def held(go2, command=0.0, **options):
    toy = walker(go2, sloping(0.4), **options)
    toy.shield.command[0, 0] = command
    toy.shield.sit()
    toy.run(2.0)
    return toy


def level(toy):
    toy.legs.heights_m[:] = 0.0
    toy.shield.review()
    toy.shield._support.ground.forget(slice(None))


def test_it_lies_down_once_the_ground_has_allowed_it_for_a_while(go2):
    toy = held(go2)
    level(toy)
    toy.run(0.28)
    assert (toy.shield.in_charge(), toy.shield.halt.held[0]) == ("default", True)
    toy.run(0.06)
    assert (toy.shield.in_charge(), toy.shield.halt.held[0]) == ("sit", False)
    assert not toy.shield.halt.driveable[0]


def test_it_may_be_driven_once_the_command_was_let_go_and_until_it_is_clear_of_the_stairs(go2):
    toy = held(go2, command=0.5)
    halt = toy.shield.halt
    for toy.shield.command[0, 0], driveable in (0.5, False), (0.0, True), (0.5, True):
        toy.run(0.04)
        assert halt.driveable[0] == driveable
    level(toy)
    toy.run(0.98)
    assert halt.driveable[0]
    toy.run(0.06)
    assert not halt.driveable[0]
    toy.run(go2.safety.stop_s - 0.1)
    assert toy.shield.in_charge() == "default"
    toy.run(0.1)
    assert toy.shield.in_charge() == "sit"


def test_a_halted_policy_may_answer_a_new_command_with_a_leap(go2, source):
    toy = held(go2, backup=source)
    toy.shield.command[0, 0] = 1.0
    toy.policy = lambda now: go2.stand_pose + 0.2
    toy.run(0.02)
    assert (toy.shield.in_charge(), toy.fault) == ("default", None)


def test_a_command_that_was_never_let_go_does_not_keep_it_up(go2):
    toy = held(go2, command=0.5)
    level(toy)
    toy.run(0.4)
    assert toy.shield.in_charge() == "sit"


def test_a_robot_that_stands_on_stairs_walks_on_and_judges_the_next_halt_anew(go2):
    toy = walker(go2, sloping(0.4))
    toy.shield.stand()
    toy.run(2.0)
    assert toy.shield.walk() is None
    for _ in range(3):
        toy.run(0.02)
        assert toy.shield.in_charge() == "default"
    assert (toy.mode, toy.warning, toy.shield.halt.driveable[0]) == (Mode.WALK, None, False)
    toy.legs.heights_m[:] = sloping(0.1)
    toy.shield.sit()
    toy.run(0.04)
    assert toy.shield._support.ground.slope_rad[0] == pytest.approx(0.1, abs=0.02)
    toy.legs.heights_m[:] = sloping(0.6)
    toy.run(0.2)
    assert not toy.shield.halt.held[0]


def test_a_robot_without_its_joints_readings_does_not_stay_up_on_their_word(go2):
    toy = held(with_safety(go2, timeout_s=0.5))
    toy.ages["joints"] = 0.05
    toy.run(0.4)
    assert toy.shield.in_charge() == "sit"


def test_each_robot_of_a_batch_halts_by_its_own_ground_and_mode(go2):
    halt, ground = Halt(go2.safety, 4), GroundPlane(4)
    modes = ModeMachine(go2, go2.walk_gains, 4)
    modes.phase[:] = Phase.HALT, Phase.HALT, Phase.POLICY, Phase.HOLD
    ground.unevenness_m[:] = 0.05, 0.0, 0.05, 0.05
    modes._ends[:] = 0.0
    (trip,) = halt.update(5.0, 1.0, modes, ground, np.ones(4, bool), np.zeros((4, 3)))
    assert trip.which.tolist() == [True, False, False, False]
    assert trip.fault(0) == Fault(Code.CANNOT_SIT, extra=(0.0, 5.0))
    assert modes._ends.ravel().tolist() == [5.3, 0, 0, 0]


def test_the_backup_too_halts_on_stairs_and_is_driven_slowly(go2, source):
    toy = walker(go2, sloping(0.4), backup=source)
    toy.shield.command[0, 0] = 20.0
    toy.shield.trip(Alarm(Response.CATCH, Fault(Code.NO_TARGETS)))
    assert toy.run(4.0)[-1, 0, 0] == pytest.approx(0.0, abs=1e-4)
    toy.shield.command[0, 0] = 0.0
    toy.run(0.04)
    toy.shield.command[0, 0] = 20.0
    assert toy.run(0.1)[-1, 0, 0] == pytest.approx(0.0025 * 9 * go2.safety.slow_share, abs=1e-4)


def test_the_policys_node_is_told_that_it_may_be_driven(go2, source):
    robot = replace(with_safety(go2, timeout_s=0.125), hardware={"driver": "go2"})
    legs = FourFeet()
    rig = Rig(robot, replace(source, legs=lambda: legs)).step().walking()
    legs.heights_m[:] = sloping(0.4)
    rig.ask("sit")
    assert rig.step(60).sent["selection"][-1] == Selection(has_legs=True, driveable=True)
    for robot_, legs_ in (replace(robot, feet=()), source.legs), (robot, None):
        assert Rig(robot_, replace(source, legs=legs_)).shield._support._legs is None


@pytest.mark.parametrize(
    ("mode", "has_legs", "driveable", "driving", "command"),
    [
        ("sit", False, False, Mode.SIT, 1.0),
        ("sit", True, False, Mode.WALK, 0.0),
        ("stand", True, True, Mode.WALK, 1.0),
        ("fault", True, False, Mode.FAULT, 1.0),
        ("walk", True, False, Mode.WALK, 1.0),
    ],
)
def test_a_policy_that_keeps_the_legs_runs_on_and_obeys_only_if_told(
    go2, source, mode, has_legs, driveable, driving, command
):
    stage = PolicyStage(go2, {"default": Policy(source, go2)}, 0.0)
    stage.on_mode(mode)
    stage.on_selection(Selection(has_legs=has_legs, driveable=driveable))
    stage.operators.arbiter.offer("cmd_vel", 0.0, 1.0, 0.0, 0.0)
    assert (stage.driving_mode, stage.command(0.0)[0]) == (driving, command)


def test_the_policys_node_mends_its_readings_by_its_own_targets_and_the_forecast(go2, source):
    stage = PolicyStage(go2, {"default": Policy(source, go2)}, 0.0)
    assert stage.forecast is None
    stage.operators.arbiter.offer("cmd_vel", 0.0, 4.0, 0.0, 0.0)
    stage.on_mode("walk")

    def read(now, **changes):
        sample = SensorSample(at_rest(go2, **changes), *np.zeros((3, 1)))
        return stage.read(now, sample)

    broken = one(0, np.nan, go2.stand_pose)
    assert read(0.0, position=broken).position[0, 0] == 0.0
    stage.step(0.02, at_rest(go2), 0.0)
    assert read(0.1, position=broken).position[0, 0] == pytest.approx(0.01)
    for mode, w in ("walk", 1.0), ("passive", 0.8):
        stage.on_mode(mode)
        assert read(0.12, orientation=[0.8, 0.6, 0, 0]).orientation[0, 0] == w
    stage.forecasts.offer(0.2, "fresh")
    stage._readings.update = lambda *arguments: arguments[4]
    assert read(0.22) == stage.forecast == "fresh"
