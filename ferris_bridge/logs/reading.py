"""One way in for every kind of recording, with the checks for what is wrong or missing in it."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ferris_bridge.core import Array, InputError, Robot
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.logs.bags.bag import Bag, files_in, is_bag
from ferris_bridge.logs.bags.bag_log import BagReader
from ferris_bridge.logs.fault_folder import find_fault_folder
from ferris_bridge.logs.log import Log, Signal, with_plain_targets
from ferris_bridge.logs.options import ReadOptions
from ferris_bridge.logs.recorder.setup_files import Recording, choose_robot
from ferris_bridge.logs.repeats import without_repeats
from ferris_bridge.logs.tables.table_log import read_table_log

_SAMPLES = 20_000  # enough to judge by, and no copy of a long log
_BEYOND_SHARE = 0.1
_DEGREES_RATIO = 20.0  # well towards 57.3
_HINT = "give --degrees, or in a table add [deg] to the columns' names"


def read_log(
    path: str | Path,
    robot: Robot | None = None,
    *,
    topics: Mapping[str, str] | None = None,
    degrees: bool = False,
    columns: Mapping[str, str] | None = None,
    joint_order: str | None = None,
    rate_hz: float | None = None,
    kp: str | None = None,
    kd: str | None = None,
) -> Log:
    """A bag, a CSV table or a fault's folder. With `robot`, the joints are its own, in its order.

    `ReadOptions` describes the other arguments.
    """
    path = Path(path).expanduser()
    options = ReadOptions(topics or {}, degrees, columns or {}, joint_order, rate_hz, kp, kd)
    return _read(path, robot, options, open_bag(path))


def _read(path: Path, robot: Robot | None, options: ReadOptions, bag: Bag | None) -> Log:
    if options.rate_hz is not None and not 0 < options.rate_hz < np.inf:
        raise InputError(f"--rate: expected a number above 0, found {options.rate_hz}")
    if bag:
        log = BagReader(bag, robot, options).log
        if options.columns:
            log.notes.append("a bag has no columns, so --column is not used")
    elif fault := find_fault_folder(path):
        log = fault.log(robot)
    else:
        log = read_table_log(path, robot, options)
    fill_gains(log, options)
    check(log, robot)
    return log


def read_for_analysis(path: Path, robot: Robot, options: ReadOptions, bag: Bag | None) -> Log:
    """As a report or a fit takes it: with plain targets, and each reading once.

    In a bag of this package, times count from the start of the walk, as in `ferris run`.
    """
    log = without_repeats(with_plain_targets(_read(path.expanduser(), robot, options, bag), robot))
    if bag and bag.recording and any(mode == "walk" for _, mode in log.modes):
        return log.counted_from((bag.origin_ns(options.topics) - log.start_ns) * 1e-9)
    return log


def holds_a_log(path: Path) -> bool:
    """False for a folder that can only hold others."""
    return not path.is_dir() or bool(find_fault_folder(path) or files_in(path))


def open_bag(path: Path) -> Bag | None:
    """None for any other kind of recording."""
    return Bag(path) if not find_fault_folder(path) and is_bag(path) else None


def find_robot(name: str | None, path: Path, recording: Recording | None) -> Robot:
    """The one that the user names, and otherwise the one that the bag or the fault is from."""
    if not name and (fault := find_fault_folder(path)):
        return fault.robot()
    return choose_robot(name, recording, path)


def fill_gains(log: Log, options: ReadOptions) -> None:
    """A log's own gains stay."""
    for gain, text in ("kp", options.kp), ("kd", options.kd):
        if text is None:
            continue
        try:
            values = np.array([float(part) for part in str(text).split(",")])
        except ValueError:
            values = np.array([])
        start, count = log.need("position").time[:1], len(log.joints)
        if len(values) not in (1, count) or not (np.isfinite(values) & (values >= 0)).all():
            raise InputError(
                f"--{gain}: expected a number of 0 or more, or {count} of them with "
                f"commas between, found {text!r}"
            )
        if gain in log.signals:
            log.notes.append(f"it has its own {gain}, so --{gain} is not used")
        else:
            log.signals[gain] = Signal(start, values * np.ones((1, count)))


