"""The cost that high_step.yaml names."""

import numpy as np


def hips_straight(state):
    hips = state.joint_position[state.joints(".*_hip_joint")]
    return np.sum(np.maximum(np.abs(hips) - 0.05, 0) ** 2)
