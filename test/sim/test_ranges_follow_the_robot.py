"""The shipped ranges, for robots of other sizes and with other joints."""

from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core import InputError, load_robot, load_world
from ferris_bridge.core.world import parse_world
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.tasks.files import load_task, world_of
from ferris_bridge.train.plan import Plan
from ferris_bridge.train.run_folder import Run
from support.robots import robot_file


def as_written(name, model):
    return load_world(name, replace(model.parts, mass_kg=None))


@pytest.fixture(scope="module")
def geared(tmp_path_factory):
    nominal = {"armature": {".*_calf_joint": 0.2}, "joint_damping": 0}
    return RobotModel(load_robot(robot_file(tmp_path_factory.mktemp("geared"), nominal=nominal)))


@pytest.mark.parametrize(
    ("robot", "name"), [("ferris", "ranges"), ("go2", "stairs_ranges"), ("g1", "biped_ranges")]
)
def test_a_shipped_robot_gets_them_as_they_are_written(robot, name, request):
    model = request.getfixturevalue(f"{robot}_model")
    assert repr(load_world(name, model.parts)) == repr(as_written(name, model))


@pytest.mark.parametrize(("mass_kg", "payload_kg", "armature"), [(72, 12, 0.302), (5, 1.5, 0.015)])
def test_they_grow_and_shrink_with_the_mass(go2_model, mass_kg, payload_kg, armature):
    ranges = load_world("ranges", replace(go2_model.parts, mass_kg=mass_kg)).ranges
    assert ranges["payload_kg"].high == payload_kg
    assert ranges["armature"].high == pytest.approx(armature)
    assert (ranges["armature"].low <= 0.01).all()
    assert ranges["friction"].high == 1.2


def test_they_hold_each_joints_own_value_but_a_tasks_stay_as_given(geared):
    ranges = world_of(load_task("walk", geared)).ranges
    assert ranges["armature"].high.tolist() == [0.03, 0.03, 0.3] * 4
    assert (ranges["joint_damping"].low == 0.02).all()
    own = load_task("walk", geared, ["ranges.armature={min: 0.01, max: 0.02}"])
    assert (world_of(own).ranges["armature"].high == 0.02).all()


def test_a_run_that_began_in_the_ranges_as_written_goes_on_in_them(geared, tmp_path):
    plan = Plan("ferris", "ranges", robots=8, method="shac")
    Run(tmp_path, plan, geared, as_written("ranges", geared), 1).save()
    resumed = Run(tmp_path, plan, geared, load_world("ranges", geared.parts), 1)
    assert np.all(resumed.world.ranges["armature"].high == 0.03)


def test_a_mass_of_zero_is_refused(go2_model):
    with pytest.raises(InputError, match="written_for_kg: 0 is out of range"):
        parse_world({"written_for_kg": [0, 0]}, go2_model.parts)
