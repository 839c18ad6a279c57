"""Opens the training checkpoints of release 0.1."""

from dataclasses import replace
from typing import Any

from ferris_bridge.core import Values, World
from ferris_bridge.core.world import CONTACT_KEYS, PARAMETERS, RESIDUAL_KEYS


def upgrade_plan(plan: dict[str, Any]) -> dict[str, Any]:
    """The stored plan with every key. Release 0.1 only trained walking, by PPO."""
    return {"method": "ppo", "task": "walk", "harden": 0, "start": None} | plan


def fingerprinted_values(nominal: Values) -> Values:
    """The values that a checkpoint's fingerprint covers.

    The keys that release 0.1 lacked are left out at their defaults, so that its fingerprints match.
    """
    return {
        key: values
        for key, values in nominal.items()
        if key not in (*CONTACT_KEYS, *RESIDUAL_KEYS) or (values != PARAMETERS[key].default).any()
    }


def default_ranges_of_0_1(world: World) -> World:
    """Today's default ranges as release 0.1 had them, in which its runs go on."""
    ranges = {key: limits for key, limits in world.ranges.items() if key != "foot_softness"}
    return replace(world, ranges=ranges)
