"""The control logic. No ROS, no MuJoCo, no clock, no threads: time is an argument."""
