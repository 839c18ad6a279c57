"""The shield leads the joints that another program drives: on a quadruped with an arm."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

from ferris_bridge.core.control.backup import Backup
from ferris_bridge.core.control.controllers import Controller
from ferris_bridge.core.control.modes import Mode, Phase
from ferris_bridge.core.control.switching import Switcher
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.policy import PolicyIO
from ferris_bridge.core.robot import Hoist
from ferris_bridge.core.shield.clearance import Clearance
from ferris_bridge.core.shield.trips import Alarm, Response
from ferris_bridge.core.signals import SHIELD_PERIOD_S, Sensors
from ferris_bridge.importers import open_policy, robot_linkage
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.shapes import read_shapes
from support.armed_dog import ARM, armed_dog
from support.toy_robot import Toy, shield_of

YAW, LIFT, ELBOW = JOINTS = [12, 13, 14]
SLOW, FAST = 0.8, 3.0
UP = np.array([[0, 0, 1.0]])


@pytest.fixture(scope="module")
def dog(tmp_path_factory):
    return armed_dog(tmp_path_factory.mktemp("dog"))


@pytest.fixture(scope="module")
def model(dog):
    return RobotModel(dog)


def armed(dog, weightless=True, **options):
    """The toy's joints go to their targets, so most tests give it links that need no holding."""
    linkage = robot_linkage(dog)
    linkage = replace(linkage, masses=linkage.masses * (not weightless))
    external = {joint: dog.stand_pose[joint] for joint in JOINTS}
    toy = Toy(dog, noise=1e-5, linkage=lambda: linkage, external=external, **options)
    toy.arm = toy.shield.external
    return toy


def send(toy, seconds, course, every=1):
    """`course` gives a message by the time. Returns where the arm is led: (steps, 3)."""
    rows = []
    for step in range(round(seconds / SHIELD_PERIOD_S)):
        if step % every == 0 and (message := course(step * SHIELD_PERIOD_S)):
            toy.arm.targets.offer(list(message), np.array([list(message.values())]))
        toy.run(SHIELD_PERIOD_S)
        rows.append(toy.arm.pose[0].copy())
    return np.array(rows)


def yaw(angle):
    return lambda t: {"arm_yaw": angle}


def silent(t):
    return {}


def speeds(led):
    return np.diff(led[:, 0]) / SHIELD_PERIOD_S


def test_the_linkage_has_the_models_gravity_and_gaps(model):
    robot, shapes = model.robot, read_shapes(model)
    linkage, rng = robot_linkage(robot), np.random.default_rng(0)
    pose = rng.uniform(robot.limits.lower, robot.limits.upper)
    data, posed = model.posed(pose), linkage.posed(pose[None])
    mujoco.mj_comPos(model.model, data)
    mujoco.mj_comVel(model.model, data)
    mujoco.mj_rne(model.model, data, 0, bias := np.zeros(model.model.nv))
    dofs = [model.model.joint(name).dofadr[0] for name in robot.joints]
    assert linkage.torque(posed, UP, 0 * pose[None])[0] == pytest.approx(bias[dofs])
    gaps, rates = linkage.gaps(posed, linkage.pairs)
    true = shapes.gaps(shapes.placed(data.xpos, data.xmat.reshape(-1, 3, 3)))
    assert gaps[0] == pytest.approx(true, abs=1e-4)
    nudge = 1e-6 * rng.standard_normal(15)
    nudged = linkage.gaps(linkage.posed(pose[None] + nudge), linkage.pairs)[0]
    assert np.median(np.abs(nudged - gaps - rates @ nudge)) < 1e-10


def test_the_linkage_has_the_torque_that_speeds_up_point_masses(dog):
    model = RobotModel(dog)
    model.model.body_inertia[:] = 0.0
    linkage, rng = robot_linkage(dog), np.random.default_rng(0)
    pose = rng.uniform(dog.limits.lower, dog.limits.upper)
    data = model.posed(pose)
    dofs = [model.model.joint(name).dofadr[0] for name in dog.joints]
    data.qacc[dofs] = acceleration = rng.uniform(-30.0, 30.0, 15)
    mujoco.mj_comPos(model.model, data)
    mujoco.mj_comVel(model.model, data)
    mujoco.mj_rne(model.model, data, 1, force := np.zeros(model.model.nv))
    torque = linkage.torque(linkage.posed(pose[None]), UP, acceleration[None])
    assert torque[0, JOINTS] == pytest.approx(force[dofs][JOINTS])


