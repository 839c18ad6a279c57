"""The task `stairs`: trot up and down them by a height scan that errs as the elevation map does."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.core.policy.contract import Input, Term
from ferris_bridge.core.views import HeightScan
from ferris_bridge.diffsim.dynamics import Kinematics
from ferris_bridge.diffsim.engine import Engine
from ferris_bridge.diffsim.joints import loop_delay_s
from ferris_bridge.diffsim.spatial import normalized, vector
from ferris_bridge.diffsim.stairs import Flight
from ferris_bridge.diffsim.tracing import (
    Scalar,
    Tensor,
    clip,
    maximum,
    minimum,
    sin,
    sqrt,
    stop_gradient,
    where_positive,
)
from ferris_bridge.sim.blocks import RISERS
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.train.mirror import Mirror
from ferris_bridge.train.shac.task import Outcome, Scene
from ferris_bridge.train.shac.walk import WEIGHTS, Walk, squared
from ferris_bridge.train.student_contract import VIEW_INPUT, gait_period_s

_OWN_WEIGHTS = {
    "velocity": 0.7,
    "mean_velocity": 1.2,
    "height": 4.0,
    "tilt": 6.0,
    "bounce": 0.15,
    "posture": 0.05,
    "stub": 20.0,
    "foothold": 0.8,
    "scrape": 150.0,
    "near_stop": 10.0,
}
_SLOWER_GAIT = 1.2
_SWING_HEIGHT = 0.25  # of the standing height
_LIFT_FROM_M, _LIFT_BY_M = -0.17, -0.06  # past a riser: where a swinging foot gains its height
_EDGE_M, _EDGE_WIDTH_M = -0.04, 0.11  # around a riser: where no foot should stand
_SHANK_M, _TRUNK_M = 0.04, 0.04  # what they should keep from the stairs
_STOP_RAD = 0.12
_PITCH_SHARE = 0.8  # of the stairs' slope
_STEEP_M = 0.12  # from this rise on, it takes no more than one step in a stride
_FACING_SHARE, _FACING_RAD = 0.8, 0.35
_SCAN_SCALE, _SCAN_CLIP_M, _CELL_M = 6.0, 0.5, 0.04
_MAP_ERRORS = {
    "along_m": (-0.02, 0.02),
    "across_m": (-0.03, 0.03),
    "drift": (-0.04, 0.15),  # for each metre since the ground was seen; feet creep backwards
    "overhang_m": (0.0, 0.04),  # a cell that holds a riser counts as high
    "height_m": (-0.04, 0.03),
    "pitch": (-0.05, 0.05),
    "roll": (-0.04, 0.04),
    "unseen": (-2.0, 1.0),
}
_POINT_M = 0.012
_STRAY_SHARE, _STRAY_M = 0.02, 0.12


class _OnStairs(Scene):
    """Has the trunk's height and tilt against a slope, which treads would make jump."""

    @cached_property
    def _slope(self) -> tuple[Scalar, Scalar]:
        reach = 0.7 * self.engine.model.stand_height
        x = stop_gradient(self.state.position[0])
        behind, ahead = (Flight(self.world).ramp(x + way) for way in (-reach, reach))
        return (behind + ahead) / 2, (ahead - behind) / (2 * reach)

    @property
    def ground_normal(self) -> Tensor:
        return normalized(vector(-_PITCH_SHARE * self._slope[1], 0.0, 1.0)) @ self.to_world

    @property
    def height(self) -> Scalar:
        return (self.state.position[2] - self._slope[0]) / self.engine.model.stand_height


