"""Recordings as other programs write them."""

import sqlite3
import struct

import numpy as np
from rosbags import rosbag1, rosbag2

from support.simulated_bag import EPOCH_NS

GO_STATE, GO_COMMAND = "unitree_go/msg/LowState", "unitree_go/msg/LowCmd"


def low_state(q, dq=None, tau=None, imu=(1, 0, 0, 0, 0, 0, 0, 0, 0, 9.81), tick=0):
    """By byte offsets, which owe nothing to the definitions that the reader uses."""
    body = bytearray(1176)
    struct.pack_into("<I", body, 1096, tick)
    struct.pack_into("<10f", body, 24, *imu)
    for slot, values in enumerate(np.transpose([q, _or_zero(dq, q), 0 * q, _or_zero(tau, q)])):
        struct.pack_into("<4f", body, 80 + 48 * slot, *values)
    return b"\0\1\0\0" + bytes(body)


def low_command(q, kp, kd, dq=0.0, tau=0.0, mode=1):
    body = bytearray(808)
    for slot, values in enumerate(np.transpose(np.broadcast_arrays(q, dq, tau, kp, kd))):
        body[20 + 36 * slot if slot else 22] = mode
        struct.pack_into("<5f", body, 24 + 36 * slot, *values)
    return b"\0\1\0\0" + bytes(body)


def _or_zero(values, like):
    return 0 * like if values is None else values


def unitree_rows(log, robot):
    """The /lowstate and /lowcmd that a Go2 would have given for a log."""
    motors, time = robot.indices(robot.motor_order), log.signals["position"].time
    at = {name: signal.at(time) for name, signal in log.signals.items()}
    level = np.tile([1, 0, 0, 0, 0, 0, 0, 0, 0, 9.81], (len(time), 1))
    names = "orientation", "angular_velocity", "acceleration"
    imu = np.nan_to_num(np.hstack([at[name] for name in names])) if names[0] in at else level
    rows = []
    for row, at_s in enumerate(time):
        at_ns = EPOCH_NS + round(at_s * 1e9)
        state = (at[name][row, motors] for name in ("position", "velocity", "effort"))
        rows.append(("/lowstate", GO_STATE, at_ns, low_state(*state, imu[row])))
        if np.isfinite(sent := [at[name][row, motors] for name in ("target", "kp", "kd")]).all():
            rows.append(("/lowcmd", GO_COMMAND, at_ns, low_command(*sent)))
    return rows


def humble_bag(folder, rows, empty=()):
    """With no definitions, as ROS 2 wrote them before Iron. `empty` has topics and types."""
    with rosbag2.Writer(folder, version=8) as writer:
        links = {
            topic: writer.add_connection(topic, kind, msgdef="uint8 x", rihs01="RIHS01_" + "0" * 64)
            for topic, kind in (dict(row[:2] for row in rows) | dict(empty)).items()
        }
        for topic, _, at_ns, data in rows:
            writer.write(links[topic], at_ns, data)
    with sqlite3.connect(next(folder.glob("*.db3"))) as database:
        database.execute("DROP TABLE message_definitions")
    database.close()
    return folder


def ros1_bag(path, store, rows, compression=None):
    """`rows` hold messages of `store`."""
    writer = rosbag1.Writer(path)
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    with writer:
        kinds = {topic: message.__msgtype__ for topic, _, message in rows}
        links = {t: writer.add_connection(t, kind, typestore=store) for t, kind in kinds.items()}
        for topic, at_ns, message in rows:
            writer.write(links[topic], at_ns, store.serialize_ros1(message, kinds[topic]))
    return path


def write_csv(path, columns):
    """NaN is an empty cell."""
    rows = np.column_stack(list(columns.values())).tolist()
    lines = (",".join(repr(cell).replace("nan", "") for cell in row) for row in rows)
    path.write_text("\n".join([",".join(columns), *lines]) + "\n")
    return path
