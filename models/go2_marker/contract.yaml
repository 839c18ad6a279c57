# From `ferris marker train --robot go2 --looks looks --frames 10000 --steps 3000 --seed 0`
format: 1
output: velocity_command
image:
  camera: color
  size: [48, 32]
  fov_deg: 87.0
commands:
  vx: [-0.3, 0.6]
  vy: [0.0, 0.0]
  wz: [-0.8, 0.8]
