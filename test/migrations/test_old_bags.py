"""What only the bags of release 0.1 need, and the frozen ones happen to lack."""

import json
import shutil

from ferris_bridge.logs.payloads import messages
from ferris_bridge.logs.reading import read_log
from ferris_bridge.logs.recorder.setup_files import read_recording
from support import unpack_release
from support.foreign_logs import humble_bag
from support.simulated_bag import EPOCH_NS, joint_state, numbers


def test_its_tunings_are_read_as_settings(ferris, tmp_path):
    state = joint_state(EPOCH_NS, ferris.joints, ferris.stand_pose)
    rows = [("/joint_states", messages.JOINT_STATE, EPOCH_NS, state)]
    for index, row in enumerate([[7, 0.1, 1.2], [8, float("nan"), 1.0]], 1):
        rows.append(("/policy/tunings", messages.NUMBERS, EPOCH_NS + index * 10**8, numbers(row)))
    humble_bag(tmp_path / "bag", rows)
    ((_, settings),) = read_log(tmp_path / "bag", ferris).settings
    assert (settings.step, settings.policy, settings.tuning) == (7, "default", [0.1, 1.2])


def test_its_original_model_is_used_while_that_is_unchanged(tmp_path):
    bag = unpack_release(tmp_path, only="healthy") / "healthy"
    copy = bag / "ferris/model.xml"
    original = shutil.copy(copy, tmp_path / "original.xml")
    facts = json.loads((bag / "ferris/recording.json").read_text())
    facts["model"]["path"] = str(original)
    (bag / "ferris/recording.json").write_text(json.dumps(facts))
    assert read_recording(bag).robot().model_path == original
    original.write_text(copy.read_text() + "\n")
    assert read_recording(bag).robot().model_path == copy
