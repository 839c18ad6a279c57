"""The closed loop without ROS: the same policy, shield and PD law as the live graph, in a batch."""

import numpy as np

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.pd import pd_torque
from ferris_bridge.core.pilot import Pilot
from ferris_bridge.core.policy import Policy, PolicySource
from ferris_bridge.core.shield import PERIOD_S, Ages, Allowed, Shield
from ferris_bridge.core.signals import JointCommand
from ferris_bridge.sim.privileged import privileged
from ferris_bridge.sim.simulator import Simulator

_SETTLE_S = 0.2


class ClosedLoop:
    """Robots that start lying down and passive. Set `command`, ask `shield`, and call `run`."""

    def __init__(self, simulator: Simulator, source: PolicySource) -> None:
        self.simulator = simulator
        robot, count = simulator.robot, simulator.count
        self.policy = Policy(source, robot, count)
        self.pilot = Pilot(self.policy, robot.safety)
        self.shield = Shield(robot, self.policy.io.gains, count)
        self.command: Array = np.zeros((count, 3))
        self.wanted: Array = np.tile(robot.stand_pose, (count, 1))
        """The policy's newest targets."""
        self.allowed: Allowed
        self._policy_at, self._next_policy, self._next_shield = -np.inf, 0.0, 0.0
        self._walked: Mask = np.zeros(count, bool)

    def start_walking(self) -> None:
        """Puts every robot on its feet in a fresh world, lets it settle, and asks it to walk."""
        simulator = self.simulator
        simulator.reset(np.arange(simulator.count), simulator.robot.stand_pose)
        self.shield.motion.assume_standing()
        self._next_policy = simulator.time_s
        self.run(_SETTLE_S)
        for index in range(simulator.count):
            self.shield.walk(index)

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / self.simulator.timestep)):
            self.tick()

    def tick(self) -> None:
        """One step of the simulator, with whatever else is due."""
        simulator = self.simulator
        now, sensors = simulator.time_s, simulator.sensors
        due = now + simulator.timestep / 2
        if due >= self._next_policy:
            self._next_policy += self.policy.io.period_s
            self._step_policy(now)
            self._step_shield(now)
        elif due >= self._next_shield:
            self._step_shield(now)
        allowed, limit = self.allowed, simulator.robot.limits.torque
        position, velocity = sensors.position, sensors.velocity
        torque = pd_torque(allowed.targets, position, velocity, allowed.kp, allowed.kd, limit)
        simulator.send(
            JointCommand(torque, position, velocity), allowed.kp, allowed.kd, allowed.damp
        )
        simulator.step()

    def _step_policy(self, now: float) -> None:
        simulator, mode = self.simulator, self.shield.motion.mode
        told = privileged(simulator) if self.policy.contract.privileged_input else None
        self.wanted = self.pilot.step(now, mode, simulator.sensors, self.command, told)
        self._policy_at = now

    def _step_shield(self, now: float) -> None:
        simulator = self.simulator
        joints, imu = (
            (simulator.tick - link.arrival_tick) * simulator.timestep
            for link in (simulator.joint_link, simulator.imu_link)
        )
        ages = Ages(joints, imu, np.full(simulator.count, now - self._policy_at))
        self.allowed = self.shield.step(now, simulator.sensors, self.wanted, ages)
        self._next_shield = now + PERIOD_S
        began = (self.shield.motion.mode == Mode.WALK) & ~self._walked
        if began.any():
            self._walked |= began
            simulator.start_events(np.flatnonzero(began))
