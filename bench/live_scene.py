"""The live graph in a scan: its rates, and where the Go2 meets the plinth that its camera shows.

FERRIS_TEST_DATA=... python bench/live_scene.py
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from live_dashboard import LEAST_HZ, measure

from ferris_bridge.core import load_robot, rotations
from ferris_bridge.core.config.cameras import OPTICAL_AXES
from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.perception.body import RobotBody
from ferris_bridge.perception.frames import ColourFrame, Intrinsics
from ferris_bridge.ros import topics
from ferris_bridge.ros.cameras import CameraSubscriber
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.rays import Scenery
from support.rig import live_rig

SCALE, SPEED, MOST_GAP_M, LEAST_CAMERA_HZ = 2.0, 0.3, 0.1, 9.5


def walk(scene: Path, seconds: float) -> dict[str, Any]:
    robot, frames, poses = load_robot("go2"), [], []
    with live_rig(describe(Options("go2", world=str(scene)))) as rig:
        transport, rig.command = rig.observer.transport, (SPEED, 0.0, 0.0)
        camera = CameraSubscriber(transport, "color", robot.cameras["color"])
        truth, run = transport.inbox(topics.GROUND_TRUTH), rig.run

        def note() -> bool:
            if isinstance(frame := camera.take(), ColourFrame):
                frames.append(frame)
            if message := truth.take():
                p, q = message.pose.pose.position, message.pose.pose.orientation
                poses.append([p.x, p.y, p.z, q.w, q.x, q.y, q.z])
            return False

        rig.walk()
        rig.run = lambda seconds, until=bool: run(seconds, lambda: note() or until())
        result = measure(rig, seconds)
        result["real_time_factor"] = rig.observer.value("sim", "real_time_factor")
    del result["watched_share"]
    result["camera_hz"] = round((len(frames) - 1) / (frames[-1].stamp_s - frames[0].stamp_s), 2)
    return result | bump(scene, np.array(poses))


def bump(scene: Path, poses: np.ndarray) -> dict[str, float]:
    """How far the nose got, against the depth of the splats in its way, seen from 0.6 m before."""
    model = RobotModel(load_robot("go2"))
    centres, axes, halves = RobotBody(model.robot, model.model, model.base).boxes()
    reaches = centres[:, 0] + (np.abs(axes[:, 0]) * halves).sum(-1)
    nose = np.array([reaches.max(), *centres[reaches.argmax(), 1:]])
    noses = poses[:, :3] + rotations.rotate(poses[:, 3:], nose)
    farthest = noses[noses[:, 0].argmax()]
    eye, lens = farthest - [0.6, 0, 0], Intrinsics(9, 9, 90.0, 90.0, 4.0, 4.0)
    shown_x = eye[0] + np.median(Scenery(scene).picture(eye, OPTICAL_AXES, lens).depth)
    return {"nose_stopped_x_m": round(farthest[0], 3), "picture_x_m": round(float(shown_x), 3)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--scene", type=Path, help="the scan, if it is imported already")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not (scene := options.scene):
            scene, scan = Path(folder, "seal"), "splats/seal_plaza/seal.splat"
            source = Path(os.environ["FERRIS_TEST_DATA"], scan)
            words = ["scene", "import", source, "--scale", SCALE, "-o", scene]
            subprocess.check_output([sys.executable, "-m", "ferris_bridge", *map(str, words)])
        result = walk(scene, options.seconds)
    print(json.dumps(result, indent=1))
    gap_m = abs(result["nose_stopped_x_m"] - result["picture_x_m"])
    return int(
        result["pd_hz"] < LEAST_HZ or result["camera_hz"] < LEAST_CAMERA_HZ or gap_m > MOST_GAP_M
    )


if __name__ == "__main__":
    sys.exit(main())
