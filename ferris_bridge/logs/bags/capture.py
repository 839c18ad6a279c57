"""A walk's bag as what a fit of splats needs: its camera's frames, posed by the odometry."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from ferris_bridge.core import Array, InputError, Robot, rotations, schema
from ferris_bridge.core.config.cameras import OPTICAL_AXES, Camera
from ferris_bridge.logs.bags.bag import Bag
from ferris_bridge.logs.payloads import messages
from ferris_bridge.perception.body import RobotBody
from ferris_bridge.perception.frames import Intrinsics, in_range
from ferris_bridge.runtime import sight_messages
from ferris_bridge.scene.fit.alignment import aligned
from ferris_bridge.scene.fit.capture import Capture, Lens, Shot, check_size, pinhole
from ferris_bridge.scene.renderer import Viewpoint
from ferris_bridge.sim.model import RobotModel

_ODOM, _JOINTS = "odom", "joint_states"
_JOINTS_EVERY = 10
_LONGEST_GAP_S = 0.15
_KEY_M, _KEY_RAD, _MOST_FRAMES = 0.04, 0.05, 400
_JUMP_M = 0.3
_DEPTH_COLUMNS, _SMOOTH = 128, 0.08


class _Walk:
    """Where the robot's links were, by its odometry and its joints."""

    def __init__(self, bag: Bag, robot: Robot, cameras: dict[str, Camera]) -> None:
        self._bag, self._model = bag, RobotModel(robot)
        self.body = RobotBody(robot, self._model.model, self._model.base)
        poses, angles = [], []
        self.stamps: dict[str, list[float]] = defaultdict(list)
        self.infos: dict[str, Any] = {}
        images = {each.data_topic(name): name for name, each in cameras.items()}
        infos = {each.info_topic(name): name for name, each in cameras.items()}
        for topic, message in self.read([_ODOM, _JOINTS, *images, *infos]):
            stamp_s = sight_messages.stamp_s(message)
            if topic == _ODOM:
                p, q = message.pose.pose.position, message.pose.pose.orientation
                poses.append([stamp_s, p.x, p.y, p.z, q.w, q.x, q.y, q.z])
            elif topic == _JOINTS:
                named = dict(zip(message.name, message.position, strict=False))
                angles.append([stamp_s, *(named.get(joint, np.nan) for joint in robot.joints)])
            elif topic in images:
                self.stamps[images[topic]].append(stamp_s)
            else:
                self.infos.setdefault(infos[topic], message)
        self._poses, self._angles = _ordered(poses, _ODOM), _ordered(angles, _JOINTS)
        turns = self._poses[:, 4:]
        turns[1:] *= np.cumprod(np.where((turns[1:] * turns[:-1]).sum(-1) < 0, -1, 1))[:, None]
        if (np.linalg.norm(np.diff(self._poses[:, 1:4], axis=0), axis=-1) > _JUMP_M).any():
            raise InputError(f"its {_ODOM} jumps, so the frames cannot be placed; record one walk")

    def read(self, topics: list[str]) -> Iterator[tuple[str, Any]]:
        """They may lie in a namespace. What cannot be decoded is left out."""
        bag, count = self._bag, 0
        prefix = next(
            (name.removesuffix(_JOINTS) for name in bag.types() if name.endswith(f"/{_JOINTS}")),
            "/",
        )
        ours = {topic if topic.startswith("/") else prefix + topic: topic for topic in topics}
        for name, _, data, _ in bag.messages(ours):
            count += ours[name] == _JOINTS
            if ours[name] != _JOINTS or count % _JOINTS_EVERY == 1:
                with suppress(ValueError):
                    yield ours[name], messages.decode(data, bag.channels[name].type)

    def base_at(self, stamp_s: float) -> tuple[Array, Array] | None:
        """Its position and axes. It also poses `body`."""
        pose, angles = _between(self._poses, stamp_s), _between(self._angles, stamp_s)
        if pose is None or angles is None:
            return None
        self.body.pose(angles)
        return pose[:3], rotations.matrix(pose[3:] / np.linalg.norm(pose[3:]))

    def lens_in_base(self, camera: Camera) -> tuple[Array, Array]:
        place, quaternion = self.body.link(camera.link)
        turn = rotations.matrix(quaternion)
        return place + turn @ camera.position_m, turn @ camera.axes @ OPTICAL_AXES

    def key_frames(self, name: str, camera: Camera) -> dict[float, tuple[Array, Array]]:
        """By stamp, the lens's position and axes wherever it has moved on from the last."""
        kept: dict[float, tuple[Array, Array]] = {}
        for stamp_s in sorted(self.stamps[name]):
            if base := self.base_at(stamp_s):
                place, axes = self.lens_in_base(camera)
                place, axes = base[0] + base[1] @ place, base[1] @ axes
                last = next(reversed(kept.values()), (np.inf, axes))
                if (
                    np.linalg.norm(place - last[0]) > _KEY_M
                    or np.abs(axes - last[1]).max() > _KEY_RAD
                ):
                    kept[stamp_s] = place, axes
        return dict([*kept.items()][:: len(kept) // _MOST_FRAMES + 1])

    def floor_z(self, stamps: list[float]) -> float:
        """By the lowest point of the robot."""
        heights = []
        for stamp_s in stamps:
            if base := self.base_at(stamp_s):
                heights.append(base[0][2] - self._model.height(_between(self._angles, stamp_s)))
        return float(np.median(heights))


def _ordered(rows: list[list[float]], topic: str) -> Array:
    table = np.array([row for row in rows if np.isfinite(row).all()])
    if len(table) < 2:
        raise InputError(f"has no {topic} of this robot, which is needed to place the frames")
    return table[np.unique(table[:, 0], return_index=True)[1]]


def _between(table: Array, stamp_s: float) -> Any:
    """None outside the table, and in a gap."""
    after = int(np.searchsorted(table[:, 0], stamp_s, "right"))
    if (
        not 0 < after < len(table)
        or (gap_s := table[after, 0] - table[after - 1, 0]) > _LONGEST_GAP_S
    ):
        return None
    share = (stamp_s - table[after - 1, 0]) / gap_s
    return ((1 - share) * table[after - 1] + share * table[after])[1:]


def read_capture(bag: Bag, robot: Robot, most_pixels: int) -> Capture:
    """Each colour camera gives photographs, and each depth camera its depths."""
    cameras = {name: each for name, each in robot.cameras.items() if each.has_images}
    with schema.in_file(bag.path):
        walk = _Walk(bag, robot, cameras)
        present = {name: each for name, each in cameras.items() if walk.stamps[name]}
        if not any(each.kind == "color" for each in present.values()):
            raise InputError(
                "has no colour images; record a walk with `ferris run --record DIR --camera NAME`, "
                "for a camera of the kind color in the robot file"
            )
        for name in present.keys() - walk.infos.keys():
            raise InputError(
                f"has no {present[name].info_topic(name)}, which gives the focal length"
            )
        keys = {name: walk.key_frames(name, each) for name, each in present.items()}
        names = {each.data_topic(name): name for name, each in present.items()}
        shots: dict[str, list[Shot]] = {"color": [], "depth": []}
        for topic, image in walk.read([*names]):
            name, stamp_s = names[topic], sight_messages.stamp_s(image)
            if (pose := keys[name].pop(stamp_s, None)) is None:
                continue
            camera, info = present[name], walk.infos[name]
            try:
                if camera.kind == "color":
                    pixels, lens = _photograph(image, info, most_pixels)
                    check_size(len(shots["color"]), Lens(lens), most_pixels)
                else:
                    pixels, lens = _depths(image, info, camera, walk)
            except ValueError as error:
                raise InputError(f"{topic}: {error}") from None
            shots[camera.kind].append(
                Shot(f"{name} {stamp_s:.3f}", Viewpoint(*pose, lens), pixels, stamp_s)
            )
        photographs = sorted(shots["color"], key=lambda shot: shot.time_s)
        if not photographs:
            raise InputError(
                f"its images' stamps are not within those of {_ODOM}; are the clocks in step?"
            )
        notes = list(dict.fromkeys(bag.notes))
        if not shots["depth"]:
            notes.append("the bag has no depth images, so bare surfaces get only a rough place")
        floor_z = walk.floor_z([shot.time_s for shot in photographs])
        return aligned(Capture(photographs, depths=shots["depth"], floor_z=floor_z, notes=notes))


def _photograph(image: Any, info: Any, most_pixels: int) -> tuple[Array, Any]:
    frame = sight_messages.read_colour_frame(image, info)
    lens = Lens(frame.intrinsics, [*info.d], info.distortion_model == "equidistant")
    return pinhole(Image.fromarray(frame.image), lens, most_pixels)


def _depths(image: Any, info: Any, camera: Camera, walk: _Walk) -> tuple[Array, Any]:
    """Without the robot itself, sparks, and the pixels that float at an edge."""
    frame = sight_messages.read_frame(image, info)
    (width, height, fx, fy, cx, cy), n = (
        frame.intrinsics,
        -(-frame.intrinsics.width // _DEPTH_COLUMNS),
    )
    depth = frame.depth[::n, ::n]
    lens = Intrinsics(-(-width // n), -(-height // n), fx / n, fy / n, cx / n, cy / n)
    good, padded = in_range(depth, camera), np.pad(depth, 1, "edge")
    for others in padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]:
        good &= np.abs(others - depth) < _SMOOTH * depth * np.maximum(depth, 1)
    walk.base_at(frame.stamp_s)
    place, axes = walk.lens_in_base(camera)
    good[good] = ~walk.body.covers(place + (lens.rays()[good] * depth[good, None]) @ axes.T)
    return np.where(good, depth, 0).astype(np.float32), lens
