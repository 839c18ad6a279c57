"""A batch of robots that any policy drives for a few steps, and the gradient back through them."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from ferris_bridge.core import Array, Gains, Indices, Sensors, Values, World, rotations
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.shield.projection import Projection
from ferris_bridge.diffsim import spatial
from ferris_bridge.diffsim.dynamics import State
from ferris_bridge.diffsim.engine import Engine
from ferris_bridge.diffsim.ground import Ground
from ferris_bridge.diffsim.joints import loop_delay_s
from ferris_bridge.diffsim.kernel import Kernel, Program, zeros
from ferris_bridge.diffsim.network import NotDifferentiable
from ferris_bridge.diffsim.policy import DifferentiablePolicy, sensed_layout
from ferris_bridge.diffsim.rollout import Rollout, clip_grad_norm
from ferris_bridge.diffsim.simulator import SmoothSimulator, shared_engine
from ferris_bridge.diffsim.tracing import Tensor
from ferris_bridge.sim import sensing
from ferris_bridge.sim.model import RobotModel

_SHORTEST_ROOM_S = 0.06  # for delays, so that most worlds share one compiled kernel
_LONGEST_STATE_GRADIENT = 100.0
_LONGEST_TARGET_GRADIENT = 10.0


@cache
def _sensing_kernels(engine: Engine, period_s: float) -> tuple[Kernel, Kernel]:
    def sense(before: Tensor, state: Tensor, world: Tensor) -> dict[str, Tensor]:
        then, now = (State(**engine.state.split(each)) for each in (before, state))
        values = engine.world.split(world)
        was, to_world = (spatial.rotation_matrix(each.orientation) for each in (then, now))
        ground = Ground(engine.terrain, values)
        lever = engine.model.robot.imu_position
        sensed = {
            "angular_velocity": now.angular_velocity,
            "gravity": -to_world[2],
            "linear_velocity": now.linear_velocity @ to_world,
            "position": now.joint_position + values["encoder_offset_rad"],
            "velocity": now.joint_velocity,
        }
        gained = now.linear_velocity + to_world @ spatial.cross(now.angular_velocity, lever)
        gained = gained - then.linear_velocity - was @ spatial.cross(then.angular_velocity, lever)
        # Means over the step, since the trunk shakes in time with the policy.
        moved = (now.position - then.position) @ (was + to_world)
        turn = was.T @ to_world
        return {
            "sensed": sensed_layout(engine.joints).join(sensed),
            "acceleration": (gained / period_s - engine.mechanism.gravity) @ to_world,
            "velocity": spatial.vector(moved[:2], turn[1, 0] - turn[0, 1]) / (2 * period_s),
            "upright": ground.axes[2] @ to_world[:, 2],
            "height": ground.clearance(now.position) / engine.model.stand_height,
        }

    rows = {"before": engine.state.size, "state": engine.state.size, "world": engine.world.size}
    kernel = Kernel.trace(sense, rows)
    return kernel, kernel.adjoint(["sensed", "velocity", "upright", "height"], ["before", "state"])


class DifferentiableLoop:
    """The policy, the shield's projection and the smooth engine, on level or sloping ground.

    Call `reset` and `forward`. Then put the loss's derivatives into the arrays that begin with
    `d_`, and call `backward`. Arrays are (steps, rows, robots). Raises `NotDifferentiable`.
    """

    def __init__(
        self,
        model: RobotModel,
        source: PolicySource,
        count: int,
        steps: int,
        longest_delay_s: float,
        rng: np.random.Generator,
    ) -> None:
        self.policy = DifferentiablePolicy(source, model.robot, count)
        self._robot = model.robot
        self._rng = rng
        io = self.policy.io
        timestep = SmoothSimulator.timestep_for(io.period_s, World())
        if not math.isclose(round(io.period_s / timestep) * timestep, io.period_s):
            raise NotDifferentiable("its period is no whole number of the smooth engine's steps")
        self.engine = engine = shared_engine(model, "slope", timestep)
        self.rollout = rollout = Rollout(
            engine, io.gains, count, steps, io.period_s, parameters=["gains"],
            longest_delay_s=max(longest_delay_s, _SHORTEST_ROOM_S),
        )  # fmt: skip
        self._projection = Projection(model.robot, io.period_s)
        sense, back = _sensing_kernels(engine, io.period_s)
        self.arrays = arrays = {
            prefix + name: zeros(steps + 1, sense.rows[name], count)
            for name in ("sensed", "acceleration", "velocity", "upright", "height")
            for prefix in ("", "d_")
        }
        """What holds after each step, with the start first: the base's `velocity` as a command
        gives it, how `upright` it is on the ground (a cosine), and its `height` (a share)."""
        self.moved, self.d_moved = np.zeros((2, steps, engine.joints, count))
        """How far beyond the shield's limits each target was."""

        def at(step: int) -> dict[str, Array]:
            states = {"before": max(step - 1, 0), "state": step}
            own = {name: array[step] for name, array in arrays.items()}
            own |= {name: rollout.states[index] for name, index in states.items()}
            own |= {f"d_{name}": rollout.d_states[index] for name, index in states.items()}
            return own | {"world": rollout.world}

        self._sense = Program([sense.bind(**at(0))])
        self._forward = []
        self._backward = []
        for step in range(steps):
            after = at(step + 1)
            self._forward.append(Program([*rollout.forward_calls(step), sense.bind(**after)]))
            self._backward.append(Program([back.bind(**after), *rollout.backward_calls(step)]))
        self._values = engine.world.split(rollout.world)
        self._state = State(**engine.state.split(rollout.states[0]))
        self._previous = np.tile(model.robot.stand_pose, (count, 1))
        encoders = [sensing.POSITION_NOISE_RAD, sensing.VELOCITY_NOISE_RAD_S]
        self._noise = np.concatenate([sensing.IMU_NOISE[:6], np.repeat(encoders, engine.joints)])
        self._bias = np.zeros((count, len(self._noise)))

    def reset(self, ids: Indices, values: Values) -> None:
        """Stands these robots up in the worlds `values`, each facing its own way."""
        engine = self.engine
        rollout = self.rollout
        pose = self._robot.stand_pose
        rollout.world[:, ids] = rows = engine.world_rows(values)
        yaw = self._rng.uniform(-np.pi, np.pi, len(ids))
        rollout.states[0][:, ids] = engine.at_rest(rows, pose, yaw)
        rollout.earlier_targets[..., ids] = pose[:, None]
        self._previous[ids] = pose
        self._bias[ids, :6] = sensing.IMU_BIAS[:6] * self._rng.standard_normal((len(ids), 6))
        self.policy.reset(ids)

    def push(self, ids: Indices, velocity: Array) -> None:
        self._state.linear_velocity[:, ids] += velocity.T

    def forward(self, tuning: Array, commands: Array) -> None:
        """`tuning` has a residual network. `commands` has a row for each robot."""
        policy = self.policy
        rollout = self.rollout
        limit = self._robot.limits.torque
        policy.begin(tuning)
        gains = policy.io.gains_with(tuning)
        rollout.gains[:] = np.array([gains.kp, gains.kd])[..., None]
        gains = Gains(*(np.broadcast_to(g, self._previous.shape) for g in (gains.kp, gains.kd)))
        self._sense.run()
        delay_s = np.array([loop_delay_s(self._values)]).ravel()
        for step, (sensors, program) in enumerate(
            zip(self._readings(), self._forward, strict=True)
        ):
            wanted = policy.step(sensors, commands)
            seen = sensors.position, sensors.velocity
            self._previous = self._projection(wanted, self._previous, gains, *seen, limit, delay_s)
            rollout.targets[step] = self._previous.T
            self.moved[step] = (wanted - self._previous).T
            program.run()
        rollout.clear_gradients()
        for array in self.d_moved, *(v for name, v in self.arrays.items() if name.startswith("d_")):
            array.fill(0.0)

    def _readings(self) -> Iterator[Sensors]:
        """Of each step, once the one before it has been taken."""
        rollout = self.rollout
        rows = self.policy.sensed.rows
        joints = self.engine.joints
        noise = (self._rng.random((rollout.steps, *self._bias.shape), np.float32) - 0.5) * 12**0.5
        noise = (noise * self._noise + self._bias) * self._values["noise_scale"].T
        tips = rotations.from_rotation_vector(noise[..., :3])
        for step, errors in enumerate(noise):
            # A robot that has fallen sinks through the ground, and its numbers may grow wild.
            sensed, acceleration, orientation, effort = (
                np.fmin(np.fmax(each.T, -1e3), 1e3)
                for each in (
                    self.arrays["sensed"][step],
                    self.arrays["acceleration"][step or -1],
                    rollout.states[step][self.engine.state.rows["orientation"]],
                    rollout.efforts[step - 1],
                )
            )
            yield Sensors(
                sensed[:, rows["position"]] + errors[:, 6 : 6 + joints],
                sensed[:, rows["velocity"]] + errors[:, 6 + joints :],
                effort,
                rotations.multiply(orientation, tips[step]),
                sensed[:, rows["angular_velocity"]] + errors[:, 3:6],
                acceleration,
            )

    def backward(self, l2_penalty: float, decay: float) -> Array:
        """The gradient of the tuning, summed over the robots. It fades by `decay` each step.

        `l2_penalty` is as in `DifferentiablePolicy.step_back`.
        """
        policy = self.policy
        rollout = self.rollout
        d_sensed = self.arrays["d_sensed"]
        for step in reversed(range(rollout.steps)):
            self._backward[step].run()
            # Now and then an impact makes one robot's gradient huge. It must not drown the rest.
            clip_grad_norm([rollout.d_states[step]], _LONGEST_STATE_GRADIENT)
            rollout.d_states[step] *= decay
            clip_grad_norm([d_targets := rollout.d_targets[step]], _LONGEST_TARGET_GRADIENT)
            d_wanted = np.where(self.moved[step] == 0, d_targets, self.d_moved[step])
            d_sensed[step] += policy.step_back(d_wanted.T, l2_penalty).T
        gradient = policy.gradient
        layout = policy.io.layout
        trained = policy.io.gains_with
        clip_grad_norm(list(rollout.d_gains), _LONGEST_STATE_GRADIENT)
        gains = trained(layout.neutral)
        d_kp, d_kd = rollout.d_gains.sum(-1)
        gradient[layout.kp] = d_kp * gains.kp
        gradient[layout.kd] = d_kd * gains.kd
        return gradient

    def carry_over(self) -> None:
        self.rollout.carry_over()
