"""Takes a learned walking policy from simulation to a real legged robot."""

__version__ = "0.3.0"
