"""The cameras of a simulator or an emulator, on their topics."""

import json
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ferris_bridge.core.frames import Frames
from ferris_bridge.ros.cameras import CameraPublisher, named_cameras
from ferris_bridge.ros.node_base import NodeBase
from ferris_bridge.sim.cameras import SimulatedCameras, check_mounts
from ferris_bridge.sim.rays import Scenery
from ferris_bridge.sim.simulator import Simulator

_LOOK_S = 0.25


class LiveCameras:
    """Those in the node's parameter `cameras` always run, and the others while someone listens."""

    def __init__(self, owner: NodeBase, simulator: Simulator, section: str = "") -> None:
        """`section` is an emulator's `hardware`."""
        robot, prefix = owner.robot, Frames.read(owner.parameter).frame_prefix
        check_mounts(simulator.model)
        self._simulator, self._wanted = simulator, named_cameras(robot, owner.parameter("cameras"))
        self._senders: dict[str, Callable[[Any], None]] = {}
        self._publishers: dict[str, CameraPublisher] = {}
        self._each_step: Callable[[], None] | None = None
        for name, camera in robot.cameras.items():
            if camera.kind != "go2_height_map" or not section:
                self._publishers[name] = CameraPublisher(owner.transport, name, camera, prefix)
                self._senders[name] = self._publishers[name].publish
            elif name in self._wanted:
                from ferris_bridge.hardware.go2.height_map import HeightMapWriter

                writer = HeightMapWriter(json.loads(section), simulator)
                self._senders[name], self._each_step = writer.send_map, writer.send_pose
        scene, images = simulator.world.scene, any(c.has_images for c in robot.cameras.values())
        self._scenery = Scenery(scene) if scene and images else None
        self._worker = None
        if not owner.clock.simulated:  # a thread that began later would inherit the loop's priority
            self._worker = ThreadPoolExecutor(1, "camera")
            self._worker.submit(dict)
        self._running: SimulatedCameras | None = None
        self._look_at = -math.inf
        self.housekeeping()

    def step(self, stamp_ns: int) -> None:
        """Call it after each step of the simulator, once the joints' readings are out."""
        if self._running:
            if self._each_step:
                self._each_step()
            if self._simulator.time_s >= self._running.wake_s:
                for _, name, frame in self._running.update(stamp_ns * 1e-9):
                    self._senders[name](frame)

    def housekeeping(self) -> None:
        if self._simulator.time_s >= self._look_at:
            self._look_at = self._simulator.time_s + _LOOK_S
            names = [
                name
                for name in self._senders
                if name in self._wanted or self._publishers[name].has_listeners()
            ]
            if names != list(self._running.cameras if self._running else ()):
                shared = self._scenery, self._worker
                self._running = (
                    SimulatedCameras(self._simulator, names, None, *shared) if names else None
                )
