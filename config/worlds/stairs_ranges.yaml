# The default ranges of `ferris train --task stairs`. A negative height leads down.
format: 1
written_for_kg: [10, 18]  # for another robot, the loads and the joints' values are scaled
friction: {min: 0.5, max: 1.2}
foot_softness: {min: 0, max: 1}
mass_scale: {min: 0.9, max: 1.1}
payload_kg: {min: 0, max: 2}
payload_position_m: [{min: -0.05, max: 0.05}, {min: -0.02, max: 0.02}, {min: 0.05, max: 0.1}]
com_offset_m: [{min: -0.01, max: 0.01}, {min: -0.01, max: 0.01}, {min: -0.01, max: 0.01}]
motor_strength: {min: 0.85, max: 1.15}
kp_scale: {min: 0.85, max: 1.15}
kd_scale: {min: 0.8, max: 1.2}
armature: {min: 0.005, max: 0.025}
joint_damping: {min: 0.02, max: 0.2}
joint_friction_nm: {min: 0.0, max: 0.4}
backlash_rad: {min: 0.0, max: 0.01}
encoder_offset_rad: {min: -0.01, max: 0.01}
sensor_delay_ms: {min: 0, max: 10}
action_delay_ms: {min: 0, max: 12}
jitter_ms: {min: 0, max: 3}
noise_scale: {min: 0.5, max: 1.5}
terrain: {kind: stairs, height_m: {min: -0.2, max: 0.2}, tread_m: {min: 0.27, max: 0.36}}
# Training draws the map's errors itself. These are for the scores on its card.
camera_delay_ms: {min: 30, max: 100}
camera_offset_m: [{min: -0.01, max: 0.01}, {min: -0.01, max: 0.01}, {min: -0.01, max: 0.01}]
camera_tilt_deg: [{min: -1, max: 1}, {min: -1, max: 1}, {min: -1, max: 1}]
camera_loss: {min: 0, max: 0.1}
