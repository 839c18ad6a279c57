"""A task's costs on MuJoCo's states, by the same traced functions that SHAC differentiates."""

import numpy as np

from ferris_bridge.core import Array, Indices
from ferris_bridge.diffsim.dynamics import State
from ferris_bridge.diffsim.engine import Feet, Layout
from ferris_bridge.diffsim.ground import SHIFT, Ground
from ferris_bridge.diffsim.kernel import Kernel
from ferris_bridge.diffsim.spatial import rotation_matrix
from ferris_bridge.diffsim.tracing import Tensor, traced
from ferris_bridge.sim.physics import Physics
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.sim.terrain import Terrain
from ferris_bridge.tasks.state import ACTIONS_KEPT, Snapshot
from ferris_bridge.tasks.task import Task


def can_score(simulator: Simulator) -> bool:
    """A `Scorer` needs MuJoCo's bodies, and ground that the costs can trace."""
    physics = simulator.physics
    return type(physics) is Physics and type(physics.terrain) is Terrain


class Scorer:
    """Scores each step of a simulator's batch. Arrays have a row for each robot."""

    def __init__(self, task: Task, simulator: Simulator) -> None:
        self._task = task
        self._simulator = simulator
        physics = simulator.physics
        ids = [task.model.model.body(name).id for name in task.model.bodies]
        self._place_of_body = {body: place for place, body in enumerate(ids)}
        self._bodies = [physics.model.body(name).id for name in task.model.bodies]
        self._positions = physics.batch.bind("xpos")
        self._orientations = physics.batch.bind("xquat")
        self._actions = np.zeros((simulator.count, ACTIONS_KEPT, len(task.io.order)))
        self.memory = np.zeros((simulator.count, task.memory_size))
        self._world = Layout({key: rows.shape[1] for key, rows in self._world_values().items()})
        commands = np.zeros((simulator.count, len(task.commands.names)))
        self.note_feet()
        example = self._inputs(commands, np.zeros(simulator.count))
        rows = {name: len(array) for name, array in example.items()}
        self._kernel = Kernel.trace(self._score, rows)

    def reset(self, ids: Indices) -> None:
        self._actions[ids] = 0.0
        self.memory[ids] = 0.0

    def note_feet(self) -> None:
        """The feet's velocity is their way since this call."""
        self._feet_before = self._simulator.physics.foot_positions().copy()
        self._noted_s = self._simulator.time_s

    def __call__(self, action: Array, commands: Array, time_s: Array) -> dict[str, Array]:
        """Of the step that has just ended: `costs`, `margin` and `error`."""
        self._actions = np.concatenate([self._actions[:, 1:], action[:, None]], 1)
        results = self._kernel(**self._inputs(commands, time_s))
        self.memory = results["next_memory"].T.astype(float)
        return {
            "costs": results["costs"].T,
            "margin": results["margin"][0],
            "error": results["error"][0],
        }

    def _world_values(self) -> dict[str, Array]:
        return self._simulator.values | {SHIFT: self._simulator.physics.terrain.shift}

    def _inputs(self, commands: Array, time_s: Array) -> dict[str, Array]:
        """Each is (rows, robots)."""
        simulator = self._simulator
        physics = simulator.physics
        feet = physics.foot_positions()
        elapsed_s = max(simulator.time_s - self._noted_s, simulator.timestep)
        by_robot = {
            "position": physics.base_position,
            "orientation": physics.orientation,
            "twist": physics.twist,
            "joint_position": physics.joint_positions(),
            "joint_velocity": physics.joint_velocities(),
            "effort": simulator.drive.effort,
            "foot_position": feet,
            "foot_velocity": (feet - self._feet_before) / elapsed_s,
            "foot_height": physics.foot_heights(),
            "foot_force": physics.foot_forces(),
            "body_position": self._positions[:, self._bodies],
            "body_orientation": self._orientations[:, self._bodies],
            "world": np.hstack(list(self._world_values().values())),
            "commands": commands,
            "time": time_s,
            "actions": self._actions,
            "memory": self.memory,
        }
        return {name: rows.reshape(simulator.count, -1).T for name, rows in by_robot.items()}

    def _score(self, **seen: Tensor) -> dict[str, Tensor]:
        world = self._world.split(seen["world"])
        motion = State(
            position=seen["position"],
            orientation=seen["orientation"],
            linear_velocity=seen["twist"][:3],
            angular_velocity=seen["twist"][3:],
            joint_position=seen["joint_position"],
            joint_velocity=seen["joint_velocity"],
            contact_force=np.zeros(0),
        )
        feet = Feet(
            position=seen["foot_position"].reshape(-1, 3),
            velocity=seen["foot_velocity"].reshape(-1, 3),
            height=seen["foot_height"],
            force=seen["foot_force"],
        )

        def body_pose(body: int) -> tuple[Tensor, Tensor]:
            place = self._place_of_body[body]
            orientation = seen["body_orientation"].reshape(-1, 4)[place]
            return seen["body_position"].reshape(-1, 3)[place], rotation_matrix(orientation)

        ground = Ground(self._simulator.world.terrain, world)
        state = self._task.state(
            Snapshot(motion, world, ground, feet, body_pose),
            seen["commands"],
            seen["time"][0],
            seen["actions"],
            seen["effort"],
            seen["memory"],
        )
        result = self._task.score(state)
        return {
            "costs": traced(list(result.costs.values())),
            "next_memory": result.memory,
            "margin": result.margin,
            "error": result.error,
        }
