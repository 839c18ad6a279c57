"""An operator's clients against a stand-in for the shield, over real DDS."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ferris_bridge.core import InputError
from ferris_bridge.graph import claim as claims
from ferris_bridge.graph.description import Graph, NodeSpec
from support import wait_for

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_srvs.srv import Trigger

from ferris_bridge.graph.observer import Observer
from ferris_bridge.ros import topics

pytestmark = pytest.mark.live


def shield_status(**values):
    values = {"ready": "true", "realtime": "false"} | values
    pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
    return DiagnosticArray(status=[DiagnosticStatus(name="shield", values=pairs)])


def test_a_stop_is_repeated_until_it_is_answered_and_holds_back_every_motion():
    with Observer("stopping", "operator") as operator, Observer("stopping", "shield") as shield:
        clients, node = operator.clients, shield.node
        node.create_service(Trigger, "stand", None)
        clients.call_async("estop", 0.0)  # before there is such a service
        clients.call_async("reset", 0.0)
        assert "not been answered" in operator.call("stand", 30)
        assert [answer[:2] for answer in clients.answers(0.0)] == [("reset", False)]
        assert list(clients.answers(2.0)) == [("estop", False, "no answer yet; still trying")]

        service, requests = node.create_service(Trigger, "estop", None), []

        def asked_twice():
            _, header = service.handle.service_take_request(Trigger.Request) or (None, None)
            requests.extend(filter(None, [header]))
            return len(requests) >= 2

        wait_for(operator, asked_twice)
        assert clients.stop.pending
        service.send_response(Trigger.Response(success=True, message="late"), requests[0])
        wait_for(operator, lambda: not clients.stop.pending)
        assert list(clients.answers(3.0)) == [("estop", True, "late")]


def test_a_status_from_another_process_than_the_nodes_is_not_believed():
    with Observer("replayed", "test") as observer:
        observer.pids, publish = {"shield": 7}, observer.transport.publisher(topics.DIAGNOSTICS)

        def heard():
            publish(shield_status(pid="7"))
            publish(shield_status(pid="8"))
            publish(shield_status())  # as in a bag of the first release
            return observer.reports

        wait_for(observer, heard)
        assert observer.value("shield", "pid") == 7


def test_an_open_graph_does_not_start_beside_a_shield_on_another_computer(ferris, monkeypatch):
    graph = Graph(ferris, [NodeSpec("shield")], "elsewhere")
    monkeypatch.setattr(claims, "stays_local", lambda _: False)
    with Observer("elsewhere", "remote") as remote:
        publish = remote.transport.publisher(topics.DIAGNOSTICS)
        claims.claim(graph).close()  # a publisher that DDS lists, but that is silent
        with ThreadPoolExecutor() as pool:
            claimed = pool.submit(claims.claim, graph)
            wait_for(remote, lambda: publish(shield_status()) or claimed.done())
        with pytest.raises(InputError, match="another computer"):
            claimed.result()
