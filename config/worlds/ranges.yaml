# The default ranges of `ferris train`. Each joint, body and axis is drawn on its own.
format: 1
written_for_kg: [10, 18]  # for another robot, the loads and the joints' values are scaled
friction: {min: 0.1, max: 1.2}
foot_softness: {min: 0, max: 1}
mass_scale: {min: 0.8, max: 1.2}
payload_kg: {min: 0, max: 3}
payload_position_m: [{min: -0.05, max: 0.05}, {min: -0.02, max: 0.02}, {min: 0.05, max: 0.1}]
com_offset_m: [{min: -0.01, max: 0.01}, {min: -0.01, max: 0.01}, {min: -0.01, max: 0.01}]
motor_strength: {min: 0.7, max: 1.3}
kp_scale: {min: 0.7, max: 1.3}
kd_scale: {min: 0.7, max: 1.3}
gear_ratio_scale: {min: 0.95, max: 1.05}
armature: {min: 0.005, max: 0.03}
joint_damping: {min: 0.02, max: 0.3}
joint_friction_nm: {min: 0.0, max: 0.5}
backlash_rad: {min: 0.0, max: 0.02}
encoder_offset_rad: {min: -0.02, max: 0.02}
sensor_delay_ms: {min: 0, max: 15}
action_delay_ms: {min: 0, max: 15}
jitter_ms: {min: 0, max: 3}
noise_scale: {min: 0.5, max: 2.0}
# A friction of 0.1 cannot hold much more slope than this.
terrain: {kind: rough, height_m: {min: 0, max: 0.03}, angle_deg: {min: 0, max: 4}}
events:
  - at_s: {min: 3, max: 8}
    push_mps: [{min: -0.5, max: 0.5}, {min: -0.5, max: 0.5}, 0]
