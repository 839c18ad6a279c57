"""The smooth engine against MuJoCo, against `sim`, and against finite differences."""

import mujoco
import numpy as np
import pytest

from ferris_bridge.core import InputError, JointCommand, World, load_robot, load_world
from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.world import RESIDUAL_KEYS, parse_world
from ferris_bridge.diffsim.engine import Engine
from ferris_bridge.diffsim.ground import SHIFT
from ferris_bridge.diffsim.rollout import Rollout
from ferris_bridge.diffsim.simulator import SmoothSimulator
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

ODD = """<mujoco><compiler angle="radian"/><worldbody><body name="base" pos="0 0 1"><freejoint/>
  <geom type="box" size=".1 .08 .05" pos=".02 0 0" euler=".1 .2 .3"/>
  <body pos=".1 0 0" euler=".3 0 .5"><geom size=".03" pos="0 .02 0"/>
    <body pos="0 .1 0" euler="0 .4 0"><geom size=".04" pos="0 0 -.1"/>
      <joint name="a" axis="1 2 3" pos=".01 .02 .03" ref=".3" stiffness="2" springref=".1"/>
      <joint name="b" axis="0 1 0" pos="0 0 .05" damping=".1"/>
      <body pos="0 0 -.2"><joint name="c" type="slide" axis="0 .3 1" ref=".02" armature=".1"/>
        <geom name="sole" type="box" size=".08 .04 .01"/></body>
  </body></body></body></worldbody></mujoco>"""


def model_of(folder, path, feet, joints=None, kp=60):
    """A robot file around a model, with the pose in which the model is drawn."""
    compiled = mujoco.MjModel.from_xml_path(str(path))
    joints = joints or [compiled.joint(i).name for i in range(1, compiled.njnt)]
    pose = [float(compiled.joint(name).qpos0[0]) for name in joints]
    robot = {"name": "own", "model": str(path), "joints": joints, "feet": feet}
    robot["limits"] = {"position_rad": {".*": [-3, 3]}, "torque_nm": 100, "speed_rad_s": 30}
    robot["poses"] = {"rest": pose, "stand": pose}
    robot["gains"] = {"stand": {"kp": kp, "kd": kp / 50}, "damping": 1}
    write_yaml(folder / "own.yaml", robot)
    return RobotModel(load_robot(folder / "own.yaml"))


@pytest.fixture(scope="module")
def g1_model(data, tmp_path_factory):
    feet = ["left_ankle_roll_link", "right_ankle_roll_link"]
    return model_of(tmp_path_factory.mktemp("g1"), data / "robots/g1/g1.xml", feet, kp=400)


@pytest.fixture(scope="module")
def odd_model(tmp_path_factory):
    """With a slide, two joints in one body, skew axes, a spring, and joints out of order."""
    folder = tmp_path_factory.mktemp("odd")
    (folder / "odd.xml").write_text(ODD)
    return model_of(folder, folder / "odd.xml", ["sole"], ["c", "a", "b"])


def both(model, world, count=1, timestep=0.005):
    """On MuJoCo and on the smooth engine, in the same draws of the world."""
    pair = [Simulator(model, world, count, threads=1)]
    pair.append(SmoothSimulator(model, world, count, timestep=timestep))
    for simulator in pair:
        simulator.reset(np.arange(count), model.robot.stand_pose)
    return pair


def hold(simulator, target, seconds, gains=None):
    gains, nothing = gains or simulator.robot.stand_gains, 0 * simulator.sensors.position
    for _ in range(round(seconds / simulator.timestep)):
        simulator.send(JointCommand(nothing, target + nothing, nothing), gains.kp, gains.kd)
        simulator.step()
    return simulator.physics


@pytest.mark.parametrize("name", ["go2", "ferris", "g1", "odd"])
def test_free_flight_agrees_with_mujoco(name, request):
    model, rng = request.getfixturevalue(f"{name}_model"), np.random.default_rng(0)
    spread = {"min": 0.8, "max": 1.2}
    world = {"joint_friction_nm": 0, "mass_scale": spread, "gear_ratio_scale": spread}
    world |= {"payload_kg": 2, "com_offset_m": [0.01, -0.02, 0.01], "joint_damping": 0.05}
    pair = both(model, parse_world(world, model.parts), count=8, timestep=0.001)
    twist, torque = rng.uniform(-2, 2, (8, 6)), rng.uniform(-0.02, 0.02, pair[0].torque.shape)
    ends = []
    for physics in (simulator.physics for simulator in pair):
        physics.base_position[:], physics.twist[:] = (0, 0, 3), twist
        for _ in range(100 if name == "g1" else 300):  # before any joint reaches a stop
            physics.step(torque)
        joints = physics.joint_positions(), physics.joint_velocities()
        ends.append(np.hstack([physics.base_position, physics.orientation, physics.twist, *joints]))
    assert np.abs(pair[0].physics.joint_positions() - model.robot.stand_pose).max() > 0.02
    assert np.abs(ends[0] - ends[1]).max() < 1e-4