def test_an_arm_dodges_what_is_heading_for_it(dog):
    linkage = robot_linkage(dog)
    clearance = Clearance(dog, linkage, np.array(JOINTS), dog.stand_pose[None])
    posed = linkage.posed(dog.stand_pose[None])
    still, most = np.zeros((1, 3)), np.full((1, 3), FAST)
    heading = np.zeros((1, 15))
    assert not clearance(posed, heading, still, -most, most).any()
    heading[0, LIFT] = 2.0
    assert clearance(posed, heading, still, -most, most)[0, 1] < -0.3


def test_only_a_policy_with_external_joints_needs_the_robots_model(dog):
    assert shield_of(dog).external is None
    with pytest.raises(InputError, match="external_joints: need the robot's model"):
        shield_of(dog, external={YAW: 0.0})


def test_the_targets_hold_the_arms_weight(dog):
    toy = armed(dog, weightless=False)
    linkage = robot_linkage(dog)
    holding = linkage.torque(linkage.posed(toy.position), UP, 0 * toy.position)
    torque = toy.allowed.kp[0, JOINTS] * (toy.allowed.targets[0, JOINTS] - toy.arm.pose[0])
    assert abs(holding[0, LIFT]) > 0.5
    assert torque == pytest.approx(holding[0, JOINTS], abs=0.1)


def test_a_new_source_is_joined_slowly_and_then_followed_closely(dog):
    toy = armed(dog)
    led = send(toy, 1.5, yaw(1.0))
    assert speeds(led).max() == pytest.approx(SLOW)
    assert led[-1] == pytest.approx([1.0, *dog.stand_pose[[LIFT, ELBOW]]], abs=1e-3)
    led = send(toy, 0.8, lambda t: {"arm_yaw": 1.0 - 2.5 * t})
    assert speeds(led)[-1] == pytest.approx(-2.5, abs=0.01)
    assert led[-1, 0] == pytest.approx(1.0 - 2.5 * 0.78, abs=0.1)
    assert toy.allowed.targets[0, YAW] == pytest.approx(led[-1, 0] - 2.5 / 20, abs=1e-3)


def test_it_starts_to_follow_in_the_next_step(dog):
    assert send(armed(dog), SHIELD_PERIOD_S, yaw(0.3))[0, 0] > 0.01


@pytest.mark.parametrize("repeats", [False, True])
def test_a_slow_source_is_interpolated(dog, repeats):
    stairs = lambda t: {"arm_yaw": 0.3 * int(t * 5 + 1e-6)}  # noqa: E731
    led = send(armed(dog), 1.4, stairs, every=1 if repeats else 10)
    assert speeds(led)[25:] == pytest.approx(1.5, abs=0.35)


def test_speed_acceleration_and_range_are_limited(dog):
    toy = armed(dog)
    led = send(toy, 6.0, lambda t: {"arm_yaw": min(8.0 * t, 4.0)})
    assert speeds(led).max() == pytest.approx(FAST)
    assert np.abs(np.diff(speeds(led))).max() <= 35.0 * SHIELD_PERIOD_S
    assert led[:, 0].max() <= 2.44
    assert led[-1, 0] == pytest.approx(2.44, abs=0.01)


@pytest.mark.parametrize("side", [-1.0, 1.0])
def test_a_joint_that_a_load_pulls_along_stops_as_far_from_its_stop(dog, side):
    toy = armed(dog)
    read = []

    def pulled(sensors):
        sensors.position[:, YAW] += 0.15 * side
        read.append(sensors.position[0, YAW])

    toy.spoil = pulled
    send(toy, 7.0, lambda t: {"arm_yaw": side * min(8.0 * t, 4.0)})
    assert read[-1] == pytest.approx(2.44 * side, abs=0.01)


