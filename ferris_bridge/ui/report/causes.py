"""The four causes of shaking. None needs a healthy run to compare with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.core.config.policies import DEFAULT
from ferris_bridge.identify.changes.change import NOISE, Change
from ferris_bridge.logs.noise import NOISY
from ferris_bridge.ui.report.measures import Measures
from ferris_bridge.ui.report.recording import ReportInput

LONG_DELAY_MS = 30.0  # three times the round trip in real Go2 logs
_NEAR_TOLERANCE = 0.8  # where the shield starts to warn
LEAST_DAMPING_RATIO = 0.12
LEAST_DAMPING_SHARE = 0.5
MOST_SATURATION = 0.1
_SENSORS = {
    "velocity": ("The speed of {0}", "rad/s"),
    "position": ("The angle of {0}", "rad"),
    "angular_velocity": ("The gyro", "rad/s"),
    "orientation": ("The IMU's orientation", "rad"),
}
_KEYS = {
    "delay": ("action_delay_ms", "sensor_delay_ms"),
    "damping": ("kd_scale",),
    "noise": (NOISE,),
}
_SAME_ONSET_S = 2.0
_LAG_CHANGE_S = 0.015
_LASTING_WINDOWS, _LASTING_SHARE = 3, 0.3
# Of the short windows before a fault. No fall causes delay, but most end in saturation.
_LEAD_UP_WINDOWS = {"delay": 1, "damping": 2, "noise": 2, "saturation": 5}

CAUSES = {
    "delay": (
        "Too much delay",
        "The policy acts on old readings and overshoots. Find the slow segment, which a live run's "
        "summary names, or train with this much delay.",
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
    """Whether a recording shows one cause of shaking."""

    found: bool | None
    """None if the log does not tell."""
    evidence: str
    since_s: float | None = None
    briefly: str = ""
    """The evidence of a few windows before a fault, if they are too few."""
    joints: tuple[str, ...] = ()
    is_step: bool = False
    """Whether the evidence tells when it began."""


def delay_limit_ms(recording: ReportInput, *policies: str) -> float:
    """The lowest of these policies', or else of all that walked."""
    names = policies or recording.walkers() or [DEFAULT]
    tolerated = min(recording.tolerated_delays_ms.get(name) or np.inf for name in names)
    return min(LONG_DELAY_MS, _NEAR_TOLERANCE * tolerated)


def delays_ms(measures: Measures) -> Array:
    """The longest of the shield's figure, the log's own round trip, and the drives' lag."""
    return 1e3 * np.fmax.reduce([measures.get(name) for name in ("delay", "round_trip", "lag")])


def damping_shares(measures: Measures) -> Array:
    """Unknown at a drive's limit, and around a change of the lag, for which damping makes up."""
    lags = np.pad(measures.get("lag")[:, 0], 2, constant_values=np.nan)
    near = np.array([lags[start : start + len(measures.time)] for start in range(5)])
    changing = np.fmax.reduce(near) - np.fmin.reduce(near) > _LAG_CHANGE_S
    unknown = changing[:, None] | (measures.get("saturation") > MOST_SATURATION / 2)
    return np.where(unknown, np.nan, measures.get("damping") / measures.get("stiffness"))


def lasting(measures: Measures, bad: Array, known: Array) -> bool:
    """For several seconds on end, or for much of the walk; a stumble is neither."""
    if bad.sum() < min(2, len(bad) - 1):
        return False
    if (among := known & measures.walking).any() and bad[among].mean() >= _LASTING_SHARE:
        return True
    run = np.convolve(bad[known], np.ones(_LASTING_WINDOWS), "full").max(initial=0)
    return bool(run >= _LASTING_WINDOWS or bad[known].mean() >= _LASTING_SHARE)


def _judge(
    recording: ReportInput,
    measures: Measures,
    values: Array,
    limit: float,
    words: str,
    below: bool,
    least_windows: int | None,
) -> Verdict | None:
    """`words` takes the worst column's joint, its usual value and the limit.

    Without `least_windows`, it has to last.
    """
    signed = -values if below else values
    worst = np.fmax.reduce(signed, axis=1)
    known, bad = ~np.isnan(worst), worst > (-limit if below else limit)
    if not known.any():
        return None

    def worst_of(rows: Array) -> tuple[int, str]:
        column, joints = int(np.nanargmax(np.nanmedian(signed[rows], 0))), recording.robot.joints
        return column, joints[column] if values.shape[1] == len(joints) else ""

    def evidence(rows: Array) -> str:
        column, joint = worst_of(rows)
        return words.format(joint, np.nanmedian(values[rows, column]), limit)

    if lasting(measures, bad, known) if least_windows is None else bad.sum() >= least_windows:
        # It began with the first bad window that another follows, and not with a stray one.
        pairs = np.flatnonzero(bad[known][:-1] & bad[known][1:])
        first = pairs[0] if len(pairs) else bad[known].argmax()
        since_s = float(measures.time[known][first])
        if not (first or least_windows):
            since_s = min(since_s, recording.walk_begins_s())
        return Verdict(True, evidence(bad), since_s, joints=tuple(filter(None, worst_of(bad)[1:])))
    rows = known & measures.walking if (known & measures.walking).any() else known
    return Verdict(
        False, evidence(rows), None, evidence(bad) if least_windows and bad.any() else ""
    )


