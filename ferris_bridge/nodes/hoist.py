"""The services of a simulated hoist, and its attendant's word that the robot hangs."""

from std_srvs.srv import Trigger

from ferris_bridge.core.control.requests import HARDWARE_HOISTED, HOISTED, SIM_HOIST, SIM_RELEASE
from ferris_bridge.ros.node_base import NodeBase
from ferris_bridge.sim.attendant import Attendant
from ferris_bridge.sim.simulator import Simulator

_REPEAT_S = 0.25


class HoistServices:
    """Unless it `confirms`, an operator does: the graph may be a real robot's."""

    def __init__(self, owner: NodeBase, simulator: Simulator, confirms: bool) -> None:
        self._owner, self._simulator, self.attendant = owner, simulator, Attendant(simulator)
        requests = {SIM_HOIST: self.attendant.hoist, SIM_RELEASE: self.attendant.release}
        self._inboxes = [
            (owner.transport.service_inbox(Trigger, name), act) for name, act in requests.items()
        ]
        names = (HOISTED, HARDWARE_HOISTED) if confirms else ()
        self._clients = {name: owner.node.create_client(Trigger, name) for name in names}
        self._due_s = 0.0
        self._rope = self.attendant.rope()

    def housekeeping(self, built_in_runs: bool = False) -> None:
        owner, attendant, now = self._owner, self.attendant, self._simulator.time_s
        for inbox, act in self._inboxes:
            for call in inbox.drain():
                act()
                call.respond(Trigger.Response(success=True))
        if owner.signals.asked_at is not None and owner.mode == "sit" and owner.robot.needs_hoist:
            attendant.hoist()
        attendant.step()
        if self._rope != (rope := attendant.rope()):
            self._rope = rope
            owner.report_soon()
        awaited = HARDWARE_HOISTED if built_in_runs else HOISTED if owner.mode == "sit" else ""
        if (client := self._clients.get(awaited)) and attendant.hangs() and now >= self._due_s:
            self._due_s = now + _REPEAT_S
            client.remove_pending_request(client.call_async(Trigger.Request()))