def test_a_joint_that_a_load_swings_about_stays_as_far_from_its_stop(dog):
    toy = armed(dog)
    read = []

    def swung(sensors):
        sensors.position[:, YAW] += 0.12 * np.sin(12.0 * toy.now)
        read.append(sensors.position[0, YAW])

    toy.spoil = swung
    send(toy, 4.0, lambda t: {"arm_yaw": min(8.0 * t, 4.0)})
    assert 2.35 < max(read) < 2.47


@pytest.mark.parametrize(("step", "most"), [(0.33, FAST), (0.4, SLOW)])
def test_a_jump_is_followed_slowly(dog, step, most):
    toy = armed(dog)
    send(toy, 0.2, lambda t: {"arm_yaw": 0.01 * t})
    assert speeds(send(toy, 0.2, yaw(step))).max() == pytest.approx(most, rel=0.1)


@pytest.mark.parametrize(("gap_s", "slowly"), [(0.4, False), (0.6, True)])
def test_a_source_that_comes_back_is_joined_slowly(dog, gap_s, slowly):
    toy = armed(dog)
    send(toy, 0.1, yaw(0.0))
    send(toy, gap_s, silent)
    assert (speeds(send(toy, 0.3, yaw(1.0))).max() < SLOW + 0.01) == slowly


@pytest.mark.parametrize(
    ("message", "warning"),
    [
        ({}, None),
        ({"arm_yaw": np.nan}, "arm_yaw at nan rad cannot be meant"),
        ({"arm_yaw": 0.0, "arm_lift": 45.0}, "arm_lift at 45 rad cannot be meant"),
        ({"arm_yaw": -4.6}, "arm_yaw at -4.6 rad cannot be meant"),
        ({"FL_hip_joint": 0.0}, "FL_hip_joint is no external joint"),
    ],
)
def test_silence_or_nonsense_leads_to_a_hold_and_a_slow_return(dog, message, warning):
    toy = armed(dog)
    send(toy, 1.5, yaw(1.0))
    led = send(toy, 3.5, lambda t: message)
    assert led[:98, 0] == pytest.approx(1.0, abs=1e-3)
    assert led[110, 0] < 0.9
    assert (speeds(led).min(), led[-1, 0]) == pytest.approx((-SLOW, 0.0), abs=1e-3)
    assert toy.mode is Mode.WALK
    assert warning in toy.warning if warning else not toy.warning
    send(toy, 2.1, silent)
    assert not toy.warning


def test_a_message_may_name_other_joints_but_needs_a_position_for_each(dog):
    toy = armed(dog)
    assert send(toy, 0.5, lambda t: {"gripper": 9.0, "arm_yaw": 0.2})[-1, 0] == pytest.approx(0.2)
    toy.arm.targets.offer(ARM, np.zeros((1, 2)))
    assert send(toy, 0.1, silent)[-1, 0] == pytest.approx(0.2)
    assert "3 names and 2 positions" in toy.warning


def test_each_joint_has_its_own_source(dog):
    toy = armed(dog)
    send(toy, 1.0, lambda t: {"arm_yaw": 0.5, "arm_lift": -1.3})
    assert send(toy, 3.0, yaw(0.5))[-1] == pytest.approx([0.5, -0.9, 1.3], abs=1e-3)


@pytest.mark.parametrize("goal", [[0.0, 0.6, 2.4], [0.9, 0.9, 1.0]])
def test_the_arm_stops_short_of_the_body(dog, model, goal):
    shapes = read_shapes(model)

    def least_gap(arm):
        data = model.posed(np.r_[dog.stand_pose[:12], arm])
        gaps = shapes.gaps(shapes.placed(data.xpos, data.xmat.reshape(-1, 3, 3)))
        return gaps[(shapes.bodies[shapes.pairs] >= model.model.body("arm_yaw").id).any(-1)].min()

    rest = dog.stand_pose[JOINTS]
    rush = lambda t: dict(zip(ARM, rest + min(t, 1) * (goal - rest), strict=True))  # noqa: E731
    gaps = [least_gap(arm) for arm in send(armed(dog), 3.0, rush)]
    assert least_gap(goal) < 0.02 < min(gaps)
    assert gaps[-1] < 0.15