def _gravest(verdicts: list[Verdict | None]) -> Verdict:
    judged = [verdict for verdict in verdicts if verdict]
    if found := [verdict for verdict in judged if verdict.found]:
        evidence = " ".join(verdict.evidence for verdict in found)
        since_s = min(verdict.since_s or 0.0 for verdict in found)
        joints = dict.fromkeys(joint for verdict in found for joint in verdict.joints)
        return Verdict(True, evidence, since_s, joints=tuple(joints))
    return judged[0] if judged else Verdict(None, "")


def judge_causes(
    recording: ReportInput, measures: Measures, lead_up: bool = False
) -> dict[str, Verdict]:
    """`lead_up` is for the seconds before a fault, in which a cause need not last."""

    def judge(
        cause: str, values: Array, limit: float, words: str, below: bool = False
    ) -> Verdict | None:
        least = _LEAD_UP_WINDOWS[cause] if lead_up else None
        return _judge(recording, measures, values, limit, words, below, least)

    def judge_delay(policy: str) -> Verdict | None:
        tolerated = recording.tolerated_delays_ms.get(policy)
        whose = "The policy's contract" if policy == DEFAULT else f"The contract of {policy}"
        return judge(
            "delay",
            np.where((running == policy)[:, None], delays_ms(measures), np.nan),
            delay_limit_ms(recording, policy),
            "The delay is {1:.0f} ms; more than {2:.0f} is too long."
            + (f" {whose} tolerates {tolerated:g}." if tolerated else ""),
        )

    running = recording.log.policy_at(measures.time)
    delay = _gravest(list(map(judge_delay, dict.fromkeys(running.tolist()))))
    noise = _gravest(
        [
            judge(
                "noise",
                measures.get(f"noise_{name}"),
                NOISY[name],
                f"{sensor} has a noise of {{1:.2g}} {unit}; more than {{2:g}} is noisy.",
            )
            for name, (sensor, unit) in _SENSORS.items()
        ],
    )
    ratio = judge(
        "damping",
        measures.get("damping_ratio"),
        LEAST_DAMPING_RATIO,
        "The gains give {0} a damping ratio of {1:.2f}; less than {2:g} rings.",
        below=True,
    )
    share = judge(
        "damping",
        damping_shares(measures),
        LEAST_DAMPING_SHARE,
        "The drive of {0} gives {1:.0%} of the damping that it is asked for.",
        below=True,
    )
    # The fit understates damping that is small, or whose speed is noisy.
    doubtful = noise.found or (ratio and ratio.found)
    saturation = judge(
        "saturation",
        measures.get("saturation"),
        MOST_SATURATION,
        "{0} is short of torque {1:.0%} of the time; more than {2:.0%} is too often.",
    )
    return {
        "delay": delay,
        "damping": _gravest([ratio, None if doubtful else share]),
        "noise": noise,
        "saturation": _gravest([saturation]),
    }


def with_changes(
    cause: str, verdict: Verdict, changes: Sequence[Change], recording: ReportInput
) -> Verdict:
    """A step tells exactly when a cause began, and shows one that had no time to last."""
    limits = {"delay": delay_limit_ms(recording), "damping": LEAST_DAMPING_SHARE, "noise": 1.0}
    steps = [change for change in changes if change.key in _KEYS.get(cause, ()) and change.harms]
    grave = [s for s in steps if (s.after - limits[cause]) * (s.after - s.before) > 0]
    since_s = verdict.since_s or 0.0
    if verdict.found:
        near = grave or [step for step in steps if step.at_s > since_s - _SAME_ONSET_S]
        near = [step for step in near if step.at_s < since_s + _SAME_ONSET_S]
    else:
        near = grave
    if not near:
        return verdict
    if cause == "noise" and verdict.found:
        return replace(verdict, since_s=near[0].at_s)
    evidence = f"{verdict.evidence} " * bool(verdict.found) + near[0].describe(recording.robot)
    return Verdict(True, evidence, near[0].at_s, joints=near[0].joints, is_step=True)


def with_compensation(verdict: Verdict, recording: ReportInput) -> Verdict:
    """Of the delay: says whether the policy was shown a forecast meanwhile."""
    log = recording.log
    if not (verdict.found and log.shield):
        return verdict
    walk_end_s = max((end for _, end in recording.spans("walk")), default=np.inf)
    spans = [span for span in log.shield_spans("delay_compensated") if span[0] < walk_end_s]
    words = "It was not compensated."
    if spans:
        words = f"It was compensated from {spans[0][0]:.1f} s on"
        words += (
            f", but not after {spans[-1][1]:.1f} s." if spans[-1][1] < walk_end_s - 0.5 else "."
        )
    return replace(verdict, evidence=f"{verdict.evidence} {words}")


def with_lead_up(whole: Verdict, before: Verdict, fault: str) -> Verdict:
    """What the seconds before `fault` show counts, however well the rest of the recording went."""
    if before.found and whole.found:
        return replace(whole, since_s=min(whole.since_s or 0.0, before.since_s or 0.0))
    if before.found or (whole.found is None and before.found is not None):
        return replace(before, evidence=f"Before {fault}: {before.evidence}")
    if before.briefly and not whole.found and not whole.briefly:
        brief = f"Just before {fault}, too briefly to tell cause from effect: {before.briefly}"
        return replace(whole, evidence=f"{whole.evidence} {brief}", briefly=before.briefly)
    return whole
