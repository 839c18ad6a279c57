"""Exports that the first release misread or refused."""

import numpy as np
import pytest

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.policy.provenance import facts
from ferris_bridge.importers import open_policy
from support.tiny_policies import BY_LEG

ORDER, RATE = {"joints": "breadth_first"}, {"rate_hz": 50}
TERMS = "inputs.obs.terms"


@pytest.mark.parametrize(
    ("case", "settings", "key", "value"),
    [
        ("agent_clip_actions", ORDER, "action.clip", dict.fromkeys(BY_LEG, [-1, 1])),  # noqa: RUF024
        ("isaaclab_imu_terms", ORDER, f"{TERMS}.gravity.scale", 1),
        ("mjlab_term_metadata/alone", RATE, f"{TERMS}.joint_velocity.scale", 0.05),
        ("mjlab_term_metadata/alone", RATE, f"{TERMS}.last_action.clip_before_scale", [-1, 1]),
        ("rl_sar_relatives/v2", {}, "joints", BY_LEG),
        ("rl_sar_relatives/suffix", {}, "joints", BY_LEG),
        ("rl_sar_relatives/flat", RATE | {"joints": BY_LEG, "default_pose": 0}, "joints", BY_LEG),
        (
            "rl_sar_unread_keys",
            {},
            "action.scale",
            dict(zip(BY_LEG, [0.125, 0.25, 0.25] * 4, strict=True)),
        ),
    ],
)
def test_it_is_read(go2, data, case, settings, key, value):
    source = open_policy(data / "cases" / case, go2, settings=settings)
    assert facts(Policy(source, go2).contract)[key] == value


@pytest.mark.parametrize(
    ("case", "settings", "message"),
    [
        ("deploy_contradicts_env", {}, r"(?s)gives 40, but .* 25.*gives 0\.35, but .* 0\.25"),
        ("mjlab_placeholder_gains", RATE | {"scales": 1}, "does not say kp, kd"),
        ("mjlab_term_metadata/with_deploy", {}, r"gives 1 for base_ang_vel, but .* 0\.25"),
        ("own_function_stock_name", ORDER, r"(?s)normalise_by_range.*my_task.*freeze_when"),
        ("rl_sar_relatives/flat", {}, r"(?s)quadruped_ros2_control.*write a contract"),
        ("rl_sar_relatives/nested", {}, r"another deployer's format.*write a contract"),
    ],
)
def test_it_is_refused(go2, data, case, settings, message):
    with pytest.raises(InputError, match=message):
        open_policy(data / "cases" / case, go2, settings=settings)


def test_an_old_preserve_order_is_noted(go2, data):
    source = open_policy(data / "cases/old_isaaclab_preserve_order", go2, settings=ORDER)
    assert any("preserve_order" in note for note in source.notes)


def test_history_in_an_attribute_becomes_state(go2, data, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    source = open_policy(data / "cases/torchscript_attribute_history", go2, preset="legged_gym_go2")
    assert Policy(source, go2).contract.state == {"frames_in": "frames_out"}


@pytest.mark.parametrize(
    ("case", "settings", "frames"),
    [
        *((f"clip_conventions/npz_{n}", {}, 50) for n in ("xyzw", "world_first", "other_order")),
        ("clip_conventions/csv_wxyz", {"motion.rate_hz": 50}, 50),
        ("clip_conventions/onnx_xyzw", {}, 50),
        ("g1_23_joints/mimic", {"motion.rate_hz": 60}, 51),
        ("tracking_metadata_without_anchor", {}, 50),
        *((f"tracking_run_folder/{name}", {}, 50) for name in ("isaaclab", "mjlab", "unitree")),
    ],
)
def test_its_clip_begins_upright(g1, data, case, settings, frames):
    io = Policy(open_policy(data / "cases" / case, g1, settings=settings), g1).io
    first = io.playback.clip(np.arange(1))
    assert (io.playback.frames, first[0, -4:].round(2).tolist()) == (frames, [0.9, 0, 0, 0.43])
    assert io.in_robot_order(first[:, : len(io.order)])[0, :6].tolist() == [
        -0.25,
        0,
        0,
        0.5,
        -0.25,
        0,
    ]
