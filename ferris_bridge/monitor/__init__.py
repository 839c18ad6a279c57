"""Notices that the robot has changed, from what hardware measures. No ROS, clock or torch."""
