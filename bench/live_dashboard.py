"""The PD rate and the graph's cores while it walks and records: with no tab, then with one.

The robot walks at 0.5 m/s in the simulator, in real time. The tab is headless Chromium's, whose own
CPU is not counted. The targets are 980 Hz and 1.3 cores, with the tab open.
"""

import argparse
import json
import sys
import tempfile
import time
from typing import Any

import psutil
import viser

from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from support.browser import browser_tab
from support.rig import Rig, live_rig

LEAST_HZ, MOST_CORES = 980, 1.3
_RECEIVE_THE_SCENE = "name => { window.drain = new WebSocket(`ws://${location.host}/scene`, name) }"


def measure(rig: Rig, seconds: float) -> dict[str, Any]:
    observer, watched = rig.observer, []
    processes = {name: psutil.Process(node.pid) for name, node in rig.launcher.processes.items()}

    def cpu_s() -> dict[str, float]:
        return {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}

    rig.run(2.0)
    first, before, began = observer.reports["pd_controller"], cpu_s(), time.monotonic()
    rig.each_poll = lambda: watched.append(bool(observer.value("dashboard", "watched")))
    rig.run(seconds, lambda: rig.fault)
    last, after, took_s = observer.reports["pd_controller"], cpu_s(), time.monotonic() - began
    cores = {name: round((after[name] - before[name]) / took_s, 3) for name in processes}
    commands = last.values["commands"] - first.values["commands"]
    return {
        "fault": rig.fault,
        "watched_share": round(sum(watched) / max(len(watched), 1), 2),
        "pd_hz": round(commands / max(last.stamp_s - first.stamp_s, 1e-9), 1),
        "cores": round(sum(cores.values()), 3),
        "cores_by_node": cores,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--robot", default="ferris")
    parser.add_argument(
        "--webgl",
        action="store_true",
        help="also draw the scene, in software on this machine; it is sent either way",
    )
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        browser_tab(webgl=options.webgl) as page,
        live_rig(describe(Options(options.robot, record=f"{folder}/bag", ui=True))) as rig,
    ):
        rig.command = 0.5, 0.0, 0.0
        rig.walk()
        closed = measure(rig, options.seconds / 3)
        sockets: list[str] = []
        page.on("websocket", lambda opened: sockets.append(opened.url))
        page.goto(rig.observer.value("dashboard", "url"))
        if not options.webgl:  # the page then does not ask for the scene
            page.evaluate(_RECEIVE_THE_SCENE, f"viser-v{viser.__version__}")
        rig.expect(lambda: page.title() and any(url.endswith("/scene") for url in sockets))
        opened = measure(rig, options.seconds)
        rig.observer.call("sit")
        rig.expect(lambda: rig.observer.mode in ("passive", "fault"))
    print(json.dumps({"no_tab": closed, "one_tab": opened}, indent=1))
    met = opened["pd_hz"] >= LEAST_HZ and opened["cores"] <= MOST_CORES
    return int(bool(opened["fault"]) or opened["watched_share"] < 0.95 or not met)


if __name__ == "__main__":
    sys.exit(main())
