"""Fine-tuning, run for seconds."""

import itertools
import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from tiny_policies import write_network, write_policy

from ferris_bridge.check.golden import SAMPLES_FILE, first_difference, read_samples
from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.world import World, parse_world
from ferris_bridge.importers import open_policy
from ferris_bridge.train.plan import Plan

pytest.importorskip("rsl_rl")
import torch

from ferris_bridge.train import finetune as tuning
from ferris_bridge.train.finetune import recover


@pytest.fixture(autouse=True)
def _few_robots(monkeypatch):
    monkeypatch.setattr(tuning, "ROBOTS", 8)


def actions(source, robot, obs):
    return Policy(source, robot, len(obs)).network.run({"obs": obs})["actions"]


def ticking(seconds):
    return itertools.count(0.0, seconds).__next__


@pytest.mark.parametrize("method", ["shac", "ppo"])
def test_the_recovered_weights_act_as_the_network_does(go2_model, tmp_path, method):
    setting = Plan("go2", None, robots=8), go2_model, World()
    if method == "ppo":  # its layers are wider than those of the shipped policy
        untrained = tuning.FineTuner(*setting, threads=1)
        for parameter in untrained.actor.mlp.parameters():
            torch.nn.init.normal_(parameter, std=0.1)
        untrained.export(tmp_path)
    student = open_policy(tmp_path if method == "ppo" else None, go2_model.robot)
    tuner = tuning.FineTuner(*setting, threads=1, layers=tuning.layers_of(student))
    obs = tuner.env.get_observations()["history"]
    expected = actions(student, go2_model.robot, obs.numpy())
    recover(tuner, student)
    tuner.iterate()  # the critic's warm-up, in which the estimator alone may learn
    actor = [parameter.clone() for parameter in tuner.actor.parameters()]
    recover(tuner, student)
    assert all(map(torch.equal, actor, tuner.actor.parameters()))
    assert tuner.student_module()(obs)[0].detach().numpy() == pytest.approx(expected, abs=1e-4)
    assert np.abs(expected).max() > 0.1


def test_a_run_that_is_cut_off_resumes_and_leaves_one_whole_folder(go2_model, tmp_path):
    robot, folder, shares = go2_model.robot, tmp_path / "tuned", []
    student = open_policy(None, robot)
    arguments = go2_model, student, parse_world({"payload_kg": 12}, go2_model.parts), folder

    def cut_off(share):
        if share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tuning.finetune(*arguments, minutes=2, on_progress=cut_off, clock=ticking(40))
    assert not folder.exists()
    tuning.finetune(*arguments, minutes=2, on_progress=shares.append, clock=ticking(40))
    assert shares == pytest.approx([1 / 3] * 3)
    assert list(tmp_path.iterdir()) == [folder]

    tuned, card = open_policy(folder, robot), read_yaml(folder / "card.yaml")
    assert tuned.contract == student.contract
    assert first_difference(read_samples(folder / SAMPLES_FILE, robot), tuned, robot) is None
    assert (card["steps"], card["ranges"]["payload_kg"]["max"]) == ({"finetune": 3 * 8 * 24}, [12])
    obs = np.zeros((2, 470), np.float32)
    assert 1e-4 < np.abs(actions(tuned, robot, obs) - actions(student, robot, obs)).max() < 1
    with pytest.raises(InputError, match="exists already"):
        tuning.finetune(*arguments)


def test_only_a_student_is_fine_tuned(go2_model, tmp_path):
    def refusal(folder):
        with pytest.raises(InputError, match="only a student") as caught:
            tuning.finetune(
                go2_model, open_policy(folder, go2_model.robot), World(), tmp_path / "o"
            )
        return str(caught.value)

    assert "`inputs`" in refusal(write_policy(tmp_path / "other"))
    alike = shutil.copytree(go2_model.robot.policy_path, tmp_path / "alike")
    network = onnx.load(alike / "policy.onnx")
    first = next(t for t in network.graph.initializer if list(t.dims) == [256, 470])
    lopsided = numpy_helper.to_array(first) * np.repeat(np.float32([1, 0.5]), 128)[:, None]
    first.CopyFrom(numpy_helper.from_array(lopsided, first.name))
    onnx.save(network, alike / "policy.onnx")
    assert "does not compute" in refusal(alike)
    write_yaml(alike / "contract.yaml", read_yaml(alike / "contract.yaml") | {"latent": None})
    write_network(alike / "policy.onnx", {"obs": 470})
    assert "a student's layers" in refusal(alike)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["alike", "other"]
