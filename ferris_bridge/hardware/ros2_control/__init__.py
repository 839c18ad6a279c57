"""A robot under ros2_control, through its stock controllers."""
