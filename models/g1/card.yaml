format: 1
command: ferris train --robot g1 --method shac --ranges biped_ranges --steps 7000000 --robots 128
  --seed 0
method: shac
task: walk
seed: 0
steps: {shac: 7000064}
minutes: 11.4
cpu_minutes: 6.0
versions: {ferris_bridge: 0.1.0, mujoco: 4.2.0, llvmlite: 0.50.0, numpy: 2.4.6}
scores:
  student_nominal: {episodes: 200, success_rate: 1.0, lin_error: 0.01579, ang_error: 0.01599}
  student_ranges: {episodes: 200, success_rate: 0.995, lin_error: 0.05082, ang_error: 0.02287}
  teacher_ranges: {episodes: 200, success_rate: 1.0, lin_error: 0.0395, ang_error: 0.03364}
stage: 4
widened_to: {payload_kg: 13.336, motor_strength: 0.675, action_delay_ms: 30.0, sensor_delay_ms: 20.0,
  joint_damping: 2.486, terrain.height_m: 0.076, terrain.angle_deg: 9.0, push_mps: 1.1}
ranges:
  format: 1
  friction: {min: 0.4, max: 1.25}
  foot_softness: {min: 0, max: 1}
  mass_scale: {min: 0.9, max: 1.1}
  payload_kg: {min: 0, max: 5}
  payload_position_m:
  - {min: -0.08, max: 0.08}
  - {min: -0.03, max: 0.03}
  - {min: 0, max: 0.3}
  com_offset_m:
  - {min: -0.03, max: 0.03}
  - {min: -0.03, max: 0.03}
  - {min: -0.03, max: 0.03}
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
  terrain:
    kind: rough
    height_m: {min: 0, max: 0.02}
    angle_deg: {min: 0, max: 3}
  events:
  - at_s: {min: 3, max: 8}
    push_mps:
    - {min: -0.4, max: 0.4}
    - {min: -0.4, max: 0.4}
    - 0
