format: 1
name: go2
model: go2.xml
urdf: go2.urdf
policy: ../../models/go2
policies:
  get_up: ../../models/go2_get_up

joints:
  [FL_hip_joint, FL_thigh_joint, FL_calf_joint, FR_hip_joint, FR_thigh_joint, FR_calf_joint,
   RL_hip_joint, RL_thigh_joint, RL_calf_joint, RR_hip_joint, RR_thigh_joint, RR_calf_joint]
motor_order:
  [FR_hip_joint, FR_thigh_joint, FR_calf_joint, FL_hip_joint, FL_thigh_joint, FL_calf_joint,
   RR_hip_joint, RR_thigh_joint, RR_calf_joint, RL_hip_joint, RL_thigh_joint, RL_calf_joint]
feet: [FL_foot, FR_foot, RL_foot, RR_foot]
imu_position_m: [-0.02557, 0, 0.04232]

# A D435 on the head, looking down, which a stock Go2 lacks, and a colour camera that looks ahead.
# They run only when something reads them.
cameras:
  depth: {position_m: [0.34, 0, 0.07], rpy_deg: [0, 40, 0]}
  color: {kind: color, position_m: [0.34, 0, 0.04], rpy_deg: [0, 10, 0]}

limits:
  position_rad:
    .*_hip_joint: [-1.0472, 1.0472]
    F._thigh_joint: [-1.5708, 3.4907]
    R._thigh_joint: [-0.5236, 4.5379]
    .*_calf_joint: [-2.7227, -0.83776]
  # Unitree's files disagree on the calf (45.43 or 35.55 N m); this is the lower torque with its speed.
  torque_nm: {.*: 23.7, .*_calf_joint: 35.55}
  speed_rad_s: {.*: 30.1, .*_calf_joint: 20.06}
  full_torque_speed_rad_s: {.*: 13.5, .*_calf_joint: 9.0}

poses:
  rest: {.*_hip_joint: 0, .*_thigh_joint: 1.36, .*_calf_joint: -2.65}
  stand: {.*_hip_joint: 0, .*_thigh_joint: 0.8, .*_calf_joint: -1.5}

gains:
  stand: {kp: 60, kd: 3}
  walk:
    kp: {.*: 30, .*_calf_joint: 40}
    kd: {.*: 0.9, .*_calf_joint: 1.0}
  damping: 3

# Unitree publishes no limit for the Go2. Its SDK stops a G1 at a casing of 85 °C, its GO-M8010-6 motor
# cuts out at 90 °C, and a Go2 that merely stands has been seen at 78 °C.
safety: {drive_warm_c: 80, drive_hot_c: 85}

# The network interface has no default: give it here, or with --interface or interface:=.
hardware: {driver: go2}
