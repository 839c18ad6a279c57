"""Stalls, freezes and kills each node of a walking graph, and times the way to a safe mode."""

import json
import os
import signal
import tempfile

from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from support.rig import live_rig

STALLS, STALL_S = 10, 0.03
CONTROL = ("policy", "shield", "pd_controller", "sim")


def main() -> None:
    for variable in ("FERRIS_RECORDINGS", "FERRIS_ADAPTATIONS"):
        os.environ.setdefault(variable, tempfile.mkdtemp())
    with live_rig(describe(Options(record="auto", adapt=True, ui=True))) as rig:
        rig.command = (0.3, 0.0, 0.0)
        rig.walk()
        names = list(rig.launcher.processes)
        for name in STALLS * names:
            rig.stall(name, STALL_S)
            rig.run(0.15)
        rig.run(0.6)
        print(
            json.dumps(
                {"stalls": STALLS * len(names), "mode": rig.observer.mode, "fault": rig.fault}
            )
        )
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for name in (*(n for n in names if n not in CONTROL), *CONTROL):
                seconds = rig.time_to_safety_s(name, number)
                result = {"node": name, "signal": number.name, "mode": rig.observer.mode}
                result |= {"safe_after_ms": seconds and round(seconds * 1e3), "fault": rig.fault}
                print(json.dumps(result), flush=True)
                if (name, number) == (CONTROL[-1], signal.SIGKILL):
                    break
                rig.revive(name, killed=number == signal.SIGKILL)
                if name in CONTROL:
                    rig.reset()
                    rig.walk()


if __name__ == "__main__":
    main()
