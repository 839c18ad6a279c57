"""What the student sees and does."""

import numpy as np

from ferris_bridge.core import Array, Mask, Robot
from ferris_bridge.core.policy import Contract
from ferris_bridge.core.policy.contract import Action, Commands, History, Input, Latent, Term
from ferris_bridge.sim.model import RobotModel, read_legs

RATE_HZ = 50.0
HISTORY = 10
RECENT_FRAMES = 2
"""What the actor sees of the history; the estimator sees all."""
VIEW_INPUT = "scan"
STILL_BELOW = 0.05
ACTION_SCALE_RAD = 0.3
_UPPER_BODY_SCALE_RAD = 0.1
COMMANDS = Commands(vx=(-1.2, 1.2), vy=(-0.6, 0.6), wz=(-1.3, 1.3))
_BIPED_COMMANDS = Commands(vx=(-1.0, 1.0), vy=(-0.5, 0.5), wz=(-1.0, 1.0))
_STILL_SHARE = 0.1


def is_biped(model: RobotModel) -> bool:
    return len(model.feet) == 2


def leg_joints(model: RobotModel) -> Mask:
    return np.isin(range(len(model.robot.joints)), np.concatenate(read_legs(model).chains()))


def commands_of(model: RobotModel) -> Commands:
    return _BIPED_COMMANDS if is_biped(model) else COMMANDS


def draw_commands(count: int, rng: np.random.Generator, ranges: Commands = COMMANDS) -> Array:
    """To train with. Some leave out an axis, and some are zero."""
    low, high = np.array([ranges.vx, ranges.vy, ranges.wz]).T
    command = rng.uniform(low, high, (count, 3)) * (rng.random((count, 3)) < [0.9, 0.7, 0.7])
    return command * (rng.random((count, 1)) > _STILL_SHARE)


def gait_period_s(model: RobotModel, slower: float = 1.0) -> float:
    """Scales as a pendulum of the leg's length does; each half is a whole number of steps."""
    period = 2.4 * slower * np.sqrt(model.stand_height / 9.81)
    return round(period * RATE_HZ / 2) * 2 / RATE_HZ


def _slow_estimates(model: RobotModel) -> list[int]:
    """Among `privileged_terms`: base height; friction, load, centre of mass and delay; damping."""
    height = 3 + 2 * len(model.feet)
    return [height, *range(height + 3, height + 9), height + 9 + len(model.robot.joints)]


def allowed_targets(robot: Robot) -> list[list[float]]:
    """The shield passes no target beyond these, so a student must not come to rely on one."""
    margin, limits = robot.safety.joint_margin_rad, robot.limits
    return list(np.stack([limits.lower + margin, limits.upper - margin], -1).round(5).tolist())


def student_contract(model: RobotModel, period_s: float | None = None) -> Contract:
    robot = model.robot
    clock = {"period_s": period_s or gait_period_s(model), "zero_below": STILL_BELOW}
    terms = [
        Term(term="angular_velocity", scale=0.5),
        Term(term="gravity", scale=[4.0, 4.0, 1.0]),
        Term(term="command", scale=[2.0, 2.0, 1.5]),
        Term(term="joint_offset", scale=3.0),
        Term(term="joint_velocity", scale=0.15),
        Term(term="last_action", scale=0.7),
        Term(term="gait_clock", params=clock),
    ]
    scale: float | list[float] = ACTION_SCALE_RAD
    if is_biped(model):
        # To catch a push while it stands it must step, and so needs a clock that never stops.
        terms.append(Term(term="gait_clock", params={"period_s": clock["period_s"]}))
        scale = np.where(leg_joints(model), ACTION_SCALE_RAD, _UPPER_BODY_SCALE_RAD).tolist()
    allowed = allowed_targets(robot)
    history = History(length=HISTORY, layout="by_frame", order="newest_first", fill="copies")
    return Contract(
        robot=robot.name,
        rate_hz=RATE_HZ,
        joints=list(robot.joints),
        default_pose=robot.stand_pose.tolist(),
        kp=robot.walk_gains.kp.tolist(),
        kd=robot.walk_gains.kd.tolist(),
        commands=commands_of(model),
        inputs={"obs": Input(terms=terms, history=history)},
        action=Action(output="actions", scale=scale, clip=[-6, 6], target_clip=allowed),
        latent=Latent(output="estimate", elements=_slow_estimates(model)),
    )


def teacher_contract(student: Contract) -> Contract:
    return student.model_copy(update={"privileged_input": "privileged", "latent": None})
