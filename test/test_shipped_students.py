"""The students in models/ still earn their scores."""

from ferris_bridge.core.world import World
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.evaluate import evaluate


def test_ferris_holds_half_a_metre_a_second(ferris, ferris_model):
    policy = open_policy(None, ferris)
    score = evaluate(ferris_model, policy, World(), episodes=2, duration_s=4, command=(0.5, 0, 0))
    assert score.success.all()
    assert abs(score.velocity[:, 0] - 0.5).max() < 0.1
