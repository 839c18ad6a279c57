"""The compiled kernels that Numba keeps on disk."""

import importlib
import sys
from pathlib import Path

import pytest

pytest.importorskip("numba")

SOURCE = """
from ferris_bridge.scene.lanes import kernel

@kernel
def twice(x):
    return 2 * x
"""


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cache_that_is_cut_off_is_made_again(suffix, tmp_path, monkeypatch):
    def load():
        twice = importlib.import_module("own_kernel").twice
        assert twice(4) == 8
        del sys.modules["own_kernel"]
        return twice.stats, sum(twice.stats.cache_hits.values())

    (tmp_path / "own_kernel.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    stats, _ = load()
    (file,) = Path(stats.cache_path).glob(f"own_kernel*.{suffix}")
    file.write_bytes(file.read_bytes()[:40])
    assert [load()[1], load()[1]] == [0, 1]
