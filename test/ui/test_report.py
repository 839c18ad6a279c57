"""The report, on walks with a planted cause."""

import base64
import json
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.robot import load_robot
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.log import Signal
from ferris_bridge.logs.payloads import messages
from ferris_bridge.logs.recorder.writer import Received
from ferris_bridge.ui.report.analysis import analyse
from ferris_bridge.ui.report.page import render
from ferris_bridge.ui.report.recording import open_input
from support.log_commands import answer, say
from support.public_policies import open_public
from support.robots import robot_file
from support.simulated_bag import encode, walk_messages, write_bag


def record(folder, robot, world=None, source=None, seconds=3.0):
    source = source or open_policy(None, robot)
    write_yaml(folder / "world.yaml", world or {})
    walk = walk_messages(robot, source, seconds, folder / "world.yaml")
    return write_bag(folder / "walk", robot, walk, source)


def opened(path, robot=None):
    return open_input(path, robot)


def blamed(subject):
    (run,) = analyse([subject]).runs
    return [finding for finding in run.findings if finding.kind in run.verdicts]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.sources = set(), "", []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def healthy(tmp_path_factory, ferris):
    return record(tmp_path_factory.mktemp("healthy"), ferris)


def test_a_healthy_walk_gets_a_clean_page_that_loads_nothing(healthy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "walk.html").write_text("mine")
    result = answer("report", healthy)
    (log,) = result["logs"]
    assert (log["findings"], set(log["causes"].values())) == ([], {False})
    assert log["figures"]["noise_velocity"] == pytest.approx(0.1, rel=0.25)  # the simulator's
    assert (result["output"], (tmp_path / "walk.html").read_text()) == ("walk-2.html", "mine")
    page = Page((tmp_path / "walk-2.html").read_text(encoding="utf-8"))
    order = "Nothing is wrong.", "Tracking", "Gait", "Torque and", "Delay", "Interventions"
    places = [page.text.index(words) for words in order]
    assert places == sorted(places)
    assert len(page.sources) == 16
    for source in page.sources:
        svg = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert ElementTree.fromstring(svg).tag.endswith("svg")
    with pytest.raises(InputError, match="exists already"):
        say("report", healthy, "-o", "walk.html")


@pytest.mark.parametrize(
    ("world", "cause", "words"),
    [
        ({"action_delay_ms": 45}, "delay", "The delay is 4"),
        ({"sensor_delay_ms": 45}, "delay", "The delay is 4"),
        ({"kd_scale": {"RL_calf.*": 0.2}}, "damping", "The drive of RL_calf_joint gives"),
        ({"noise_scale": 10}, "noise", "The gyro has a noise of 0.2"),
    ],
)
def test_a_planted_cause_is_named_and_no_other(tmp_path, ferris, world, cause, words):
    first, *rest = blamed(opened(record(tmp_path, ferris, world)))
    assert (first.kind, words in first.text) == (cause, True), first
    assert all("may well follow" in finding.text for finding in rest)


def test_a_low_kd_in_the_contract_is_too_little_damping(tmp_path, ferris):
    source = open_policy(None, ferris)
    source = replace(source, contract=source.contract.model_copy(update={"kd": 0.1}))
    first = blamed(opened(record(tmp_path, ferris, source=source)))[0]
    assert (first.kind, "damping ratio" in first.text) == ("damping", True)


def test_a_weak_motor_is_saturation_whether_or_not_the_robot_file_knows(healthy, tmp_path, ferris):
    subject = opened(healthy)
    effort = subject.log.signals["effort"]
    ceiling = np.full(12, 100.0)
    ceiling[5] = float(np.quantile(np.abs(effort.values[:, 5]), 0.55))
    subject.log.signals["effort"] = Signal(effort.time, np.clip(effort.values, -ceiling, ceiling))
    limits = read_yaml(ferris.path)["limits"]
    limits["torque_nm"]["FR_calf_joint"] = float(ceiling[5])
    weak = load_robot(robot_file(tmp_path, limits=limits))
    for case in (subject, opened(record(tmp_path, weak))):
        (finding,) = blamed(case)
        assert (finding.kind, finding.text.split()[0]) == ("saturation", "FR_calf_joint")


