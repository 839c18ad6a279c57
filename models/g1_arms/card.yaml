format: 1
command: ferris train --robot g1 --method shac --task arms --ranges biped_ranges --steps 24000000
  --robots 256 --seed 0
method: shac
task: arms
seed: 0
steps: {shac: 23998464}
minutes: 11.1
cpu_minutes: 21.0
versions: {ferris_bridge: 0.3.0, mujoco: 4.2.0, llvmlite: 0.50.0, numpy: 2.4.6}
scores:
  student_nominal:
    episodes: 20
    success_rate: 1.0
    lin_error: 0.02845
    ang_error: 0.01316
    gait: {clearance_m: 0.0539, touchdown_mps: 0.7376, slip_mps: 0.0422, stride_hz: 2.2728, cost_of_transport: 0.3346}
    failures: {}
    task_figures: {costs.mean_velocity: 0.16576, costs.yaw_rate: 0.00424, costs.mean_yaw_rate: 0.04046,
      costs.foot_height: 0.01518, costs.slip: 0.00107, costs.height: 0.26348, costs.tilt: 0.01777,
      costs.bounce: 0.00743, costs.wobble: 0.00656, costs.posture: 0.01914, costs.stillness: 0.0,
      costs.joint_limits: 0.00221, costs.effort: 0.03412, costs.action_change: 0.01122, costs.action_jerk: 0.0061,
      costs.touchdown: 0.03023, costs.soft_velocity: 0.00447, costs.sag: 0.0, costs.sole_tilt: 0.01076,
      costs.balance: 0.0209, costs.torso: 0.02355, costs.waist_load: 0.0, costs.waist_motion: 0.00279,
      costs.capture: 0.00094, costs.clearance: 0.0, height_error_m: 0.00721}
  student_ranges:
    episodes: 100
    success_rate: 1.0
    lin_error: 0.05799
    ang_error: 0.02323
    gait: {clearance_m: 0.0506, touchdown_mps: 0.7258, slip_mps: 0.0568, stride_hz: 2.2754, cost_of_transport: 0.3881}
    failures: {}
    task_figures: {costs.mean_velocity: 0.25227, costs.yaw_rate: 0.00857, costs.mean_yaw_rate: 0.04566,
      costs.foot_height: 0.02212, costs.slip: 0.00904, costs.height: 0.26764, costs.tilt: 0.02077,
      costs.bounce: 0.01317, costs.wobble: 0.0071, costs.posture: 0.02064, costs.stillness: 0.0, costs.joint_limits: 0.00317,
      costs.effort: 0.04344, costs.action_change: 0.01313, costs.action_jerk: 0.00746, costs.touchdown: 0.0267,
      costs.soft_velocity: 0.00869, costs.sag: 0.0, costs.sole_tilt: 0.01723, costs.balance: 0.02013,
      costs.torso: 0.02815, costs.waist_load: 0.0, costs.waist_motion: 0.00352, costs.capture: 0.00259,
      costs.clearance: 0.00087, height_error_m: 0.00803}
  teacher_ranges:
    episodes: 20
    success_rate: 1.0
    lin_error: 0.05641
    ang_error: 0.04191
    gait: {clearance_m: 0.0508, touchdown_mps: 0.74, slip_mps: 0.065, stride_hz: 2.2723, cost_of_transport: 0.3873}
    failures: {}
    task_figures: {costs.mean_velocity: 0.24626, costs.yaw_rate: 0.0099, costs.mean_yaw_rate: 0.06015,
      costs.foot_height: 0.01907, costs.slip: 0.01264, costs.height: 0.28017, costs.tilt: 0.02055,
      costs.bounce: 0.00915, costs.wobble: 0.0068, costs.posture: 0.0216, costs.stillness: 0.0, costs.joint_limits: 0.00463,
      costs.effort: 0.04241, costs.action_change: 0.01227, costs.action_jerk: 0.007, costs.touchdown: 0.02499,
      costs.soft_velocity: 0.00816, costs.sag: 0.0, costs.sole_tilt: 0.01663, costs.balance: 0.02508,
      costs.torso: 0.01647, costs.waist_load: 0.0, costs.waist_motion: 0.00338, costs.capture: 0.00333,
      costs.clearance: 0.0002, height_error_m: 0.00991}
