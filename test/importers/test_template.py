"""The commented contract that `ferris import --template` writes."""

import pytest

from ferris_bridge.core import InputError
from ferris_bridge.core.policy import Policy
from ferris_bridge.importers import open_policy
from ferris_bridge.importers.template import write_template
from support import ferris_json
from support.made_up_clips import XYZW, network_with_clip, swaying, trainer_fields, write_csv
from support.tiny_policies import BY_LEG, write_network

ANSWERS = {"rate_hz": 50, "joints": BY_LEG, "default_pose": 0, "kp": 20, "kd": 0.5, "scale": 0.25}
ANSWERS |= {"layout": "by_term", "order": "oldest_first", "fill": "zeros"}


@pytest.mark.parametrize("size", [45, 48, 47 * 5])
def test_it_is_refused_until_it_is_filled_in_and_then_fits_the_network(go2, tmp_path, size):
    write_network(tmp_path / "export/actor.onnx", {"my obs": size})
    write_template(tmp_path / "export", None, go2, tmp_path / "out")
    with pytest.raises(InputError, match=r"fill in each.* rate_hz, joints, .* action\.scale"):
        open_policy(tmp_path / "out", go2)
    text = (tmp_path / "out/contract.yaml").read_text()
    for key, value in ANSWERS.items():
        text = text.replace(f"{key}: ...", f"{key}: {value}")
    text = text.replace("gait_clock,", "gait_clock, params: {period_s: 0.8},")
    (tmp_path / "out/contract.yaml").write_text(text)
    assert Policy(open_policy(tmp_path / "out", go2), go2).io.observations["my obs"].size == size


@pytest.mark.parametrize("inside", [False, True])
def test_a_tracking_network_gets_its_terms_and_its_clip(g1, tmp_path, inside):
    write_network(tmp_path / "export/actor.onnx", {"obs": 154}, 29)
    place, base, angles = swaying(g1)
    write_csv(tmp_path / "export/sway_50hz.csv", place, base[:, XYZW], angles)
    if inside:
        fields = trainer_fields(g1, place, base, angles)
        network_with_clip(tmp_path / "export/actor.onnx", g1, fields, "depth_first")
    write_template(tmp_path / "export", None, g1, tmp_path / "out")
    text = (tmp_path / "out/contract.yaml").read_text()
    for key, value in (ANSWERS | {"joints": list(g1.joints), "body": 15}).items():
        text = text.replace(f"{key}: ...", f"{key}: {value}")
    (tmp_path / "out/contract.yaml").write_text(text)
    policy = Policy(open_policy(tmp_path / "out", g1), g1)
    assert (policy.io.playback.frames, len(policy.contract.motion.waist)) == (len(angles), 3)


def test_a_network_with_more_actions_than_joints_is_refused(go2, tmp_path):
    write_network(tmp_path / "actor.onnx", {"obs": 96}, 29)
    with pytest.raises(InputError, match="29 values as actions, but go2 has 12 joints"):
        write_template(tmp_path / "actor.onnx", None, go2, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_writes_it(tmp_path):
    write_network(tmp_path / "actor.onnx", {"obs": 7})
    options = "--robot", "go2", "--template", "-o", tmp_path / "out"
    result = ferris_json("import", tmp_path / "actor.onnx", *options)
    with open(result["template"]) as file:
        assert "it takes 7 values, and those below make 45" in file.read()
