"""What `ferris check` says of a tracking policy that fails."""

from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.check.misread_clips import rereadings
from ferris_bridge.check.mistakes import known_fixes
from ferris_bridge.check.preflight import check_policy
from ferris_bridge.core.policy import Policy
from ferris_bridge.importers import open_policy
from ferris_bridge.importers.joints import named_order
from ferris_bridge.sim.model import RobotModel
from support.made_up_clips import XYZW, swaying, unitree_mimic, write_csv
from support.waving import waving_clip, write_waving_policy


@pytest.mark.parametrize(
    ("parts", "order", "unit", "advice"),
    [
        ([0, 1, 2, 3], "motors", 1, ("motion.quaternion", "wxyz")),
        (XYZW, "breadth_first", 1, ("motion.joints", "breadth_first")),
        (XYZW, "motors", 180 / np.pi, ("motion.angles", "deg")),
    ],
)
def test_a_misread_clip_is_recovered_from_the_network(g1, tmp_path, parts, order, unit, advice):
    place, base, angles = swaying(g1)
    listed = unit * angles[:, g1.indices(named_order(order, g1))]
    write_csv(tmp_path / "sway_50hz.csv", place, base[:, parts], listed)
    unitree_mimic(tmp_path, g1, named_order("breadth_first", g1))
    usual = {"motion.quaternion": "xyzw", "motion.joints": "motors", "motion.angles": "rad"}
    misread = open_policy(tmp_path, g1, settings=usual)
    right = Policy(open_policy(tmp_path, g1), g1).io.playback.clip(np.arange(40))
    found = {(other.key, other.value): other.rows for other in rereadings(misread, g1)}
    assert found[advice] == pytest.approx(right, abs=1e-3)


def test_gains_in_another_order_have_a_fix(g1):
    contract = open_policy(None, g1).contract
    right = g1.stand_gains.kp[g1.indices(contract.joints)].tolist()
    listed = g1.stand_gains.kp[g1.indices(named_order("breadth_first", g1))].tolist()
    fixes = known_fixes(contract.model_copy(update={"kp": listed}), g1, None)
    assert [fix.changes["kp"] for fix in fixes if fix.kind == "gain_order"] == [right]


def cause_of(model, folder, **settings):
    source = open_policy(folder, model.robot, settings=settings)
    report = check_policy(model, source, margins=False, threads=1)
    assert not report.ok
    return report.findings[-1]


def test_the_convention_is_named_and_no_wider_limit(g1, g1_model, tmp_path):
    write_waving_policy(tmp_path, g1, 0.5)
    rows = waving_clip(g1, 0.5)
    write_csv(tmp_path / "wave.csv", rows[:, :7], np.degrees(rows[:, 7:]))
    finding = cause_of(g1_model, tmp_path, **{"motion.angles": "rad", "motion.joints": "motors"})
    assert (finding.cause, "safety" in finding.message) == ("clip_angles", False)
    assert "--set motion.angles=deg" in finding.changes[0]["text"]


@pytest.mark.parametrize(("elbow_rad", "works"), [(2.0, True), (6.0, False)])
def test_a_wider_limit_is_suggested_only_if_it_works(g1, tmp_path, monkeypatch, elbow_rad, works):
    monkeypatch.setattr("ferris_bridge.check.clip_findings.candidates", lambda *_: [])
    write_waving_policy(tmp_path, g1, 1.0)
    rows = waving_clip(g1, 1.0)
    rows[:, 7 + g1.joints.index("left_elbow_joint")] = elbow_rad
    write_csv(tmp_path / "wave.csv", rows)
    strict = replace(g1, safety=g1.safety.model_copy(update={"handover_rad": 1.1}))
    finding = cause_of(
        RobotModel(strict), tmp_path, **{"motion.joints": "motors", "motion.angles": "rad"}
    )
    assert ("safety: {handover_rad: 1.38}" in finding.message) == works
    assert ("leave the limits" in finding.message) != works
