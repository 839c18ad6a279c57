"""Odometry's height, with feet that are made up."""

import numpy as np
import pytest

from ferris_bridge.core.height_anchor import Footing, HeightAnchor

TROT = np.array([[0.5, 0.0, 0.0, 0.5]])


def climbed(rate_mps, soles_z, load=TROT):
    """In 10 s, by a height that rises at this rate unless it is corrected."""
    anchor, height, soles = HeightAnchor(1), np.zeros(1), np.zeros((1, 4, 3))
    soles[..., 2] = soles_z
    for _ in range(500):
        height += rate_mps * 0.02
        height += anchor.correction(height, Footing(soles, load), 0.02)
    return height[0]


@pytest.mark.parametrize("rate_mps", [0.02, -0.02])
def test_level_feet_hold_the_height_whatever_the_swinging_ones_do(rate_mps):
    assert abs(climbed(rate_mps, [-0.3, -0.2, -0.25, -0.3])) < 0.006


def test_feet_on_a_slope_or_in_the_air_let_it_change():
    assert climbed(0.02, [-0.28, -0.2, -0.2, -0.32]) == pytest.approx(0.2, abs=0.005)
    assert climbed(0.02, -0.3, 0 * TROT) == pytest.approx(0.2)
