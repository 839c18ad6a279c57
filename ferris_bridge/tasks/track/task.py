"""The task `track`: from standing through a clip, and back to standing."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ferris_bridge.core import Array, InputError, Sensors, rotations, schema
from ferris_bridge.core.policy import Contract
from ferris_bridge.core.policy.contract import Action, ClipFormat, Motion
from ferris_bridge.core.terms import Reference, TermInputs
from ferris_bridge.diffsim import spatial
from ferris_bridge.diffsim.engine import Layout
from ferris_bridge.diffsim.joints import loop_delay_s
from ferris_bridge.diffsim.mechanism import Mechanism
from ferris_bridge.diffsim.spatial import vector
from ferris_bridge.diffsim.tracing import Scalar, Tensor
from ferris_bridge.importers.clips import read_clip
from ferris_bridge.importers.clips.embedding import EMBEDDED, FRAME_INPUT
from ferris_bridge.importers.clips.envelope import lies, low_spans
from ferris_bridge.importers.clips.mending import Mended, mend
from ferris_bridge.importers.clips.torso import waist_to
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.poses import Poses
from ferris_bridge.sim.shapes import shapes_of
from ferris_bridge.sim.soles import Ball
from ferris_bridge.tasks import costs as walking
from ferris_bridge.tasks import observations
from ferris_bridge.tasks.arms import usual_arms
from ferris_bridge.tasks.biped import leg_joints
from ferris_bridge.tasks.clearance import near_standing
from ferris_bridge.tasks.commands import CommandSpace
from ferris_bridge.tasks.contracts import RATE_HZ
from ferris_bridge.tasks.definition import Definition, Observed
from ferris_bridge.tasks.script import Script, Starts
from ferris_bridge.tasks.state import StepState
from ferris_bridge.tasks.symmetry import Mirror
from ferris_bridge.tasks.task import Cost, Origin, StepResult, Task
from ferris_bridge.tasks.track import costs
from ferris_bridge.tasks.track.balance import balance_gains
from ferris_bridge.tasks.track.costs import Comparison, TrackState
from ferris_bridge.tasks.track.features import Landmarks
from ferris_bridge.tasks.track.frames import Frames
from ferris_bridge.tasks.track.script import ClipScript

LONGEST_S = 1200.0
"""Of all clips together."""
_LEG_SCALE_RAD = 0.3
_UPPER_SCALE_RAD = 0.15
_DRIFT_MEMORY_S = 1.5  # a robot cannot sense that it has drifted, so that error fades
_UPSET_MEMORY_S = 0.6
_FOLLOWS_WITHIN_RAD = 0.25
# As shares of the standing height.
_UPSET = 0.08, 0.16  # of the capture point from the clip's
_NEAR_EACH_OTHER = 0.06
_NEAR_THE_GROUND = 0.06
_WEIGHTS: dict[Cost, float] = {
    costs.legs: 3.0,
    costs.other_joints: 8.0,
    costs.joint_speeds: 0.001,
    costs.tilt: 2.0,
    costs.heading: 1.5,
    costs.spin: 0.03,
    costs.bodies: 1.0,
    costs.height: 6.0,
    costs.velocity: 0.5,
    costs.balance: 3.0,
    costs.drift: 1.0,
    costs.foot_height: 12.0,
    costs.stepping: 60.0,
    costs.slip: 0.1,
    costs.impact: 5.0,
    costs.clearance: 180.0,
    costs.hard_stops: 400.0,
    walking.joint_limits: 2.0,
    walking.effort: 0.1,
    costs.strain: 0.3,
    costs.torque_change: 4.0,
    costs.action_change: 0.02,
    walking.action_jerk: 0.005,
}


class Track(Task):
    """The policy corrects a target that the clip gives, and sees how it differs from the clip."""

    costs = {cost.__name__: cost for cost in _WEIGHTS}
    discounts = {"shac": 0.97}
    fall_cost = 120.0
    widens_ranges = False
    timestep_s = 0.01
    actor_units = 192, 96

    opening_share: ClassVar[float] = 0.08
    """Of the episodes begin where the clip does."""
    torque_share: ClassVar[float | None] = None
    rises: ClassVar[bool] = False
    lies_down: ClassVar[bool] = False

    def __init__(
        self,
        model: RobotModel,
        definition: Definition,
        origin: Origin,
        contract: Contract | None = None,
    ) -> None:
        if model.robot.wheels:
            raise InputError(f"{model.robot.name} has wheels, whose speeds a clip's angles lack")
        if self.rises or self.lies_down:
            _require_hoist(model, definition)
        if contract:
            raise InputError("a policy that exists cannot be given a clip; train a new one")
        self.clips = self._mended(model, definition, origin)
        """By the names of their files."""
        assert definition.clip
        self.settle_steps = round((definition.clip.settle_s or 0.0) * RATE_HZ)
        if self.settle_steps and not self.rises:
            raise schema.KeyedError(["clip", "settle_s"], "is for get_up; remove it")
        self.parts = self._arranged([clip.poses for clip in self.clips.values()])
        joints = len(model.robot.joints)
        self._memory = Layout({"drift": 2, "upset": 1, "torque": joints, "torque_change": joints})
        self.memory_size = self._memory.size
        whole = Poses.joined(*self.parts)
        near_m = _NEAR_THE_GROUND * model.stand_height
        self._balls = whole.touching_balls(near_m) if lies(whole).any() else []
        super().__init__(model, definition, origin)

    @classmethod
    def defaults(cls, model: RobotModel | None = None) -> dict[str, Any]:
        return {
            "kind": "track",
            "clip": {"files": []},
            "observations": {
                "motion_attitude": {"scale": 4.0},
                "angular_velocity": {"scale": 0.5},
                "linear_velocity": {"scale": 1.5},
                "joint_offset": {"scale": 4.0},
                "joint_velocity": {"scale": 0.2},
                "last_action": {"scale": 0.5},
            },
            "history": 2,
            "costs": {cost.__name__: weight for cost, weight in _WEIGHTS.items()},
            "termination": {"tilt_rad": 0.8, "height_share": 0.72},
            "shoves": {"mps": [0.6, 1.4]},
        }

    @property
    def seconds(self) -> float:
        """Of all its clips."""
        return sum(map(len, self.parts)) / RATE_HZ

    @cached_property
    def balance_gains(self) -> Array:
        """For each frame, the matrix from the observed `frame` to figures of the balance."""

        def observe(rows: dict[str, Array], attitude: Array) -> Array:
            return self.io.observations["obs"].frame(self.on_clip(rows, attitude))

        return balance_gains(self.frames, observe)

    def notes(self) -> list[str]:
        return [note for clip in self.clips.values() for note in clip.notes]

    def ground_balls(self) -> list[Ball]:
        return self._balls

    def contract_of(self, frames: range) -> Contract:
        """Of a policy that plays only these."""
        poses = self.frames.poses[frames.start : frames.stop]
        return self.contract.model_copy(update={"motion": self._motion(poses)})

    def _mended(
        self, model: RobotModel, definition: Definition, origin: Origin
    ) -> dict[str, Mended]:
        if not (definition.clip and definition.clip.files):
            raise schema.KeyedError(["clip", "files"], "there is none to follow; give --clip FILE")
        clips = {}
        seconds = 0.0
        for entry in definition.clip.files:
            shared = definition.clip.model_dump(exclude={"files", "settle_s"})
            stated = ClipFormat.parse(
                shared | entry.model_dump(exclude={"file"}, exclude_none=True)
            )
            path = origin.clips[entry.file]
            clip = read_clip(path, model.robot, RATE_HZ, stated, key="clip")
            own_s = len(clip.joint_position) / RATE_HZ
            seconds += own_s
            with schema.in_file(path):
                if seconds > LONGEST_S:
                    raise InputError(
                        f"one policy learns at most {LONGEST_S:g} s of clips; check clip.rate_hz, "
                        "or choose a part with clip.start_s and clip.end_s"
                    )
                mended = mend(clip, model, self.rises, self.lies_down)
            played_s = len(mended.poses) / RATE_HZ
            length = f"it lasts {own_s:.1f} s, and {played_s:.1f} s as it is played"
            notes = *clip.notes, *(f"{path.name}: {note}" for note in (length, *mended.notes))
            clips[Path(entry.file).stem] = replace(mended, notes=notes)
        return clips

    def _arranged(self, clips: list[Poses]) -> list[Poses]:
        """Each begins where the one before has ended, so that they can be played in turn."""
        parts = clips[:1]
        for clip in clips[1:]:
            headings = rotations.heading(np.array([parts[-1].orientation[-1], clip.orientation[0]]))
            turn = rotations.multiply(headings[0], rotations.inverse(headings[1]))
            shift = parts[-1].position[-1] - rotations.rotate(turn, clip.position[0])
            parts.append(clip.moved(shift * [1.0, 1.0, 0.0], turn))
        return parts

    def _fit_to_robot(self, definition: Definition) -> Definition:
        for key in "commands", "gait", "symmetric", "arms":
            if getattr(definition, key):
                raise schema.KeyedError([key], f"has no effect on {definition.kind}; remove it")
        if definition.termination is None:
            raise schema.KeyedError(["termination"], "missing; a task with a clip needs it")
        self.commands = CommandSpace({}, {})
        usual = np.where(leg_joints(self.model), _LEG_SCALE_RAD, _UPPER_SCALE_RAD).tolist()
        scale = usual if definition.action_scale_rad is None else definition.action_scale_rad
        seen = self._on_the_ground(definition) if self._balls else self._without_arms(definition)
        return definition.model_copy(
            update={"action_scale_rad": scale, "symmetric": False, "observations": seen}
        )

    def _on_the_ground(self, definition: Definition) -> dict[str, Observed]:
        """The state estimator knows of no contact but the feet's."""
        terms = definition.observations.items()
        return {name: term for name, term in terms if (term.term or name) != "linear_velocity"}

    def _without_arms(self, definition: Definition) -> dict[str, Observed]:
        """No arm is ever held in training, so a hand that caught on a hip would upset the legs."""
        heeded = np.ones(len(self.model.robot.joints))
        heeded[usual_arms(self.model)] = 0.0
        return {
            name: term.model_copy(update={"scale": (term.scale * heeded).tolist()})
            if (term.term or name) in _OF_JOINTS and isinstance(term.scale, int | float)
            else term
            for name, term in definition.observations.items()
        }

    def _make_contract(self) -> Contract:
        scale = self.definition.action_scale_rad
        with schema.under("action_scale_rad"):
            schema.per_joint(scale, self.model.robot.joints, schema.positive)
        return self._usual_contract(
            Action(output="actions", scale=scale, torque_share=self.torque_share),
            default_pose=self.parts[0].joint_position[0].round(5).tolist(),
            motion=self._motion(Poses.joined(*self.parts)),
            commands=self.commands.velocity,
            delay_compensation=not self._balls,  # in the forecast only feet touch the ground
        )

    def _motion(self, poses: Poses) -> Motion:
        return Motion.parse(
            {
                "frames": len(poses),
                "frame_input": FRAME_INPUT,
                "outputs": EMBEDDED,
                "waist": waist_to(self.model.robot, None),
                "low": low_spans(poses, RATE_HZ),
            }
        )

    def _prepare(self) -> None:
        model = self.model
        landmarks = Landmarks(model, Mechanism(model, self._balls))
        self.frames = Frames(self.parts, landmarks, self.io)
        self.reference_size = self.frames.layout.size
        capsules = self.frames.poses[::2].capsules
        pairs = shapes_of(model).near_pairs(capsules, _NEAR_EACH_OTHER * model.stand_height)
        pairs = np.unique(np.vstack([pairs, near_standing(model)]), axis=0)
        self._comparison = Comparison(self.frames.layout, self._memory, landmarks, pairs)

    def _choose_mirrors(self) -> dict[str, Mirror]:
        state = self._sample(self._samples, 0)
        noise = 0.0 * observations.noise_spreads(self.io)
        sizes = {name: len(rows) for name, rows in self.observe(state, noise, noise[:0]).items()}
        sizes["action"] = len(self.contract.joints)
        return {name: Mirror.identity(size) for name, size in sizes.items()}

    def state(self, *parts: Any, **named: Any) -> TrackState:
        return TrackState(**vars(super().state(*parts, **named)), comparison=self._comparison)

    def script(self, count: int, rng: np.random.Generator) -> Script:
        return ClipScript(self.frames, count, rng, self.opening_share, self.settle_steps)

    def draw_starts(self, count: int, rng: np.random.Generator) -> Starts:
        return self.script(count, rng).restart(np.arange(count))

    def usual_reference(self) -> Array:
        return self.frames.table[0].astype(float)

    def act(
        self, output: Tensor, last_action: Tensor, position: Tensor, reference: Tensor
    ) -> tuple[Tensor, Tensor]:
        feedforward = self.frames.layout.split(reference)["feedforward"]
        return super().act(output + feedforward, last_action, position, reference)

    def remember(self, state: TrackState) -> Tensor:
        period_s = self.io.period_s
        before = state.remembered
        drift = before["drift"] * (1.0 - period_s / _DRIFT_MEMORY_S)
        begun = np.where(state.time_s > 1.5 * period_s, 1.0, 0.0)
        tipping = np.linalg.norm(state.in_heights(state.off["capture_point"]))
        upset = np.clip((tipping - _UPSET[0]) / (_UPSET[1] - _UPSET[0]), 0.0, 1.0)
        return self._memory.join(
            {
                "upset": np.maximum(before["upset"] - period_s / _UPSET_MEMORY_S, upset),
                "drift": drift + state.off["velocity"][:2] * period_s,
                "torque": state.joint_torque,
                "torque_change": (state.joint_torque - before["torque"]) * begun,
            }
        )

    def score(self, state: StepState) -> StepResult:
        """The termination is of the torso's tilt and height against the clip's."""
        assert isinstance(state, TrackState)
        assert self.definition.termination
        cos_tilt = state.own["attitude"][6:] @ state.clip["attitude"][6:]
        height_share = 1.0 - np.abs(state.in_heights(state.off["height"][0]))
        margin = self.definition.termination.margin(cos_tilt, height_share)
        return replace(super().score(state), margin=margin)

    def error(self, state: TrackState) -> Scalar:
        return np.sqrt(np.mean(state.off["joints"] ** 2))

    def succeeded(self, mean_error: Array, last_error: Array) -> Array:
        return mean_error < _FOLLOWS_WITHIN_RAD

    def observe(self, state: StepState, noise: Tensor, view_error: Tensor) -> dict[str, Tensor]:
        """Its `frame` is the contract's, less that of a robot which is exactly on the clip."""
        assert isinstance(state, TrackState)
        expected = self.frame(self.on_clip({k: rows[None] for k, rows in state.clip.items()}))
        exact = self.frame(self._term_inputs(state, 0.0 * noise)) - expected
        return {
            "frame": self.frame(self._term_inputs(state, noise)) - expected,
            "critic": vector(exact, self._hidden(state), state.clip["cues"]),
        }

    def on_clip(self, rows: dict[str, Tensor], attitude: Array | None = None) -> TermInputs:
        """What the terms read on robots that are exactly at these frames.

        `attitude` is from the clip's torso to theirs, if those differ.
        """
        example = self.io.example
        count = len(rows["joints"])
        sensors = Sensors(
            position=rows["joints"],
            velocity=rows["joint_speeds"],
            effort=0.0 * rows["joints"],
            orientation=rows["orientation"],
            angular_velocity=rows["gyro"],
            acceleration=np.zeros((count, 3)),
            linear_velocity=rows["own_velocity"],
        )
        clip = np.concatenate([rows["joints"], rows["joint_speeds"]], -1)
        if attitude is None:
            attitude = np.tile(np.eye(3), (count, 1, 1))
        return replace(
            example,
            sensors=sensors,
            position=sensors.position,
            velocity=sensors.velocity,
            command=np.zeros((count, 3)),
            last_action=rows["last_feedforward"],
            time_s=np.zeros((count, 1)),
            reference=Reference(clip, attitude, np.zeros((count, 1))),
        )

    def check_traceable(self) -> None:
        for term in self._terms.values():
            if term.term not in _TERMS:
                raise InputError(
                    f"the observation {term.term}: a clip's policy can read {', '.join(_TERMS)}"
                )

    def _term_inputs(self, state: TrackState, noise: Tensor) -> TermInputs:
        own, wanted = (each["attitude"].reshape(3, 3) for each in (state.own, state.clip))
        attitude = own.T @ wanted
        attitude = attitude - spatial.skew(noise[:3]) @ attitude
        clip = vector(state.clip["joints"], state.clip["joint_speeds"])
        reference = Reference(clip[None], attitude[None], np.zeros((1, 1)))
        return observations.term_inputs(state, noise, reference)

    def _hidden(self, state: TrackState) -> Tensor:
        """What only the critic knows, scaled to about 1."""
        off = state.off
        axes = state.clip["attitude"].reshape(3, 3)
        world = state.world
        return vector(
            state.remembered["drift"] @ axes[:2] * 8.0,
            state.in_heights(off["capture_point"]) @ axes[:2] * 10.0,
            off["velocity"] @ axes * 3.0,
            state.in_heights(vector(off["height"], off["sole_heights"])) * 15.0,
            state.in_heights(off["bodies"][: 3 * len(off["sole_heights"])]) * 8.0,
            state.upset,
            off["spin"] * 0.5,
            world["friction"] - 0.8,
            world["payload_kg"] * 10.0 / self.model.mass,
            loop_delay_s(world) * 100.0,
        )


def _require_hoist(model: RobotModel, definition: Definition) -> None:
    robot = model.robot
    if not robot.hoist:
        raise InputError(f"{definition.kind}: by a clip it is for a biped; {robot.name} can `sit`")
    if not robot.policy_path:
        raise InputError(f"{robot.path}: policy: missing; train the robot to walk first")


_OF_JOINTS = "joint_offset", "joint_position", "joint_velocity"
_TERMS = (
    "motion_attitude",
    "gravity",
    "angular_velocity",
    "linear_velocity",
    *_OF_JOINTS,
    "last_action",
)


class BipedTrack(Track):
    @classmethod
    def defaults(cls, model: RobotModel | None = None) -> dict[str, Any]:
        return super().defaults(model) | {"shoves": {"mps": [0.65, 1.0]}}

    @classmethod
    def default_ranges(cls) -> str:
        return "biped_ranges"
