"""`ferris check`: golden samples, the verdict on a walk, the search for its cause, and margins."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.check import golden, margins, trial
from ferris_bridge.check.diagnosis import candidates
from ferris_bridge.check.mistakes import Fix
from ferris_bridge.check.preflight import check_policy
from ferris_bridge.check.verdict import judge
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy.contract import read_contract
from ferris_bridge.importers import open_policy
from support import ferris_command, ferris_json
from support.public_policies import export_of
from support.tiny_policies import write_network, write_policy

TERMS = [{"term": "gravity"}, {"term": "command"}, {"term": "joint_velocity", "scale": 0.05}]
HISTORY = {"length": 2, "layout": "by_term", "order": "oldest_first", "fill": "copies"}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, go2_model):
    folder = write_policy(tmp_path_factory.mktemp("golden"), 36, terms=TERMS, history=HISTORY)
    golden.record_samples(folder, go2_model)
    return folder


@pytest.mark.parametrize(
    ("key", "value", "named"),
    [
        ("inputs.obs.terms.2.scale", 1, "joint_velocity[0]"),
        ("inputs.obs.history.fill", "zeros", "gravity[0] from 1 steps before"),
        ("inputs.obs.history.order", "newest_first", "at step 1, gravity"),
        ("action.scale", 0.5, "the target of FL_hip_joint"),
        ("kd", 1, "kd: FL_hip_joint is 1, recorded as 0.5"),
        ("rate_hz", 100, "rate_hz: is 100"),
    ],
)
def test_golden_samples_name_the_first_difference(recorded, go2, key, value, named):
    samples, source = (
        golden.read_samples(recorded / "samples.json", go2),
        open_policy(recorded, go2),
    )
    assert golden.first_difference(samples, source, go2) is None
    edited = replace(source, contract=Fix("", "", {key: value}).apply(source.contract))
    assert named in golden.first_difference(samples, edited, go2)


def test_golden_samples_notice_other_weights(recorded, go2, tmp_path):
    other = write_network(tmp_path / "policy.onnx", {"obs": 36})
    other.write_bytes(other.read_bytes().replace(*(np.float32(w).tobytes() for w in (0.01, 0.02))))
    samples = golden.read_samples(recorded / "samples.json", go2)
    source = replace(open_policy(recorded, go2), network=other)
    assert golden.first_difference(samples, source, go2).startswith("policy.onnx: at step 0")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:500], "not whole JSON"),
        (lambda text: "[" * 100_000, "not whole JSON"),
        (lambda text: text.replace('"format":1', '"format":2'), "up to format 1"),
        (lambda text: text.replace('"command":[[', '"command":[[1,', 1), "wrong size"),
    ],
)
def test_damaged_samples_are_refused(recorded, go2, tmp_path, damage, message):
    (tmp_path / "samples.json").write_text(damage((recorded / "samples.json").read_text()))
    with pytest.raises(InputError, match=message):
        golden.read_samples(tmp_path / "samples.json", go2)


@pytest.mark.parametrize(
    ("gain", "failure", "problem"),
    [
        (0.6, None, None),
        (0, None, "does not follow"),
        (3, None, "moves at"),
        (1, "tilted", "tilted"),
    ],
)
def test_the_verdict(gain, failure, problem):
    asked = np.array(list(trial.COMMANDS.values()))
    verdict = judge(trial.Walks(asked, gain * asked, [failure] + [None] * 5, 0 * asked))
    assert problem in verdict.problems[0] if problem else (verdict.weak and not verdict.problems)


def test_a_margin_ends_at_the_first_level_that_fails(ferris, ferris_model, monkeypatch):
    def walk(model, source, commands, changes, **_):
        total = (changes["sensor_delay_ms"] + changes["action_delay_ms"])[:, 0]
        velocity = commands + (changes["friction"] < 0.35) * 0.3
        return trial.Walks(
            commands, velocity, ["fell" if t == 30 else None for t in total], velocity
        )

    monkeypatch.setattr(trial, "walk", walk)
    found = margins.measure_margins(ferris_model, open_policy(None, ferris))
    assert (found["delay_ms"], found["friction"], found["push_mps"]) == (25, 0.4, 3)


def test_no_candidate_is_the_contract_itself_or_bends_a_knee_backwards(recorded, go2, go2_model):
    contract = open_policy(recorded, go2).contract
    tried = candidates(go2_model, contract)
    assert {fix.kind for fix, _ in tried} >= {"left_right", "joint_order", "term_order", "scale"}
    for _, fixed in tried:
        assert fixed != contract
        if isinstance(fixed.default_pose, list):
            assert all(
                a < 0 for j, a in zip(fixed.joints, fixed.default_pose, strict=True) if "calf" in j
            )


def test_a_contract_that_does_not_fit_its_network_fails_before_any_walk(go2, go2_model, tmp_path):
    report = check_policy(go2_model, open_policy(write_policy(tmp_path, size=4), go2))
    assert (report.ok, report.verdict, report.findings[0].check) == (False, None, "contract")


def test_a_wrong_joint_map_is_named_with_the_line_to_change(data, tmp_path):
    file = export_of("go2_unitree_rl_lab_hist", tmp_path, data) / "policy.yaml"
    right = "joint_ids_map: [3, 0, 9, 6, 4, 1, 10, 7, 5, 2, 11, 8]"
    file.write_text(file.read_text().replace(right, f"joint_ids_map: {list(range(12))}"))
    result = ferris_command("check", "--robot", "go2", "--policy", file.parent, "--threads", 1)
    assert result.returncode == 1
    assert "walks if the joint order is FL_hip_joint, FR_hip_joint" in result.stdout
    assert f"change {file} line 1: {right}\n" in result.stdout


def test_write_approves_a_deliberate_edit_and_keeps_comments(ferris, ferris_model, tmp_path):
    folder = shutil.copytree(ferris.policy_path, tmp_path / "policy")
    path = folder / "contract.yaml"
    path.write_text("# mine\n" + path.read_text())
    samples = json.loads(golden.record_samples(folder, ferris_model).read_text())
    (folder / "samples.json").write_text(json.dumps(samples | {"rate_hz": 40}))
    result = ferris_json("check", "--policy", folder, "--write", "--threads", 1)
    assert (result["ok"], result["findings"]) == (True, [])
    assert "rate_hz: is 50, recorded as 40" in result["notes"][0]
    assert read_contract(path).tolerated_delay_ms == result["tolerates"]["delay_ms"] >= 10
    assert path.read_text().startswith("# mine\n")
    assert golden.read_samples(folder / "samples.json", ferris).rate_hz == 50