def check(log: Log, robot: Robot | None) -> None:
    """Adds notes, and raises InputError for what would otherwise be misread."""
    signals = log.signals
    if "position" in signals:
        _check_degrees(log, robot)
    for name in ("position", "angular_velocity"):
        if name in signals and len(gaps := signals[name].gaps()):
            time = signals[name].time
            lengths = time[gaps + 1] - time[gaps]
            log.notes.append(
                f"{name} has {len(gaps)} gap{'s' * (len(gaps) > 1)}; the longest is "
                f"{lengths.max() * 1e3:.0f} ms, at {time[gaps[lengths.argmax()]]:.3f} s"
            )
    for name, signal in signals.items():
        if name != "target" and len(rows := np.flatnonzero(~np.isfinite(signal.values.sum(-1)))):
            log.notes.append(
                f"{name} lacks a finite value in {len(rows)} of its samples, "
                f"first at {signal.time[rows[0]]:.3f} s"
            )
    for at, mode in log.modes:
        if mode.upper() not in Mode.__members__:
            log.notes.append(f"the mode {mode[:40]!r} at {at:.3f} s is unknown, and is not walking")
            break
    if "target" in signals and (missing := [g for g in ("kp", "kd") if g not in signals]):
        log.notes.append(
            f"there are targets, but the gains are missing: no {' or '.join(missing)}; "
            f"give {' and '.join(f'--{gain}' for gain in missing)}"
        )


def _spread(values: Array) -> Array:
    sample = np.abs(values[:: 1 + len(values) // _SAMPLES])
    return sample[np.isfinite(sample).all(-1)]


def _check_degrees(log: Log, robot: Robot | None) -> None:
    position, widest = log.signals["position"], 2 * np.pi
    if robot:
        widest = max(widest, 1.0 + np.abs(robot.limits.pose_range).max())
    angled = ~robot.limits.wheels if robot else slice(None)
    angles = _spread(position.values[:, angled])
    if not len(angles):
        return
    if (angles.max(-1) > widest).mean() > _BEYOND_SHARE:
        warning = f"the joint angles reach {angles.max():.4g}, which looks like degrees; {_HINT}"
        if robot:
            raise InputError(f"{log.path}: {warning}")
        log.notes.append(warning)  # a joint may turn without end
    elif "target" in log.signals and len(targets := _spread(log.need("target").values[:, angled])):
        usual = np.median(targets.max(-1))
        if usual > max(widest, _DEGREES_RATIO * np.median(angles.max(-1))):
            raise InputError(
                f"{log.path}: the targets look like degrees and the angles like radians; "
                "in a table add [deg] to the targets' names"
            )
    if (
        "velocity" in log.signals
        and _speed_ratio(position, log.signals["velocity"]) > _DEGREES_RATIO
    ):
        raise InputError(
            f"{log.path}: the joint speeds look like degrees a second and the angles like radians; "
            "in a table add [deg/s] to the speeds' names"
        )


def _speed_ratio(position: Signal, velocity: Signal) -> float:
    """Reported speed over the angle's slope; 1 where the two do not go together."""
    rows = np.arange(0, len(position.time) - 1, 1 + len(position.time) // _SAMPLES)
    step = (position.values[rows + 1] - position.values[rows]).astype(float)
    travel = velocity.at(position.time[rows + 1]) * np.diff(position.time)[rows, None]
    good = np.isfinite(step + travel)
    step, travel = step[good], travel[good]
    shared = step @ travel
    together = len(step) > 100 and shared > 0.5 * np.linalg.norm(step) * np.linalg.norm(travel)
    return float(shared / (step @ step)) if together else 1.0
