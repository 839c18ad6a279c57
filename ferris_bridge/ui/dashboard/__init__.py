"""The live dashboard, without ROS."""
