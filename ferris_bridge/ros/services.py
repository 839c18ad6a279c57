"""Every service, in one table. All have the type `std_srvs/Trigger`."""

from typing import NamedTuple


class Service(NamedTuple):
    node: str
    description: str


SERVICES = {
    "stand": Service(
        "shield", "Tucks the legs in and stands up. From `walk`, halts and holds the standing pose."
    ),
    "walk": Service(
        "shield",
        "Blends into the policy. If the robot is still standing up, it finishes that first.",
    ),
    "sit": Service(
        "shield", "Halts, lies down, and ends in `passive`. A biped balances until `hoisted`."
    ),
    "estop": Service(
        "shield",
        "Damps the motors at once, latches a fault, and responds when the backend has confirmed"
        " the stop.",
    ),
    "reset": Service("shield", "Clears a fault, and leaves the robot `passive`."),
    "get_up": Service("shield", "Stands a fallen robot up."),
    "lie_down": Service("shield", "As `sit`, but a biped ends on the floor."),
    "hoisted": Service("shield", "Says that a biped hangs, which ends `sit` in damping."),
    "hardware/hoisted": Service(
        "hardware",
        "Says that a biped hangs, so that the driver may release the maker's controller.",
    ),
    "tuning/save": Service(
        "performance_monitor",
        "Writes the tuned policy to a new folder, and responds with its path.",
    ),
    "adapt": Service(
        "performance_monitor",
        "Raises the trigger `operator`, which starts an adaptation if an adapter is running.",
    ),
    "take_over": Service("adapter", "Approves an adaptation that is waiting for the operator."),
    "rollback": Service(
        "shield", "Blends back to the previous tuning, and ends any slowing by the adapter."
    ),
    "mark": Service("recorder", "Marks the moment in the bag."),
    "sim/reset": Service("sim or emulator", "Sets the robot down upright."),
    "sim/release": Service("sim or emulator", "Slackens a biped's rope."),
    "sim/hoist": Service("sim or emulator", "Takes a biped's rope up."),
}
"""Besides these, the shield has `switch/NAME` for each policy."""
