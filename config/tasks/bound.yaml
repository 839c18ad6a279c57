# The front legs swing together, and then the rear ones.
extends: walk
gait: {offsets: bound, period_s: 0.32, swing_height_m: 0.06}
costs: {tilt: 4, wobble: 0.01, bounce: 0.2, power: 0, touchdown: 0}  # a bound has to pitch, and spends more
commands: {vx: [-1.2, 1.2]}
