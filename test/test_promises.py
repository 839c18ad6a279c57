"""A program that follows the user docs keeps working, or the changelog has its upgrade step."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from release_1.my_robot import ENTRY_POINTS

from support import PATIENT, ferris_json, unpack_release
from support.robots import robot_file

RELEASE = Path(__file__).with_name("release_1")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpack_release(tmp_path_factory.mktemp("stored"))


@pytest.fixture(scope="module")
def users_environment(tmp_path_factory):
    """One in which the user's package is installed."""
    package = tmp_path_factory.mktemp("site") / "my_robot-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: my_robot\nVersion: 1\n")
    (package / "entry_points.txt").write_text(ENTRY_POINTS)
    paths = package.parent, RELEASE, *filter(None, [os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}


@pytest.mark.parametrize("part", ["commands", "topics", "signatures"])
def test_what_the_last_release_documented_stays_or_has_an_upgrade_step(part):
    pytest.importorskip("rclpy")
    from release_2 import interface

    promised = json.loads(Path(interface.__file__).with_suffix(".json").read_text())[part]
    changelog = (Path(__file__).parents[1] / "CHANGELOG.md").read_text()
    steps = changelog.split("### Upgrading")[1].split("\n#")[0]
    code = " ".join(re.findall("`([^`]+)`", steps))
    broken = getattr(interface, f"broken_{part}")(promised)
    assert [name for name in broken if name not in re.findall(r"[\w/-]+", code)] == []


def test_a_users_program_and_term_run(stored, users_environment):
    command = [sys.executable, RELEASE / "program.py", stored]
    result = subprocess.run(command, env=users_environment, capture_output=True, text=True)
    assert result.stdout == "done\n", result.stderr


@pytest.mark.live
@pytest.mark.flaky(reruns=1)
def test_a_users_driver_stands_the_robot_up(tmp_path, users_environment, monkeypatch):
    from ferris_bridge.graph.description import describe
    from ferris_bridge.graph.options import Options
    from support.rig import live_rig

    robot = robot_file(tmp_path, hardware={"driver": "my_robot", "port": 7}, safety=PATIENT)
    monkeypatch.setenv("PYTHONPATH", users_environment["PYTHONPATH"])
    for path in users_environment["PYTHONPATH"].split(os.pathsep):
        monkeypatch.syspath_prepend(path)
    with live_rig(describe(Options(str(robot), "hardware", record=str(tmp_path / "bag")))) as rig:
        assert rig.observer.call("stand", 10) is None
        rig.run(3.0)
        assert (rig.observer.mode, rig.fault) == ("stand", None)
        assert rig.observer.value("hardware", "battery")["charge"] == 0.9
    assert ferris_json("export", tmp_path / "bag")["topics"]["/joy"]["messages"] > 10
