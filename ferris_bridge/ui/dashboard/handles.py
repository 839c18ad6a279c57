"""Parts of viser's scene that change often."""

import numpy as np
import viser
from viser._messages import SetOrientationMessage, SetPositionMessage

from ferris_bridge.core import Array

LEVEL = np.array([1.0, 0.0, 0.0, 0.0])
_NOTICEABLE = 2e-3


class MovingFrames:
    """Sends what has visibly moved. A handle's own setters would cost three times as much."""

    def __init__(self, scene: viser.SceneApi, names: list[str]) -> None:
        self._names = names
        self._send = scene._queue_scene_message
        self.positions = np.zeros((len(names), 3))
        self.quaternions = np.zeros((len(names), 4))
        for name in names:
            scene.add_frame(name, show_axes=False)

    def move(self, positions: Array, quaternions: Array) -> None:
        for message, shown, rows in (
            (SetPositionMessage, self.positions, positions),
            (SetOrientationMessage, self.quaternions, quaternions),
        ):
            moved = np.flatnonzero(np.abs(rows - shown).max(-1) > _NOTICEABLE)
            shown[moved] = rows[moved]
            for index, row in zip(moved.tolist(), rows[moved].tolist(), strict=True):
                self._send(message(self._names[index], tuple(row)))


class Lines:
    """Line segments of one colour, whose number may change."""

    def __init__(
        self, scene: viser.SceneApi, name: str, colour: tuple[int, int, int], pixels: float
    ) -> None:
        self._handle = scene.add_line_segments(
            name,
            np.zeros((1, 2, 3)),
            colour,
            thickness=pixels,
            thickness_units="screen",
            visible=False,
        )

    @property
    def visible(self) -> bool:
        return self._handle.visible

    def show(self, segments: Array | None) -> None:
        """They are (segments, 2, 3). None hides them."""
        shown = segments is not None and len(segments) > 0
        if segments is not None and shown:
            self._handle.points = segments.astype(np.float32)
        self._handle.visible = shown

    def show_path(self, points: Array) -> None:
        self.show(np.stack([points[:-1], points[1:]], 1))
