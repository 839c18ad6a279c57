"""The descent: one shot a step, with the splats growing in number over the first part."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ferris_bridge.core import Array
from ferris_bridge.scene.fit import losses
from ferris_bridge.scene.fit.adam import adam_step
from ferris_bridge.scene.fit.capture import Capture, Shot
from ferris_bridge.scene.fit.density import refined
from ferris_bridge.scene.fit.drift import Drift
from ferris_bridge.scene.fit.seeds import seed_splats
from ferris_bridge.scene.fit.surfaces import agreed_surfaces
from ferris_bridge.scene.occupancy import Samples
from ferris_bridge.scene.renderer import Picture, Renderer, pack, unpack
from ferris_bridge.scene.splats import COLOUR, OPACITY, ROTATION, SCALE, Splats

_POSITION_RATE, _LAST_PACE = 6e-4, 0.03  # the first is in distances to the cameras
_SCALE_RATE, _ROTATION_RATE, _OPACITY_RATE = 0.01, 0.004, 0.04
_COLOUR_RATE, _HIGHER_RATE = 0.008, 0.0005
_ROUNDS, _GROWING = 30, (0.05, 0.6)  # how often the splats are refined, over these shares of a fit
_FADING = 0.15  # of the logits in each round, so that a splat that nothing needs goes
_MOST_ELONGATION = 2.3  # the logarithm of the longest axis over the next
_NEAR = 0.05
_DEPTH_SHARE = 0.4
_SURFACE_VIEWS, _SURFACE_PIXELS = 30, 96
_REACH, _WALK_REACH_M = 6.0, 3.0  # the first is in the cameras' extents


@dataclass(frozen=True)
class Plan:
    steps: int
    splats: int
    degree: int = 1
    seed: int = 0

    @staticmethod
    def usual(capture: Capture) -> "Plan":
        shots = len(capture.training) + len(capture.depths)
        pixels = sum(shot.image[..., 0].size for shot in capture.training)
        return Plan(
            int(np.clip(40 * shots, 3000, 30_000)), int(np.clip(pixels // 20, 2000, 300_000))
        )


class Trainer:
    """A step depends only on `state`, so a fit that was resumed ends as one that was not."""

    def __init__(
        self, capture: Capture, plan: Plan, threads: int = 1, state: dict[str, Array] | None = None
    ) -> None:
        self.plan, self._capture, self._training = plan, capture, capture.training
        self._cameras = KDTree([shot.view.position for shot in self._training])
        self.drift = Drift(capture.photographs + capture.depths)
        state = state or self._first_state()
        self.step, self.error = int(state["step"]), float(state["error"])
        """`error` is the running mean of the squared error on what is trained on."""
        self._distance, self._first_count = float(state["distance"]), int(state["first_count"])
        self._renderer = Renderer(
            Splats(state["rows"]), threads, _NEAR * self._distance, defog=True
        )
        self._moments, self._need = (
            np.stack([pack(each) for each in state["moments"]]),
            state["need"],
        )
        self.drift.state = state["drift"]
        self._rounds = (np.linspace(*_GROWING, _ROUNDS) * plan.steps).astype(int).tolist()

    def _first_state(self) -> dict[str, Array]:
        rng = np.random.default_rng(self.plan.seed)
        splats = seed_splats(self._capture, self.plan.splats // 2, rng).with_degree(
            self.plan.degree
        )
        splats = splats[np.sort(rng.permutation(len(splats))[: self.plan.splats])]
        distance = np.median(self._cameras.query(splats.positions)[0])
        numbers = {"step": 0, "error": 0.0, "distance": distance, "first_count": len(splats)}
        return {key: np.array(number) for key, number in numbers.items()} | {
            "rows": splats.rows,
            "moments": np.zeros((2, *splats.rows.shape), np.float32),
            "need": np.zeros((2, len(splats)), np.float32),
            "drift": self.drift.state,
        }

    def state(self) -> dict[str, Array]:
        numbers = {"step": self.step, "error": self.error}
        numbers |= {"distance": self._distance, "first_count": self._first_count}
        return {key: np.array(number) for key, number in numbers.items()} | {
            "rows": self._renderer.splats().rows,
            "moments": self._unpacked_moments(),
            "need": self._need.copy(),
            "drift": self.drift.state.copy(),
        }

    @property
    def count(self) -> int:
        return self._renderer.count

    def splats(self) -> Splats:
        """In the frame of the poses."""
        return self._renderer.splats().transformed(self.drift.anchor())

    def picture(self, shot: Shot) -> Picture:
        return self._renderer.render(self.drift.view(shot))

    def surfaces(self) -> Samples:
        """In the frame of the poses."""
        views = []
        for shots in filter(None, (self._training, self._capture.depths)):
            for shot in shots[:: -(-len(shots) // _SURFACE_VIEWS)]:
                view, shrink = self.drift.view(shot), _SURFACE_PIXELS / max(shot.image.shape[:2])
                size = (max(round(side * shrink), 2) for side in view.intrinsics[:2])
                views.append(view._replace(intrinsics=view.intrinsics.resized(*size)))
        depths = [self._renderer.render(view).depth for view in views]
        reach = _REACH * self._capture.extent if self._capture.floor_z is None else _WALK_REACH_M
        return agreed_surfaces(views, depths, reach).transformed(self.drift.anchor())

    def advance(self) -> None:
        plan, renderer, depths = self.plan, self._renderer, self._capture.depths
        rng, done = np.random.default_rng([plan.seed, self.step]), self.step / plan.steps
        if depths and rng.random() < _DEPTH_SHARE:
            shot = depths[rng.integers(len(depths))]
            pulls = losses.depth_gradient(self.picture(shot), shot.image)
        else:
            epoch, index = divmod(self.step, len(self._training))
            order = np.random.default_rng([plan.seed, epoch, 1]).permutation(len(self._training))
            shot, background = self._training[order[index]], rng.random(3, np.float32)
            error, pulls = losses.colour_gradient(self.picture(shot), shot.image, background)
            self.error += (error - self.error) * (0.02 if self.error else 1.0)
        gradients, pace = renderer.gradients(pulls), _LAST_PACE**done
        if done < _GROWING[1]:
            self._need += np.hypot(*gradients.pixels.T), gradients.seen
        self.step += 1
        adam_step(renderer.packed, gradients.packed, self._moments, self._rates(pace), self.step)
        if self._capture.floor_z is not None and done > _GROWING[0]:
            self.drift.descend(shot, gradients.camera, pace)
        if self.step in self._rounds:
            self._refine(rng)

    def _rates(self, pace: float) -> Array:
        rates = np.full(self._renderer.packed.shape[1], _HIGHER_RATE)
        rates[SCALE:ROTATION], rates[ROTATION:OPACITY] = _SCALE_RATE, _ROTATION_RATE
        rates[OPACITY], rates[COLOUR : COLOUR + 3] = _OPACITY_RATE, _COLOUR_RATE
        rates *= min(5 * pace, 1.0)
        rates[:SCALE] = _POSITION_RATE * self._distance * pace
        return rates

    def _unpacked_moments(self) -> Array:
        return np.stack([unpack(each, self.count) for each in self._moments])

    def _refine(self, rng: np.random.Generator) -> None:
        splats, (pulled, seen) = self._renderer.splats(), self._need
        splats.logits[:] -= _FADING
        middle = np.median(splats.log_scales, -1, keepdims=True)
        np.minimum(splats.log_scales, middle + _MOST_ELONGATION, out=splats.log_scales)
        pixel = self._cameras.query(splats.positions)[0] / self._training[0].view.intrinsics.fx
        share = np.searchsorted(self._rounds, self.step, "right") / _ROUNDS
        wanted = round(self._first_count + (self.plan.splats - self._first_count) * share)
        splats, origins = refined(splats, pulled / np.maximum(seen, 1), pixel, wanted, rng)
        if len(splats):
            self._moments = np.stack([pack(each[origins]) for each in self._unpacked_moments()])
            self._need = np.zeros((2, len(splats)), np.float32)
            self._renderer.replace(splats)
