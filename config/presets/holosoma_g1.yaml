# What holosoma's stock tasks for the G1 use, and its exports do not say.
format: 1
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
  .*_shoulder_pitch_joint: 0.2
  left_shoulder_roll_joint: 0.2
  right_shoulder_roll_joint: -0.2
  .*_elbow_joint: 0.6