def test_a_cause_that_sets_in_later_is_timed(tmp_path, ferris):
    world = {"events": [{"at_s": 3, "set": {"noise_scale": 10}}]}
    first = blamed(opened(record(tmp_path, ferris, world, seconds=5.0)))[0]
    assert (first.kind, first.at_s) == ("noise", pytest.approx(3.2, abs=0.3))


def test_another_labs_policy_is_healthy_even_in_a_short_walk(tmp_path, data, go2):
    source = open_public("go2_rlsar_mlp", tmp_path, data, go2)[1]
    (run,) = analyse([opened(record(tmp_path, go2, source=source, seconds=2.0))]).runs
    assert run.headline == "Nothing is wrong."


def test_two_bags_show_where_they_differ_and_names_stay_text(healthy, tmp_path, ferris):
    same = analyse([opened(healthy), opened(healthy)])
    assert same.differences == []
    assert "do not differ" in same.sameness
    world = {"action_delay_ms": 12, "events": [{"at_s": 2.9, "push_mps": [0, 8, 2]}]}
    name = "<script>$x^{$<img src=y>"
    other = shutil.move(record(tmp_path, ferris, world, seconds=4.0), tmp_path / name)
    analysis = analyse([opened(healthy), opened(other)])
    differing = {row.key: row.values for row in analysis.rows if row.differs}
    assert np.diff(differing["total_delay"])[0] == pytest.approx(12, abs=2)
    assert not {"noise_velocity", "damping", "stiffness"} & set(differing)
    assert [finding.kind for finding in analysis.runs[1].findings] == ["fault", "push"]
    page = Page(render(analysis))
    assert "Before the fall at 3." in page.text
    assert f"ms in {name}." in page.text
    assert "script" not in page.tags
    assert all(source.startswith("data:") for source in page.sources)


def test_what_a_log_cannot_show_is_called_unknown(healthy):
    subject = opened(healthy)
    subject.log.signals = {"position": subject.log.signals["position"]}
    analysis = analyse([subject])
    causes = analysis.summary()["logs"][0]["causes"]
    assert causes == {"delay": None, "damping": None, "noise": False, "saturation": None}
    assert "in what could be checked" in render(analysis)
    subject.log.modes = [(0.0, "passive")]
    (run,) = analyse([subject]).runs
    assert run.headline == "Nothing could be checked."
    assert "neither stood nor walked" in run.unchecked_lines()[0]


def test_real_logs_are_told_apart(data):
    logs = data / "logs"
    with pytest.raises(InputError, match="give --robot"):
        opened(logs / "go2_policy_runs/run_0126_112205.csv.gz")
    faulty = opened(logs / "go2_policy_runs/run_0126_112205.csv.gz", "go2")
    chirp = opened(logs / "go2_chirp/chirp_9hz_kp25_kd2.csv.gz", "go2")
    analysis = analyse([faulty, chirp])
    assert "does not follow" in analysis.runs[0].findings[0].text
    assert analysis.runs[1].headline == "Nothing is wrong in what could be checked."
    assert 5 <= analysis.summary()["logs"][1]["figures"]["total_delay"] <= 11
    assert "The shield would have stopped it" in render(analysis)


def test_a_change_that_the_monitor_noticed_is_a_finding_and_a_difference(healthy, tmp_path, ferris):
    walk = walk_messages(ferris, open_policy(None, ferris), 1.0)
    at_ns = walk[-1][0]
    for text in (
        json.dumps({"kind": "distribution_shift", "evidence": "the legs seem to bear 18 kg"}),
        json.dumps({"kind": "operator", "evidence": "the operator asked"}),
        "no trigger",
    ):
        data = encode(messages.STRING, text)
        walk.append(Received(at_ns, at_ns, "/triggers", messages.STRING, data))
    changed = write_bag(tmp_path / "changed", ferris, walk)
    result = answer("report", healthy, changed, "-o", tmp_path / "gap.html")
    (finding,) = result["logs"][1]["findings"]
    assert finding["kind"] == "change"
    assert "18 kg" in finding["text"]
    assert "Only in changed" in " ".join(result["differences"])
