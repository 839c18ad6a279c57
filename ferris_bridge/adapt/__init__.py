"""Tunes a policy in a twin of the changed robot, and decides whether the result may run."""
