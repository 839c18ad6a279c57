"""The smooth engine on ground that is known only by where the feet have stood."""

from functools import lru_cache

import numpy as np

from ferris_bridge.core import Array, Gains, Sensors, Values, rotations
from ferris_bridge.diffsim.dynamics import State
from ferris_bridge.diffsim.engine import Engine, Layout
from ferris_bridge.diffsim.kernel import Kernel, Program, padded, zeros
from ferris_bridge.diffsim.spatial import cross, normalized, vector
from ferris_bridge.diffsim.tracing import Scalar, Tensor
from ferris_bridge.sim.model import RobotModel

STEP_S = 0.005
_HEIGHTS = "ground.heights_m"
_GRADIENT = "ground.gradient"
_DELAYS = "sensor_delay_ms", "action_delay_ms", "jitter_ms"
_SETTLE_S = 0.15


class _Plane:
    """The ground under one foot, by its height at the origin and its rise along x and y."""

    def __init__(self, height: Scalar, gradient: Tensor) -> None:
        self._height = height
        self._gradient = gradient

    def clearance(self, point: Tensor) -> Scalar:
        return point[2] - self._height - self._gradient @ point[:2]

    def below(self, point: Tensor) -> tuple[Scalar, Tensor]:
        along, across = self._gradient
        normal = normalized(vector(-along, -across, 1.0))
        first = normalized(vector(1.0, 0.0, along))
        return self.clearance(point) * normal[2], np.array([first, cross(normal, first), normal])


class FootholdEngine(Engine):
    """Each foot has a plane of its own, and all have one slope."""

    def __init__(self, model: RobotModel) -> None:
        super().__init__(model, timestep=STEP_S)
        self._own |= {_HEIGHTS: np.zeros(len(model.feet)), _GRADIENT: np.zeros(2)}
        self.world = Layout({key: v.shape[-1] for key, v in (model.nominal | self._own).items()})
        self.step_kernel: Kernel = self.target_kernel(STEP_S, 1)

    def ground(self, world: dict[str, Tensor], foot: int) -> _Plane:
        return _Plane(world[_HEIGHTS][foot], world[_GRADIENT])


shared_engine = lru_cache(maxsize=4)(FootholdEngine)
"""Its kernels are traced only once."""


class Rollout:
    """Up to `steps` steps of a batch of robots. Every state on the way is kept."""

    def __init__(self, engine: FootholdEngine, world: Values, count: int, steps: int) -> None:
        """`world` has one row. Its delays are left out: the caller gives each step's targets."""
        self._engine = engine
        self._count = count
        self._robots = np.arange(count)
        lanes, joints = padded(count), engine.joints
        self._world = zeros(engine.world.size, lanes)
        self._world[:] = engine.world_rows(world | dict.fromkeys(_DELAYS, np.zeros((1, 1))))
        self.states = zeros(steps + 1, engine.state.size, lanes)
        self.states[:] = engine.at_rest(self._world, engine.model.robot.stand_pose)
        self._laws = zeros(steps, 3 * joints, lanes)
        self._efforts = zeros(steps, joints, lanes)
        age = zeros(1, lanes)
        self._calls = [
            engine.step_kernel.bind(
                state=self.states[step],
                world=self._world,
                targets=self._laws[step, :joints],
                gains=self._laws[step, joints:],
                age=age,
                next_state=self.states[step + 1],
                effort=self._efforts[step],
            )
            for step in range(steps)
        ]
        arrays = {name: zeros(rows, lanes) for name, rows in engine.feet_kernel.rows.items()}
        arrays |= {"state": self.states[0], "world": self._world}
        self._find_feet = Program([engine.feet_kernel.bind(**arrays)])
        self._foot_heights = arrays["height"][:, :count].T
        self._programs: dict[int, Program] = {}
        self._start = State(**engine.state.split(self.states[0, :, :count]))
        self._ground = engine.world.split(self._world[:, :count])

    def set_ground(self, heights_m: Array, gradient: Array) -> None:
        """For each robot, the planes' heights under its base and against it, and their rise."""
        self._ground[_HEIGHTS][:] = heights_m.T
        self._ground[_GRADIENT][:] = gradient.T

    def sole_heights_m(self, gradient: Array) -> Array:
        """For each foot at the start, the `heights_m` at which its plane would just touch it."""
        self.set_ground(np.zeros(1), gradient)
        self._find_feet.run()
        return self._foot_heights.astype(float)

    def start(self, sensors: Sensors, velocity: Array, contact_force: Array) -> None:
        """The base is put at the origin. `velocity` is its own, along the world's axes."""
        start = self._start
        start.position[:] = 0.0
        start.orientation[:] = sensors.orientation.T
        start.linear_velocity[:] = velocity.T
        start.angular_velocity[:] = sensors.angular_velocity.T
        start.joint_position[:] = sensors.position.T
        start.joint_velocity[:] = sensors.velocity.T
        start.contact_force[:] = contact_force.T

    def run(self, laws: Array) -> None:
        """`laws` are (steps, robots, targets + kp + kd)."""
        steps = len(laws)
        self._laws[:steps, :, : self._count] = laws.swapaxes(1, 2)
        if steps not in self._programs:
            self._programs[steps] = Program(self._calls[:steps])
        self._programs[steps].run()

    def rows_at(self, steps: Array | int) -> Array:
        """The state after so many steps, for all robots or for each, with a row per robot."""
        return self.states[steps, :, self._robots].astype(float)

    def state_at(self, steps: Array | int) -> State:
        rows = self.rows_at(steps)
        return State(**{name: rows[:, at] for name, at in self._engine.state.rows.items()})

    def sensors_at(self, steps: Array | int) -> Sensors:
        """What they would read then. `steps` is at least 1."""
        state = self.state_at(steps)
        before = self.states[steps - 1, self._engine.state.rows["linear_velocity"], self._robots]
        gained = state.linear_velocity - before
        force = gained / STEP_S - self._engine.mechanism.gravity
        in_base = rotations.unrotate(state.orientation, np.array([force, state.linear_velocity]))
        effort = self._efforts[steps - 1, :, self._robots].astype(float)
        return Sensors(
            state.joint_position, state.joint_velocity, effort, state.orientation,
            state.angular_velocity, *in_base,
        )  # fmt: skip


def law(targets: Array, gains: Gains) -> Array:
    """A row of `Rollout.run`'s `laws` for each robot."""
    rows = np.empty((len(targets), 3, targets.shape[-1]))
    rows[:, 0] = targets
    rows[:, 1] = gains.kp
    rows[:, 2] = gains.kd
    return rows.reshape(len(targets), -1)


def standing_depth_m(engine: FootholdEngine, world: Values) -> float:
    """How far the feet of the standing robot sink into the ground."""
    robot, steps = engine.model.robot, round(_SETTLE_S / STEP_S)
    rollout = Rollout(engine, world, 1, steps)
    rollout.run(np.tile(law(robot.stand_pose[None], robot.stand_gains), (steps, 1, 1)))
    rollout.states[0] = rollout.states[-1]
    return float(-rollout.sole_heights_m(np.zeros((1, 2))).mean())
