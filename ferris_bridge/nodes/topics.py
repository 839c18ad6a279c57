"""Every topic's name, type and quality of service, in one table."""

from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray, String

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""A late sample is worthless. As a subscriber this matches any publisher."""
RELIABLE = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
"""Offered on the slower topics, so that a subscriber with default settings is served too."""
QUEUED = QoSProfile(depth=64, reliability=ReliabilityPolicy.RELIABLE)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LATCHED_QUEUE = QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Topic(NamedTuple):
    name: str
    type: Any
    offered: QoSProfile
    requested: QoSProfile = NEWEST


JOINT_STATES = Topic("joint_states", JointState, NEWEST)
IMU = Topic("imu/data", Imu, NEWEST)
CMD_VEL = Topic("cmd_vel", Twist, RELIABLE)
CMD_VEL_STAMPED = Topic("cmd_vel_stamped", TwistStamped, RELIABLE)
POLICY_TARGETS = Topic("policy/targets", JointState, RELIABLE)
JOINT_TARGETS = Topic("joint_targets", JointState, RELIABLE)
JOINT_GAINS = Topic("joint_gains", Float64MultiArray, LATCHED, LATCHED)
JOINT_COMMANDS = Topic("joint_commands", JointState, NEWEST)
MODE = Topic("mode", String, LATCHED, _LATCHED_QUEUE)
DIAGNOSTICS = Topic("diagnostics", DiagnosticArray, QUEUED, QUEUED)
GROUND_TRUTH = Topic("sim/ground_truth", Odometry, RELIABLE)
STAGE_FAULTS = Topic("stage_faults", String, QUEUED, QUEUED)
"""A stage after the shield repeats its latched fault here until it is reset."""
POLICY_TIMING = Topic("timing/policy", Float64MultiArray, QUEUED, QUEUED)
"""Rows of: the state's stamp, when the policy took it, when it published targets; in seconds."""
PD_TIMING = Topic("timing/pd_controller", Float64MultiArray, QUEUED, QUEUED)
"""Rows of: the targets' stamp, when the first command towards them went out; in seconds."""
