"""`ferris check` names a mistake only on evidence, and otherwise says what makes a policy fail."""

from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.check import findings, fragility, normaliser, trial
from ferris_bridge.check.diagnosis import Cause
from ferris_bridge.check.mistakes import Fix
from ferris_bridge.check.preflight import check_policy
from ferris_bridge.check.verdict import REPEATS, judge
from ferris_bridge.core.policy.provenance import Provenance, Statement, facts
from ferris_bridge.core.world import parse_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.model import RobotModel
from support.described_policies import open_described, without_normaliser
from support.public_policies import FILES, open_public
from support.tiny_policies import write_policy

ASKED = np.tile(list(trial.COMMANDS.values()), (REPEATS, 1))
SCALE = Fix("scale", "the action's scale is 0.125", {"action.scale": 0.125}, tunes=True)
SIGN = Fix("gravity_sign", "gravity has the other sign", {"inputs.obs.terms.0.scale": -1})


def walks(falls=0, error=0.2):
    """The first command is the first to fail, as in a policy that cannot go fast."""
    order = np.argsort(np.arange(len(ASKED)) % len(trial.COMMANDS), kind="stable")
    failures = ["fell" if i in order[:falls] else None for i in range(len(ASKED))]
    return judge(trial.Walks(ASKED, (1 - error) * ASKED, failures, 0 * ASKED))


@pytest.mark.parametrize(
    ("before", "after", "tuned", "cured"),
    [
        (walks(3), walks(0), False, False),  # one robot of six fell, and a wrong value stayed up
        (walks(6), walks(0), False, True),
        (walks(6), walks(0), True, False),
        (walks(9), walks(0), True, True),
        (walks(18), walks(3), False, True),  # a policy can be fragile and have a mistake too
        (walks(18), walks(9), False, False),
        (walks(18), walks(0, 0.9), False, False),
        (walks(0, 0.6), walks(0, 0.2), False, True),
        (walks(0, 0.6), walks(1, 0.2), False, False),
        (walks(0, 0.6), walks(0, 0.45), False, False),
    ],
)
def test_a_cure_must_be_beyond_chance(before, after, tuned, cured):
    assert after.clearly_better_than(before, tuned) == cured


@pytest.fixture
def explained(monkeypatch, go2, go2_model, tmp_path):
    """What is said of a policy, given the outcomes of the simulations."""
    source = open_policy(write_policy(tmp_path, 3, terms=[{"term": "gravity"}]), go2)

    def explain(fix, again=None, rival=None, generated=None):
        statements = {
            key: Statement(value=value, file="env.yaml", generated=generated)
            for key, value in facts(source.contract).items()
            if generated is not None
        }
        monkeypatch.setattr(findings, "confirm", lambda *_, **__: again or walks(18))
        monkeypatch.setattr(findings, "find_cause", lambda *_, **__: (Cause(fix, walks()), 1))
        monkeypatch.setattr(fragility, "find_explanation", lambda *_, **__: rival)
        stated = replace(source, provenance=Provenance(stated=statements))
        return list(findings.explain(go2_model, stated, walks(3)))

    return explain


@pytest.mark.parametrize(
    ("fix", "generated", "named"),
    [(SCALE, None, 1), (SCALE, False, 0), (SCALE, True, 0), (SIGN, False, 1), (SIGN, True, 0)],
)
def test_what_the_trainer_stated_is_never_the_mistake(explained, fix, generated, named):
    failure, reason = explained(fix, generated=generated)
    assert failure.level == "error"
    assert (reason.cause, len(reason.changes)) == (fix.kind if named else None, named)
    assert named or ("fragile here" in reason.message and "env.yaml states" in reason.message)


def test_a_model_that_explains_as_much_acquits_the_contract(explained):
    _, reason = explained(SCALE, rival=fragility.Explanation("with less damping", walks(0, 0.3)))
    assert (reason.cause, reason.changes) == (None, [])
    assert "fragile here: with less damping" in reason.message


def test_a_fall_that_does_not_recur_is_a_warning(explained):
    (only,) = explained(SCALE, again=walks(0))
    assert (only.level, only.cause) == ("warning", None)


def test_in_a_harsh_world_the_key_at_fault_is_named(ferris, ferris_model):
    world = parse_world({"motor_strength": 0.15, "noise_scale": 1.5}, ferris_model.parts)
    report = check_policy(
        ferris_model, open_policy(None, ferris), margins=False, world=world, threads=1
    )
    assert not report.ok
    assert not any(f.cause or f.changes for f in report.findings)
    assert "without the world's motor_strength, 0 of 18" in report.findings[-1].message


def test_a_model_with_too_much_damping_is_named_and_not_the_contract(data, tmp_path):
    robot, source = open_public("go2_rlsar_mlp", tmp_path, data, damping=0)
    source = replace(source, provenance=Provenance())
    report = check_policy(RobotModel(robot), source, margins=False, threads=1)
    assert not any(f.cause or f.changes for f in report.findings)
    assert "with joint_damping 0.1 in place of the model's 2" in report.findings[-1].message


def test_a_policy_without_a_command_need_only_stand(data, tmp_path):
    robot, source = open_described("go2_isaaclab_dls_getup", tmp_path, data)
    report = check_policy(RobotModel(robot), source, margins=False, threads=1)
    assert (report.findings, "only asked to stand" in report.notes[-1]) == ([], True)


@pytest.mark.parametrize("name", FILES)
def test_a_normaliser_is_missed_only_where_it_was_taken_out(name, data, tmp_path):
    robot, source = open_public(name, tmp_path, data)
    assert not normaliser.is_missing(source, robot)
    assert normaliser.is_inside(source) == (name in ("go2_mjlab_extdata", "go1_playground_linvel"))
    if normaliser.is_inside(source):
        assert normaliser.is_missing(without_normaliser(source, tmp_path), robot)


def test_a_calm_network_with_scales_of_its_own_lacks_no_normaliser(ferris):
    assert not normaliser.is_missing(open_policy(None, ferris), ferris)


def test_a_missing_normaliser_is_named_with_no_line_to_change(data, tmp_path):
    robot, source = open_public("go1_playground_linvel", tmp_path, data)
    stripped = without_normaliser(source, tmp_path)
    found = check_policy(RobotModel(robot), stripped, margins=False, threads=1).findings[-1]
    assert (found.cause, found.changes) == ("normaliser", [])
    assert "export it again" in found.message