class Stairs(Walk):
    """A foot that stubs a riser gives no useful gradient, so the costs say where feet belong."""

    weights, fallen_tilt_rad = WEIGHTS | _OWN_WEIGHTS, 0.85

    def __init__(self, model: RobotModel) -> None:
        super().__init__(model, gait_period_s(model, _SLOWER_GAIT))
        data = model.posed(model.robot.stand_pose)
        feet, step = model.sole_middles(data), round(model.stand_height / 6.4, 3)
        side = round(float(np.abs(feet[:, 1]).mean()), 3)
        self._scan = HeightScan(
            fastest="x",
            x_m=(round(-8 * step, 3), round(12 * step, 3)),
            y_m=(-side, side),
            spacing_m=(step, side),
            offset_m=round(self.walking_height * model.stand_height, 3),
        )
        params = self._scan.model_dump(mode="json", exclude_defaults=True)
        bounds = -_SCAN_CLIP_M, _SCAN_CLIP_M
        term = Term(term="height_scan", params=params, clip_before_scale=bounds, scale=_SCAN_SCALE)
        inputs = self.contract.inputs | {VIEW_INPUT: Input(terms=[term])}
        self.contract = self.contract.model_copy(update={"inputs": inputs})
        points = np.arange(len(self._scan.grid()))
        view = Mirror(points.reshape(3, -1)[::-1].ravel(), np.ones(len(points)))
        self.mirrors |= {"view": view, "critic": Mirror.join([self.mirrors["critic"], view])}
        self.view_error_size = len(_MAP_ERRORS) + len(points)
        self._trunk = _underside(model)

    def start(self, engine: Engine, world: Array, rng: np.random.Generator) -> Array:
        count, pose = world.shape[1], self._model.robot.stand_pose
        widest = np.where(rng.random(count) < _FACING_SHARE, _FACING_RAD, np.pi)
        poses = pose + rng.uniform(-0.1, 0.1, (count, len(pose)))
        states = engine.at_rest(world, poses, rng.uniform(-widest, widest))
        engine.state.split(states)["position"][0] = rng.uniform(0.35, 0.6, count)
        return states

    def draw_commands(self, count: int, rng: np.random.Generator) -> Array:
        ahead = rng.uniform([0.3, -0.1, -0.3], [1.1, 0.1, 0.3], (count, 3))
        return np.where(rng.random((count, 1)) < 0.65, ahead, super().draw_commands(count, rng))

    def draw_view_errors(self, count: int, rng: np.random.Generator) -> Array:
        points, (low, high) = len(self._scan.grid()), np.transpose(list(_MAP_ERRORS.values()))
        strays = rng.random((count, points)) < _STRAY_SHARE
        each = rng.uniform(-1, 1, (count, points)) * np.where(strays, _STRAY_M, _POINT_M)
        return np.column_stack([rng.uniform(low, high, (count, len(low))), each])

    def observe(self, scene: Scene, noise: Tensor) -> dict[str, Tensor]:
        seen = super().observe(scene, noise)
        truth = self._view(scene, np.zeros(self.view_error_size))
        return seen | {
            "view": self._view(scene, scene.view_error),
            "critic": vector(seen["critic"], truth),
        }

    def _view(self, scene: Scene, error: Tensor) -> Tensor:
        """Where a late or hidden view ends short, the map carries its last height on."""
        along, across, drift, overhang, bias, pitch, roll, unseen, *each = error
        (x, y), far, flight = self._scan.grid().T, self._scan.x_m[1], Flight(scene.world)
        cos, sin = normalized(scene.to_world[:2, 0] + [1e-6, 0.0])
        ahead = minimum(x, far * (1.0 - 0.4 * maximum(unseen, 0.0))) + along + drift * (far - x)
        places = stop_gradient(scene.state.position[0] + cos * ahead - sin * (y + across))
        places = places + flight.uphill * overhang
        ground = vector(*(flight.bevelled(place, -_CELL_M / 2, _CELL_M / 2) for place in places))
        ground = ground + bias + pitch * x + roll * y + vector(*each)
        above = scene.state.position[2] - ground - self._scan.offset_m
        return clip(above, -_SCAN_CLIP_M, _SCAN_CLIP_M) * _SCAN_SCALE

    def score(self, scene: Scene, effort: Tensor) -> Outcome:
        flight, command = Flight(scene.world), scene.command
        steep = self._near(flight, scene.state.position[0], 1.5) * minimum(
            flight.rise / _STEEP_M, 1
        )
        speed = sqrt(squared(command[:2]) + 1e-6)
        most = sqrt(flight.tread**2 + flight.rise**2) / self.period_s
        slowed = command[:2] * (1.0 - steep * maximum(1.0 - most / speed, 0.0))
        command = vector(slowed, command[2])
        fields = {name: getattr(scene, name) for name in scene.__dataclass_fields__}
        return super().score(replace(_OnStairs(**fields), command=command), effort)

    def _near(self, flight: Flight, x: Scalar, treads: float) -> Scalar:
        """1 on the flight and within so many treads of it, and 0 one tread further."""
        middle = (RISERS - 1) / 2
        away = flight.treads(stop_gradient(x)) - middle
        return clip(middle + treads + 1.0 - maximum(away, -away), 0.0, 1.0)

    def _gait_terms(self, scene: Scene) -> dict[str, Scalar]:
        flight, feet, size = Flight(scene.world), scene.feet, self._model.stand_height
        wave = self._symmetry.trot * sin(self._phase(scene.time_s - loop_delay_s(scene.world)))
        wave = where_positive(self._moving(scene), wave, -1.0)
        misses, stubs, footholds = [], [], []
        for place, height, swing in zip(feet.position, feet.height, wave, strict=True):
            x, lift = stop_gradient(place[0]), swing * _SWING_HEIGHT * size
            raised = flight.bevelled(x, _LIFT_FROM_M, _LIFT_BY_M) + flight.clearance(
                vector(x, 0, 0)
            )
            spare = flight.rise * self._near(flight, x, 0.5) * clip(2.0 * swing, 0.0, 1.0)
            miss = minimum(height - lift, 0.0) + maximum(
                height - lift - maximum(spare, raised), 0.0
            )
            misses.append(where_positive(swing, miss, maximum(height + 0.001, 0.0)))
            short = maximum(raised + minimum(lift, raised * 0.3) - height, 0.0)
            stubs.append(clip(2.5 * swing, 0.0, 1.0) * short**2)
            off_edge = (flight.riser(place[0], -_EDGE_M)[0] - _EDGE_M) / _EDGE_WIDTH_M
            footholds.append(
                clip(1.0 - 2.0 * swing, 0.0, 1.0) * maximum(1.0 - off_edge**2, 0.0) ** 2
            )
        limits, angles = self._model.robot.limits, scene.state.joint_position
        to_stop = minimum(angles - limits.lower, limits.upper - angles)
        return super()._gait_terms(scene) | {
            "foot_height": squared(vector(*misses)) / size**2,
            "stub": sum(stubs) / size**2,
            "foothold": sum(footholds) * minimum(flight.rise / _STEEP_M, 1.0),
            "scrape": self._scrape(scene, flight),
            "near_stop": squared(maximum(_STOP_RAD - to_stop, 0.0)),
        }

    def _scrape(self, scene: Scene, flight: Flight) -> Scalar:
        """The engine lets all but the feet pass through the stairs."""
        kinematics = Kinematics(scene.engine.mechanism, scene.state)
        points = [(point, _TRUNK_M) for point in self._trunk]
        for ball in scene.engine.mechanism.contacts:
            knee, foot = kinematics.origins[ball.link], kinematics.centre(ball)
            points += [(knee, 1.5 * _SHANK_M), ((knee + foot) / 2, _SHANK_M)]
        gaps = [keep - flight.below(kinematics.in_world(point))[0] for point, keep in points]
        return squared(maximum(vector(*gaps), 0.0))


def _underside(model: RobotModel) -> Array:
    """The front and the rear end of the trunk's shapes at their lowest, and the middle."""
    data, shapes = model.posed(model.robot.stand_pose), model.model
    base, ends = data.body(model.base), []
    for geom in np.flatnonzero(shapes.body_weldid[shapes.geom_bodyid] == base.id):
        if shapes.geom_contype[geom] | shapes.geom_conaffinity[geom]:
            axes, box = data.geom_xmat[geom].reshape(3, 3), shapes.geom_aabb[geom]
            centre, half = data.geom_xpos[geom] + axes @ box[:3] - base.xpos, np.abs(axes) @ box[3:]
            ends += [(centre + half * [way, 0, -1]) * [1, 0, 1] for way in (-0.8, 0.0, 0.8)]
    points = np.array(ends or [np.zeros(3)])
    return points[[np.argmax(points @ [way, 0, -1]) for way in (1, -1)]]
