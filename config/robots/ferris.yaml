format: 1
name: ferris
model: ferris.xml
urdf: ferris.urdf
policy: ../../models/ferris
policies:
  get_up: ../../models/ferris_get_up

joints:
  [FL_hip_joint, FL_thigh_joint, FL_calf_joint, FR_hip_joint, FR_thigh_joint, FR_calf_joint,
   RL_hip_joint, RL_thigh_joint, RL_calf_joint, RR_hip_joint, RR_thigh_joint, RR_calf_joint]
feet: [FL_foot, FR_foot, RL_foot, RR_foot]

# A D435 on the front of the trunk, looking down. It is used only by policies that see.
cameras:
  depth: {position_m: [0.25, 0, 0.06], rpy_deg: [0, 40, 0]}
  color: {kind: color, position_m: [0.25, 0, 0.06], rpy_deg: [0, 10, 0]}

limits:
  position_rad:
    .*_hip_joint: [-0.9, 0.9]
    .*_thigh_joint: [-1.2, 3.2]
    .*_calf_joint: [-2.75, -0.6]
  # The knee's belt trades speed for torque at 1.5 to 1.
  torque_nm: {.*: 20, .*_calf_joint: 30}
  speed_rad_s: {.*: 36, .*_calf_joint: 24}
  full_torque_speed_rad_s: {.*: 15, .*_calf_joint: 10}

poses:
  rest: {.*_hip_joint: 0, .*_thigh_joint: 1.36, .*_calf_joint: -2.68}
  stand: {.*_hip_joint: 0, .*_thigh_joint: 0.78, .*_calf_joint: -1.5}

gains:
  stand: {kp: 50, kd: 2.5}
  walk:
    kp: {.*: 27, .*_calf_joint: 34}
    kd: {.*: 0.8, .*_calf_joint: 1.0}
  damping: 2.5

# Damiao DM8006 drives, and a bus for each leg. A built robot needs its own signs and offsets,
# which `ferris joints` finds.
hardware:
  driver: can
  protocol: damiao
  rate_hz: 1000
  buses:
    - {interface: socketcan, channel: can0, motors: {FL_hip_joint: 1, FL_thigh_joint: 2, FL_calf_joint: 3}}
    - {interface: socketcan, channel: can1, motors: {FR_hip_joint: 1, FR_thigh_joint: 2, FR_calf_joint: 3}}
    - {interface: socketcan, channel: can2, motors: {RL_hip_joint: 1, RL_thigh_joint: 2, RL_calf_joint: 3}}
    - {interface: socketcan, channel: can3, motors: {RR_hip_joint: 1, RR_thigh_joint: 2, RR_calf_joint: 3}}
  ranges: {position_rad: 12.5, speed_rad_s: 45, torque_nm: 40, kp: 500, kd: 5}
  sign: {.*: 1, R._hip_joint: -1, .R_(thigh|calf)_joint: -1}
  ratio: {.*: 1, .*_calf_joint: 1.5}
  # The drives are zeroed in the rest pose.
  offset_rad: {.*_hip_joint: 0, .*_thigh_joint: 1.36, .*_calf_joint: -2.68}
  imu: {topic: imu_sensor/data}
