"""Work that is spread over a Ray cluster."""

import shutil
from functools import partial
from pathlib import Path

import pytest

from ferris_bridge.core import InputError, load_robot
from ferris_bridge.core.config.shipped import MODELS
from ferris_bridge.runtime import cluster
from ferris_bridge.sim.model import RobotModel
from support import ferris_json
from support.cluster_trial import result_of
from support.namespaces import NEEDS, can_make_hosts
from support.ray_cluster import two_hosts
from support.robots import robot_file

pytest.importorskip("ray")


@pytest.mark.live
def test_a_sweep_is_the_same_on_a_host_without_the_files_and_when_that_is_lost(
    tmp_path, monkeypatch
):
    if not can_make_hosts():
        pytest.skip(NEEDS)
    policy = shutil.copytree(MODELS / "ferris", tmp_path / "policy")
    sweep = ["eval", "--robot", robot_file(tmp_path), "--policy", policy, "--world", "ranges"]
    sweep += "--episodes", 3, "--duration", 2.5, "--sweep", "kp=20,30"
    local = result_of(sweep, False)
    assert len({row["lin_error"] for row in local["sweeps"]}) == 2
    # Ray gives a host up after five failed checks, by default 3 s apart.
    monkeypatch.setenv("RAY_health_check_period_ms", "500")
    with two_hosts(tmp_path) as far:
        (policy / "pydantic.py").write_text("raise SystemExit('imported from the working folder')")
        monkeypatch.chdir(policy)
        assert result_of(sweep, True) == local
        assert result_of(sweep, True, far) == local


def test_a_file_travels_with_its_companions_unless_it_is_there_already(tmp_path):
    (network := tmp_path / "policy.onnx").write_text("graph")
    (tmp_path / "policy.onnx.data").write_text("weights")
    packed, scratch = cluster.pack([network, tmp_path / "missing"]), tmp_path / "scratch"
    scratch.mkdir()
    assert cluster.unpack(*packed, scratch) == [network, tmp_path / "missing"]
    (tmp_path / "policy.onnx.data").write_text("older weights")
    copy = cluster.unpack(*packed, scratch)[0]
    assert (copy.read_text(), Path(f"{copy}.data").read_text()) == ("graph", "weights")


@pytest.mark.parametrize("other", [None, "0.5"])
def test_a_worker_refuses_a_model_whose_other_files_differ(ferris, tmp_path, other):
    (part := tmp_path / "part.xml").write_text('<mujoco><geom size="0.01"/></mujoco>')
    text = ferris.model_path.read_text().replace("</body>", '<include file="part.xml"/></body>', 1)
    (tmp_path / "model.xml").write_text(text)
    packed = cluster.pack(RobotModel(load_robot(robot_file(tmp_path, model="model.xml"))))
    assert cluster.unpack(*packed, tmp_path).mass > 5
    part.write_text(part.read_text().replace("0.01", other)) if other else part.unlink()
    with pytest.raises(InputError, match="at the same path on each machine"):
        cluster.unpack(*packed, tmp_path)


def test_a_worker_with_another_mujoco_is_refused():
    packed, versions = cluster.pack(partial(pow, 2)), cluster._versions()
    assert cluster._work(packed, versions, 3) == ("", 8)
    assert "and 1.0 here" in cluster._work(packed, versions | {"mujoco": "1.0"}, 3)[0]


@pytest.mark.parametrize(("address", "words"), [("127.0.0.1:9", "refused"), ("head", "HOST:PORT")])
def test_an_address_that_is_no_cluster_is_refused_at_once(address, words):
    assert words in ferris_json("eval", "--cluster", address, status=2)["error"]
