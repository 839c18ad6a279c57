"""Tracing, derivatives and compilation, apart from any physics."""

import subprocess
import sys

import llvmlite.binding as llvm
import numpy as np
import pytest

from ferris_bridge.diffsim import jit, tracing
from ferris_bridge.diffsim.kernel import Kernel, Program, zeros

TABLE = (3.0, 1.0, 4.0, 1.5)


def traced(x):
    a, b = x
    parts = [tracing.sin(a) * tracing.cos(b), tracing.exp(-a) / (1 + b**2), tracing.log(2 + a**4)]
    parts += [tracing.sqrt(a * a + 1) - b, tracing.clip(a, -1.0, b * b), tracing.sigmoid(b), 2.0, a]
    parts += [tracing.where_positive(a, b, 3 - a), tracing.lookup(TABLE, tracing.floor(a)) * b]
    return {"y": np.array(parts, object)}


def plain(x):
    a, b = x
    parts = [np.sin(a) * np.cos(b), np.exp(-a) / (1 + b**2), np.log(2 + a**4)]
    parts += [np.sqrt(a * a + 1) - b, np.clip(a, -1, b * b), 1 / (1 + np.exp(-b)), 2 + 0 * a, a]
    parts += [np.where(a > 0, b, 3 - a), np.take(TABLE, np.floor(a).astype(int), mode="clip") * b]
    return np.array(parts)


POINTS = np.random.default_rng(0).uniform(-9, 9, (2, 101))


@pytest.mark.parametrize(("dtype", "within"), [(np.float32, 3e-6), (np.float64, 1e-13)])
def test_a_kernel_computes_what_numpy_does(dtype, within):
    points = POINTS.astype(dtype)
    found = Kernel.trace(traced, {"x": 2}, dtype)(x=points)["y"]
    assert found == pytest.approx(plain(points.astype(float)), rel=within, abs=within)


def test_every_operations_derivative_agrees_with_finite_differences():
    seeds = np.random.default_rng(1).standard_normal((10, POINTS.shape[1]))
    adjoint = Kernel.trace(traced, {"x": 2}, np.float64).adjoint(["y"], ["x"])
    steps = 1e-6 * np.eye(2)[..., None]
    expected = [((plain(POINTS + h) - plain(POINTS - h)) * seeds).sum(0) / 2e-6 for h in steps]
    assert adjoint(x=POINTS, d_y=seeds)["d_x"] == pytest.approx(np.array(expected), 1e-5, 1e-5)


def test_no_index_reads_outside_a_table():
    kernel = Kernel.trace(lambda x: {"y": tracing.lookup(TABLE, x[0])}, {"x": 1})
    assert kernel(x=np.array([[np.nan, -np.inf, np.inf, 1e30]]))["y"].tolist() == [[3, 3, 1.5, 1.5]]


@pytest.mark.parametrize(
    "wrong", [zeros(3, 8), zeros(2, 8, dtype=float), zeros(2, 16)[:, :8], zeros(2, 5)]
)
def test_an_array_that_a_kernel_would_overrun_is_refused(wrong):
    with pytest.raises(ValueError, match="x: expected contiguous float32"):
        Kernel.trace(traced, {"x": 2}).bind(x=wrong, y=zeros(10, 8))


def test_threads_share_out_the_robots_without_changing_a_bit():
    kernel, results = Kernel.trace(lambda x: {"y": tracing.sin(x) + 0.3}, {"x": 1}), []
    for threads in 1, 3:
        x = zeros(1, 104)
        x[:] = np.arange(104)
        Program([kernel.bind(x=x, y=x)] * 61, threads).run()
        results.append(x)
    expected = np.arange(104.0)
    for _ in range(61):
        expected = np.sin(expected) + 0.3
    assert np.array_equal(*results)
    assert results[0][0] == pytest.approx(expected, abs=1e-4)


def test_the_width_of_the_vectors_changes_no_result(monkeypatch):
    results = []
    for size in 32, 64:
        monkeypatch.setattr(jit, "widest_vector_bytes", lambda size=size: size)
        results.append(Kernel.trace(traced, {"x": 2})(x=POINTS[:, :96])["y"])
    assert np.array_equal(*results)


def test_the_cache_is_used_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def run():
        monkeypatch.setattr(jit, "_LOADED", {})
        return Kernel.trace(lambda x: {"y": x * x}, {"x": 1})(x=np.array([[3.0]]))["y"].item()

    assert run() == 9
    files = {path: path.stat().st_ino for path in jit.cache_folder().iterdir()}
    assert run() == 9
    assert files
    assert files == {path: path.stat().st_ino for path in jit.cache_folder().iterdir()}
    for path in files:
        path.write_bytes(path.read_bytes()[:200])
    assert run() == 9
    monkeypatch.setenv("XDG_CACHE_HOME", str(next(iter(files))))  # a file, so nothing can be stored
    assert run() == 9


def test_a_kernel_compiles_to_arms_vector_instructions():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        target = llvm.Target.from_triple("aarch64-unknown-linux-gnu")
    except RuntimeError:
        pytest.skip("this llvmlite has no ARM backend")
    source = Kernel.trace(traced, {"x": 2}).source().text
    assembly = target.create_target_machine().emit_assembly(llvm.parse_assembly(source))
    assert "fmla" in assembly
    assert ".4s" in assembly


def test_the_engine_loads_without_torch():
    code = "import sys, ferris_bridge.diffsim.rollout; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
