"""The smooth engine behind `sim`'s simulator, so that any policy runs on it with the shield."""

from functools import lru_cache

import numpy as np

from ferris_bridge.core import Array, Indices, InputError, Mask, Values, World, rotations
from ferris_bridge.diffsim.engine import Engine
from ferris_bridge.diffsim.ground import SHIFT
from ferris_bridge.diffsim.kernel import Program, padded, zeros
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.physics import Physics
from ferris_bridge.sim.simulator import TIMESTEP_S, Simulator
from ferris_bridge.sim.terrain import Terrain

_TIMESTEPS_S = (0.005, 0.0025, 0.002)
shared_engine = lru_cache(maxsize=8)(Engine)
"""Its kernels are traced only once."""


class SmoothPhysics(Physics):
    """Keeps its state in MuJoCo's layout, and copies it to and from the kernel."""

    def __init__(
        self, robot_model: RobotModel, terrain: Terrain, count: int, timestep: float
    ) -> None:
        self.robot_model = robot_model
        self.terrain = terrain
        self.model = robot_model.model
        self._engine = engine = shared_engine(robot_model, terrain.kind, timestep)
        kernel = engine.torque_kernel
        feet = engine.feet_kernel
        arrays = {name: zeros(n, padded(count)) for name, n in (kernel.rows | feet.rows).items()}
        arrays["next_state"] = arrays["state"]
        arrays["world"][:] = engine.world_rows(robot_model.nominal)
        arrays["state"][:] = engine.at_rest(arrays["world"], robot_model.robot.stand_pose)
        self._step, self._find_feet = (Program([k.bind(**arrays)]) for k in (kernel, feet))
        self._arrays = {name: array[:, :count] for name, array in arrays.items()}
        self._state = self._arrays["state"].T.astype(float, order="C")
        rows = engine.state.rows
        self.base_position = self._state[:, rows["position"]]
        self.orientation = self._state[:, rows["orientation"]]
        self.twist = self._state[:, rows["linear_velocity"].start : rows["angular_velocity"].stop]
        self._qpos = self._qvel = self._state
        self._angles = rows["joint_position"]
        self._dofs = rows["joint_velocity"]
        self.damping = self._arrays["damping"].T
        """How fast the next step's torque falls with the joints' velocity."""

    def configure(self, ids: Indices, values: Values) -> None:
        chosen = {key: value[ids] for key, value in values.items()}
        chosen[SHIFT] = self.terrain.shift[ids]
        self._arrays["world"][:, ids] = self._engine.world_rows(chosen)

    def place(self, ids: Indices, pose: Array, height: float, yaw: Array) -> None:
        world = self._arrays["world"]
        world[self._engine.world.rows[SHIFT]] = self.terrain.shift.T
        self._state[ids] = self._engine.at_rest(world[:, ids], pose, yaw[:, 0]).T

    def step(self, torque: Array) -> None:
        arrays = self._arrays
        arrays["state"][:] = self._state.T
        arrays["torque"][:] = torque.T
        self._step.run()
        self._state[:] = arrays["state"].T

    def follow_terrain(self) -> None:
        """The kernel looks the ground up itself."""

    def _of_feet(self, name: str) -> Array:
        self._arrays["state"][:] = self._state.T
        self._find_feet.run()
        return self._arrays[name].T.astype(float)

    def foot_positions(self) -> Array:
        return self._of_feet("position").reshape(len(self._state), -1, 3)

    def foot_heights(self) -> Array:
        return self._of_feet("height")

    def foot_forces(self) -> Array:
        return self._of_feet("force")

    def trunk_touches(self) -> Mask:
        """The ground does not hold the trunk here, so this tells that it has reached it."""
        trunk = self._engine.mechanism.trunk
        offsets = trunk[:, :3] @ rotations.matrix(self.orientation).swapaxes(1, 2)
        heights = self.terrain.clearance(self.base_position[:, None] + offsets) - trunk[:, 3]
        return heights.min(-1, initial=np.inf) < 0


class SmoothSimulator(Simulator):
    """The same drives, links, sensors and events, around the smooth engine."""

    physics: SmoothPhysics

    @staticmethod
    def timestep_for(period_s: float, world: World) -> float:
        """The longest step that divides a policy's period. An actuator network needs 1 ms."""
        fitting = (s for s in _TIMESTEPS_S if abs(period_s / s - round(period_s / s)) < 1e-6)
        return TIMESTEP_S if world.actuator_net else next(fitting, TIMESTEP_S)

    def _make_physics(self, threads: int, foot_planes: bool) -> SmoothPhysics:
        if self.world.fixed_base:
            raise InputError(
                "fixed_base: the smooth engine has a floating base; use --engine mujoco"
            )
        if not self.model.feet:
            raise InputError(
                f"{self.robot.path}: feet: missing; only they collide on the smooth engine"
            )
        terrain = Terrain(self.world, self.count, foot_planes=True)
        return SmoothPhysics(self.model, terrain, self.count, self.timestep)

    def _step_physics(self) -> None:
        self.physics.damping[:] = self.drive.damping(self.command_link.value)
        self.physics.step(self.torque)
