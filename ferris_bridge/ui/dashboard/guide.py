"""What an operator should do next: a biped's start and stop, and the way out of a fall."""

from dataclasses import dataclass, replace

from ferris_bridge.core import Robot
from ferris_bridge.core.control.requests import HARDWARE_HOISTED, HOISTED, SIM_HOIST, SIM_RELEASE
from ferris_bridge.sim.attendant import RopeState

MAY_DROP_IT = HOISTED, HARDWARE_HOISTED, SIM_HOIST, SIM_RELEASE
"""The shield cannot tell when these are safe, so they are passed on only as a step's."""
_LIMP = "passive", "fault"
_HOLDING = RopeState.RAISED, RopeState.LOWERING, RopeState.TAUT
_ROPES = {
    RopeState.RAISED: "bears the robot, with its feet off the ground",
    RopeState.LOWERING: "lowers the robot",
    RopeState.TAUT: "is taut, and the feet stand",
    RopeState.SLACKENING: "is being paid out",
    RopeState.SLACK: "is slack",
    RopeState.TIGHTENING: "is being taken up",
}
_GOES_LIMP = "The motors then go limp: unless it hangs, it falls."


@dataclass(frozen=True)
class Situation:
    """What the nodes report, and whether the sensors say that the robot is down."""

    mode: str | None = None
    balances: bool = False
    """A policy or the backup has the legs."""
    faulted: bool = False
    fell: bool = False
    """The fault is a fall's."""
    needs_reset: bool = False
    """`get_up` would not clear the fault."""
    finishing: bool = False
    driver_awaits_hoist: bool = False
    simulated: bool = False
    rope: RopeState | None = None
    """Only a simulator knows."""
    down: bool = False


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    next: str | None = None
    """The service that leads on; None while the operator has to wait."""
    others: tuple[str, ...] = ()
    """Those that are safe too."""
    rope: str = ""
    drives: bool = False

    def offers(self, service: str) -> bool:
        return service == self.next or service in self.others


class Guide:
    def __init__(self, robot: Robot, gets_up: bool, lies_down: bool) -> None:
        self._robot = robot
        self._gets_up = gets_up
        self._lie_down = ("lie_down",) if lies_down else ()
        self._lay_down = False

    def has_fallen(self, now: Situation) -> bool:
        """Call it for each situation, since a biped may also have lain down."""
        if not now.down or now.mode == "get_up":
            self._lay_down = False
        elif self._robot.hoist and (now.mode == "passive" or now.finishing):
            self._lay_down = True
        return now.down and now.mode in _LIMP and not self._lay_down

    def way_out(self, now: Situation) -> str:
        """For a robot that has fallen."""
        if self._robot.hoist:
            by_hand = "hoist it"
        elif now.simulated:
            by_hand = "press Put it back on its feet"
        else:
            by_hand = "set it on its belly by hand"
        by_hand += ", then Reset and Stand." if now.mode == "fault" else ", then Stand."
        if not self._gets_up:
            return f"First {by_hand}"
        presses = "Reset and then Get up" if now.needs_reset else "Get up"
        return f"Keep clear, and press {presses}. Or {by_hand}"

    def step(self, now: Situation) -> Step | None:
        """None for a robot without a hoist, whose requests are safe at any time."""
        if not self._robot.hoist:
            return None
        step = self._choose(now)
        if now.rope:
            return replace(step, rope=f"The rope {_ROPES[now.rope]}.")
        return replace(step, rope=step.rope and f"The rope must {step.rope}. No sensor tells.")

    def _choose(self, now: Situation) -> Step:
        if now.mode is None:
            return Step("Waiting", "The shield has not been heard.")
        if now.mode in _LIMP:
            return self._limp(now)
        if now.mode == "get_up":
            return Step("Start", "It is getting up. Keep clear.")
        if now.mode == "sit":
            return self._stopping(now)
        return self._balancing(now) if now.balances else self._posing(now)

    def _limp(self, now: Situation) -> Step:
        hangs = not now.down and now.rope in (None, *_HOLDING)
        if now.driver_awaits_hoist:
            text = f"The maker's controller has the robot. Hoist it, and take over. {_GOES_LIMP}"
            if now.rope in (None, *_HOLDING):
                return Step("Take over", text, HARDWARE_HOISTED, rope="bear the robot")
            return Step("Take over", text, SIM_HOIST)
        if now.rope == RopeState.TIGHTENING:
            return Step("Start, step 1 of 3", "Wait until it hangs.")
        hoist = (SIM_HOIST,) if now.rope and not hangs else ()
        if now.down and self._gets_up and not now.needs_reset:
            text = "It is on the floor. Keep 2 m clear, and let it get up. Or hoist it."
            return Step("Start", text, "get_up", hoist)
        if now.mode == "fault":
            return Step("Fault", "Find its cause, and reset. The robot stays limp.", "reset", hoist)
        if hangs:
            text = "With its feet off the ground, let it take its standing pose."
            return Step("Start, step 1 of 3", text, "stand", rope="bear the robot")
        return Step(
            "Start, step 1 of 3", "Hoist it.", SIM_HOIST if hoist else None, rope="bear the robot"
        )

    def _posing(self, now: Situation) -> Step:
        title = "Start, step 2 of 3"
        if now.rope in (RopeState.RAISED, RopeState.LOWERING, RopeState.TIGHTENING):
            return Step(title, "It takes its pose, and is set on its feet.", others=("sit",))
        lower = "" if now.rope else "Lower it until its feet stand. "
        text = f"{lower}Walk lets the policy balance it."
        return Step(title, text, "walk", ("sit",), "be taut, with the feet on the ground")

    def _balancing(self, now: Situation) -> Step:
        if now.rope in _HOLDING:
            text = "The policy balances it, so the rope can come off."
            return Step("Start, step 3 of 3", text, SIM_RELEASE, ("sit",))
        on_rope = self._robot.needs_hoist
        stops = ("sit", *self._lie_down) if on_rope else ("lie_down",)
        rope = "be slack" * on_rope
        if now.mode == "stand":
            return Step("Standing", "The policy balances it. Walk, to drive.", "walk", stops, rope)
        slacken = "Slacken the rope, and then drive" if on_rope and not now.rope else "Drive"
        text = (
            f"{slacken}. To stop, press {'Sit: it goes on balancing' if on_rope else 'Lie down'}."
        )
        return Step("Walking", text, stops[0], ("stand", "walk", *stops[1:]), rope, drives=True)

    def _stopping(self, now: Situation) -> Step:
        if now.finishing:
            return Step("Stop", "It finishes its motion. Keep clear.")
        if now.rope == RopeState.TIGHTENING:
            return Step("Stop, step 2 of 3", "Wait until the rope holds it.")
        if now.rope in _HOLDING:
            return Step("Stop, step 3 of 3", "The rope holds it, so it may go limp.", HOISTED)
        others = ("stand",) * (not now.faulted) + self._lie_down * now.balances
        if now.rope:
            return Step("Stop, step 2 of 3", "It stays up until it hangs.", SIM_HOIST, others)
        text = f"Take up the rope until it would hang. Only then let go. {_GOES_LIMP}"
        return Step("Stop, steps 2 and 3 of 3", text, HOISTED, others, "bear the robot")
