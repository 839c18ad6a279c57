"""From a recorded walk to a tuned policy: the twin, the search and the test of acceptance."""

import json
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from ferris_bridge.adapt import acceptance, descent, evolution, pipeline, search
from ferris_bridge.adapt.acceptance import Judge, Verdict
from ferris_bridge.adapt.evaluator import Episodes, Evaluator, Outcome
from ferris_bridge.adapt.objective import Score, Weights, misses
from ferris_bridge.adapt.pipeline import adapt, store
from ferris_bridge.adapt.search import Searcher
from ferris_bridge.adapt.twin import Twin, check_twin, describe_change, fit_twin
from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import TuningLayout
from ferris_bridge.core.policy.contract import Input, Term
from ferris_bridge.core.world import World, parse_world
from ferris_bridge.diffsim import network
from ferris_bridge.identify.inputs import find_policy
from ferris_bridge.identify.result import Estimate, Fit
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.reading import read_log
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.tasks.stored import policy_task
from support import ferris_command
from support.simulated_bag import walk_messages, write_bag

CHANGE = {"payload_kg": 4, "payload_position_m": [0.06, 0, 0.08], "motor_strength": {"FL.*": 0.45}}
RUNNING = Score(0.1, 0, 0, 0.06, 0.03, 0.005)


@pytest.fixture(scope="module")
def bag(tmp_path_factory, ferris):
    folder = tmp_path_factory.mktemp("changed")
    write_yaml(folder / "world.yaml", CHANGE)
    walk = walk_messages(
        ferris, open_policy(None, ferris), 6, folder / "world.yaml", (0.6, 0.1, 0.4)
    )
    return write_bag(folder / "bag", ferris, walk)


@pytest.fixture(scope="module")
def log(bag, ferris):
    return read_log(bag, ferris)


def test_the_change_is_named_and_the_result_is_better_in_the_true_world(
    log, ferris_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(acceptance, "EPISODES", (12, 2, 2))
    running = open_policy(None, ferris_model.robot)
    before = running.network.read_bytes(), running.origin.read_bytes()
    result = adapt(ferris_model, running, fit_twin(ferris_model, log), effort=0.4, threads=1)
    payload, leg = result.change.split("; ")
    assert payload.startswith(("payload +3.", "payload +4."))
    assert payload.endswith(" cm forward")
    assert leg.startswith("the leg of FL_foot at 4")
    evidence = store(result, ferris_model, tmp_path / "adapted", {})
    assert (evidence["accepted"], evidence["method"]) == (True, "gradient"), evidence["reason"]
    truth, adapted = (
        parse_world(CHANGE, ferris_model.parts),
        open_policy(evidence["policy"], ferris_model.robot),
    )
    old, new = (
        evaluate(ferris_model, source, truth, episodes=8, duration_s=2.5).summary()
        for source in (running, adapted)
    )
    assert new["success_rate"] == 1
    assert np.any(adapted.contract.tuning.residual.output)
    assert 15 <= adapted.contract.tolerated_delay_ms <= 80
    assert new["tracking_error"] < 0.7 * old["tracking_error"]
    assert (running.network.read_bytes(), running.origin.read_bytes()) == before


def test_a_wrong_twin_is_rejected_before_anything_is_tried(log, ferris_model, tmp_path):
    wrong = Fit({f"motor_strength.{j}": Estimate(0.4, 0.4, 0.4) for j in log.joints[3:]})
    twin = check_twin(ferris_model, wrong, log)
    result = adapt(ferris_model, open_policy(None, ferris_model.robot), twin)
    assert store(result, ferris_model, tmp_path / "out", {})["policy"] is None
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"evidence.json", "twin.yaml"}
    assert (
        "worse than the plain model"
        in json.loads((tmp_path / "out/evidence.json").read_text())["reason"]
    )


def test_a_twin_that_explains_too_little_adapts_nothing(log, ferris_model):
    assert "explains too little" in check_twin(ferris_model, Fit({}), log).rejection
    assert Twin(Fit({}), (0.012, 0.012)).rejection is None  # a healthy robot, well modelled


