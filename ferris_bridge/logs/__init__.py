"""Recordings: writing bags, reading bags and tables, replay and export. None of it needs ROS."""
