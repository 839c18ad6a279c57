"""Where the search for a tuning starts, and the directions in which it looks."""

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.tuning import TuningLayout
from ferris_bridge.core.world import World
from ferris_bridge.sim.legs import read_legs
from ferris_bridge.sim.model import RobotModel

# The search's first steps.
_OFFSET_RAD, _GAIN, _LATENT = 0.025, 0.1, 0.25


class Space:
    """An offset for each joint; kp for each leg; kp and kd for each depth in a leg; the latent.

    The command's gain and bias are not searched for: `calibrate` solves for them.
    """

    def __init__(self, model: RobotModel, layout: TuningLayout) -> None:
        self._model, self._layout = model, layout
        joints, chains = len(model.robot.joints), read_legs(model).chains()
        depths = [[c[d] for c in chains if d < len(c)] for d in range(max(map(len, chains)))]

        def direction(step: float, *places: tuple[slice, list[int]]) -> Array:
            row = np.zeros_like(layout.neutral)
            for part, elements in places:
                row[part][elements] = step
            return row

        latent = len(layout.neutral[layout.latent])
        rows = [direction(_OFFSET_RAD, (layout.offset, [joint])) for joint in range(joints)]
        rows += [direction(_GAIN, (layout.kp, leg), (layout.kd, leg)) for leg in chains]
        rows += [
            direction(_GAIN, (part, same)) for part in (layout.kp, layout.kd) for same in depths
        ]
        rows += [direction(_LATENT, (layout.latent, [element])) for element in range(latent)]
        self._directions = np.array(rows)
        self._gains = slice(layout.kp.start, layout.kd.stop)
        self.size = len(rows)

    def moved(self, tuning: Array, steps: Array) -> Array:
        """A tuning for each row of `steps`. Gains move by factors."""
        change = steps @ self._directions
        tunings = tuning + change
        tunings[:, self._gains] = tuning[self._gains] * np.exp(change[:, self._gains])
        return np.clip(tunings, self._layout.low, self._layout.high)

    def starts(self, running: Array, twin: World) -> Array:
        """The running tuning, none at all, and gains that make up for what the twin has lost."""
        model, layout = self._model, self._layout
        drawn = twin.draw(model.nominal, np.random.default_rng(0), 64)
        now, then = {key: values.mean(0) for key, values in drawn.items()}, model.nominal
        weaker = then["motor_strength"][0] / np.maximum(now["motor_strength"], 0.05)
        heavier = (model.mass + now["payload_kg"]) / (model.mass + then["payload_kg"][0])
        starts = [running, layout.neutral]
        for kp, kd in ((1.0, 1.0), (1.0, 0.6), (1.3, 1.0), (0.8, 1.0), (1.3, 1.4)):
            tuning = layout.neutral.copy()
            tuning[layout.kp], tuning[layout.kd] = weaker * heavier * kp, weaker * heavier * kd
            starts.append(tuning)
        return np.clip(starts, layout.low, layout.high)
