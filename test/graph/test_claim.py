"""One graph to a namespace."""

import os
import threading

import pytest

from ferris_bridge.core import InputError
from ferris_bridge.graph import claim as claims
from ferris_bridge.graph.claim import claim
from ferris_bridge.graph.description import Graph, NodeSpec
from ferris_bridge.runtime.names import take_name

HERE = f"robot_{os.getpid()}"


@pytest.fixture
def graph(ferris):
    return lambda *names, namespace=HERE: Graph(ferris, list(map(NodeSpec, names)), namespace)


def test_a_second_graph_is_refused_until_the_first_has_ended(graph, monkeypatch):
    with claim(graph("sim", "shield")):
        with pytest.raises(InputError, match=f"already running in the namespace /{HERE};"):
            claim(graph("hardware", "shield"))
        claim(graph("hardware", "emulator")).close()  # the refusal has left nothing held
        claim(graph("sim", "shield", namespace=f"{HERE}/b")).close()
        with monkeypatch.context() as patch:
            patch.setenv("ROS_DOMAIN_ID", "101")
            claim(graph("sim", "shield")).close()
    claim(graph("sim", "shield")).close()


@pytest.mark.waits
def test_it_waits_for_a_node_that_is_leaving_and_refuses_one_that_stays(graph, monkeypatch):
    leaving = take_name("node", f"/{HERE}", "shield")
    threading.Timer(0.3, leaving.close).start()
    claim(graph("shield")).close()
    assert leaving.fileno() == -1
    monkeypatch.setattr(claims, "sit_down_time_s", lambda robot: -claims._EXIT_S)
    with take_name("node", f"/{HERE}", "shield"), pytest.raises(InputError, match="a node shield"):
        claim(graph("shield"))
