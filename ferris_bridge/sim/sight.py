"""The way from simulated cameras to a policy's views, as the graph's nodes go it, without ROS."""

from collections.abc import Mapping

import numpy as np

from ferris_bridge.core import Array, Sensors, rotations
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.shield.checks.sight import SightCheck
from ferris_bridge.core.views import HeightScan
from ferris_bridge.perception.body import RobotBody
from ferris_bridge.perception.frames import ColourFrame, DepthFrame
from ferris_bridge.perception.mapper import Mapper
from ferris_bridge.perception.sight import Needs, Sight
from ferris_bridge.sim.cameras import SimulatedCameras
from ferris_bridge.sim.model import RobotModel, read_legs
from ferris_bridge.sim.simulator import Simulator


def robot_body(model: RobotModel) -> RobotBody:
    return RobotBody(model.robot, model.model, model.base)


def true_scan(simulator: Simulator, scan: HeightScan) -> Array:
    """Around the base."""
    physics = simulator.physics
    points = scan.points(physics.base_position, physics.orientation)
    level = np.dstack([points, np.broadcast_to(physics.base_position[:, 2:], points.shape[:2])])
    upright = rotations.matrix(physics.terrain.orientation)[:, 2:, 2]
    return physics.terrain.clearance(level) / upright - scan.offset_m


def _true_scans(policy: Policy) -> list[HeightScan]:
    scans = [view for view in policy.views() if isinstance(view, HeightScan)]
    return scans if policy.contract.privileged_input and scans == policy.views() else []


class SimulatedSight:
    """For a closed loop's `policies`. Without `cameras` a scan is level, and an image empty.

    A teacher's scan is of the true ground.
    """

    def __init__(
        self,
        simulator: Simulator,
        policies: Mapping[str, Policy],
        check: SightCheck,
        cameras: bool = True,
    ) -> None:
        robot, count, body = simulator.robot, simulator.count, robot_body(simulator.model)
        self._simulator, self._check, needs = simulator, check, Needs(robot, policies)
        self._policies = {n: p for n, p in enumerate(policies.values()) if p.contract.sees}
        self._cameras, self.mappers = None, []
        if cameras and not all(map(_true_scans, self._policies.values())):
            needs.check(body)
            self._cameras = SimulatedCameras(simulator, needs.cameras)
            size_m = needs.map_size_m
            self.mappers = [
                Mapper(robot, body, needs.mapped, size_m) for _ in range(count * needs.mapping)
            ]
        else:
            check.waive()
        self.sight = Sight(robot, needs, read_legs(simulator.model), body, count)

    def restart(self) -> None:
        """The robots have been put somewhere else."""
        for mapper in self.mappers:
            mapper.clear()

    def ready(self) -> bool:
        """Whether the default policy may be given the legs of every robot."""
        now, robots = self._simulator.time_s, range(self._simulator.count)
        return not any(self._check.fault(now, 0, index) for index in robots)

    def tick(self) -> None:
        """Call it before each step of the simulator."""
        now, cameras = self._simulator.time_s, self._cameras
        if not cameras or now < cameras.wake_s:
            return
        for index, name, frame in cameras.update(now):
            assert not isinstance(frame, ColourFrame)
            if self.mappers and name in self.mappers[index].checks:
                self.mappers[index].on_frame(name, frame, now)
            if name in self.sight.checks and isinstance(frame, DepthFrame):
                self.sight.on_frame(name, index, frame)

    def before_policies(self, sensors: Sensors, measured_s: Array) -> Sensors:
        """Shows them their views, and returns the readings to step them with.

        As in the graph, they get the map that was made from the odometry of the step before.
        """
        sight, now = self.sight, self._simulator.time_s
        for index, mapper in enumerate(self.mappers):
            if mapper.is_due():
                sight.maps[index] = mapper.update()
        sensors = sight.sense(sensors, now)
        odometry = sight.odometry
        for index, mapper in enumerate(self.mappers):
            stamp_s = measured_s[index]
            mapper.on_pose(stamp_s, odometry.position[index], sensors.orientation[index])
            mapper.on_joints(stamp_s, sensors.position[index])
            mapper.on_feet(stamp_s, odometry.footing.soles[index], odometry.footing.load[index])
        for number, policy in self._policies.items():
            sight.show(policy)
            for scan in _true_scans(policy):
                policy.show(scan, true_scan(self._simulator, scan))
            for index in range(self._simulator.count * bool(self._cameras)):
                self._check.report(now, number, index, sight.sighting(policy, index))
        return sensors
