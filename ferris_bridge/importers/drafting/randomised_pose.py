"""A default pose that an exporter took from one robot, after training had varied each robot's."""

from collections.abc import Iterator, Sequence

from ferris_bridge.core import InputError
from ferris_bridge.importers.drafting.export import Draft, Export
from ferris_bridge.importers.drafting.readings import Reading, rounding_of
from ferris_bridge.importers.joints import ByJoint


def take_nominal_pose(readings: Sequence[Reading], export: Export) -> None:
    """Gives each file the pose of env.yaml, if its own is within what that run's event can give."""
    env = next((reading for reading in readings if "pose_noise" in reading.draft), None)
    if env is None:
        return
    noise, nominal = env.draft.pop("pose_noise"), env.draft.get("default_pose", {})
    for reading in (reading for reading in readings if reading is not env):
        for key, pose in _poses(reading.draft, env.draft):
            if export.settled(key):
                continue
            for joint in (
                joint for joint in pose if nominal.get(joint, pose[joint]) != pose[joint]
            ):
                low, high = _reach(nominal[joint], *noise)
                slack = rounding_of(pose[joint])
                if not low - slack <= pose[joint] <= high + slack:
                    raise InputError(
                        f"the export's files disagree: {key}: {reading.file} gives {pose[joint]:g} "
                        f"at {joint}, but {env.file} gives {nominal[joint]:g}, and its event only "
                        f"{low:g} to {high:g}. Use the files of one run, or --set {key}=..."
                    )
                export.note(
                    f"training varied each robot's default pose, and {reading.file} may hold one "
                    f"robot's; that of {env.file} is used"
                )
                pose[joint] = nominal[joint]


def _poses(draft: Draft, env: Draft) -> Iterator[tuple[str, ByJoint]]:
    yield "default_pose", draft.get("default_pose", ByJoint())
    if env.get("action", {}).get("offset") == env.get("default_pose"):
        yield "action.offset", draft.get("action", {}).get("offset", ByJoint())


def _reach(angle: float, operation: str, least: float, most: float) -> list[float]:
    return sorted(
        [angle + least, angle + most] if operation == "add" else [angle * least, angle * most]
    )
