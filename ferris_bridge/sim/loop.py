"""The closed loop without ROS: the same policy, shield and PD law as the live graph, in a batch."""

import math

import numpy as np

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.pd import pd_torque
from ferris_bridge.core.pilot import Pilot
from ferris_bridge.core.policy import Policy, PolicySource
from ferris_bridge.core.shield import PERIOD_S, Allowed, Shield
from ferris_bridge.core.signals import JointCommand, Sensors
from ferris_bridge.core.snapshot import Ages
from ferris_bridge.core.trips import Concern, Response
from ferris_bridge.sim.privileged import privileged
from ferris_bridge.sim.simulator import Simulator

_SETTLE_S = 0.2


class ClosedLoop:
    """Robots that start lying down and passive. Set `command`, ask `shield`, and call `run`."""

    def __init__(self, simulator: Simulator, source: PolicySource, tunable: bool = False) -> None:
        self.simulator = simulator
        robot, count = simulator.robot, simulator.count
        self.policy = Policy(source, robot, count, tunable=tunable)
        self.pilot = Pilot(self.policy, robot.safety)
        io, tolerated_ms = self.policy.io, self.policy.contract.tolerated_delay_ms
        self.shield = Shield(robot, io.gains, count, io.period_s, tolerated_ms)
        self.command: Array = np.zeros((count, 3))
        self.wanted: Array = np.tile(robot.stand_pose, (count, 1))
        """The policy's newest targets."""
        self.allowed: Allowed
        self._policy_at, self._next_policy, self._next_shield = -np.inf, 0.0, 0.0
        self._next_reading = np.inf
        self._walked: Mask = np.zeros(count, bool)

    def tune(self, tunings: Array) -> None:
        """Puts a row in force for each robot, at once. The loop must be `tunable`."""
        self.policy.io.tunings = tunings
        self.shield.set_policy_gains(self.policy.io.gains_with(tunings))

    def start_walking(self) -> None:
        """Puts every robot on its feet in a fresh world, lets it settle, and asks it to walk."""
        simulator = self.simulator
        simulator.reset(np.arange(simulator.count), simulator.robot.stand_pose)
        self.shield.motion.assume_standing()
        self._next_policy = simulator.time_s
        self.run(_SETTLE_S)
        for index in range(simulator.count):
            if refusal := self.shield.walk(index):
                self.shield.trip(Concern(Response.SIT, refusal), index)

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / self.simulator.timestep)):
            self.tick()

    def tick(self) -> None:
        """One step of the simulator, with whatever else is due."""
        simulator = self.simulator
        now, sensors, delay = simulator.time_s, self._sense(), self.shield.delay
        due = now + simulator.timestep / 2
        if due >= self._next_reading:
            self._next_reading = np.inf
            delay.observe(self._measured_s(), sensors)
        if due >= self._next_policy:
            self._next_policy += self.policy.io.period_s
            self._step_policy(now, sensors)
            self._step_shield(now, sensors)
            self._next_reading = now + delay.sent(now, self._measured_s(), self.allowed.targets)
        elif due >= self._next_shield:
            self._step_shield(now, sensors)
        self._send(*self._control(sensors))
        simulator.step()

    def _sense(self) -> Sensors:
        return self.simulator.sensors

    def _measured_s(self) -> Array:
        return self.simulator.joint_link.sent_tick * self.simulator.timestep

    def _control(self, sensors: Sensors) -> tuple[JointCommand, Mask]:
        """The PD controller's command, and the robots that it damps instead."""
        allowed, limit = self.allowed, self.simulator.robot.limits.torque
        position, velocity, damp = sensors.position, sensors.velocity, allowed.damp
        if not math.isfinite(np.vdot(position, velocity)):
            broken = ~(np.isfinite(position) & np.isfinite(velocity))
            for index, joint in np.argwhere(broken).tolist():
                name = self.simulator.robot.joints[joint]
                self.shield.estop(index, f"{name} reads a non-finite value")
            position, velocity = np.where(broken, 0.0, [position, velocity])
            damp |= broken.any(-1)
        torque = pd_torque(allowed.targets, position, velocity, allowed.kp, allowed.kd, limit)
        return JointCommand(torque, position, velocity), damp

    def _send(self, command: JointCommand, damp: Mask) -> None:
        self.simulator.send(command, self.allowed.kp, self.allowed.kd, damp)

    def _step_policy(self, now: float, sensors: Sensors) -> None:
        simulator, shield = self.simulator, self.shield
        told = privileged(simulator) if self.policy.contract.privileged_input else None
        command = self.command * shield.speed_scale[:, None]
        self.wanted = self.pilot.step(now, shield.motion.mode, sensors, command, told)
        self._policy_at = now

    def _ages(self, now: float) -> Ages:
        simulator = self.simulator
        joints, imu = (
            (simulator.tick - link.arrival_tick) * simulator.timestep
            for link in (simulator.joint_link, simulator.imu_link)
        )
        return Ages(joints, imu, np.full(simulator.count, now - self._policy_at))

    def _step_shield(self, now: float, sensors: Sensors) -> None:
        self.allowed = self.shield.step(now, sensors, self.wanted, self._ages(now))
        self._next_shield = now + PERIOD_S
        began = (self.shield.motion.mode == Mode.WALK) & ~self._walked
        if began.any():
            self._walked |= began
            self.simulator.start_events(np.flatnonzero(began))
