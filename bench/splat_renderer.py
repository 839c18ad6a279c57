"""The splat renderer: its error against gsplat, and its speed against a plain compiled loop.

FERRIS_TEST_DATA=... python bench/splat_renderer.py
"""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numba
import numpy as np

from ferris_bridge.perception.frames import Intrinsics
from ferris_bridge.scene.formats import read_scan
from ferris_bridge.scene.renderer import Renderer
from ferris_bridge.scene.splats import Splats
from support import plain_splats

MOST_ERROR, LEAST_SPEED_UP, ROUNDS = 1e-4, 4.0, 9


def median_ms(jobs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """In turns, so that a busy moment hits all alike. Each is run once before it is timed.

    What has one thread is timed by its CPU time.
    """
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            job()
            clock = time.perf_counter if name == "two_threads" else time.thread_time
            began = clock()
            job()
            times[name].append(clock() - began)
    return {name: round(float(np.median(each)) * 1e3, 2) for name, each in times.items()}


def main() -> int:
    data, errors = Path(os.environ["FERRIS_TEST_DATA"], "splats"), {}
    for path in sorted(data.glob("gsplat_reference/*.safetensors")):
        splats, view, expected = plain_splats.gsplat_case(path)
        picture = Renderer(splats).render(view)
        errors[path.stem] = float(
            np.abs(np.dstack([picture.colour, picture.alpha]) - expected).max()
        )
    splats, rng = read_scan(data / "seal_plaza/seal.splat").splats, np.random.default_rng(0)
    view = plain_splats.stored_view(data / "seal_plaza/view.json")
    tenfold = Splats.joined([splats] * 10)
    tenfold.positions[:] += rng.normal(0, 0.002, tenfold.positions.shape)
    one, large = (
        Renderer(splats),
        view._replace(intrinsics=Intrinsics(320, 240, 169, 169, 160, 120)),
    )
    plain = partial(numba.njit(plain_splats.draw), *plain_splats.arguments(splats, view))
    ones = np.ones((64, 96, 5), np.float32)
    ms = median_ms(
        {
            "plain": plain,
            "one_thread": partial(one.render, view),
            "two_threads": partial(Renderer(splats, 2).render, view),
            "a_tenth": partial(Renderer(splats[rng.random(len(splats)) < 0.1]).render, view),
            "tenfold": partial(Renderer(tenfold).render, view),
            "320x240": partial(one.render, large),
            "with_gradients": lambda: (one.render(view), one.gradients(ones)),
        }
    )
    ratios = {
        "speed_up_one_thread": ms["plain"] / ms["one_thread"],
        "speed_up_two_threads": ms["plain"] / ms["two_threads"],
        "all_over_a_tenth": ms["one_thread"] / ms["a_tenth"],
        "tenfold_over_all": ms["tenfold"] / ms["one_thread"],
    }
    ratios = {name: round(ratio, 2) for name, ratio in ratios.items()}
    print(json.dumps({"error": errors, "ms": ms, **ratios}, indent=1))
    met = max(errors.values()) <= MOST_ERROR and ratios["speed_up_two_threads"] >= LEAST_SPEED_UP
    return int(not met or max(ratios["all_over_a_tenth"], ratios["tenfold_over_all"]) > 10)


if __name__ == "__main__":
    sys.exit(main())
