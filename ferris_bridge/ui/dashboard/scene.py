"""The robot in viser, with its commanded pose, its forecast and its rope."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import viser

from ferris_bridge.core import Array, rotations
from ferris_bridge.sim.attendant import RopeState
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.ui.dashboard.ground import Ground, Pose
from ferris_bridge.ui.dashboard.handles import LEVEL, Lines, MovingFrames
from ferris_bridge.ui.geometry import RobotGeometry

_GHOST = {"color": (40, 130, 255), "opacity": 0.35}
_AMBER = 240, 140, 0
_BROWN = 122, 79, 40
_FOV_RAD = 0.55
_TO_THE_CAMERA = np.array([-0.42, -0.83, 0.37])
_MARGIN = 1.3  # around the standing robot, for a stride, raised arms or a fall
_FOLLOWING_SHARE = 0.2  # of a change in the feet's height, in each frame
_ALONG_THE_ROPE = np.linspace(0.0, 1.0, 17)[:, None]


@dataclass(frozen=True)
class Foreseen:
    """Where the forecast expects the robot."""

    angles: Array
    turn: Array
    shift: Array
    """Both in the base's present frame."""


class Scene:
    """The 3D view. Nodes are named by number: a user's name could hold a slash."""

    def __init__(self, server: viser.ViserServer, model: RobotModel) -> None:
        self._server = server
        geometry = self._geometry = RobotGeometry(model)
        scene = server.scene
        self._bodies = np.flatnonzero(geometry.model.body_rootid == geometry.base)[1:]
        self._parents = geometry.model.body_parentid[self._bodies]
        self._feet = [geometry.model.geom(name).id for name in model.feet]
        hoist = model.robot.hoist
        self._hoisted = geometry.model.body((hoist and hoist.body) or model.base).id
        self._base = MovingFrames(scene, ["/robot", "/upright"])
        self._ghost = scene.add_frame("/robot/commanded", False, visible=False)
        self._measured = self._add("/robot")
        self._commanded = self._add("/robot/commanded")
        self._forecast = Lines(scene, "/upright/forecast", _AMBER, 4.0)
        self._rope = Lines(scene, "/upright/rope", _BROWN, 3.0)
        self.ground = Ground(scene, geometry.size_m)
        self._feet_m = np.inf
        """How high the lowest point has lately been, in the frame of the robot's pose."""
        self.targets: Array | None = None
        """The shield's; None while it damps."""
        self.foreseen: Foreseen | None = None
        self.rope: RopeState | None = None
        # Shadows and an environment map would be most of the work of a browser without a GPU.
        scene.configure_default_lights(enabled=False, cast_shadow=False)
        scene.configure_environment_map(None)
        scene.add_light_ambient("/ambient", intensity=1.3)
        scene.add_light_directional("/sun", intensity=2.2, position=(-1.0, -2.0, 3.0))
        self._aim_camera(model.robot.stand_pose)
        server.gui.configure_theme(show_logo=False, show_share_button=False)
        self.show(model.robot.rest_pose, Pose(np.zeros(3), LEVEL), None)

    def legend(self) -> list[str]:
        """The page's names for what is drawn besides the robot."""
        drawn = {
            "commanded": self._ghost.visible,
            "forecast": self._forecast.visible,
            "map": self.ground.has_map,
            "trail": True,
            "rope": self._rope.visible,
        }
        return [name for name, visible in drawn.items() if visible]

    def show(self, angles: Array, estimated: Pose, true: Pose | None) -> None:
        """`true` is a simulator's."""
        geometry = self._geometry
        position, orientation = true or estimated
        tilt = rotations.multiply(self.ground.turn_to(orientation), orientation)
        with self._server.atomic():
            self._pose(self._measured, angles, tilt)
            lowest_m = float(geometry.bounds()[0][2])
            change_m = position[2] + lowest_m - self._feet_m
            if abs(change_m) < geometry.size_m / 4:
                self._feet_m += _FOLLOWING_SHARE * change_m
            else:
                self._feet_m = position[2] + lowest_m
            base_m = position[2] - self._feet_m
            self._base.move(np.tile([0.0, 0.0, base_m], (2, 1)), np.array([tilt, LEVEL]))
            self.ground.follow(estimated, true, base_m, lowest_m)
            self._show_rope()
            self._ghost.visible = self.targets is not None
            if self.targets is not None:
                aimed = np.where(np.isnan(self.targets), angles, self.targets)  # but for wheels
                self._pose(self._commanded, aimed, tilt)
            self._forecast.show(self._skeleton(self.foreseen, tilt) if self.foreseen else None)

    def _aim_camera(self, stand_pose: Array) -> None:
        """At a ball around the standing robot. The page keeps the view at least as wide as high."""
        geometry = self._geometry
        geometry.pose(stand_pose, LEVEL)
        low, high = geometry.bounds()
        middle = np.array([0.0, 0.0, (high[2] - low[2]) / 2])
        distance_m = _MARGIN * geometry.size_m / 2 / np.sin(_FOV_RAD / 2)
        camera = self._server.initial_camera
        camera.position = tuple(middle + distance_m * _TO_THE_CAMERA)
        camera.look_at = tuple(middle)
        camera.fov = _FOV_RAD

    def _show_rope(self) -> None:
        if self.rope is None:
            self._rope.show(None)
            return
        geometry = self._geometry
        eye = geometry.data.xipos[self._hoisted]
        points = eye + _ALONG_THE_ROPE * [0.0, 0.0, geometry.size_m]
        if self.rope in (RopeState.SLACKENING, RopeState.SLACK):
            points -= np.sin(np.pi * _ALONG_THE_ROPE**0.6) * [0.3, 0.0, 0.25] * geometry.size_m
        self._rope.show_path(points.round(2))

    def _skeleton(self, foreseen: Foreseen, tilt: Array) -> Array:
        """Lines from joint to joint and on to the feet, which the limbs hide if it is there now."""
        geometry = self._geometry
        turned = rotations.multiply(tilt, foreseen.turn)
        geometry.pose(foreseen.angles, turned, rotations.rotate(tilt, foreseen.shift))
        data = geometry.data
        starts = data.xpos[[*self._parents, *geometry.model.geom_bodyid[self._feet]]]
        return np.stack(
            [starts, np.vstack([data.xpos[self._bodies], data.geom_xpos[self._feet]])], 1
        )

    def _add(self, root: str) -> MovingFrames:
        geometry = self._geometry
        scene = self._server.scene
        solid = root == "/robot"
        paths = {geometry.base: root}
        for body, parent in zip(self._bodies.tolist(), self._parents.tolist(), strict=True):
            paths[body] = f"{paths[parent]}/body{body}"
        frames = MovingFrames(scene, list(paths.values())[1:])
        for geom in geometry.geoms.tolist():
            body = int(geometry.model.geom_bodyid[geom])
            if solid or geometry.model.body_weldid[body] != geometry.base:
                colour = tuple(int(255 * part) for part in geometry.colours[geom, :3])
                look: dict[str, Any] = {"color": colour} if solid else _GHOST
                name = f"{paths[body]}/geom{geom}"
                scene.add_mesh_simple(name, *geometry.mesh(geom), flat_shading=True, **look)
        return frames

    def _pose(self, frames: MovingFrames, angles: Array, tilt: Array) -> None:
        """Relative to its parent, a body on a hinge only turns, which halves the messages."""
        self._geometry.pose(angles, tilt)
        data = self._geometry.data
        bodies = self._bodies
        parents = self._parents
        offsets = data.xpos[bodies] - data.xpos[parents]
        frames.move(
            np.einsum("bji,bj->bi", data.xmat[parents].reshape(-1, 3, 3), offsets),
            rotations.multiply(rotations.inverse(data.xquat[parents]), data.xquat[bodies]),
        )
