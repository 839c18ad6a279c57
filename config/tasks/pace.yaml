# The two legs of a side swing together.
extends: walk
gait: {offsets: pace, period_s: 0.36, swing_height_m: 0.06}
costs: {tilt: 4, wobble: 0.01, power: 0, touchdown: 0}  # a pace has to roll, and spends more
commands: {vx: [-1.2, 1.2]}