costs: {mean_velocity: 0.6271, yaw_rate: 0.0247, mean_yaw_rate: 0.0756, foot_height: 0.0394, slip: 0.0488,
  height: 0.2959, tilt: 0.0262, bounce: 0.047, wobble: 0.0187, posture: 0.0539, stillness: 0.0032,
  joint_limits: 0.0044, effort: 0.0773, action_change: 0.0165, action_jerk: 0.0124, touchdown: 0.0205,
  soft_velocity: 0.0357, sag: 0.0014, sole_tilt: 0.0228, balance: 0.0277, torso: 0.1361, waist_load: 0.0834,
  waist_motion: 0.0135, capture: 0.0762, clearance: 0.0067}
stage: 4
widened_to: {}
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
task_definition:
  format: 1
  kind: arms
  commands:
    vx: [-0.8, 0.8]
    vy: [-0.5, 0.5]
    wz: [-1.0, 1.0]
    height: [0.55, 0.78]
    pitch:
      range: [-0.2, 0.4]
      default: 0.0
  gait:
    period_s: 0.44
    offsets: [0.0, 0.5]
    stance_share: 0.5
    swing_height_m: 0.0582
    body_height_m: 0.7144
    step_above_mps: 0.22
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
    arm_offset:
      term: joint_offset
      params:
        joints: [left_shoulder_pitch_joint, left_shoulder_roll_joint, left_shoulder_yaw_joint, left_elbow_joint,
          left_wrist_roll_joint, left_wrist_pitch_joint, left_wrist_yaw_joint, right_shoulder_pitch_joint,
          right_shoulder_roll_joint, right_shoulder_yaw_joint, right_elbow_joint, right_wrist_roll_joint,
          right_wrist_pitch_joint, right_wrist_yaw_joint]
        default_pose: [0.25, 0.22, 0.0, 0.8, 0.0, 0.0, 0.0, 0.25, -0.22, 0.0, 0.8, 0.0, 0.0, 0.0]
      scale: 0.8
    arm_velocity:
      term: joint_velocity
      params:
        joints: [left_shoulder_pitch_joint, left_shoulder_roll_joint, left_shoulder_yaw_joint, left_elbow_joint,
          left_wrist_roll_joint, left_wrist_pitch_joint, left_wrist_yaw_joint, right_shoulder_pitch_joint,
          right_shoulder_roll_joint, right_shoulder_yaw_joint, right_elbow_joint, right_wrist_roll_joint,
          right_wrist_pitch_joint, right_wrist_yaw_joint]
      scale: 0.1
  history: 6
  action_scale_rad: [0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.2, 0.2, 0.2]
  costs:
    velocity: 0.0
    mean_velocity: 3.5
    yaw_rate: 0.2
    mean_yaw_rate: 1.0
    foot_height: 100.0
    slip: 0.5
    height: 8.0
    tilt: 4.0
    bounce: 2.5
    wobble: 0.05
    posture: 1.0
    stillness: 0.01
    joint_limits: 5.0
    effort: 0.1
    action_change: 0.03
    action_jerk: 0.015
    soft_foot_height: 0.0
    skid: 0.0
    touchdown: 0.5
    power: 0.0
    soft_velocity: 0.7
    sag: 60.0
    sole_tilt: 1.0
    feet_apart: 0.0
    balance: 5.0
    torso: 6.0
    waist_load: 40.0
    waist_motion: 0.01
    capture: 40.0
    clearance: 180.0
  termination:
    tilt_rad: 0.9
    height_share: 0.5
  punches:
    force_n: [200.0, 600.0]
    duration_s: 0.08
    every_s: 1.5
  arms:
    joints: null
    load_kg: [0.0, 2.5]
    speed_rad_s: 4.0
  symmetric: null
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
