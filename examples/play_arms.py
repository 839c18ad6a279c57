"""Plays a recorded arm motion on `external_targets`, again and again, while someone else drives.

    python play_arms.py wave.csv [PATTERN]

The table is as `ferris export BAG -o FILE.csv` writes it: a column `t` in seconds, and `q_JOINT`
for each joint. If it has a column `mode`, only the rows of `walk` count. PATTERN picks the joints
to play. This is a plain ROS 2 node, and needs only rclpy.
"""

import argparse
import csv
import gzip
import re
from contextlib import suppress

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import JointState

RATE_HZ = 50


def read_motion(path, pattern):
    """The joints' names, the times from the first row on, and a row of angles for each time."""
    opener = gzip.open if path.endswith(".gz") else open
    with opener(path, "rt", newline="", encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file, skipinitialspace=True) if any(row.values())]
    rows = [row for row in rows if row.get("mode", "walk") == "walk"]
    if not rows or "t" not in rows[0]:
        raise ValueError("expected a header of t and q_JOINT with commas, then rows of a walk")
    joints = {
        key: key.removeprefix("q_").removesuffix("_joint")
        for key in rows[0]
        if re.match("q_(?!des_)", str(key))
    }
    columns = [
        key
        for key, name in joints.items()
        if re.fullmatch(f"({pattern})(_joint)?", f"{name}_joint")
    ]
    if not columns:
        raise ValueError(f"none of its joints is {pattern}; it has {', '.join(joints.values())}")
    table = np.array([[row[key] for key in ("t", *columns)] for row in rows], float)
    times = table[:, 0] - table[0, 0]
    if not (times[-1] > 0 and (np.diff(times) >= 0).all()):
        raise ValueError("its column t must increase")
    return [f"{joints[key]}_joint" for key in columns], times, table[:, 1:]


class Player(Node):
    """It need not ease in or stop gently: the shield does both."""

    def __init__(self, names, times, angles):
        super().__init__("play_arms")
        self._names = names
        self._times = times
        self._angles = angles
        self._began = None
        self._publisher = self.create_publisher(JointState, "external_targets", 1)
        self.create_timer(1 / RATE_HZ, self._publish)

    def _publish(self):
        now = self.get_clock().now()
        self._began = self._began or now
        at_s = (now - self._began).nanoseconds * 1e-9 % self._times[-1]
        position = [float(np.interp(at_s, self._times, joint)) for joint in self._angles.T]
        message = JointState(name=self._names, position=position)
        message.header.stamp = now.to_msg()
        self._publisher.publish(message)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table")
    parser.add_argument("pattern", nargs="?", default="(left|right)_(shoulder|elbow|wrist).*")
    options = parser.parse_args(remove_ros_args()[1:])
    try:
        motion = read_motion(options.table, options.pattern)
    except (OSError, TypeError, ValueError, csv.Error, re.error) as error:
        parser.error(f"{options.table}: {error}")
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Player(*motion))


if __name__ == "__main__":
    main()
