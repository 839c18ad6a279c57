"""Unitree's LowState and LowCmd: those of the Go2, of the humanoids, and of the Go1 in ROS 1."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ferris_bridge.core import Array, InputError, Robot
from ferris_bridge.logs.joint_order import UNUSED, parse_order
from ferris_bridge.logs.log import Log, Signal

_PACKAGES = "unitree_go", "unitree_hg", "unitree_legged_msgs", "ros2_unitree_legged_msgs"
LOW_STATES = tuple(f"{package}/msg/LowState" for package in _PACKAGES)
LOW_COMMANDS = tuple(f"{package}/msg/LowCmd" for package in _PACKAGES)
STATE_FIELDS = {"q": "position", "dq": "velocity", "tauest": "effort"}
COMMAND_FIELDS = {"q": "target", "dq": "target_velocity", "tau": "feedforward"}
GAIN_FIELDS = {"kp": "kp", "kd": "kd"}
IMU_FIELDS = {
    "quaternion": "orientation",
    "gyroscope": "angular_velocity",
    "accelerometer": "acceleration",
}
"""The signal of each field, by `field_key`. The quaternion is w, x, y, z, like ours."""
_STOP_RAD, _STOP_RAD_S = 1e9, 15000.0  # beyond these are the SDK's values for "no target"
_BURST_SAMPLES, _BURST_SHARE = 251, 0.1

# The wire formats, for bags from before ROS 2 Iron, which hold no definitions.
_HEAD = "u8[2] head, u8 level_flag, u8 frame_reserve, u32[2] sn, u32[2] version, u16 bandwidth"
_IMU = "f32[4] quaternion, f32[3] gyroscope, f32[3] accelerometer, f32[3] rpy"
_STATE = "u8 mode, f32 q, f32 dq, f32 ddq, f32 tau_est"
_COMMAND = "u8 mode, f32 q, f32 dq, f32 tau, f32 kp, f32 kd"
_FIELDS = {
    "unitree_go": {
        "LowState": f"{_HEAD}, IMUState imu_state, MotorState[20] motor_state, BmsState bms_state, "
        "i16[4] foot_force, i16[4] foot_force_est, u32 tick, u8[40] wireless_remote, u8 bit_flag, "
        "f32 adc_reel, i8 temperature_ntc1, i8 temperature_ntc2, f32 power_v, f32 power_a, "
        "u16[4] fan_frequency, u32 reserve, u32 crc",
        "LowCmd": f"{_HEAD}, MotorCmd[20] motor_cmd, BmsCmd bms_cmd, u8[40] wireless_remote, "
        "u8[12] led, u8[2] fan, u8 gpio, u32 reserve, u32 crc",
        "IMUState": f"{_IMU}, i8 temperature",
        "MotorState": f"{_STATE}, f32 q_raw, f32 dq_raw, f32 ddq_raw, i8 temperature, u32 lost, "
        "u32[2] reserve",
        "MotorCmd": f"{_COMMAND}, u32[3] reserve",
        "BmsState": "u8 version_high, u8 version_low, u8 status, u8 soc, i32 current, u16 cycle, "
        "i8[2] bq_ntc, i8[2] mcu_ntc, u16[15] cell_vol",
        "BmsCmd": "u8 off, u8[3] reserve",
    },
    "unitree_hg": {
        "LowState": "u32[2] version, u8 mode_pr, u8 mode_machine, u32 tick, IMUState imu_state, "
        "MotorState[35] motor_state, u8[40] wireless_remote, u32[4] reserve, u32 crc",
        "LowCmd": "u8 mode_pr, u8 mode_machine, MotorCmd[35] motor_cmd, u32[4] reserve, u32 crc",
        "IMUState": f"{_IMU}, i16 temperature",
        "MotorState": f"{_STATE}, i16[2] temperature, f32 vol, u32[2] sensor, u32 motorstate, "
        "u32[4] reserve",
        "MotorCmd": f"{_COMMAND}, u32 reserve",
    },
}
_NUMBER_TYPES = {"u": "uint", "i": "int", "f": "float"}


def definition(kind: str) -> str:
    """In the .msg format, as a bag stores it; empty for a type that is not known here."""
    package, _, name = kind.partition("/msg/")
    if name not in (types := _FIELDS.get(package, {})):
        return ""
    texts = {
        key: "\n".join(_NUMBER_TYPES.get(f[0], f[0]) + f[1:] for f in fields.split(", "))
        for key, fields in types.items()
    }
    others = (f"{'=' * 80}\nMSG: {package}/{key}\n{texts[key]}" for key in texts if key != name)
    return "\n".join([texts[name], *others])


@cache
def field_key(name: str) -> str:
    """The same for ROS 1's tauEst and ROS 2's tau_est."""
    return name.lower().replace("_", "")


def motor_order(robot: Robot | None, stated: str | None) -> list[str] | None:
    """The joint in each slot of the messages; None if nothing says."""
    if stated:
        return parse_order(stated, robot)
    if robot and robot.motor_order is None:
        raise InputError(
            f"Unitree's messages number the motors, and {robot.name} has no motor_order; "
            "name the robot that it was recorded on, or give --joint-order"
        )
    return parse_order("motors", robot) if robot else None


def note_other_motors(log: Log, order: Sequence[str], moving: Sequence[int]) -> None:
    """`moving` has the slots whose angle changes."""
    if others := [
        str(slot) for slot in moving if [*order, UNUSED][min(slot, len(order))] == UNUSED
    ]:
        log.notes.append(
            f"the motors {', '.join(others)} move but are none of the robot's joints; check --robot"
        )


def spread_bursts(arrivals_ns: Array, ticks_ms: Array) -> Array | None:
    """Times by the robot's own counter, for states that came in bursts. Otherwise None."""
    steps_ns, ticks_ns = np.diff(arrivals_ns), ticks_ms * 1_000_000
    if len(ticks_ms) != len(arrivals_ns) or len(steps_ns) < _BURST_SAMPLES:
        return None
    counts = (np.diff(ticks_ns) >= 0).all() and abs(
        np.ptp(ticks_ns) / max(steps_ns.sum(), 1) - 1
    ) < 0.05
    if not counts or np.mean(steps_ns < np.diff(ticks_ns) / 4) < _BURST_SHARE:
        return None
    # The least latency nearby ties the counter to the recorder's clock, and follows their drift.
    latency = (arrivals_ns - arrivals_ns[0]) - (ticks_ns - ticks_ns[0])
    around = np.pad(latency, _BURST_SAMPLES // 2, "edge")
    least = np.lib.stride_tricks.sliding_window_view(around, _BURST_SAMPLES).min(1)
    return np.maximum.accumulate(arrivals_ns - latency + least)


def clean_commands(log: Log) -> None:
    """Takes out of LowCmd's signals the values that only say that a term of the PD law is off."""
    signals = log.signals
    if (target := signals.get("target")) is None:
        return
    stopped: Any = ~(np.abs(target.values) < _STOP_RAD)
    if "kp" in signals:
        stopped |= (signals["kp"].at(target.time) == 0).all(-1, keepdims=True)
    # Without any target the robot is damping. One joint without has kp 0, so any value will do.
    angles: Array = np.where(stopped.all(-1, keepdims=True), np.nan, target.values * ~stopped)
    signals["target"] = Signal(target.time, angles.astype(target.values.dtype))
    if stopped.all():
        del signals["target"]
        log.notes.append("the commands hold no joint targets, only damping or torques")
    if speed := signals.get("target_velocity"):
        speed.values[np.abs(speed.values) > _STOP_RAD_S] = 0.0
    for name in ("target_velocity", "feedforward"):
        if name in signals and not signals[name].values.any():
            del signals[name]
