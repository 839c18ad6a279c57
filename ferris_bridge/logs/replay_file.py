"""Finds the robot, the policy and the steps for the replay of a file."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core.policy import Policy
from ferris_bridge.core.shield import PERIOD_S
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.bag import Bag, is_bag
from ferris_bridge.logs.bag_log import BagReader
from ferris_bridge.logs.checks import check
from ferris_bridge.logs.reading import read_log
from ferris_bridge.logs.replay import replay
from ferris_bridge.logs.replay_input import recorded_steps, sampled_steps
from ferris_bridge.logs.setup_files import choose_robot

_SAME_RATE = 0.1


def replay_file(
    path: Path,
    robot_name: str | None = None,
    policy_path: str | Path | None = None,
    topics: Mapping[str, str] | None = None,
    degrees: bool = False,
    advance: Callable[[float], None] = lambda share: None,
) -> dict[str, Any]:
    """The robot and the policy default to those that a bag of this package holds."""
    bag = Bag(path) if is_bag(path) else None
    recording = bag.recording if bag else None
    robot = choose_robot(robot_name, recording, path)
    own_policy, policy_path = (
        not policy_path,
        policy_path or (recording.policy if recording else None),
    )
    policy = Policy(open_policy(policy_path, robot), robot) if policy_path else None
    period_s = policy.io.period_s if policy else PERIOD_S
    if bag is None:
        log = read_log(path, robot, topics=topics, degrees=degrees)
        return replay(sampled_steps(log, period_s), log, robot, policy, advance)

    if policy and any(topic.endswith("/policy/steps") for topic in bag.channels):
        fast = "joint_states", "imu/data", "odom"
        reader = BagReader(bag, robot, topics, skip=fast)
        steps, log = reader.steps, reader.log
        periods = np.diff(steps.now) if steps else np.zeros(0)
        if steps and len(periods) and abs(np.median(periods) / period_s - 1) < _SAME_RATE:
            given = recorded_steps(log, steps, reader.step_times, reader.target_stamps_ns)
            if own_policy and reader.tunings:
                policy = Policy(policy.source, robot, tunable=True)
                given = replace(given, tunings=reader.tunings)
            return replay(given, log, robot, policy, advance)
        bag = Bag(path)
    log = BagReader(bag, robot, topics, degrees).log
    check(log, robot)
    return replay(sampled_steps(log, period_s), log, robot, policy, advance)
