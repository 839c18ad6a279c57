format: 1
command: ferris train --robot go2 --method shac --task stairs --ranges stairs_ranges --steps 8000000
  --robots 128 --seed 0
method: shac
task: stairs
seed: 0
steps: {shac: 7999488}
minutes: 12.7
cpu_minutes: 3.6
versions: {ferris_bridge: 0.1.0, mujoco: 4.2.0, llvmlite: 0.50.0, numpy: 2.4.6}
scores:
  student_nominal: {episodes: 20, success_rate: 1.0, lin_error: 0.03355, ang_error: 0.00541}
  student_ranges: {episodes: 20, success_rate: 1.0, climbed_rate: 1.0, lin_error: 0.05269, ang_error: 0.00736}
  teacher_ranges: {episodes: 20, success_rate: 1.0, climbed_rate: 1.0, lin_error: 0.05372, ang_error: 0.01118}
stage: 4
widened_to: {}
ranges:
  format: 1
  friction: {min: 0.5, max: 1.2}
  foot_softness: {min: 0, max: 1}
  mass_scale: {min: 0.9, max: 1.1}
  payload_kg: {min: 0, max: 2}
  payload_position_m:
  - {min: -0.05, max: 0.05}
  - {min: -0.02, max: 0.02}
  - {min: 0.05, max: 0.1}
  com_offset_m:
  - {min: -0.01, max: 0.01}
  - {min: -0.01, max: 0.01}
  - {min: -0.01, max: 0.01}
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
  terrain:
    kind: stairs
    height_m: {min: -0.2, max: 0.2}
    tread_m: {min: 0.27, max: 0.36}
  camera_delay_ms: {min: 30, max: 100}
  camera_offset_m:
  - {min: -0.01, max: 0.01}
  - {min: -0.01, max: 0.01}
  - {min: -0.01, max: 0.01}
  camera_tilt_deg:
  - {min: -1, max: 1}
  - {min: -1, max: 1}
  - {min: -1, max: 1}
  camera_loss: {min: 0, max: 0.1}
