format: 1
command: ferris train --robot go2 --method shac --ranges ranges --steps 5000000 --robots 128 --seed
  0
method: shac
task: walk
seed: 0
steps: {shac: 4999168}
minutes: 6.7
cpu_minutes: 1.8
versions: {ferris_bridge: 0.3.0, mujoco: 4.2.0, llvmlite: 0.50.0, numpy: 2.4.6}
scores:
  student_nominal:
    episodes: 20
    success_rate: 1.0
    lin_error: 0.02404
    ang_error: 0.00675
    gait: {clearance_m: 0.0573, touchdown_mps: 0.5393, slip_mps: 0.1868, stride_hz: 2.4999, cost_of_transport: 0.3407}
    failures: {}
  student_ranges:
    episodes: 100
    success_rate: 1.0
    lin_error: 0.08075
    ang_error: 0.02448
    gait: {clearance_m: 0.05, touchdown_mps: 0.7116, slip_mps: 0.1566, stride_hz: 2.5001, cost_of_transport: 0.4076}
    failures: {}
  teacher_ranges:
    episodes: 20
    success_rate: 1.0
    lin_error: 0.07494
    ang_error: 0.03243
    gait: {clearance_m: 0.0476, touchdown_mps: 0.6827, slip_mps: 0.1592, stride_hz: 2.5005, cost_of_transport: 0.3728}
    failures: {}
costs: {mean_velocity: 0.6516, yaw_rate: 0.0069, mean_yaw_rate: 0.0881, slip: 0.0433, height: 0.0041,
  tilt: 0.0163, bounce: 0.0037, wobble: 0.0062, posture: 0.0515, stillness: 0.0013, joint_limits: 0.0008,
  effort: 0.0459, action_change: 0.0211, action_jerk: 0.0059, soft_foot_height: 0.0553, touchdown: 0.0344,
  power: 0.2432, soft_velocity: 0.0928, sag: 0.0002}
stage: 4
widened_to: {payload_kg: 9.883, motor_strength: 0.533, action_delay_ms: 38.333, sensor_delay_ms: 30.0,
  joint_damping: 2.05, terrain.height_m: 0.052, terrain.angle_deg: 15.0, push_mps: 2.2}
ranges:
  format: 1
  friction: {min: 0.1, max: 1.2}
  foot_softness: {min: 0, max: 1}
  mass_scale: {min: 0.8, max: 1.2}
  payload_kg: {min: 0, max: 3}
  payload_position_m:
  - {min: -0.05, max: 0.05}
  - {min: -0.02, max: 0.02}
  - {min: 0.05, max: 0.1}
  com_offset_m:
  - {min: -0.01, max: 0.01}
  - {min: -0.01, max: 0.01}
  - {min: -0.01, max: 0.01}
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
  terrain:
    kind: rough
    height_m: {min: 0, max: 0.03}
    angle_deg: {min: 0, max: 4}
  events:
  - at_s: {min: 3, max: 8}
    push_mps:
    - {min: -0.5, max: 0.5}
    - {min: -0.5, max: 0.5}
    - 0
task_definition:
  format: 1
  kind: walk
  commands:
    vx: [-1.2, 2.1]
    vy: [-0.6, 0.6]
    wz: [-1.3, 1.3]
  gait:
    period_s: 0.4
    offsets: [0.0, 0.5, 0.5, 0.0]
    stance_share: 0.5
    swing_height_m: 0.0602
    body_height_m: 0.3112
    step_above_mps: 0.25
  observations:
    angular_velocity: {scale: 0.5}
    gravity:
      scale: [4.0, 4.0, 1.0]
    command:
      scale: [2.0, 2.0, 1.5]
    joint_offset: {scale: 3.0}
    joint_velocity: {scale: 0.15}
    last_action: {scale: 0.7}
    gait_clock:
      params: {zero_below: 0.05}
    steady_clock: {term: gait_clock}
  history: 10
  action_scale_rad: 0.3
  costs:
    velocity: 0.0
    mean_velocity: 2.0
    yaw_rate: 0.3
    mean_yaw_rate: 1.0
    foot_height: 0.0
    slip: 0.3
    height: 3.0
    tilt: 10.0
    bounce: 0.5
    wobble: 0.03
    posture: 0.1
    stillness: 0.01
    joint_limits: 5.0
    effort: 0.1
    action_change: 0.02
    action_jerk: 0.005
    soft_foot_height: 25.0
    skid: 0.0
    touchdown: 0.45
    power: 0.9
    soft_velocity: 1.0
    sag: 150.0
  termination:
    tilt_rad: 0.8
    height_share: 0.5
  shoves:
    mps: [1.6, 2.7]
    from_any_side: true
    at_rest_share: 0.5
  symmetric: null
  ranges:
    format: 1
    friction: {min: 0.1, max: 1.2}
    foot_softness: {min: 0, max: 1}
    mass_scale: {min: 0.8, max: 1.2}
    payload_kg: {min: 0, max: 3}
    payload_position_m:
    - {min: -0.05, max: 0.05}
    - {min: -0.02, max: 0.02}
    - {min: 0.05, max: 0.1}
    com_offset_m:
    - {min: -0.01, max: 0.01}
    - {min: -0.01, max: 0.01}
    - {min: -0.01, max: 0.01}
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
    terrain:
      kind: rough
      height_m: {min: 0, max: 0.03}
      angle_deg: {min: 0, max: 4}
    events:
    - at_s: {min: 3, max: 8}
      push_mps:
      - {min: -0.5, max: 0.5}
      - {min: -0.5, max: 0.5}
      - 0
