# A trot for hardware: it lands softly, spends less, takes hard shoves, and reaches 2 m/s.
# Train it with --steps 7000000 --robots 128.
extends: walk
commands: {vx: [-1.2, 2.1]}
gait: {swing_height_m: 0.06, step_above_mps: 0.25}
observations: {steady_clock: {term: gait_clock}}
costs: {foot_height: 0, soft_foot_height: 25, touchdown: 0.4, power: 0.8}
shoves: {mps: [1.6, 2.7], from_any_side: true, at_rest_share: 0.5}
