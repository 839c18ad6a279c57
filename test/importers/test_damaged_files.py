"""Files that a clone, a copy or the cache left incomplete."""

import pytest

from ferris_bridge.core import InputError
from ferris_bridge.importers import open_policy
from ferris_bridge.importers.networks.cache import cached
from support import ferris_command

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1234\n"


@pytest.mark.parametrize("name", ["policy.onnx", "policy.pt", "policy.onnx.data", "deploy.yaml"])
def test_a_git_lfs_pointer_is_named(go2, tmp_path, name):
    if name != "policy.pt":
        (tmp_path / "policy.onnx").write_bytes((go2.policy_path / "policy.onnx").read_bytes())
    (tmp_path / name).write_text(POINTER)
    with pytest.raises(InputError, match=f"{name}: is a Git LFS pointer.*`git lfs pull`"):
        open_policy(tmp_path, go2)


@pytest.mark.parametrize("damage", [b"", b"who", b"whale"])
def test_a_damaged_network_in_the_cache_is_made_again(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cached("policy", [b"source"], lambda: b"whole").write_bytes(damage)
    assert cached("policy", [b"source"], lambda: b"whole").read_bytes() == b"whole"
    assert cached("policy", [b"source"], pytest.fail).read_bytes() == b"whole"


def test_a_path_that_is_too_long_is_bad_input(tmp_path):
    result = ferris_command("import", "x" * 300, "-o", tmp_path / "out")
    assert (result.returncode, "name too long" in result.stderr) == (2, True)
