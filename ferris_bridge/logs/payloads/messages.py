"""The standard ROS 2 message types, without ROS."""

from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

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


@cache
def store_for(kind: str, text: str, ros1: bool = False) -> Any:
    """For a type as a bag defines it. Raises ValueError if that cannot be used."""
    try:
        types = get_types_from_msg(text, kind)
        if ros1:  # what is converted to CDR has the header of ROS 2, without `seq`
            for name in ("std_msgs/msg/Header", "builtin_interfaces/msg/Time"):
                types[name] = typestore().fielddefs[name]
        store = get_typestore(Stores.EMPTY)
        store.register(types)
        store.get_msgdef(kind)
    except Exception as error:  # the parser's and the code generator's
        raise ValueError(f"cannot use its definition: {error}") from None
    return store


def decode(data: bytes, kind: str, store: Any = None) -> Any:
    """Raises ValueError for bytes that are not of that type."""
    try:
        return (store or typestore()).deserialize_cdr(data, kind)
    except Exception as error:  # generated code, which fails in whatever way the bytes lead it to
        raise ValueError(f"it is not a whole {kind}") from error
