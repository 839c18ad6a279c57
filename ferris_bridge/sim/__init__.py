"""MuJoCo: robots in worlds, and the closed loop without ROS."""
