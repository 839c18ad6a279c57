# After 10 s of walking a payload arrives and the front left leg weakens: a change to adapt to.
format: 1
events:
  - at_s: 10
    set: {payload_kg: 3, payload_position_m: [0.06, 0, 0.08], motor_strength: {FL_.*: 0.6}}