def test_a_near_miss_is_repaired_and_the_best_of_the_rejected_is_kept(
    ferris_model, tmp_path, monkeypatch
):
    running, efforts = open_policy(None, ferris_model.robot), []
    layout = TuningLayout(running.contract, ferris_model.robot)

    class Scripted:
        method, search = "scripted", SimpleNamespace(weights=Weights())

        def __init__(self, evaluator, task, rng):
            pass

        def best(self, effort, hurried, advance):
            efforts.append(self.search.weights)
            return np.where(np.arange(len(layout.neutral)) == 0, len(efforts) / 100, layout.neutral)

    errors = iter([0.05, 0.03, 0.04])
    monkeypatch.setattr(pipeline, "Searcher", Scripted)
    monkeypatch.setattr(Judge, "advice", lambda self, verdict: None)
    monkeypatch.setattr(
        Judge, "test", lambda *_: Verdict(RUNNING, RUNNING, {"load": "hot"}, next(errors), 36)
    )
    result = adapt(ferris_model, running, Twin(Fit({}), (0.01, 0.01)))
    assert [weights.load for weights in efforts] == [1, 5, 25]
    evidence = store(result, ferris_model, tmp_path / "out", {})
    assert (evidence["policy"], len(evidence["attempts"])) == (None, 3)
    kept = open_policy(evidence["rejected"], ferris_model.robot)
    assert kept.contract.tuning.joint_offset_rad[0] == 0.02
    for folder in tmp_path / "out", tmp_path:
        with pytest.raises(InputError):
            open_policy(folder, ferris_model.robot)


def test_no_gain_is_no_reason_to_change_and_a_hopeless_robot_sits(ferris_model, monkeypatch):
    monkeypatch.setattr(acceptance, "EPISODES", (4, 1, 1))
    source = open_policy(None, ferris_model.robot)
    hopeless = parse_world({"motor_strength": 0.1}, ferris_model.parts)
    for world, advice in ((World(), None), (hopeless, "sit")):
        judge = Judge(Evaluator(ferris_model, source, world, 1), np.random.default_rng(0))
        verdict = judge.test(source)
        assert (verdict.accepted, judge.advice(verdict)) == (False, advice)


@pytest.mark.parametrize(
    ("worse", "words"),
    [
        ({}, None),
        ({"falls": 1}, "falls more often"),
        ({"stress_falls": 1}, "falls more often in the stress tests (1 against 0)"),
        ({"limited_share": 0.08}, "limit it more often (8% of steps against 6%)"),
        ({"drift_at_rest": 0.03}, "creeps"),
        ({"load": 0.1}, "heats"),
    ],
)
def test_a_gain_in_accuracy_does_not_excuse_anything_else(worse, words):
    errors = np.linspace(0.08, 0.12, 20)
    missed = misses(RUNNING, replace(RUNNING, **worse), errors, errors / 2)
    assert list(missed) == list(worse)
    assert all(words in text for text in missed.values())


def test_fewer_falls_outweigh_a_small_cost_but_not_a_large_one():
    before, after = np.array([1.0] * 4 + [0.2] * 28), np.full(32, 0.09)
    falling = replace(RUNNING, falls=4)
    small = replace(RUNNING, limited_share=0.08, drift_at_rest=0.03, load=0.1, stress_falls=2)
    assert not misses(falling, small, before, after)
    large = replace(RUNNING, limited_share=0.2, stress_falls=3)
    assert list(misses(falling, large, before, after)) == ["stress_falls", "limited_share"]


def test_a_fall_while_standing_counts_as_a_fall_and_not_as_drift():
    episodes = Episodes(np.array([0, 1, 1]), np.zeros((3, 3)), (0.0, 0.5), 0)
    error, nothing = np.full((1, 3, 1, 3), [0.01, 0.0, 0.0]), np.zeros((1, 3))
    score = Outcome(episodes, error, np.array([[False, False, True]]), nothing, nothing).score(0)
    assert (score.falls, score.drift_at_rest) == (1, 0.01)


def test_each_figure_of_the_test_has_a_weight_in_the_searches():
    assert list(vars(RUNNING)) == list(vars(Weights()))


