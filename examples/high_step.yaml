# A pace with a cost of its own: ferris train --robot go2 --task examples/high_step.yaml --quick
extends: walk
commands: {vx: [-0.5, 1.0]}
gait: {period_s: 0.4, offsets: [0, 0.5, 0, 0.5], swing_height_m: 0.1}
costs:
  tilt: 4
  high_step.py:hips_straight: 2
