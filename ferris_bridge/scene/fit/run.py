"""A fit in its folder: the checkpoint from which it resumes, its score, and the scene it gives."""

import json
import math
import time
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
from PIL import Image

from ferris_bridge.core import Array, InputError, schema
from ferris_bridge.core.config.files import check_new_folder, replacing
from ferris_bridge.scene.building import build_scene
from ferris_bridge.scene.fit.capture import Capture
from ferris_bridge.scene.fit.losses import psnr_db
from ferris_bridge.scene.fit.trainer import Plan, Trainer
from ferris_bridge.scene.floor import GIVEN_DEG, Floor, floor_among
from ferris_bridge.scene.folder import Scene
from ferris_bridge.scene.splats import Scan

FORMAT = 1
CHECKPOINT_FILE, HELD_OUT_FILE = "checkpoint.npz", "held_out.png"
_CHECKPOINT_S = 15.0
_MOST_SHOWN = 8
_HELD_LEVEL_DEG = 8.0
_UNSEEN = 0.5  # the grey behind the splats
_FLOOR_SLACK_M, _FLOOR_COSINE = 0.06, 0.999


class Run:
    """Resumes where `folder` holds a fit of the same capture by the same plan."""

    def __init__(self, folder: Path, capture: Capture, plan: Plan, threads: int = 1) -> None:
        self._folder, self._capture = folder, capture
        self._identity = {"format": FORMAT, "capture": capture.digest(), **asdict(plan)}
        state = self._stored() if (folder / CHECKPOINT_FILE).exists() else None
        if not state:
            check_new_folder(folder)
        self.trainer = Trainer(capture, plan, threads, state)
        if not state:
            self._save()  # a folder that cannot be written fails now

    def _stored(self) -> dict[str, Array]:
        path = self._folder / CHECKPOINT_FILE
        try:
            with np.load(path) as file:
                state = dict(file)
            identity = dict(json.loads(str(state.pop("identity"))))
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
            raise InputError(f"{path}: is damaged; remove the folder to fit again") from None
        with schema.in_file(path):
            schema.check_format(identity, FORMAT)
        for key, value in self._identity.items():
            if identity.get(key) != value:
                other = (
                    "of other photographs"
                    if key == "capture"
                    else f"with --{key} {identity.get(key)}"
                )
                raise InputError(f"{self._folder}: holds a fit {other}; choose another folder")
        return state

    def _save(self) -> None:
        with replacing(self._folder / CHECKPOINT_FILE) as file:
            np.savez(
                file,
                allow_pickle=False,
                identity=json.dumps(self._identity),
                **self.trainer.state(),
            )

    def train(self, show: Callable[[Trainer], None] = lambda trainer: None) -> None:
        """`show` is called after each step."""
        trainer, saved_at = self.trainer, time.monotonic()
        while trainer.step < trainer.plan.steps:
            trainer.advance()
            if trainer.step == trainer.plan.steps or time.monotonic() - saved_at > _CHECKPOINT_S:
                self._save()
                saved_at = time.monotonic()
            show(trainer)

    def score(self) -> dict[str, float]:
        """Each held-out photograph's PSNR. It writes some beside their pictures and the error."""
        shots, scores, rows = self._capture.held_out, {}, []
        for index, shot in enumerate(shots):
            colour = self.trainer.picture(shot).over(_UNSEEN).clip(0, 1)
            scores[shot.name] = psnr_db(colour, shot.image)
            if index % math.ceil(len(shots) / _MOST_SHOWN) == 0:
                real = shot.image[..., :3] / 255
                rows.append(np.hstack([real, colour, np.minimum(4 * np.abs(colour - real), 1)]))
        widest = max(row.shape[1] for row in rows)
        sheet = np.vstack([np.pad(r, ((0, 2), (0, widest - r.shape[1]), (0, 0))) for r in rows])
        with replacing(self._folder / HELD_OUT_FILE) as file:
            Image.fromarray(np.rint(255 * sheet).astype(np.uint8)).save(file, "PNG")
        return scores

    def scene(
        self,
        scale: float | None = None,
        camera_height_m: float | None = None,
        up: tuple[float, float, float] | None = None,
        moved: tuple[float, float, float] = (0.0, 0.0, 0.0),
    ) -> Scene:
        """A walk's scene keeps the robot's own start. `camera_height_m` may give the scale."""
        capture, splats = self._capture, self.trainer.splats()
        walked = capture.floor_z is not None
        slack_deg, surfaces = GIVEN_DEG if up else _HELD_LEVEL_DEG, self.trainer.surfaces()
        up = up or ((0.0, 0.0, 1.0) if walked else tuple(capture.up()))
        points = surfaces.points if len(surfaces.points) else splats.positions
        floor = floor_among(points, np.array(up), slack_deg)
        if capture.floor_z is not None:  # the feet know better, unless the splats nearly agree
            off_m = abs(floor.point @ floor.up - capture.floor_z)
            if not (floor.found and off_m < _FLOOR_SLACK_M and floor.up[2] > _FLOOR_COSINE):
                floor = Floor(np.array(up), np.array([0, 0, capture.floor_z]), True, _FLOOR_SLACK_M)
        if camera_height_m:
            heights = [(shot.view.position - floor.point) @ floor.up for shot in capture.training]
            if not (height := float(np.median(heights))) > 0:
                raise InputError("--camera-height: nothing lies below the cameras; give --scale")
            scale = camera_height_m / height
        return build_scene(
            Scan(splats, up, capture.notes), floor, scale or 1.0, moved, walked, surfaces
        )
