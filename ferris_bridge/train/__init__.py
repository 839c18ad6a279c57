"""Training of a teacher and its student at a task, by SHAC or PPO."""