@pytest.mark.parametrize("softness", [0, 0.5, 1])
def test_a_foot_sinks_as_far_as_in_mujoco(go2_model, softness):
    pair = both(go2_model, parse_world({"foot_softness": softness}, go2_model.parts))
    judge, smooth = (hold(simulator, go2_model.robot.stand_pose, 1.0) for simulator in pair)
    assert smooth.foot_heights() == pytest.approx(judge.foot_heights(), abs=1e-3)
    assert smooth.foot_forces() == pytest.approx(judge.foot_forces(), rel=0.1)
    assert (judge.foot_heights().mean() < -0.008) == (softness == 1)


def test_a_world_gives_the_feet_another_model_s_contact_in_both_engines(go2_model):
    """On a slope the Go2's own feet creep and roll, and these hardly do."""

    def creep(**contact):
        world = parse_world({"terrain": {"kind": "slope", "angle_deg": 10}, **contact}, parts)
        held = (
            hold(simulator, go2_model.robot.stand_pose, 1.0) for simulator in both(go2_model, world)
        )
        return np.array([np.linalg.norm(physics.twist[0, :3]) for physics in held])

    parts = go2_model.parts
    assert (creep(impratio=100, rolling_friction_m=0.01) < creep() / 4).all()


def test_a_humanoid_stands_on_flat_feet(g1_model):
    judge, smooth = (hold(s, g1_model.robot.stand_pose, 2.0) for s in both(g1_model, World()))
    assert smooth.base_position == pytest.approx(judge.base_position, abs=0.01)
    assert smooth.base_height() > 0.75
    assert smooth.foot_forces().sum() == pytest.approx(g1_model.mass * 9.81, rel=0.02)


@pytest.mark.parametrize(("friction", "slides"), [(0.05, True), (0.3, False)])
def test_a_robot_slides_down_a_slope_that_friction_cannot_hold(ferris_model, friction, slides):
    world = {"friction": friction, "terrain": {"kind": "slope", "angle_deg": 8}}
    pair = both(ferris_model, parse_world(world, ferris_model.parts))
    for simulator in pair:
        assert (hold(simulator, ferris_model.robot.stand_pose, 1.0).twist[0, 0] < -0.4) == slides


def test_a_stop_holds_a_joint_and_lets_it_go(ferris_model):
    robot, simulator = ferris_model.robot, both(ferris_model, World())[1]
    simulator.physics.base_position[:, 2] = 20
    knee = hold(simulator, robot.stand_pose + 3 * np.eye(12)[2], 0.5).joint_positions()[0, 2]
    assert 0 < knee - robot.limits.upper[2] < 0.1
    assert hold(simulator, robot.stand_pose, 0.2).joint_positions()[0, 2] < -1.4


@pytest.mark.parametrize("kind", ["rough", "steps"])
def test_the_ground_is_that_of_sim(go2_model, kind):
    world = {"terrain": {"kind": kind, "height_m": {"min": 0.02, "max": 0.1}, "angle_deg": 7}}
    physics = SmoothSimulator(go2_model, parse_world(world, go2_model.parts), 50).physics
    physics.base_position[:, :2] = np.random.default_rng(0).uniform(-9, 9, (50, 2))
    expected = physics.terrain.clearance(physics.foot_positions()) - 0.022
    assert physics.foot_heights() == pytest.approx(expected, abs=2e-5)


def test_the_traced_drive_and_delay_are_those_of_sim(go2_model):
    robot, rng = go2_model.robot, np.random.default_rng(0)
    ranges = load_world("ranges", go2_model.parts).ranges
    kept = {key: r for key, r in ranges.items() if not key.endswith("_ms") and "." not in key}
    exact = parse_world({"action_delay_ms": 25, "noise_scale": 0}, go2_model.parts).ranges
    simulator = SmoothSimulator(go2_model, World(kept | exact), 8, timestep=0.005)
    simulator.reset(np.arange(8), robot.stand_pose)
    simulator.physics.base_position[:, 2] = 9
    stand, gains = np.tile(robot.stand_pose, (8, 1)), robot.walk_gains
    simulator.command_link.value[:] = [gains.kp * stand, gains.kp + 0 * stand, gains.kd + 0 * stand]
    engine = Engine(go2_model)
    rollout = Rollout(engine, gains, 8, 10, longest_delay_s=0.03)
    rollout.world[:] = engine.world_rows(simulator.values)
    rollout.states[0, 2] = 9
    rollout.targets[:] += rng.uniform(-1, 1, rollout.targets.shape)
    rollout.forward()
    for targets, effort in zip(rollout.targets, rollout.efforts, strict=True):
        hold(simulator, targets.T, 0.02, gains)
        assert pytest.approx(simulator.drive.effort, abs=0.01) == effort.T
    assert np.isclose(np.abs(rollout.efforts), robot.limits.torque[:, None]).any()


