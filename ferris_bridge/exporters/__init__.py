"""Writes a policy as another deployer reads it."""
