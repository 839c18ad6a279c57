"""A policy is scored and checked at the task on its card, of whose code nothing runs unasked."""

import shutil

import pytest

from ferris_bridge.check.preflight import check_policy
from ferris_bridge.core import InputError
from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.recorder.setup_files import BagSetup
from ferris_bridge.tasks.continuing import continued_task
from ferris_bridge.tasks.files import file_content, load_task
from ferris_bridge.tasks.stored import policy_task
from support import ferris_json

BRIEF = "--episodes", 4, "--duration", 2.5


@pytest.fixture
def carded(go2_model, tmp_path):
    """Makes a copy of the Go2's policy with a task on its card. It has a height, and ignores it."""

    def make(*settings):
        folder = shutil.copytree(go2_model.robot.policy_path, tmp_path / "policy")
        contract = read_yaml(folder / "contract.yaml")
        contract["channels"] = {"height": {"default": [0.3], "range": [0.2, 0.32]}}
        write_yaml(folder / "contract.yaml", contract)
        definition = file_content(load_task("height", go2_model, settings).definition)
        definition["costs"]["own.py:cost"] = 1.0
        write_yaml(folder / "card.yaml", {"task_definition": definition})
        (folder / "own.py").write_text(
            f"open({str(tmp_path / 'ran')!r}, 'w')\ndef cost(s): return s.commands['height']"
        )
        write_yaml(folder / "own.yaml", definition)
        return folder

    return make


def test_eval_draws_the_tasks_commands_and_scores_the_height(carded, tmp_path):
    folder = carded("commands.vx=[0, 0.3]", "commands.vy=null")
    options = "eval", "--robot", "go2", "--policy", folder, *BRIEF
    spread = ferris_json(*options)
    assert 0.025 < spread["task_figures"]["height_error_m"] < 0.07
    assert 0 < spread["velocity"][0] < 0.3
    assert abs(spread["velocity"][1]) < 0.03
    assert not (tmp_path / "ran").exists()
    named = ferris_json(*options, "--task", folder / "own.yaml", "--input", "height=0.2")
    assert named["task_figures"]["height_error_m"] > 0.07
    assert named["task_figures"]["costs.own.py:cost"] == pytest.approx(0.2)


def test_check_says_that_the_height_is_not_followed(carded, go2_model, tmp_path):
    report = check_policy(go2_model, open_policy(carded(), go2_model.robot), margins=False)
    assert any("misses a height from 0.2 to 0.32" in each.message for each in report.findings)
    assert not (tmp_path / "ran").exists()


def test_a_bag_keeps_the_task_but_not_its_code(carded, go2_model, tmp_path):
    robot = go2_model.robot
    BagSetup(robot, open_policy(carded(), robot)).write(tmp_path / "bag")
    recorded = open_policy(tmp_path / "bag/ferris/policy", robot)
    assert policy_task(recorded, go2_model).commands.names[-1] == "height"
    assert not list((tmp_path / "bag").rglob("*.py"))
    with pytest.raises(InputError, match="was trained with the cost own"):
        continued_task(recorded, go2_model)


def test_an_episode_beyond_the_tasks_termination_has_failed(carded, go2_model):
    folder = carded("termination.tilt_rad=0.001")
    score = ferris_json("eval", "--robot", "go2", "--policy", folder, *BRIEF)
    assert score["failure_codes"] == {"termination": 4}
