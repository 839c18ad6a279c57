"""Camera policies: their contract, when they may command, and the shipped example."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core import Code, InputError, load_world
from ferris_bridge.core.config import shipped
from ferris_bridge.core.policy.camera_policy import CameraPolicy, ColourImage
from ferris_bridge.importers import open_policy
from ferris_bridge.perception.camera_operator import CameraOperator, framed
from ferris_bridge.perception.frames import ColourFrame, Intrinsics
from ferris_bridge.train.marker import task
from ferris_bridge.train.marker.frames import take_frames

LENS = Intrinsics(96, 64, 50.6, 50.6, 47.5, 31.5)


@pytest.fixture(scope="module")
def policy(go2):
    return CameraPolicy("go2_marker", go2)


def far_marker(stamp_s):
    """Ahead and to the left."""
    image = np.random.default_rng(round(stamp_s * 100)).integers(115, 125, (64, 96, 3), "u1")
    image[21:35, 32:39] = 230, 25, 140
    return ColourFrame(stamp_s, image, LENS)


def test_the_shipped_policy_walks_up_to_its_marker_and_stops(go2_model, policy):
    walking, world = open_policy(None, go2_model.robot), load_world(None, go2_model.parts)
    ends = task.run_episodes(go2_model, walking, policy, world, 2, seed=0)
    assert ends["arrived"].all(), ends


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda frame: None, Code.VIEW_STALE),
        (lambda frame: replace(frame, image=frame.image // 30), Code.VIEW_BLINDED),
        (lambda frame: replace(frame, image=far_marker(0).image), Code.VIEW_FROZEN),
        (lambda frame: replace(frame, stamp_s=frame.stamp_s + 9), Code.VIEW_CLOCK),
        (lambda frame: replace(frame, intrinsics=LENS._replace(fx=70)), Code.UNUSABLE_MESSAGE),
    ],
)
def test_it_commands_a_stop_without_a_good_new_image_and_then_goes_on(go2, policy, spoil, code):
    operator = CameraOperator(policy, go2)
    assert not operator.command(0.0).any()
    operator.on_frame(far_marker(0.0), 0.0)
    assert (operator.command(0.39)[[0, 2]] > 0.2).all()
    for now_s in 0.1, 0.2, 0.3, 0.4:
        if frame := spoil(far_marker(now_s)):
            operator.on_frame(frame, now_s)
    assert not operator.command(0.41).any()
    assert operator.problem(0.41).code is code
    operator.on_frame(far_marker(0.5), 0.5)
    assert operator.command(0.5)[0] > 0.2


def test_a_wider_camera_is_cropped_to_the_policy_s_field_of_view():
    lens = Intrinsics(200, 100, 50.0, 50.0, 109.5, 49.5)
    image = np.zeros((100, 200, 3), "u1")
    image[25:75, 60:110] = 255
    found = framed(ColourFrame(0.0, image, lens), ColourImage(size=(4, 2), fov_deg=90))
    assert found[..., 0].tolist() == [[1, 1, 0, 0]] * 2


def test_commands_are_clipped_and_one_that_is_no_number_is_a_stop(policy):
    assert np.abs(policy.command(np.full((32, 48, 3), 1e4))).max() <= 0.8
    assert policy.command(np.full((32, 48, 3), np.inf)).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("48, 32", "32, 48", r"image\.size: makes \(1, 3, 48, 32\)"),
        ("camera: color", "camera: depth", "no colour camera depth"),
        ("output: velocity_command", "", "a walking policy goes to --policy"),
        ("format: 1", "format: 2", "upgrade"),
    ],
)
def test_a_wrong_contract_is_refused(go2, tmp_path, old, new, reason):
    folder = shutil.copytree(shipped.MODELS / "go2_marker", tmp_path / "copy")
    contract = folder / "contract.yaml"
    contract.write_text(contract.read_text().replace(old, new))
    with pytest.raises(InputError, match=reason):
        CameraPolicy(folder, go2)


def test_each_frame_s_command_turns_towards_the_marker_in_it(go2_model, policy):
    world = load_world(None, go2_model.parts)
    images, commands = take_frames(go2_model, world, policy.contract.image, 30, 0, clutter=False)
    pink = ((images[..., 0] > 150) & (images[..., 1] < 60)).any(1)
    left = np.array([23.5 - row.nonzero()[0].mean() if row.any() else 0 for row in pink])
    assert np.count_nonzero(np.abs(left) > 4) > 10
    assert (left * commands[:, 2] >= 0)[np.abs(left) > 4].all()
    assert np.corrcoef(left, commands[:, 2])[0, 1] > 0.8


def test_training_with_a_reversed_gradient_learns_and_exports(go2, policy, tmp_path):
    torch = pytest.importorskip("torch")
    from ferris_bridge.train.marker import trainer

    features = torch.ones(3, requires_grad=True)
    (passed := trainer.reversed_gradient(features, 0.25)).sum().backward()
    assert (passed.tolist(), features.grad.tolist()) == ([1] * 3, [-0.25] * 3)
    images = np.repeat(np.array([40, 200], "u1"), 32 * 48 * 3).reshape(2, 32, 48, 3)
    network, _ = trainer.fit(images, np.array([[0, 0, 0], [0.5, 0, 0]]), images // 2, 120, 0)
    trainer.write_policy(network, policy.contract.image, tmp_path, "")
    dark, bright = (CameraPolicy(tmp_path, go2).command(image / 255)[0] for image in images)
    assert bright - dark > 0.25