def test_gradients_through_contact_agree_with_finite_differences(go2_model):
    engine, rng = Engine(go2_model, "rough", dtype=np.float64), np.random.default_rng(0)
    robot, parameters = go2_model.robot, ["world", "gains"]
    rollout = Rollout(engine, robot.walk_gains, 8, 12, longest_delay_s=0.04, parameters=parameters)
    values = load_world("ranges", go2_model.parts).draw(go2_model.nominal, rng, 8)
    # At 0 these switch to the model's own, which is a jump.
    for key, value in ("impratio", 2), ("rolling_friction_m", 0.005), ("spinning_friction_m", 0.01):
        values[key][:] = value
    rollout.world[:] = engine.world_rows(values | {SHIFT: rng.random((8, 2))})
    rollout.states[0] = engine.at_rest(rollout.world, robot.stand_pose)
    rollout.states[0, 7:13] = rng.uniform(-0.5, 0.5, (6, 8))
    rollout.targets[:] += rng.uniform(-0.3, 0.3, rollout.targets.shape)
    weights = rng.standard_normal(rollout.states[-1].shape)
    weights[engine.state.rows["contact_force"]] *= 0.01

    def loss():
        rollout.forward()
        return (weights * rollout.states[-1]).sum(0)

    loss()
    forces = rollout.states[1:, engine.state.rows["contact_force"]][:, 2::3]
    assert ((forces.max(0) > 30) & (forces.min(0) < 1)).any(0).all()  # feet land and lift
    rollout.d_states[-1] = weights
    rollout.backward()
    world, d_world = engine.world.split(rollout.world), engine.world.split(rollout.d_world)
    cases = {key: (world[key], d_world[key]) for key in world}
    del cases["packet_loss"], cases["noise_scale"]
    cases |= {"state": (rollout.states[0], rollout.d_states[0])}
    cases |= {
        "targets": (rollout.targets, rollout.d_targets),
        "gains": (rollout.gains, rollout.d_gains),
    }
    for name, (array, gradient) in cases.items():
        step = 1e-8 * rng.standard_normal(array.shape)
        array += step
        above = loss()
        array -= 2 * step
        expected = (above - loss()) / 2
        array += step
        assert np.abs(expected).max() > 1e-12, name
        found = (gradient * step).reshape(-1, 8).sum(0)
        assert found == pytest.approx(expected, abs=1e-3 * np.abs(expected).max()), name


@pytest.mark.parametrize(
    ("edit", "joints", "message"),
    [
        ("", ["a", "c"], "the joint b, which `joints` does not list"),
        ('<equality><joint joint1="a" joint2="b"/></equality>', None, "equality constraints"),
    ],
)
def test_a_model_that_it_would_get_wrong_is_refused(tmp_path, edit, joints, message):
    (tmp_path / "odd.xml").write_text(ODD.replace("</mujoco>", f"{edit}</mujoco>"))
    with pytest.raises(InputError, match=message):
        Engine(model_of(tmp_path, tmp_path / "odd.xml", ["sole"], joints))


def test_a_residual_moves_the_joints_alike_in_a_rollout_and_in_mujoco(ferris_model):
    robot, weights = ferris_model.robot, dict.fromkeys(RESIDUAL_KEYS, -0.3) | {"residual_bias": 1.5}
    ends = []
    for world in parse_world(weights, ferris_model.parts), World():
        judge, engine = both(ferris_model, world)[0], Engine(ferris_model)
        rollout = Rollout(engine, robot.stand_gains, 8, 50, threads=1)
        rollout.world[:] = engine.world_rows(judge.values)
        rollout.forward()
        smooth = engine.state.split(rollout.states[-1])["joint_position"][:, 0]
        ends.append([hold(judge, robot.stand_pose, 1.0).joint_positions()[0], smooth])
    judged, smooth = np.subtract(*ends)
    assert np.abs(judged).max() > 0.015
    assert smooth == pytest.approx(judged, abs=0.004)
