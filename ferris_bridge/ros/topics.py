"""Every topic's name, type and quality of service, in one table. Times are in seconds."""

from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import BatteryState, Imu, JointState, Joy
from std_msgs.msg import Bool, Float64, Float64MultiArray, String

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""A late sample is worthless. As a subscriber this matches any publisher."""
RELIABLE = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
"""Offered on the slower topics, so that a subscriber with default settings is served too."""
QUEUED = QoSProfile(depth=64, reliability=ReliabilityPolicy.RELIABLE)
LAST_FEW = QoSProfile(depth=4, reliability=ReliabilityPolicy.BEST_EFFORT)
RECENT = QoSProfile(depth=32, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For streams in which one message may matter, from a publisher with any settings."""
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LATCHED_QUEUE = QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LATCHED_LOG = QoSProfile(depth=64, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Topic(NamedTuple):
    name: str
    type: Any
    offered: QoSProfile
    requested: QoSProfile = NEWEST


JOINT_STATES = Topic("joint_states", JointState, NEWEST)
"""From the backend at 1 kHz, or 500 Hz on Unitree's robots. It is stamped when measured, and the
effort is the drive's own estimate of its torque."""
IMU = Topic("imu/data", Imu, NEWEST)
"""From the backend, at 250 Hz or the IMU's own rate. It follows REP-145, in `imu_link`."""
SECOND_IMU = Topic("imu/second", Imu, NEWEST)
"""From the backend of a robot that has one, in the axes of the body that carries it."""
CMD_VEL = Topic("cmd_vel", Twist, RELIABLE)
"""The operator's velocity command, which is clipped to the policy's ranges. A TwistStamped will do
too. After 0.5 s of silence it becomes zero, once the robot has taken its last steps. See
docs/safety.md#stopping."""
TELEOP = Topic("teleop/cmd_vel", Twist, RELIABLE)
"""From a dashboard or a keyboard. It outranks `cmd_vel`, and the gamepad outranks both."""
SCRIPT = Topic("script/cmd_vel", Twist, RELIABLE)
"""From a simulated world's event. It ranks between `teleop/cmd_vel` and `cmd_vel`."""
CAMERA_COMMAND = Topic("camera_policy/cmd_vel", Twist, RELIABLE)
"""From `camera_policy`, at 50 Hz. Every other operator outranks it."""
JOY = Topic("joy", Joy, QUEUED, RECENT)
"""From a gamepad, in the layout of `game_controller_node` unless `safety.gamepad` gives another."""
ESTOP_BUTTON = Topic("estop_button", Bool, QUEUED, RECENT)
"""From a wired button, at 10 Hz or more: true while it is pressed. After its first message, silence
is a stop."""
DRIVE_STATUS = Topic("drive_status", DiagnosticArray, QUEUED, RECENT)
"""From the backend: a status for each drive, named after its joint. ERROR or STALE is a fault, and
WARN a warning. The key `temperature_c` is read."""
BATTERY = Topic("battery_state", BatteryState, RELIABLE)
"""From the backend: `percentage` from 0 to 1, `voltage` and `power_supply_health`. Use NaN for what
is not measured."""
FOOT_FORCES = Topic("foot_forces", JointState, RELIABLE)
"""From `hardware` at 100 Hz, if the feet have sensors: their names, and as `effort` their raw
readings."""
SPEED_SCALE = Topic("speed_scale", Float64, LATCHED, LATCHED)
"""From the shield: the factor by which the node `policy` multiplies the command."""
EXTERNAL_TARGETS = Topic("external_targets", JointState, QUEUED, RECENT)
"""From other programs, at any rate: the angles of any of the contract's `external_joints`. See
docs/arms.md#sending-targets."""
POLICY_TARGETS = Topic("policy/targets", JointState, RELIABLE)
"""From `policy`, at 50 Hz: its target angles, and wheels' speeds. Outside `walk`, the first targets
that it would give."""
POLICY_STEPS = Topic("policy/steps", Float64MultiArray, QUEUED, QUEUED)
"""From `policy`: what each of its steps read, for `ferris replay`. `logs/payloads/steps.py` has the
layout."""
POLICY_SETTINGS = Topic("policy/settings", String, _LATCHED_LOG, _LATCHED_LOG)
"""From `policy`: which one takes those steps, and how it is set. `logs/payloads/settings.py` has
the keys."""
POLICY_PREVIEW = Topic("policy/preview", JointState, RELIABLE)
"""Internal: the first targets of a policy that is about to be switched to."""
POLICY_SHOWN = Topic("policy/shown", Float64MultiArray, QUEUED, QUEUED)
"""From `policy`, for replay: the number of a step that was compensated for the delay, and then the
forecast that it had."""
SHIELD_STEPS = Topic("shield/steps", Float64MultiArray, QUEUED, QUEUED)
"""From the shield at 50 Hz, for the forecast and for replay: what each step read and sent.
`runtime/step_messages.py` has the layout."""
FORECAST = Topic("forecast", Float64MultiArray, RELIABLE)
"""Internal: what is foreseen from the shield's last step. `runtime/step_messages.py` has the
layout."""
CONTROLLER = Topic("controller", String, LATCHED, _LATCHED_QUEUE)
"""From the shield: the policy, or the motion of its own, that is in control."""
SELECTION = Topic("controller/selection", String, LATCHED, LATCHED)
"""Internal: what the shield tells the policy's node to run. `Selection` has the keys."""
JOINT_TARGETS = Topic("joint_targets", JointState, RELIABLE)
"""From the shield, at 50 Hz: the targets that it allows. Empty means damping. `frame_id` holds the
permit to drive the motors. See docs/architecture.md#the-handshake."""
JOINT_GAINS = Topic("joint_gains", Float64MultiArray, LATCHED, LATCHED)
"""From the shield: the kp row, then the kd row, in the robot's joint order."""
JOINT_COMMANDS = Topic("joint_commands", JointState, NEWEST)
"""From `pd_controller`, one for each state: the torque as effort, with the position and velocity
that it was computed from. Empty means damping. A command is obeyed only if it has a recent joint
state's stamp."""
MODE = Topic("mode", String, LATCHED, _LATCHED_QUEUE)
"""From the shield: `passive`, `stand`, `walk`, `sit`, `get_up` or `fault`."""
DIAGNOSTICS = Topic("diagnostics", DiagnosticArray, QUEUED, QUEUED)
"""From every node, at 2 Hz: a status named after it. Values other than text are JSON. See
docs/interface.md#diagnostics."""
ODOM = Topic("odom", Odometry, RELIABLE)
"""From `policy`, at 50 Hz: the state estimate, with the twist in the base's frame."""
GROUND_TRUTH = Topic("sim/ground_truth", Odometry, RELIABLE)
"""From `sim` or `emulator`, at 50 Hz: the true state, with the twist in the base's frame."""
FIRED_EVENTS = Topic("sim/fired", String, QUEUED, QUEUED)
"""From `sim` or `emulator`: each event as it happens, as JSON."""
TUNING_REQUESTS = Topic("tuning/requests", String, QUEUED, RECENT)
"""Internal: from the adapter to the shield, as JSON. `TuningRequest` has the keys."""
TUNING_STATE = Topic("tuning/state", String, LATCHED, _LATCHED_QUEUE)
"""Internal: the shield's answer, as JSON."""
STAGE_FAULTS = Topic("stage_faults", String, QUEUED, RECENT)
"""From a user's own backend: the reason for a fault, as text. The shield damps and latches it. It
is not read reliably, since DDS would resend old faults to a shield that had stalled, seconds after
a reset."""
STAGE_REPORTS = Topic("timing/beats", String, QUEUED, RECENT)
"""Internal: the stages' half of the handshake with the shield. `StageReport` has the fields."""
TRIGGERS = Topic("triggers", String, QUEUED, QUEUED)
"""From `performance_monitor`: a JSON object for each trigger, which says that the robot has
changed. See docs/monitor.md#triggers."""
MARKS = Topic("marks", String, QUEUED, QUEUED)
"""From `recorder` or any program: a marked moment, with any text."""
TUNING = Topic("tuning/active", Float64MultiArray, LATCHED, LATCHED)
"""Internal: the tuning of the policy that the layout's label names; a stream of them while it
blends."""
POLICY_TIMING = Topic("timing/policy", Float64MultiArray, QUEUED, QUEUED)
"""Internal: rows of a state's stamp, and when it was published, taken and answered."""
SHIELD_TIMING = Topic("timing/shield", Float64MultiArray, QUEUED, QUEUED)
"""Internal: rows of the targets' stamp, when they came, when they left, and the estimated time from
then to their effect, or NaN."""
STATE_TIMING = Topic("timing/states", Float64MultiArray, QUEUED, QUEUED)
"""Internal: the stamp of each joint state that the PD controller has answered."""
PD_TIMING = Topic("timing/pd_controller", Float64MultiArray, QUEUED, QUEUED)
"""Internal: rows of the targets' stamp, and when the first command towards them went out."""


def every_topic() -> list[Topic]:
    return [value for value in globals().values() if isinstance(value, Topic)]
