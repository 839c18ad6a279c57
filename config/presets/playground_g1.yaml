# MuJoCo Playground's joystick task for the G1. Its model's joint damping is kd here.
format: 1
rate_hz: 50
joints:
  [left_hip_pitch_joint, left_hip_roll_joint, left_hip_yaw_joint, left_knee_joint,
   left_ankle_pitch_joint, left_ankle_roll_joint, right_hip_pitch_joint, right_hip_roll_joint,
   right_hip_yaw_joint, right_knee_joint, right_ankle_pitch_joint, right_ankle_roll_joint,
   waist_yaw_joint, waist_roll_joint, waist_pitch_joint, left_shoulder_pitch_joint,
   left_shoulder_roll_joint, left_shoulder_yaw_joint, left_elbow_joint, left_wrist_roll_joint,
   left_wrist_pitch_joint, left_wrist_yaw_joint, right_shoulder_pitch_joint,
   right_shoulder_roll_joint, right_shoulder_yaw_joint, right_elbow_joint, right_wrist_roll_joint,
   right_wrist_pitch_joint, right_wrist_yaw_joint]
default_pose:
  .*: 0
  .*_hip_pitch_joint: -0.312
  .*_knee_joint: 0.669
  .*_ankle_pitch_joint: -0.363
  waist_pitch_joint: 0.073
  .*_shoulder_pitch_joint: 0.2
  left_shoulder_roll_joint: 0.2
  right_shoulder_roll_joint: -0.2
  .*_elbow_joint: 0.6
kp: {.*: 75, .*_ankle_pitch_joint: 20, .*_ankle_roll_joint: 2, .*_wrist_.*: 2}
kd: {.*: 2, .*_ankle_pitch_joint: 1, .*_ankle_roll_joint: 0.2, .*_wrist_.*: 0.2}
commands: {vx: [-1, 1], vy: [-0.5, 0.5], wz: [-1, 1]}
terms:
  - {term: linear_velocity, params: {at_m: [0.04525, 0, -0.08339]}}
  - term: angular_velocity
  - term: gravity
  - term: command
  - term: joint_offset
  - term: joint_velocity
  - term: last_action
  - {term: gait_clock, params: {period_s: 0.6666666667, offsets: [0, 0.5], cosine_first: true}}
action: {scale: 0.5}
