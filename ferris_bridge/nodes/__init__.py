"""Thin rclpy shells around `core`, the wire codec, and the one description of the graph."""
