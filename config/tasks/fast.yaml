# A trot of up to 2.5 m/s. The period shortens by itself, so that the stride fits the legs.
extends: walk
commands: {vx: [-1.2, 2.5]}
costs: {power: 0, touchdown: 0}  # they would hold it back
