"""Each command that a report suggests works as printed, from any folder."""

import html
import json
import re
import shlex
import subprocess
from dataclasses import replace

import pytest

from ferris_bridge.adapt import pipeline
from ferris_bridge.core import Code, Fault
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.robot import write_robot
from ferris_bridge.identify import advice, wording
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.export import write_table
from ferris_bridge.logs.options import ReadOptions
from ferris_bridge.logs.payloads import messages
from ferris_bridge.logs.reading import read_log
from ferris_bridge.logs.recorder.writer import Received
from ferris_bridge.ui import identification_page
from ferris_bridge.ui.report.analysis import analyse
from ferris_bridge.ui.report.recording import open_input
from support.log_commands import answer, say
from support.simulated_bag import EPOCH_NS, encode, walk_messages, write_bag

BRIEFLY = "--episodes", 1, "--duration", 2.5, "--threads", 1


def suggested(text):
    """The words that a shell makes of the one command in `text`."""
    (command,) = re.findall("`ferris (.*)`", text)
    words = subprocess.run(
        ["sh", "-c", f"printf '%s\\n' {command}"], capture_output=True, text=True
    )
    return words.stdout.splitlines()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, go2):
    """With a Go2's walk as a bag, and as a table that needs several options to be read."""
    folder = tmp_path_factory.mktemp("logs") / "Jo's $dog (2) & co"
    folder.mkdir()
    walk, at_ns = walk_messages(go2, open_policy(None, go2), 7.0), EPOCH_NS + 300_000_000
    trigger = encode(messages.STRING, json.dumps({"kind": "distribution_shift", "evidence": "x"}))
    walk.insert(1000, Received(at_ns, at_ns, "/triggers", messages.STRING, trigger))
    log = read_log(write_bag(folder / "my walk", go2, walk))
    del log.signals["kd"]
    write_table(log, folder / "all.csv", rate_hz=250)
    text = re.sub(r"(?m)^[^,]*,", "", (folder / "all.csv").read_text())
    (folder / "-my walk.csv").write_text(text.replace(",dq_", ",speed of "))
    write_robot(go2, folder / "my dog.yaml")
    return folder


READING = ReadOptions(columns={"dq_*": "speed of *"}, rate_hz=250.0, kd=",".join(["0.9,0.9,1"] * 4))


@pytest.fixture
def twins(monkeypatch, tmp_path):
    """Stops an adaptation once it has read its inputs and fitted its twin."""
    fitted = []

    def adapt(model, running, twin, **options):
        fitted.append(model.robot.name)
        return pipeline.Adaptation(twin, "")

    monkeypatch.setattr(pipeline, "adapt", adapt)
    monkeypatch.chdir(tmp_path)
    return fitted


@pytest.fixture(scope="module")
def identified(folder):
    """What the terminal showed, the outcome and the invocation."""
    seen, render = [], identification_page.render
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(advice, "EPISODES", 2)
        patch.setattr(advice, "DURATION_S", 2.5)
        patch.setattr(identification_page, "render", lambda *a: seen.extend(a) or render(*a))
        patch.chdir(folder)
        options = "--robot", "my dog.yaml", *READING.arguments(), "--threads", 1
        return say("identify", "./-my walk.csv", *options, "-o", "my fit"), *seen


def advised(identified, action, **changes):
    _, outcome, given = identified
    outcome = replace(outcome, advice=advice.Advice(action, ""), **changes)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(outcome.model.robot.path.parent)
        return suggested(wording.advice(outcome, given)[-1])


def test_the_verdict_comes_first_and_its_command_scores_this_robot(identified, folder, twins):
    said = identified[0]
    assert said.startswith("Deploy as is.\n")
    page = html.unescape(re.sub("</?code>", "", (folder / "my fit/report.html").read_text()))
    words = suggested(said)
    assert words == suggested(page)
    assert words[:3] == ["eval", "--robot", str(folder / "my dog.yaml")]
    assert answer(*words, *BRIEFLY)["success_rate"] == 1
    assert advised(identified, "adapt", base="fixed") == words


def test_the_advice_to_adapt_reads_the_log_in_the_same_way(identified, folder, twins):
    say(*advised(identified, "adapt"), status=1)
    assert (twins, (folder / "my fit/adapted/evidence.json").is_file()) == (["go2"], True)


def test_the_advice_to_retrain_trains_this_robot_in_the_fitted_ranges(identified, folder, twins):
    pytest.importorskip("rsl_rl")
    briefly = "--steps", 800, "--robots", 8, "--episodes", 1, "--threads", 1
    say(*advised(identified, "retrain"), *briefly)
    command = read_yaml(folder / "my fit/training/policy/card.yaml")["command"]
    assert all(name in command for name in ("my dog.yaml", "ranges.yaml"))


def test_a_reports_advice_to_adapt_needs_enough_of_the_walk(folder, twins):
    subject = open_input(folder / "my walk", None)
    say(*suggested(analyse([subject]).runs[0].findings[-1].text), status=1)
    assert twins == ["go2"]
    subject.log.triggers = [subject.log.triggers[0]._replace(at_s=5.0)]
    text = analyse([subject]).runs[0].findings[-1].text
    assert ("ferris" in text, "record 6 s of walking" in text) == (False, True)


def test_a_reports_advice_to_replay_has_the_robot_and_the_options(folder, twins):
    subject = open_input(folder / "-my walk.csv", str(folder / "my dog.yaml"), READING)
    subject.log.faults = [(0.1 * n, "stop") for n in range(7)]
    subject.log.fault_data = [Fault(Code.ESTOP)] * 7
    words = suggested(analyse([subject]).runs[0].findings[5].text)
    assert (words[0], answer(*words)["steps"] > 300) == ("replay", True), shlex.join(words)
