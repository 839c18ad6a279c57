"""Measures PD nodes in a running graph, all by the same clock in the simulator's node."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import psutil
from std_msgs.msg import String

from ferris_bridge.graph.description import Graph
from ferris_bridge.graph.launcher import Launcher
from ferris_bridge.graph.observer import Observer
from ferris_bridge.graph.supervisor import POLL_S, READY_TIMEOUT_S, Supervisor
from ferris_bridge.ros import topics
from ferris_bridge.runtime.child import module_command
from ferris_bridge.runtime.process import Signals

_MEGABYTE = 1 << 20
_WARM_UP_S = 1.0
_MEMORY_SAMPLES = 20


class BenchError(RuntimeError):
    """The graph did not run, so there is nothing to report."""


class _Window:
    """CPU time and the simulator's counters, from its creation until `close`."""

    def __init__(self, launcher: Launcher, observer: Observer) -> None:
        pids = {name: process.pid for name, process in launcher.processes.items()}
        pids["ferris"] = os.getpid()
        self._processes = {name: psutil.Process(pid) for name, pid in pids.items()}
        self._observer, self._first = observer, observer.reports["sim"]
        self._began, self._cpu = time.monotonic(), self._cpu_s()

    def _cpu_s(self) -> dict[str, float]:
        return {name: sum(process.cpu_times()[:2]) for name, process in self._processes.items()}

    def memory_mb(self) -> float:
        """Resident, with shared libraries counted again for each process."""
        return sum(process.memory_info().rss for process in self._processes.values()) / _MEGABYTE

    def close(self) -> tuple[dict[str, Any], dict[str, float]]:
        """The PD node's figures, and each process's share of a core."""
        seconds = time.monotonic() - self._began
        cores = {
            name: round((s - self._cpu[name]) / seconds, 3) for name, s in self._cpu_s().items()
        }
        first, last = self._first, self._observer.reports["sim"]
        answered, times = (
            last.values["commands"] - first.values["commands"],
            last.values["state_to_command_ms"],
        )
        if answered <= 0:
            raise BenchError("the PD node answered no state")
        return {
            "rate_hz": round(answered / (last.stamp_s - first.stamp_s), 1),
            "p50_us": round(times["p50"] * 1e3),
            "p99_us": round(times["p99"] * 1e3),
            "cpu_cores": cores["pd_controller"],
        }, cores


def measure_graph(
    graph: Graph, seconds: float, signals: Signals, on_progress: Callable[[float], None]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Our PD node inside the whole graph while the robot walks, and that graph as a whole."""
    with Observer(graph.namespace, own_process=True) as observer, Launcher(graph) as launcher:
        supervisor = Supervisor(graph, launcher, observer, signals, (0.5, 0.0, 0.0))
        if supervisor.wait_until_ready():
            supervisor.start_walking()
            supervisor.wait(lambda: supervisor.fault, _WARM_UP_S)
        _check(supervisor.fault, signals)
        window, memory = _Window(launcher, observer), []
        for _ in range(_MEMORY_SAMPLES):
            supervisor.wait(lambda: supervisor.fault, seconds / _MEMORY_SAMPLES)
            _check(supervisor.fault, signals)
            memory.append(window.memory_mb())
            on_progress(seconds / _MEMORY_SAMPLES)
        ours, cores = window.close()
        supervisor.sit_down()
        summary = supervisor.summary()
    quarter = _MEMORY_SAMPLES // 4
    return ours, {
        "ready_s": summary["ready_s"],
        "realtime": summary["realtime"],
        "cpu_cores": round(sum(cores.values()), 3),
        "cpu_cores_by_process": cores,
        "memory_mb": round(max(memory)),
        "memory_growth_mb": round(float(np.mean(memory[-quarter:]) - np.mean(memory[:quarter])), 2),
        "targets_hz": summary["rate_hz"]["shield"],
    }


def measure_baseline(
    graph: Graph, kind: str, seconds: float, signals: Signals, on_progress: Callable[[float], None]
) -> dict[str, Any]:
    """A baseline has the machine to itself and the simulator, which only favours it."""
    pair = replace(
        graph, nodes=[spec for spec in graph.nodes if spec.name in ("sim", "pd_controller")]
    )
    stand_in = {"pd_controller": module_command("ferris_bridge.cli.bench.baselines", kind)}
    with (
        Observer(graph.namespace, own_process=True) as observer,
        Launcher(pair, stand_in) as launcher,
    ):
        announce = observer.transport.publisher(topics.MODE)

        def watch(limit_s: float, done: Callable[[], object] = lambda: False) -> None:
            deadline = time.monotonic() + limit_s
            while time.monotonic() < deadline and not done():
                observer.sleep(POLL_S)
                observer.poll()
                _check(
                    ", ".join(f"{name} {how}" for name, how in launcher.ended().items()), signals
                )

        announce(String(data="passive"))
        watch(READY_TIMEOUT_S, lambda: observer.value("sim", "commands"))
        _check(None if observer.value("sim", "commands") else f"{kind} answered no state", signals)
        watch(_WARM_UP_S)
        announce(String(data="walk"))  # the simulator starts its figures anew
        watch(_WARM_UP_S)
        window = _Window(launcher, observer)
        watch(seconds)
        on_progress(seconds)
        return window.close()[0]


def _check(fault: str | None, signals: Signals) -> None:
    if signals.asked_at is not None:
        raise BenchError("interrupted")
    if fault:
        raise BenchError(fault)
