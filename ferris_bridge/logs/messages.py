"""The standard ROS 2 message types, without ROS."""

from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_typestore

JOINT_STATE = "sensor_msgs/msg/JointState"
IMU = "sensor_msgs/msg/Imu"
TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
ODOMETRY = "nav_msgs/msg/Odometry"
NUMBERS = "std_msgs/msg/Float64MultiArray"
STRING = "std_msgs/msg/String"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"


@cache
def typestore() -> Any:
    """The types that the graph uses are the same in every distribution."""
    return get_typestore(Stores.ROS2_HUMBLE)


@cache
def definition(kind: str) -> str:
    """With those of the types that it holds, as a bag stores it."""
    return str(typestore().generate_msgdef(kind, ros_version=2)[0])


def decode(data: bytes, kind: str, store: Any = None) -> Any:
    """Raises ValueError for bytes that are not of that type."""
    try:
        return (store or typestore()).deserialize_cdr(data, kind)
    except Exception as error:  # generated code, which fails in whatever way the bytes lead it to
        raise ValueError(f"it is not a whole {kind}") from error
