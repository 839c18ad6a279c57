"""The Go2's own height map, against cyclonedds' serialiser and the robot's type hashes."""

from types import SimpleNamespace as Fields

import numpy as np
import pytest

from ferris_bridge.core import rotations
from ferris_bridge.runtime.wire import WireError

pytest.importorskip("cyclonedds")
from ferris_bridge.hardware.go2 import height_map, idl

HeightMap = idl.declare_struct("unitree_go", "HeightMap_", **height_map.HEIGHT_MAP_FIELDS)


def serialised(stamp=1.0, frame="odom"):
    """Three cells along x and two along y. Only (x, y) = (2, 1), at (10.2, 20.1), is known."""
    return HeightMap(stamp, frame, 0.1, 3, 2, [10.0, 20.0], [1e9] * 5 + [0.7]).serialize()


def test_the_types_have_the_robots_hashes():
    assert [idl.type_hash(kind) for kind, _ in height_map.MESSAGES.values()] == [
        "1f43345b5b83d9eef3849047b597",
        "cbe69d4cd691769eaf8ff6d55c6f",
    ]


@pytest.mark.parametrize("frame", ["", "map", "odom", "lidar_odom"])
def test_its_bytes_are_those_of_the_library(frame):
    stamp, grid = height_map.read_height_map(serialised(frame=frame))
    assert grid.points() == pytest.approx(np.array([[10.2, 20.1, 0.7]]))
    assert height_map.write_height_map(stamp, grid) == serialised()
    with pytest.raises(WireError, match="not a whole HeightMap"):
        height_map.read_height_map(serialised(frame=frame)[:-4])


def test_cells_are_put_around_the_robot_by_its_own_pose_while_both_are_new():
    queues, clock = {name: [] for name in height_map.MESSAGES}, Fields(time_ns=lambda: 5 * 10**9)

    def reader(name):
        return Fields(take=lambda: [queues[name].pop() for _ in list(queues[name])])

    def send(stamp, with_pose):
        w, x, y, z = rotations.from_rotation_vector(np.array([0, 0, np.pi / 2]))
        pose = Fields(
            position=Fields(x=10.2, y=19.6, z=1.0), orientation=Fields(w=w, x=x, y=y, z=z)
        )
        queues[height_map.POSES] += [Fields(pose=pose)] * with_pose
        queues[height_map.HEIGHT_MAPS].append(Fields(wire=serialised(stamp)))
        return source.take()

    source = height_map.HeightMapReader({}, Fields(reader=reader), clock)
    cloud = send(1.0, True)
    assert (cloud.stamp_s, cloud.points.mean(0)) == (5.0, pytest.approx([0.5, 0, -0.3], abs=1e-6))
    assert send(1.0, True) is None
    clock.time_ns = lambda: 6 * 10**9
    with pytest.raises(WireError, match="no recent pose"):
        send(2.0, False)
