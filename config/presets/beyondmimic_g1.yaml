# The stock G1 task of whole_body_tracking (BeyondMimic), which mjlab's tracking task follows.
format: 1
default_pose:
  .*: 0
  .*_hip_pitch_joint: -0.312
  .*_knee_joint: 0.669
  .*_ankle_pitch_joint: -0.363
  .*_shoulder_pitch_joint: 0.2
  left_shoulder_roll_joint: 0.2
  right_shoulder_roll_joint: -0.2
  .*_elbow_joint: 0.6
# By the motors' armature, for 10 Hz and a damping ratio of 2. The last pattern that fits holds.
kp:
  .*: 14.251
  .*_ankle_.*|waist_.*: 28.501
  .*_hip_.*|waist_yaw_joint: 40.179
  .*_(hip_roll|knee)_joint: 99.098
  .*_wrist_(pitch|yaw)_joint: 16.778
kd:
  .*: 0.907
  .*_ankle_.*|waist_.*: 1.814
  .*_hip_.*|waist_yaw_joint: 2.558
  .*_(hip_roll|knee)_joint: 6.309
  .*_wrist_(pitch|yaw)_joint: 1.068
# A quarter of the motor's torque, over kp.
scale:
  .*: 0.4386
  .*_hip_.*|waist_yaw_joint: 0.5475
  .*_(hip_roll|knee)_joint: 0.3507
  .*_wrist_(pitch|yaw)_joint: 0.0745
# Of the bodies whose poses the network holds.
body_count: 14
torso_place: 7
