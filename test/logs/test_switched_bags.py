"""A recording with switches and scales: its replay, report, baseline, and which policy it means."""

import json
import shutil
from dataclasses import replace

import pytest

from ferris_bridge.adapt.saving import save_tuned
from ferris_bridge.check.golden import SAMPLES_FILE, first_difference, read_samples
from ferris_bridge.core import InputError, World
from ferris_bridge.core.policy import PolicyIO
from ferris_bridge.core.policy.tuning import Scales, scaled_contract
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.bags.bag import Bag
from ferris_bridge.logs.bags.bag_log import choose_policy
from ferris_bridge.monitor.recorded import recorded_readings
from ferris_bridge.sim.simulator import Simulator
from support.log_commands import answer, say
from support.simulated_bag import RecordedLoop, write_bag

SCALES = Scales(1.2, 1.1, 0.9)


@pytest.fixture(scope="module")
def bag(tmp_path_factory, ferris_model):
    """The default policy for 1 s, scaled for 1 s, and then `stiff` for 3 s."""
    robot = ferris_model.robot
    source = open_policy(None, robot)
    contract = scaled_contract(source.contract, Scales(1.4)).model_copy(
        update={"tolerated_delay_ms": 99}
    )
    others = {"stiff": replace(source, contract=contract)}
    loop = RecordedLoop(Simulator(ferris_model, World(), threads=1), source, others)
    loop.start_walking()
    loop.command[:] = 0.5, 0, 0
    loop.run(1.0)
    loop.scale(SCALES)
    loop.run(1.0)
    loop.switch("stiff", print)
    while loop.switcher.candidate[0] >= 0:
        loop.tick()
    loop.scales = Scales()
    loop.run(3.0)
    return write_bag(tmp_path_factory.mktemp("turns") / "bag", robot, loop.batch, source, others)


def test_it_replays_exactly(bag):
    result = answer("replay", bag)
    assert [switch["policy"] for switch in result["switches"]] == ["stiff"]
    assert result["policy"]["compared_steps"] == result["steps"]
    assert result["shield"]["targets"]["compared_steps"] > 250


def test_the_report_tells_who_walked_and_what_changed(bag, tmp_path):
    (log,) = answer("report", bag, "-o", tmp_path / "a.html")["logs"]
    assert log["policies"] == pytest.approx({"default": 2, "stiff": 3}, abs=0.11)
    assert [change["text"] for change in log["policy_changes"]] == [
        "default with kp_scale 1.2, kd_scale 1.1, action_scale 0.9",
        "switched to stiff",
    ]
    assert "stiff walked for 3 s" in (tmp_path / "a.html").read_text()
    assert log["findings"] == []


def test_a_command_means_the_policy_that_walked_last_unless_it_names_one(bag):
    chosen = [choose_policy(Bag(bag), given) for given in (None, "default", "a/path")]
    assert chosen == [bag / "ferris/policies/stiff", bag / "ferris/policy", "a/path"]


@pytest.mark.parametrize(("name", "seconds"), [("default", 1.0), ("stiff", 2.0)])
def test_a_baseline_has_only_its_own_policys_unscaled_steps(bag, ferris, name, seconds):
    source = open_policy(choose_policy(Bag(bag), name), ferris)
    readings, log = recorded_readings(bag, ferris, source, [name])
    assert readings.walking.sum() / 50 == pytest.approx(seconds, abs=0.07)
    assert "with other policies or with scales were left out" in log.notes[-1]


def test_a_bag_that_lacks_a_policy_that_ran_says_so(bag, tmp_path):
    copy = shutil.copytree(bag, tmp_path / "copy")
    shutil.rmtree(copy / "ferris/policies")
    with pytest.raises(InputError, match="'stiff' ran, and the bag lacks its files"):
        say("replay", copy)
    assert json.loads((bag / "ferris/recording.json").read_text())["policies"].keys() == {"stiff"}


def test_a_saved_policy_does_by_itself_what_the_scales_did(ferris, tmp_path, monkeypatch):
    monkeypatch.setenv("FERRIS_TUNED", str(tmp_path))
    source = open_policy(None, ferris)
    io = PolicyIO(source.contract, ferris)
    with pytest.raises(InputError, match="nothing to save"):
        save_tuned(ferris, "default", source, Scales(), io.layout.stored().tolist())
    tuning = io.layout.neutral.copy()
    tuning[io.layout.kd] = 1.25
    folders = [save_tuned(ferris, "default", source, SCALES, tuning.tolist()) for _ in range(2)]
    assert sorted(tmp_path.iterdir()) == sorted(set(folders))
    saved = open_policy(folders[0], ferris)
    new, io.action_scale = PolicyIO(saved.contract, ferris), SCALES.action_scale
    assert new.gains.kd == pytest.approx(io.gains_with(tuning, SCALES).kd)
    assert new.targets(io.last_action + 0.5) == pytest.approx(io.targets(io.last_action + 0.5))
    assert first_difference(read_samples(folders[0] / SAMPLES_FILE, ferris), saved, ferris) is None
