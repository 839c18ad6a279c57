"""PPO on MuJoCo, by rsl-rl. Needs the extra `train`."""