def test_the_arm_gives_way_to_a_body_that_has_come_too_near(dog):
    toy = armed(dog)
    toy.position[0, JOINTS] = toy.arm.pose[0] = near = 0.0, -0.2, 2.3
    led = send(toy, 1.0, lambda t: dict(zip(ARM, near, strict=True)))
    assert led[-1, 1] < near[1] - 0.05
    assert toy.mode is Mode.WALK


def test_a_blocked_joint_pushes_gently_and_then_halts_the_robot(dog):
    toy = armed(dog)
    toy.stuck[YAW] = True
    toy.spoil = lambda sensors: np.add(
        sensors.position, toy.rng.normal(0, 0.012, 15), sensors.position
    )
    send(toy, 3.0, yaw(2.0))
    assert toy.mode is Mode.WALK
    assert 20 * (toy.allowed.targets[0, YAW] - toy.sensors.position[0, YAW]) == pytest.approx(
        6.0, abs=0.1
    )
    send(toy, 1.5, yaw(2.0))
    assert (toy.mode, toy.shield.faults[0].code) == (Mode.SIT, Code.EXTERNAL_STRAINED)
    assert toy.fault.startswith("arm_yaw does not follow: it has pushed with 6.0 N m")


def test_a_failed_drive_of_the_arm_is_damped_alone_and_the_robot_sits(dog):
    toy = armed(dog)
    toy.shield.report([Alarm(Response.DAMP, Fault(Code.DRIVE_FAULT, "arm_lift", detail="hot"))])
    _, kp, kd = toy.run(0.2)[-1]
    assert (toy.mode, toy.fault) == (Mode.SIT, "arm_lift reports a fault: hot")
    assert (np.flatnonzero(kp == 0).tolist(), kd[LIFT]) == ([LIFT], dog.damping[LIFT])
    assert toy.run(2.0)[-1, 1].any()  # all the way down
    toy.run(1.0)
    assert toy.mode is Mode.FAULT
    toy.shield.report([])
    assert toy.shield.reset() is toy.shield.stand() is None
    assert toy.run(1.0)[-1, 1].all()


@pytest.mark.parametrize(
    ("fast", "mode"), [([ELBOW], Mode.SIT), ([0], Mode.FAULT), ([0, ELBOW], Mode.FAULT)]
)
def test_a_trip_of_the_arm_halts_unless_a_leg_has_it_too(dog, fast, mode):
    toy = armed(dog)
    toy.set("velocity", fast, 1.5 * dog.limits.speed[fast])
    toy.position[0, fast] += 0.5
    toy.run(0.02)
    assert (toy.mode, toy.shield.faults[0].code) == (mode, Code.OVERSPEED)


@pytest.mark.parametrize(
    "alarm",
    [
        Alarm(Response.ESTOP, Fault(Code.ESTOP, "arm_yaw")),
        Alarm(Response.DAMP, Fault(Code.DRIVE_FAULT, "the hardware")),
    ],
)
def test_a_stop_damps_at_once_wherever_the_arm_is(dog, alarm):
    toy = armed(dog)
    send(toy, 1.0, yaw(1.0))
    toy.shield.trip(alarm)
    send(toy, SHIELD_PERIOD_S, yaw(1.0))
    assert toy.allowed.damp[0]
    assert toy.arm.names_led() == []


def test_a_robot_sits_only_once_its_arm_is_back(dog):
    toy = armed(dog)
    send(toy, 3.0, yaw(2.0))
    toy.shield.sit()
    led = send(toy, 2.0, yaw(2.0))
    assert speeds(led).min() == pytest.approx(-SLOW)
    assert toy.shield.modes.phase[0] == Phase.HALT
    targets = toy.run(2.5)[:, 0, JOINTS]
    assert toy.mode is Mode.PASSIVE
    assert np.abs(np.diff(targets[:85], axis=0)).max() < 0.04


def test_an_arm_that_cannot_get_back_holds_it_up_only_so_long(dog):
    toy = armed(replace(dog, safety=dog.safety.model_copy(update={"external_slow_rad_s": 0.1})))
    send(toy, 1.5, lambda t: {"arm_yaw": 1.5 * t})
    toy.shield.sit()
    toy.run(7.8)
    assert toy.shield.modes.phase[0] == Phase.HALT
    led = send(toy, 1.0, silent)
    assert toy.shield.modes.phase[0] == Phase.LOWER
    assert toy.allowed.targets[0, YAW] == pytest.approx(led[-1, 0], abs=0.01)
    assert led[-1, 0] > 1.0


