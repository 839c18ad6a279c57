"""Runs the commands of docs/tutorial.md as they are printed, and checks what it says of them."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest

from support import FERRIS, OWN_GROUP, PATIENT, ferris_command, ferris_json, wait_for
from support.robots import robot_file
from support.terminal import on_terminal

TEXT = (Path(__file__).parents[1] / "docs/tutorial.md").read_text(encoding="utf-8")
COMMANDS = [
    line for block in re.findall(r"```sh\n(.*?)```", TEXT, re.DOTALL) for line in block.splitlines()
]
IMPORT, CHECK, EVAL, *LIVE = COMMANDS


def arguments(line):
    program, *rest = shlex.split(line)
    assert program == "ferris"
    return rest


@pytest.fixture
def imported(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = map(Path, re.findall(r"^    (my_export/.*)", TEXT, re.MULTILINE))
    for path, name in zip(paths, ("policy.onnx", "policy.yaml"), strict=True):
        path.parent.mkdir(parents=True)
        shutil.copyfile(data / "policies/go2_unitree_rl_lab_hist" / name, path)
    ferris_json(*arguments(IMPORT))


@pytest.mark.usefixtures("imported")
def test_the_export_passes_the_check_and_is_scored():
    assert ferris_json(*arguments(CHECK))["ok"]
    assert "tolerated_delay_ms" in Path("my_policy/contract.yaml").read_text()
    assert 0.4 < ferris_json(*arguments(EVAL))["success_rate"] < 1


@contextmanager
def running(words):
    """Until Ctrl-C, after which the robot must be down without a fault."""
    from ferris_bridge.graph.observer import Observer

    command = [*FERRIS, *words, "--json"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **streams, **OWN_GROUP) as process:
        try:
            with Observer("", "tutorial") as observer:
                wait_for(observer, lambda: observer.value("shield", "ready"))
                yield observer
        finally:
            os.killpg(process.pid, signal.SIGINT)
        summary = json.load(process.stdout)
    assert (summary["mode"], summary["fault"]) == ("passive", None)


def drive(observer, words):
    with on_terminal(*words) as (teleop, press):
        for key, done in (
            (b"1", lambda: observer.mode == "stand"),
            (b"2", lambda: observer.mode == "walk"),
            (b"w", lambda: any(velocity[0] > 0.3 for velocity in observer.true_velocities)),
            (b"3", lambda: observer.mode == "passive"),
        ):
            wait_for(observer, lambda key=key, done=done: press(key) and done())
        press(b"\x03")
        assert teleop.wait(60) == 0


@pytest.mark.live
@pytest.mark.flaky(reruns=1)
@pytest.mark.usefixtures("imported")
def test_it_walks_in_simulation_and_through_the_driver_and_its_bag_is_read(tmp_path, monkeypatch):
    """The emulator stands in for the robot, and the time-outs allow for a host that stalls."""
    pytest.importorskip("rclpy")
    pytest.importorskip("cyclonedds")
    robot = robot_file(tmp_path, "go2", safety=PATIENT)
    lines = (
        line.replace("--interface eth0", "--emulate").replace("--robot go2", f"--robot {robot}")
        for line in LIVE
    )
    done = set()
    for line in lines:
        assert "--interface" not in line
        if line in done:
            continue
        done.add(line)
        if line.startswith("export "):
            if os.geteuid() == 0:  # otherwise the test is not alone on its loopback
                monkeypatch.setenv(*line.removeprefix("export ").split("="))
            continue
        match words := arguments(line):
            case ["run", *_] if "--cmd" in words:
                assert ferris_json(*words)["velocity"][0] > 0.3
            case ["run", *_] if "--ui" in words:
                with running(words) as observer:
                    wait_for(observer, lambda: observer.value("dashboard", "url"))
                    with urlopen(observer.value("dashboard", "url")) as page:
                        assert b">Stand<" in page.read()
            case ["run", *_]:
                with running(words) as observer:
                    drive(observer, arguments(next(lines)))
            case ["doctor", *_]:
                findings = json.loads(ferris_command(*words, "--json").stdout)["findings"]
                passed = {finding["check"] for finding in findings if finding["ok"]}
                assert {"link", "pose"} <= passed
            case ["joints", *_]:
                assert len(ferris_json(*words, input="\ny\n" * 12)["joints"]) == 12
            case ["report", *_]:
                report = ferris_json(*words)
                assert Path(report["output"]).name in TEXT
                assert not any(log["causes"]["damping"] for log in report["logs"])
            case ["replay", *_]:
                assert ferris_json(*words)["same"]
            case _:
                pytest.fail(f"no test runs {line}")
