"""Recurrent networks and TorchScript, against torch itself."""

import numpy as np
import pytest

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import Policy
from ferris_bridge.importers import open_policy
from ferris_bridge.importers.networks import conversion
from support.robots import upstream_files
from support.tiny_policies import at_rest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


class Recurrent(torch.nn.Module):
    def __init__(self, kind):
        super().__init__()
        torch.manual_seed(0)
        self.rnn, self.head = kind(45, 16, 2), torch.nn.Linear(16, 12)
        self.register_buffer("hidden", torch.zeros(2, 1, 16))
        self.register_buffer("cell", torch.zeros(2, 1, 16))


class OpenState(Recurrent):
    def forward(self, obs, *state):
        out, state = self.rnn(obs[None], state if len(state) == 2 else state[0])
        return self.head(out[0]), *(state if isinstance(state, tuple) else [state])


class LstmInBuffers(Recurrent):
    def forward(self, obs):
        out, (hidden, cell) = self.rnn(obs.unsqueeze(0), (self.hidden, self.cell))
        self.hidden[:] = hidden
        self.cell[:] = cell
        return self.head(out.squeeze(0))


class GruInBuffers(Recurrent):
    def forward(self, obs):
        out, hidden = self.rnn(obs.unsqueeze(0), self.hidden)
        self.hidden.copy_(hidden)
        return self.head(out.squeeze(0))


@pytest.mark.parametrize("form", ["onnx", "torchscript"])
@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_recurrent_exports_match_torch_and_forget_at_a_hand_over(go2, tmp_path, kind, form):
    layer, states = getattr(torch.nn, kind), ["h", "c"] if kind == "LSTM" else ["h"]
    original, zeros = OpenState(layer), [torch.zeros(2, 1, 16) for _ in states]
    if form == "onnx":
        names = {"input_names": ["obs", *(f"{name}_in" for name in states)]}
        names["output_names"] = ["actions", *(f"{name}_out" for name in states)]
        example = torch.zeros(1, 45), *zeros
        torch.onnx.export(original, example, tmp_path / "policy.onnx", dynamo=False, **names)
    else:
        stateful = (LstmInBuffers if kind == "LSTM" else GruInBuffers)(layer)
        torch.jit.script(stateful).save(tmp_path / "policy_lstm_1.pt")
    policy = Policy(open_policy(tmp_path, go2, preset="legged_gym_go2"), go2, count=2)
    rng, state = np.random.default_rng(0), zeros
    for step in range(230):
        if step == 200:
            policy.reset(np.array([1]))
            state = zeros
        policy.step(at_rest(go2, 2, velocity=rng.normal(0, 9, 12)), rng.uniform(-1, 1, (2, 3)))
        with torch.no_grad():
            action, *state = original(torch.from_numpy(policy.inputs["obs"][1:]), *state)
        assert policy.outputs["actions"][1] == pytest.approx(action[0].numpy(), abs=1e-5)


def test_torchscript_is_converted_once_and_says_so(go2, data, tmp_path, capsys):
    upstream = data / "policies/go2_rlsar_mlp"
    folder = upstream_files(tmp_path / "export", upstream, "policy.pt", "config.yaml", "base.yaml")
    source = open_policy(folder, go2)
    assert "converting TorchScript" in capsys.readouterr().err
    assert open_policy(folder, go2).network == source.network
    assert not capsys.readouterr().err
    step = at_rest(go2), np.ones((1, 3))
    expected = Policy(open_policy(upstream, go2), go2).step(*step)
    assert Policy(source, go2).step(*step) == pytest.approx(expected, abs=1e-5)


class Frames(torch.nn.Module):
    """History in a plain attribute of a submodule."""

    def __init__(self):
        super().__init__()
        self.frames = torch.zeros(1, 3, 45)


class Replaced(Frames):
    def forward(self, obs):
        self.frames = torch.cat([self.frames[:, 1:], obs.unsqueeze(1)], 1)
        return self.frames.flatten(1)


class WrittenInPlace(Frames):
    def forward(self, obs):
        self.frames[:, :-1] = self.frames[:, 1:].clone()
        self.frames[:, -1] = obs
        return self.frames.flatten(1)


class Counting(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.steps = 0

    def forward(self, obs):
        self.steps += 1
        return obs.repeat(1, 3) * self.steps


@pytest.mark.parametrize("memory", [Replaced, WrittenInPlace])
def test_state_in_a_plain_attribute_is_opened(go2, tmp_path, memory):
    from ferris_bridge.importers.networks.torchscript_to_onnx import convert

    original = torch.nn.Sequential(memory(), torch.nn.Linear(135, 12))
    torch.jit.script(original).save(tmp_path / "saved.pt")
    (tmp_path / "policy.onnx").write_bytes(convert(tmp_path / "saved.pt"))
    policy = Policy(open_policy(tmp_path, go2, preset="legged_gym_go2"), go2)
    assert policy.contract.state == {"0_frames_in": "0_frames_out"}
    for step in range(5):
        policy.step(at_rest(go2), np.full((1, 3), step / 9))
        action = original(torch.from_numpy(policy.inputs["obs"]))[0].detach().numpy()
        assert policy.outputs["actions"][0] == pytest.approx(action, abs=1e-5)


def test_state_that_is_no_tensor_is_named_as_the_cause(tmp_path):
    from ferris_bridge.importers.networks.torchscript_to_onnx import convert

    torch.jit.script(torch.nn.Sequential(Counting(), torch.nn.Linear(135, 12))).save(tmp_path / "a")
    with pytest.raises(ValueError, match=r"state in the attribute 0\.steps, which is of type int"):
        convert(tmp_path / "a")


class Noisy(torch.nn.Linear):
    def forward(self, obs):
        return obs @ self.weight.T + torch.randn_like(self.bias)


def test_a_conversion_that_differs_from_the_original_is_refused(tmp_path):
    from ferris_bridge.importers.networks.torchscript_to_onnx import convert

    torch.jit.script(Noisy(45, 12)).save(tmp_path / "policy.pt")
    with pytest.raises(ValueError, match="differs from the original"):
        convert(tmp_path / "policy.pt")


def test_a_pickled_checkpoint_is_never_loaded(tmp_path):
    torch.save({"model_state_dict": {}}, tmp_path / "model_100.pt")
    with pytest.raises(InputError, match="pickled checkpoint"):
        conversion.converted(tmp_path / "model_100.pt")
