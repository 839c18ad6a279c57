"""The DDS types of `unitree_hg`, declared so that their hashes are the robot's."""

from ferris_bridge.hardware.go2.idl import raw
from ferris_bridge.hardware.go2.link import COMMANDS, STATES, Messages
from ferris_bridge.hardware.unitree_hg import frames

PACKAGE = "unitree_hg"
SECOND_IMU, BATTERY = "rt/secondary_imu", "rt/lf/bmsstate"
MESSAGES: Messages = {
    COMMANDS: (raw(frames.LOW_CMD, PACKAGE), "6569fc15f0d47aa8600b9e91fbbc"),
    STATES: (raw(frames.LOW_STATE, PACKAGE), "2f38296b52aa0230b92d378b1e39"),
    SECOND_IMU: (raw(frames.IMU_STATE, PACKAGE), "fc687176651206558473df442280"),
    BATTERY: (raw(frames.BMS_STATE, PACKAGE), "4b98d809a63f63c7cb31a818506b"),
}
