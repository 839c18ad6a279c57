# The settings of FALCON's released network for the G1, in the keys of its deployer.
JOINT_KP: [100, 100, 100, 200, 20, 20, 100, 100, 100, 200, 20, 20, 300, 300, 300,
           90, 60, 20, 60, 4, 4, 4, 90, 60, 20, 60, 4, 4, 4]
JOINT_KD: [2.5, 2.5, 2.5, 5, 0.2, 0.1, 2.5, 2.5, 2.5, 5, 0.2, 0.1, 5, 5, 5,
           2, 1, 0.4, 1, 0.2, 0.2, 0.2, 2, 1, 0.4, 1, 0.2, 0.2, 0.2]
DEFAULT_DOF_ANGLES: [-0.1, 0, 0, 0.3, -0.2, 0, -0.1, 0, 0, 0.3, -0.2, 0, 0, 0, 0,
                     0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
NUM_UPPER_BODY_JOINTS: 14
DESIRED_BASE_HEIGHT: 0.75
obs_dict:
  actor_obs: [actions, base_ang_vel, command_ang_vel, command_base_height, command_lin_vel, command_stand,
              command_waist_dofs, dof_pos, dof_vel, projected_gravity, ref_upper_dof_pos]
obs_scales: {base_ang_vel: 0.25, command_base_height: 2, dof_vel: 0.05}
history_length_dict: {actor_obs: 5}
