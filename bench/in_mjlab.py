"""Runs mjlab's velocity task with identified settings, and checks the values that it drew.

    python bench/in_mjlab.py FOLDER

FOLDER is what `ferris identify` wrote for a Go2. Run it where mjlab is installed; it needs no GPU
and no ferris_bridge. The task's robot is the Go1, whose joints have the same names.
"""

import runpy
import sys
from dataclasses import replace

import mjlab.tasks  # noqa: F401
import torch
from mjlab.envs import ManagerBasedRlEnv
from mjlab.tasks.registry import load_env_cfg


def main(folder: str) -> None:
    settings = runpy.run_path(f"{folder}/mjlab_settings.py")
    cfg = load_env_cfg("Mjlab-Velocity-Flat-Unitree-Go1")
    cfg.scene.num_envs = 4
    robot = cfg.scene.entities["robot"]
    actuators = settings["actuators"](cfg.sim.mujoco.timestep)
    robot.articulation = replace(robot.articulation, actuators=actuators)
    cfg.events.update(settings["events"](foot_geoms=".*_foot_collision", base="trunk"))
    env = ManagerBasedRlEnv(cfg, device="cpu")
    env.reset()
    for _ in range(3):
        env.step(torch.zeros(env.num_envs, len(actuators)))
    model = env.sim.model
    for name, joint in settings["JOINTS"].items():
        dof = env.sim.mj_model.joint(f"robot/{name}").dofadr[0]
        drive = env.sim.mj_model.actuator(f"robot/{name}").id
        stiffness = joint["kp"] * joint["kp_factor"]
        for key, drawn in {
            "armature_range": model.dof_armature[:, dof],
            "friction_range": model.dof_frictionloss[:, dof],
            "damping_range": model.dof_damping[:, dof],
            "kp_scale_range": model.actuator_gainprm[:, drive, 0] / stiffness,
            "strength_scale_range": model.actuator_forcerange[:, drive, 1] / joint["torque_limit"],
        }.items():
            low, high = joint[key]
            if not low - 1e-6 <= drawn.min() < drawn.max() <= high + 1e-6:
                sys.exit(f"{name}: {key} is {joint[key]}, but mjlab drew {drawn.tolist()}")
    print("mjlab stepped with these settings, and drew each joint's values from their ranges.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
