"""Why does it shake? Each cause is measured by itself, so none needs a healthy run to compare."""

from dataclasses import dataclass

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.ui.report.measures import Measures
from ferris_bridge.ui.report.subject import Subject

LONG_DELAY_MS = 30.0  # three times the round trip in real Go2 logs
_NEAR_TOLERANCE = 0.8  # where the shield starts to warn
LEAST_DAMPING_RATIO = 0.12
LEAST_DAMPING_SHARE = 0.5
MOST_SATURATION = 0.1
# Five times the simulator's nominal noise.
NOISES = {
    "velocity": (0.5, "The speed of {0}", "rad/s"),
    "position": (0.005, "The angle of {0}", "rad"),
    "angular_velocity": (0.1, "The gyro", "rad/s"),
    "orientation": (0.015, "The IMU's orientation", "rad"),
}
_LASTING_WINDOWS, _LASTING_SHARE = 3, 0.3

CAUSES = {
    "delay": (
        "Too much delay",
        "The policy acts on old readings and overshoots. Find the slow segment in the summary of "
        "ferris run, or train with this much delay.",
    ),
    "damping": (
        "Too little damping",
        "The joints ring after each change of target. Compare kd with the one that the policy was "
        "trained with, and check how the driver scales it.",
    ),
    "noise": (
        "A noisy sensor",
        "The policy and the PD law turn noise into torque. Check the sensor's mounting, wiring "
        "and filter, or train with this much noise.",
    ),
    "saturation": (
        "Saturation",
        "The motors cannot give what is asked. Lower the speed or the load, check the torque "
        "limits, or train with these limits.",
    ),
}
"""In the order of blame: each of the first three can drive the motors into saturation."""


@dataclass(frozen=True)
class Verdict:
    found: bool | None
    """None if the log does not tell."""
    evidence: str
    since_s: float | None = None


def delay_limit_ms(subject: Subject) -> float:
    return min(LONG_DELAY_MS, _NEAR_TOLERANCE * (subject.tolerated_delay_ms or np.inf))


def delays_ms(measures: Measures) -> Array:
    """The shield's figure, or the drives' lag, which is a part of it, if that is more."""
    return 1e3 * np.fmax(measures.get("delay"), measures.get("lag"))


def lasting(measures: Measures, bad: Array, known: Array) -> bool:
    """For several seconds on end, or for much of the walk; a stumble is neither."""
    if (among := known & measures.walking).any() and bad[among].mean() >= _LASTING_SHARE:
        return True
    run = np.convolve(bad[known], np.ones(_LASTING_WINDOWS), "full").max(initial=0)
    return bool(run >= _LASTING_WINDOWS or bad[known].mean() >= _LASTING_SHARE)


def _judge(
    subject: Subject,
    measures: Measures,
    values: Array,
    limit: float,
    words: str,
    below: bool = False,
) -> Verdict | None:
    """`words` takes the worst column's joint, its usual value and the limit."""
    signed = -values if below else values
    worst = np.fmax.reduce(signed, axis=1)
    known, bad = ~np.isnan(worst), worst > (-limit if below else limit)
    if not known.any():
        return None
    found = lasting(measures, bad, known)
    rows = bad if found else known & measures.walking if (known & measures.walking).any() else known
    column = int(np.nanargmax(np.nanmedian(signed[rows], 0)))
    joint = subject.robot.joints[column] if values.shape[1] == len(subject.robot.joints) else ""
    evidence = words.format(joint, np.nanmedian(values[rows, column]), limit)
    return Verdict(found, evidence, float(measures.time[bad][0]) if found else None)


def _gravest(verdicts: list[Verdict | None], needs: str) -> Verdict:
    judged = [verdict for verdict in verdicts if verdict]
    if not judged:
        return Verdict(None, f"This needs {needs}.")
    found = [verdict for verdict in judged if verdict.found]
    evidence = " ".join(verdict.evidence for verdict in found or judged[:1])
    return Verdict(bool(found), evidence, min((v.since_s or 0.0 for v in found), default=None))


def judge_causes(subject: Subject, measures: Measures) -> dict[str, Verdict]:
    def judge(values: Array, limit: float, words: str, below: bool = False) -> Verdict | None:
        return _judge(subject, measures, values, limit, words, below)

    tolerated = subject.tolerated_delay_ms
    delay = judge(
        delays_ms(measures),
        delay_limit_ms(subject),
        "The delay is {1:.0f} ms; more than {2:.0f} is too long."
        + (f" The policy's contract tolerates {tolerated:g}." if tolerated else ""),
    )
    noise = _gravest(
        [
            judge(
                measures.get(f"noise_{name}"),
                limit,
                f"{sensor} has a noise of {{1:.2g}} {unit}; more than {{2:g}} is noisy.",
            )
            for name, (limit, sensor, unit) in NOISES.items()
        ],
        "readings at 200 Hz or more",
    )
    ratio = judge(
        measures.get("damping_ratio"),
        LEAST_DAMPING_RATIO,
        "The gains give {0} a damping ratio of {1:.2f}; less than {2:g} rings.",
        below=True,
    )
    share = judge(
        measures.get("damping") / measures.get("stiffness"),
        LEAST_DAMPING_SHARE,
        "The drive of {0} gives {1:.0%} of the damping that it is asked for.",
        below=True,
    )
    # The fit understates damping that is small, or whose speed is noisy.
    doubtful = noise.found or (ratio and ratio.found)
    saturation = judge(
        measures.get("saturation"),
        MOST_SATURATION,
        "{0} is short of torque {1:.0%} of the time; more than {2:.0%} is too often.",
    )
    drives = "targets, gains, joint speeds and efforts"
    return {
        "delay": _gravest([delay], f"{drives} at 100 Hz or more"),
        "damping": _gravest([ratio, None if doubtful else share], "targets and gains"),
        "noise": noise,
        "saturation": _gravest([saturation], drives),
    }
