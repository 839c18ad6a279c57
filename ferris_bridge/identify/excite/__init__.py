"""Chirps and steps that tell a fit about the robot, played through the ordinary graph."""
