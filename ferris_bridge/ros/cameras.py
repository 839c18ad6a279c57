"""The topics of cameras and of the map, and their frames in and out."""

from array import array
from collections.abc import Iterable
from itertools import chain

import numpy as np
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import Float32MultiArray, Float64MultiArray, MultiArrayDimension, String

from ferris_bridge.core import Array, InputError, Robot, suggest
from ferris_bridge.core.config.cameras import Camera
from ferris_bridge.perception.frames import AnyFrame, Cloud, ColourFrame, DepthFrame
from ferris_bridge.perception.grid import GRID_TOPIC
from ferris_bridge.ros.node_base import stamped
from ferris_bridge.ros.topics import QUEUED, RELIABLE, Topic
from ferris_bridge.ros.transport import Transport
from ferris_bridge.runtime import sight_messages
from ferris_bridge.runtime.wire import WireError

GRID = Topic(GRID_TOPIC, Float32MultiArray, RELIABLE)
"""From `elevation_map`, for each frame: every cell's height, y running fastest, and then 1 for each
that was measured. The first dimension's label is JSON: `format` (1), `cells`, `corner_m`, `cell_m`,
and the stamp `seen_s` of the newest frame."""
MAP_POINTS = Topic("elevation_map/points", PointCloud2, RELIABLE)
"""From `elevation_map`, for each frame: the measured cells, for RViz."""
SIGHT = Topic("policy/sight", String, RELIABLE)
"""Internal: how old each policy's view is, and why, for the shield."""
VIEWS = Topic("policy/views", Float32MultiArray, QUEUED, QUEUED)
"""From `policy`, for `ferris replay`: the scans, images and encodings of each step.
`runtime/sight_messages.py` has the layout."""
SIGHT_TIMING = Topic("timing/sight", Float64MultiArray, QUEUED, QUEUED)
"""Internal: rows of a frame's stamp, when it came, and when a step of the policy first had it."""
VIEW_TOPICS = SIGHT, VIEWS, SIGHT_TIMING
_XYZ = [
    PointField(name=name, offset=4 * i, datatype=sight_messages.FLOAT32, count=1)
    for i, name in enumerate("xyz")
]


def named_cameras(robot: Robot, names: str) -> dict[str, Camera]:
    """From the parameter `cameras`."""
    for name in (listed := list(filter(None, names.split(",")))):
        if name not in robot.cameras:
            others = suggest(name, robot.cameras) if robot.cameras else "the robot file has none"
            raise InputError(f"parameter cameras: no camera {name!r}; {others}")
    return {name: robot.cameras[name] for name in listed}


def camera_topics(name: str, camera: Camera) -> list[Topic]:
    """Its frames first."""
    if not camera.has_images:
        return [Topic(camera.data_topic(name), PointCloud2, RELIABLE)]
    return [
        Topic(camera.data_topic(name), Image, RELIABLE),
        Topic(camera.info_topic(name), CameraInfo, RELIABLE),
    ]


def labelled(label: str, data: "array[float]") -> Float32MultiArray:
    message = Float32MultiArray(data=data)
    message.layout.dim = [MultiArrayDimension(label=label, size=len(data), stride=len(data))]
    return message


def point_cloud(points: Array, frame_id: str, stamp_s: float) -> PointCloud2:
    cloud = PointCloud2(height=1, width=len(points), fields=_XYZ, point_step=12, is_dense=True)
    cloud.row_step, cloud.header.frame_id = 12 * len(points), frame_id
    cloud.data = array("B", points.astype("<f4").tobytes())
    return stamped(cloud, round(stamp_s * 1e9))


class CameraPublisher:
    """As a RealSense's driver does it: 16UC1 or rgb8, and a `CameraInfo` with each image."""

    def __init__(self, transport: Transport, name: str, camera: Camera, frame_prefix: str) -> None:
        topics, self._frame_id = camera_topics(name, camera), frame_prefix + camera.frame(name)
        self._publish = [transport.publisher(topic) for topic in topics]
        self._node, self._topic = transport.node, transport.resolve(topics[0].name)
        self._info: CameraInfo | None = None

    def has_listeners(self) -> bool:
        return bool(self._node.count_subscribers(self._topic))

    def publish(self, frame: AnyFrame) -> None:
        if isinstance(frame, Cloud):
            self._publish[0](point_cloud(frame.points, self._frame_id, frame.stamp_s))
            return
        width, height, fx, fy, cx, cy = frame.intrinsics
        if self._info is None:
            self._info = CameraInfo(
                width=width, height=height, distortion_model="plumb_bob", d=[0.0] * 5,
                k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0], r=np.eye(3).ravel().tolist(),
                p=[fx, 0.0, cx, 0.0, 0.0, fy, cy, 0.0, 0.0, 0.0, 1.0, 0.0],
            )  # fmt: skip
        if isinstance(frame, ColourFrame):
            encoding, data = "rgb8", frame.image.tobytes()
        else:
            encoding, data = "16UC1", np.rint(frame.depth * 1e3).astype("<u2").tobytes()
        image = Image(width=width, height=height, encoding=encoding, step=len(data) // height)
        image.data = array("B", data)
        image.header.frame_id = self._frame_id
        self._info.header = stamped(image, round(frame.stamp_s * 1e9)).header
        self._publish[1](self._info)
        self._publish[0](image)


class CameraSubscriber:
    """`named_frames` says which `frame_id` of a cloud stands for `base`, and which for `odom`."""

    def __init__(
        self,
        transport: Transport,
        name: str,
        camera: Camera,
        named_frames: Iterable[tuple[str, str]] = (),
    ) -> None:
        self._camera, self._frames = camera, dict(named_frames)
        self._info_topic = camera.info_topic(name)
        self.inbox, *self._infos = (transport.inbox(t) for t in camera_topics(name, camera))
        self._info: CameraInfo | None = None

    def take(self) -> AnyFrame | None:
        """The newest, if there is a new one. Raises `WireError` if that cannot be used."""
        if (message := self.inbox.take()) is None:
            return None
        if self._camera.has_images:
            return self._image_frame(message)
        frame_id, points = message.header.frame_id, sight_messages.read_points(message)
        own = "optical" if frame_id.endswith("optical_frame") else "link"
        frame = (
            "heading" if self._camera.kind == "go2_height_map" else self._frames.get(frame_id, own)
        )
        return Cloud(sight_messages.stamp_s(message), points, frame)  # type: ignore[arg-type]

    def _image_frame(self, image: Image) -> DepthFrame | ColourFrame:
        self._info = self._infos[0].take() or self._info
        if self._info is None:
            raise WireError(f"nothing has come on {self._info_topic}")
        if self._camera.kind == "color":
            return sight_messages.read_colour_frame(image, self._info)
        return sight_messages.read_frame(image, self._info)


def frame_topics(cameras: dict[str, Camera]) -> list[Topic]:
    """What a bag holds of these cameras, besides `VIEW_TOPICS`."""
    recorded = (camera_topics(name, each) for name, each in cameras.items() if each.record)
    return [GRID, *chain.from_iterable(recorded)] if cameras else []
