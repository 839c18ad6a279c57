"""Opens the training checkpoints of earlier releases."""

from dataclasses import replace
from typing import Any

from ferris_bridge.core import Values, World
from ferris_bridge.core.world import CONTACT_KEYS, PARAMETERS, RESIDUAL_KEYS, Parts, load_world


def upgrade_plan(plan: dict[str, Any]) -> dict[str, Any]:
    """The stored plan with every key. Release 0.1 only trained walking, by PPO."""
    return {"method": "ppo", "task": "walk", "harden": 0, "start": None} | plan


def former_default_size(plan: dict[str, Any], quick: bool) -> dict[str, int]:
    """Those of a stored plan's sizes that were the defaults in 0.2, so that its command resumes."""
    if plan.get("method") != "shac":
        return {}
    sizes = {"steps": 500_000, "robots": 48} if quick else {"steps": 7_000_000, "robots": 128}
    return {k: n for k, n in sizes.items() if plan.get(k) == n}


def fingerprinted_values(nominal: Values) -> Values:
    """The values that a checkpoint's fingerprint covers.

    The keys that release 0.1 lacked are left out at their defaults, so that its fingerprints match.
    """
    return {
        key: values
        for key, values in nominal.items()
        if key not in (*CONTACT_KEYS, *RESIDUAL_KEYS) or (values != PARAMETERS[key].default).any()
    }


def former_default_ranges(name: str | None, today: World, parts: Parts) -> list[World]:
    """If `today` is the shipped ranges `name`, those of earlier releases, for their runs.

    They did not follow the robot, and those of 0.1 had no `foot_softness`.
    """
    if name not in ("ranges", "biped_ranges", "stairs_ranges"):
        return []
    if repr(today) != repr(load_world(name, parts)):
        return []
    world = load_world(name, replace(parts, mass_kg=None))
    ranges = {key: limits for key, limits in world.ranges.items() if key != "foot_softness"}
    return [world, replace(world, ranges=ranges)]
