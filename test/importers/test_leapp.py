"""LEAPP bundles: one whose values can be worked out on paper, and LEAPP's own if it is there."""

import numpy as np
import pytest

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import Policy
from ferris_bridge.importers import open_policy, write_policy
from support.tiny_exports import isaac_run, leapp_bundle
from support.tiny_policies import BREADTH_FIRST, BY_LEG, at_rest

QUAT, TARGET = "models.actor.inputs.1", "models.post.outputs.0"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


def test_models_state_and_gains_become_one_policy_folder(go2, tmp_path):
    write_policy(open_policy(leapp_bundle(tmp_path / "bundle").parent, go2), tmp_path / "policy")
    policy = Policy(open_policy(tmp_path / "policy", go2), go2, count=2)
    assert policy.io.gains.kp[go2.indices(BY_LEG)].tolist() == list(range(20, 32))
    sensors = at_rest(go2, 2, position=np.arange(12), orientation=[0.8, 0.6, 0, 0])
    for counts in ([7, 7], [8, 8], [9, 7]):
        policy.reset(np.array(counts) == 7)
        expected = np.arange(12) + 0.6 + np.array(counts)[:, None]
        assert policy.step(sensors, np.zeros((2, 3))) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({f"{QUAT}.kind": "state/body/position"}, "quat is state/body/position, which the robot"),
        ({f"{QUAT}.shape": [2, 2]}, "only one robot's present values"),
        ({f"{QUAT}.kind": None}, "quat is of no stated kind"),
        ({f"{QUAT}.isaaclab_connection": "state:box:root_quat_w"}, "box is not the robot"),
        ({f"{QUAT}.element_names": None}, "does not say quaternion"),
        ({f"{TARGET}.kind": "target/joint/effort"}, "target/joint/effort: only one set of joint"),
        ({"models.post.parameters.backend": "pt2"}, "pt2 is not read; export with onnx-dynamo"),
        ({"models.post.parameters.model_path": "actor.onnx"}, "sha256sum: actor.onnx has another"),
        ({"pipeline.initial_values": "post.onnx"}, "not a whole safetensors file"),
        ({"pipeline.configs": None}, "does not say rate_hz"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(go2, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        open_policy(leapp_bundle(tmp_path, changes), go2)


def test_the_runs_env_gives_command_ranges_and_must_agree(go2, tmp_path):
    leapp_bundle(tmp_path / "task")
    gains = dict(zip(BY_LEG, range(20, 32), strict=True))
    own_code = {"observations.policy.spin.func": "mine:anything"}
    isaac_run(tmp_path, own_code | {"scene.robot.actuators.legs.stiffness": gains})
    source = open_policy(tmp_path, go2)
    assert (source.kind, source.contract.commands.vx) == ("leapp", (-1, 2))
    with pytest.raises(InputError, match=r"kp: this file gives .* but env\.yaml gives 25"):
        open_policy(isaac_run(tmp_path), go2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["onnx-torchscript", "jit-trace"])
def test_a_bundle_from_leapp_itself_gives_what_its_code_does(go2, tmp_path, method):
    leapp, torch = pytest.importorskip("leapp"), pytest.importorskip("torch")
    weights = torch.randn(12, 12, generator=torch.Generator().manual_seed(0)) / 9

    def tensor(name, kind, value):
        return leapp.TensorSemantics(name=name, ref=value, kind=kind, element_names=BREADTH_FIRST)

    leapp.start("task", save_path=str(tmp_path))
    q = leapp.annotate.input_tensors(
        "actor", tensor("q", "state/joint/position", torch.ones(1, 12))
    )
    last = leapp.annotate.state_tensors("actor", {"last": torch.ones(1, 12)})
    action = torch.tanh((q + last) @ weights)
    leapp.annotate.update_state("actor", {"last": action})
    target = tensor("target", "target/joint/position", 0.25 * action)
    leapp.annotate.output_tensors("actor", [target], export_with=method)
    leapp.stop()
    leapp.compile_graph(visualize=False, graph_configs=leapp.GraphConfigs(frequency=50.0))
    policy = Policy(open_policy(tmp_path, go2, settings={"kp": 25, "kd": 0.5}), go2)
    order, last = go2.indices(BREADTH_FIRST), np.ones(12)
    for _ in range(4):
        last = np.tanh((go2.stand_pose[order] + last) @ weights.numpy())
        targets = policy.step(at_rest(go2), np.zeros((1, 3)))[0]
        assert targets[order] == pytest.approx(0.25 * last, abs=1e-5)
