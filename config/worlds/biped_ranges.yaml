# The default ranges of `ferris train` for a robot with two feet, which cannot walk on ice.
format: 1
written_for_kg: [25, 45]  # for another robot, the loads and the joints' values are scaled
friction: {min: 0.4, max: 1.25}
foot_softness: {min: 0, max: 1}
mass_scale: {min: 0.9, max: 1.1}
payload_kg: {min: 0, max: 5}
payload_position_m: [{min: -0.08, max: 0.08}, {min: -0.03, max: 0.03}, {min: 0, max: 0.3}]
com_offset_m: [{min: -0.03, max: 0.03}, {min: -0.03, max: 0.03}, {min: -0.03, max: 0.03}]
motor_strength: {min: 0.85, max: 1.15}
kp_scale: {min: 0.85, max: 1.15}
kd_scale: {min: 0.8, max: 1.2}
gear_ratio_scale: {min: 0.97, max: 1.03}
armature: {min: 0.003, max: 0.03}
joint_damping: {min: 0, max: 0.3}
joint_friction_nm: {min: 0, max: 0.5}
backlash_rad: {min: 0, max: 0.01}
encoder_offset_rad: {min: -0.015, max: 0.015}
sensor_delay_ms: {min: 0, max: 10}
action_delay_ms: {min: 0, max: 10}
jitter_ms: {min: 0, max: 2}
noise_scale: {min: 0.5, max: 2.0}
terrain: {kind: rough, height_m: {min: 0, max: 0.02}, angle_deg: {min: 0, max: 3}}
events:
  - at_s: {min: 3, max: 8}
    push_mps: [{min: -0.4, max: 0.4}, {min: -0.4, max: 0.4}, 0]
