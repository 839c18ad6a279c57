"""From a depth image to a network's input, and an encoder's way into the policy."""

from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.check import golden
from ferris_bridge.core import Code, InputError
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.views import DepthImage
from ferris_bridge.importers import open_policy, robot_legs, write_policy
from ferris_bridge.perception.frames import DepthFrame, FrameCheck, Intrinsics
from ferris_bridge.perception.images import preprocess
from ferris_bridge.perception.sight import Needs, Sight
from ferris_bridge.sim.sight import robot_body
from support.seeing_policies import (
    LATENT,
    PARKOUR_IMAGE,
    encoder_weights,
    plain_parkour_image,
    write_depth_policy,
)
from support.tiny_policies import at_rest

STILL = np.zeros((1, 3))


def frame(depth, stamp_s=0.0):
    depth = np.array(depth, np.float32)
    return DepthFrame(stamp_s, depth, Intrinsics(*depth.shape[::-1], 1.0, 1.0, 0.0, 0.0))


def noise(seed):
    rng = np.random.default_rng(seed)
    return rng.uniform(0.2, 2.5, (60, 106)).astype(np.float32) * (rng.random((60, 106)) > 0.07)


@pytest.mark.parametrize(
    ("depth", "keys", "expected"),
    [
        ([[1, 2, 3, 4]], {"size": [2, 1]}, [1.5, 3.5]),
        ([[1, 2, 3]], {"size": [2, 1], "resize": "area"}, [1.5, 2.5]),
        ([[1, 2, 3, 4]], {"size": [2, 1], "resize": "nearest"}, [1, 3]),
        ([[1], [3]], {"size": [1, 4], "resize": "bilinear"}, [1, 1.5, 2.5, 3]),
        ([[0, 0.1, 9]], {"size": [3, 1], "offset_m": 1}, [4, -0.5, 4]),
        ([[0, 1, 9]], {"size": [3, 1], "missing_m": 0, "beyond": "missing"}, [0, 1, 0]),
        ([[0, 0, 2, 0, 1, 0]], {"size": [6, 1], "fill_px": 1}, [5, 2, 2, 2, 1, 1]),
        ([[1, 1]], {"size": [2, 1], "along": "ray"}, [1, 2**0.5]),
        ([[1, 2, 3, 4, 1, 2]], {"size": [1, 1], "from_size": [2, 1], "crop": {"left": 1}}, [1]),
    ],
)
def test_each_key_on_paper(depth, keys, expected):
    view = DepthImage.parse({"range_m": [0.5, 5]} | keys)
    assert preprocess(frame(depth), view) == pytest.approx(expected)


def test_a_larger_image_is_first_brought_to_the_trainers_size():
    view, depth = DepthImage.parse(PARKOUR_IMAGE), noise(0)
    larger = depth.repeat(4, 0).repeat(4, 1)
    assert preprocess(frame(larger), view) / 2 == pytest.approx(
        plain_parkour_image(depth).ravel(), abs=1e-5
    )


def test_a_frame_is_frozen_only_once_the_robot_has_moved_and_blinded_by_its_share(go2):
    check, pose = FrameCheck("lens", go2.cameras["depth"], go2.safety), np.zeros(3)
    assert [check.accepts(frame(noise(0), t), pose + t / 100) for t in (0, 1, 3, 0.5)] == [
        1,
        1,
        0,
        0,
    ]
    assert (check.seen_s, check.cause.code) == (1, Code.VIEW_FROZEN)
    assert check.accepts(frame([[1, 0, 0.1, 9, 0]], 4), pose)
    assert not check.accepts(frame([[1, 0, 0.1, 9, 0, 0]], 5), pose)
    assert str(check.cause) == "lens is blinded: 17% of it is in range, limit 20%"


@pytest.fixture(scope="module")
def source(go2, tmp_path_factory):
    return open_policy(write_depth_policy(tmp_path_factory.mktemp("depth") / "policy", go2), go2)


def changed(source, **keys):
    encoder = source.contract.encoder.model_copy(update=keys)
    return replace(source, contract=source.contract.model_copy(update={"encoder": encoder}))


@pytest.mark.parametrize(("delay_ms", "late_steps"), [(0, 0), (30, 2), (100, 5)])
def test_an_encoder_matches_a_plain_reference(go2, go2_model, source, delay_ms, late_steps):
    """Frames come at 50 Hz, every fifth is taken, and the network gets the one before."""
    policy = Policy(changed(source, delay_ms=delay_ms), go2)
    sight = Sight(go2, Needs(go2, {"": policy}), robot_legs(go2), robot_body(go2_model))
    memory, outputs, shown = np.zeros(LATENT), [np.zeros(LATENT)] * late_steps, []
    for step in range(22):
        sensors = sight.sense(at_rest(go2, angular_velocity=[0.1 * step, 0, 0]), 0.02 * step)
        assert sight.on_frame("depth", 0, frame(noise(step), 0.02 * step))
        sight.show(policy)
        if step == 12:
            policy.reset()
        policy.step(sensors, STILL)
        shown.append(policy.inputs["vision"][0])
        if step % 5 == 0:
            image = plain_parkour_image(noise(max(step - 5, 0))).ravel()
            memory = np.tanh(image @ encoder_weights() + 0.5 * memory * (step != 15) + 0.01 * step)
            outputs += [memory] * 5
    assert np.array(shown) == pytest.approx(np.array(outputs[:22]), abs=1e-4)


def test_the_policy_never_waits_for_its_encoder_and_a_stuck_one_is_named(go2, go2_model, source):
    policy, jobs = Policy(source, go2), []
    policy.encoder.submit = lambda work: jobs.append((Future(), work)) or jobs[-1][0]
    sight = Sight(go2, Needs(go2, {"": policy}), robot_legs(go2), robot_body(go2_model))
    for step in range(40):
        sensors = sight.sense(at_rest(go2), 0.02 * step)
        sight.on_frame("depth", 0, frame(noise(step), 0.02 * step))
        sight.show(policy)
        policy.step(sensors, STILL)
        assert policy.inputs["vision"].any() == (step > 7)
        if step == 7:
            jobs[0][0].set_result(jobs[0][1]())
    age_s, cause = sight.sighting(policy)
    assert (len(jobs), age_s, cause.topic) == (2, pytest.approx(0.78), "encoder.onnx")


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({"rate_hz": 15}, "encoder: rate_hz: must divide the policy's 50"),
        ({"delay_ms": 120}, "delay_ms: may be its period, 100, at most"),
        ({"output": "latent"}, "output: encoder.onnx has no tensor 'latent'"),
        ({"state": {}}, "encoder.onnx also takes 'h_in'"),
    ],
)
def test_a_wrong_encoder_section_is_named(go2, source, keys, error):
    with pytest.raises(InputError, match=error):
        Policy(changed(source, **keys), go2)


def test_a_copy_keeps_its_encoder_and_golden_samples_notice_another_crop(
    go2, go2_model, source, tmp_path
):
    write_policy(source, tmp_path)
    samples = golden.read_samples(golden.record_samples(tmp_path, go2_model), go2)
    assert golden.first_difference(samples, open_policy(tmp_path, go2), go2) is None
    key = "encoder.inputs.depth.terms.0.params.crop"
    other = open_policy(tmp_path, go2, settings={key: {"top": 2, "left": 4, "right": 4}})
    assert golden.first_difference(samples, other, go2).startswith("encoder: with its inputs")