@pytest.mark.parametrize("engine", [True, False])
def test_without_a_gradient_the_gains_are_still_searched(ferris_model, monkeypatch, engine):
    monkeypatch.setattr(evolution, "_POPULATION", 4)
    monkeypatch.setattr(evolution, "_CALIBRATION_EPISODES", (8, 0, 0))
    monkeypatch.setattr(search, "_SCREENING", (4, 1, 0))
    monkeypatch.setattr(search, "_STARTING", (4, 0, 0))
    if engine:
        monkeypatch.delitem(network._UNARY, "HardSwish")
    else:
        refusing = Mock(side_effect=InputError("it has a closed chain"))
        monkeypatch.setattr(search, "Mechanism", refusing)
    source = open_policy(None, ferris_model.robot)
    weak = parse_world({"motor_strength": 0.3}, ferris_model.parts)
    searcher = Searcher(
        Evaluator(ferris_model, source, weak, 1),
        policy_task(source, ferris_model),
        np.random.default_rng(0),
    )
    why = "the smooth engine: its network uses HardSwish" if engine else "MuJoCo: the smooth engine"
    assert why in searcher.method
    layout = TuningLayout(source.contract, ferris_model.robot)
    tuning = searcher.best(0.1, False, lambda share: None)
    assert layout.refusal(tuning) is None
    assert tuning[layout.kp].mean() > 1.4


def test_a_slow_machine_takes_fewer_steps_but_some(ferris_model, monkeypatch):
    source = open_policy(None, ferris_model.robot)
    start = TuningLayout(source.contract, ferris_model.robot).stored()
    searching = descent.Descent(
        policy_task(source, ferris_model), source, World(), start, np.random.default_rng(0)
    )

    def steps(each_s, hurried=True):
        rates, shares = [], []
        monkeypatch.setattr(searching, "step", rates.append)
        monkeypatch.setattr(descent, "time", SimpleNamespace(monotonic=lambda: len(rates) * each_s))
        searching.run(1.0, hurried, shares.append)
        assert (sum(shares), rates[-1] < 0.05) == (pytest.approx(1), True)
        return len(rates)

    assert steps(9.0, hurried=False) == steps(0.01) == descent.STEPS > steps(0.1) > steps(9.0) == 40


def test_changes_are_put_in_words(ferris_model):
    def words(**values):
        fit = Fit({k.replace("__", "."): Estimate(v, v, v) for k, v in values.items()})
        return describe_change(ferris_model, fit)

    assert words(payload_kg=0.1).startswith("nothing differs")
    assert (
        words(motor_strength=0.7, action_delay_ms=20) == "all motors at 70 % strength; delay +20 ms"
    )
    assert words(motor_strength__RR_calf_joint=0.5) == "RR_calf_joint at 50 % strength"
    assert (
        words(com_offset_m__y=-0.03, friction=0.2)
        == "centre of mass 3 cm right; ground friction 0.20"
    )
    assert (
        words(encoder_offset_rad__FL_hip_joint=0.2, terrain__angle_deg=8)
        == "the encoder of FL_hip_joint off by +0.20 rad; a slope of 8°"
    )


def test_the_command_refuses_bad_input_before_any_work(bag, tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    for arguments, words in (
        (("-o", tmp_path), "exists already"),
        (("-o", tmp_path / "new", "--since", 60), "--since"),
        (("-o", tmp_path / "new", "--since", 5), "a floating base needs 3 s"),
    ):
        result = ferris_command("adapt", bag, *arguments)
        assert (result.returncode, words in result.stderr) == (2, True), result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_a_policy_that_sees_or_takes_no_command_is_refused(ferris):
    source = open_policy(None, ferris)
    for term, words in ("height_scan", "a policy that sees"), ("gravity", "no velocity command"):
        inputs = {"obs": Input(terms=[Term(term=term)])}
        other = replace(source, contract=source.contract.model_copy(update={"inputs": inputs}))
        with pytest.raises(InputError, match=words):
            pipeline.check_adaptable(other)


def test_identify_advises_on_the_policy_that_was_recorded(bag, ferris):
    assert find_policy(None, ferris, bag).origin.is_relative_to(bag)
    assert not find_policy("ferris", ferris, bag).origin.is_relative_to(bag)
