"""The times that the adapter's node gives an adaptation."""

from unittest.mock import Mock

import pytest

pytest.importorskip("rclpy")
from ferris_bridge.nodes.adapter import AdapterNode


def test_a_rollback_has_its_own_time_and_the_take_over_keeps_its():
    node = Mock(_noted_at={}, _job=None)
    entry = {"stamp_s": 0.0}
    for now, rolled_back in (10.0, False), (25.0, True), (40.0, True):
        node.clock.stamp_s.return_value = now
        entry["rolled_back"] = rolled_back
        AdapterNode.note(node, entry)
    assert (entry["stamp_s"], entry["rolled_back_s"]) == (10.0, 25.0)