def test_a_biped_lies_down_only_once_its_arm_is_back(dog):
    biped = replace(dog, hoist=Hoist())
    lie_down = Controller("lie_down", biped, biped.walk_gains, SHIELD_PERIOD_S, motion_s=2.0)
    toy = armed(biped, others=[lie_down])
    send(toy, 3.0, yaw(2.0))
    assert toy.shield.lie_down() is None
    send(toy, 2.0, silent)
    assert not toy.shield.lowering.wanted[0]
    assert send(toy, 2.0, silent)[-1, 0] == pytest.approx(0.0, abs=0.01)
    assert toy.shield.lowering.wanted[0]


def test_targets_count_only_while_it_walks(dog):
    toy = armed(dog, mode=Mode.STAND)
    send(toy, 0.5, yaw(1.0))
    assert toy.allowed.targets[0, YAW] == 0
    toy.shield.walk()
    assert send(toy, 0.5, silent)[-1, 0] == pytest.approx(0, abs=1e-3)


def test_a_policy_that_drives_the_arm_itself_waits_for_it_to_rest(dog):
    external = {joint: dog.stand_pose[joint] for joint in JOINTS}
    others = [
        Controller("whole", dog, dog.walk_gains),
        Controller("too", dog, dog.walk_gains, external=external),
    ]
    toy, answers = armed(dog, others=others), []
    switcher = Switcher(toy.shield)
    send(toy, 2.0, yaw(1.5))
    switcher.request(toy.now, "whole", answers.append)
    assert "go back to rest" in answers.pop()
    switcher.request(toy.now, "too", answers.append)
    switcher.on_preview(toy.now, 2, dog.stand_pose[None], toy.position)
    assert switcher.on_targets(toy.now, 2)[0]
    switcher.update(toy.now)
    assert send(toy, 0.3, yaw(1.5))[:, 0] == pytest.approx(1.5, abs=1e-3)
    send(toy, 4.0, silent)
    switcher.request(toy.now, "whole", answers.append)
    switcher.on_preview(toy.now, 1, dog.stand_pose[None], toy.position)
    assert switcher.on_targets(toy.now, 1)[0]
    toy.policy = lambda now: dog.stand_pose + 0.3
    assert toy.run(0.5)[-1, 0, YAW] == pytest.approx(0.3)


def test_an_arm_that_goes_towards_its_lying_pose_is_no_collapse(dog):
    far = dog.rest_pose.copy()
    far[:12] = dog.stand_pose[:12] + 0.01
    far[YAW] = 1.0
    toy = armed(replace(dog, rest_pose=far))
    send(toy, 2.5, yaw(1.0))
    assert toy.mode is Mode.WALK


def test_the_backup_takes_the_legs_and_the_arm_goes_back_slowly(dog):
    toy = armed(dog, backup=open_policy(None, dog))
    send(toy, 1.5, yaw(1.0))
    toy.ages["policy"] = 1.0
    led = send(toy, 0.4, yaw(1.0))
    assert toy.shield.in_charge() == "backup"
    assert speeds(led)[-1] == pytest.approx(-SLOW)
    assert toy.allowed.targets[0, YAW] == pytest.approx(led[-1, 0], abs=0.05)


def test_a_backup_that_drives_the_arms_is_not_shown_where_others_have_put_them(g1):
    source = open_policy(None, g1)
    raised = g1.stand_pose + (np.arange(29) >= 15)
    seen = []
    for spared in (), g1.joints[15:]:
        policy = Backup(replace(source, spared=spared), g1, 2).policy
        seen.append(
            policy.step(Sensors.at_rest(np.array([g1.stand_pose, raised])), np.zeros((2, 3)))
        )
    assert not np.allclose(*seen[0])
    assert np.allclose(seen[1], seen[0][0], atol=1e-6)
    assert PolicyIO(source.contract, g1).observations["obs"].terms[3].scale.all()
