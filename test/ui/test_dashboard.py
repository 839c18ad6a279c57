"""The dashboard without ROS, on servers of the tests' own."""

import http.client
import json
import socket
import time
from contextlib import closing
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pytest
import viser
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.signals import Sensors
from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.importers import open_policy
from ferris_bridge.runtime import http_endpoint
from ferris_bridge.ui.dashboard.dashboard import Dashboard
from ferris_bridge.ui.dashboard.diagnostics import DiagnosticsModel
from ferris_bridge.ui.dashboard.graph_time import GraphTime
from ferris_bridge.ui.dashboard.reports import NodeReport
from ferris_bridge.ui.dashboard.sessions import ClientSessions
from support.robots import robot_file
from support.served_robot import report
from support.serving import TOKEN, say, serving, show

pytestmark = pytest.mark.waits


@pytest.fixture(scope="module")
def local(ferris):
    with serving(ferris) as dashboard:
        yield dashboard


@pytest.fixture(scope="module")
def locked(ferris):
    with serving(ferris, TOKEN) as dashboard:
        yield dashboard


def test_a_robot_with_one_joint_no_feet_and_broken_readings_is_shown(ferris, tmp_path):
    (tmp_path / "arm.xml").write_text(
        '<mujoco><worldbody><body><geom size=".1"/><body><joint name="a/b.c" type="slide"/>'
        '<geom type="ellipsoid" size=".1 .2 .3"/></body></body></worldbody></mujoco>'
    )
    arm = {
        "name": "arm",
        "model": "arm.xml",
        "joints": ["a/b.c"],
        "limits": {"position_rad": {".*": [-1, 1]}, "torque_nm": 5, "speed_rad_s": 5},
        "poses": {"rest": 0, "stand": 0},
        "gains": {"stand": {"kp": 5, "kd": 1}, "damping": 1},
    }
    write_yaml(tmp_path / "arm.yaml", arm)
    robot, contract = load_robot(tmp_path / "arm.yaml"), open_policy(None, ferris).contract
    with closing(
        Dashboard(robot, {"default": contract}, "127.0.0.1:0", require_token=False)
    ) as dashboard:
        for angle, effort in ((0.1, -3.0), (np.nan, 9.0), (0.2, 1.0)):
            readings = [angle], [0.0], [effort], [1.0, 0, 0, 0], [0.0] * 3, [0.0] * 3
            dashboard.on_step(0.0, Sensors(*(np.array([row]) for row in readings)), np.zeros(3))
        for now, loads in ((0.5, [[1.0], [3.0]]), (5.0, None)):
            assert show(dashboard, [], now)["load_nm"] == loads
        event = dashboard.disturbances.event("leg 0", 0.5)
        assert event == {"set": {"motor_strength": {r"a/b\.c": 0.5}}}


def get(dashboard, path="/", **headers):
    with closing(http.client.HTTPConnection(urlsplit(dashboard.url).netloc, timeout=30)) as client:
        client.request("GET", path, headers=headers)
        return client.getresponse()


def tab(dashboard, path="/control", host="localhost:1", origin="http://localhost:1"):
    """`host` and `origin` are only what the request says; it always goes to the test's server."""
    link = socket.create_connection(("127.0.0.1", urlsplit(dashboard.url).port))
    protocols = [f"viser-v{viser.__version__}"]
    return connect(f"ws://{host}{path}", sock=link, origin=origin, subprotocols=protocols)


def status(dashboard, path, **claims):
    try:
        with tab(dashboard, path, **claims) as opened:
            assert opened.recv(30)
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


@pytest.mark.parametrize("path", ["/control", "/scene"])
def test_only_its_own_page_opens_a_socket(local, path):
    assert status(local, path) == 101
    for origin in ("http://other.test", "http://localhost:2", "http://localhost", "null", None):
        assert status(local, path, origin=origin) == 403


def test_a_site_that_resolves_to_loopback_gets_nothing(local):
    assert status(local, "/control", host="other.test", origin="http://other.test") == 403
    assert get(local, Host="localhost.other.test").status == 403
    assert get(local, Host="[::1]:9").status == 200


def test_no_link_or_frame_leads_the_page_elsewhere(local):
    assert get(local, "/scene/?websocket=ws://other.test").status == 404
    assert get(local, "/../settings.py").status == 404
    for path in ("/", "/scene/"):
        assert "frame-ancestors 'self'" in get(local, path).headers["Content-Security-Policy"]


@pytest.mark.parametrize("path", ["/control", "/scene"])
def test_a_token_is_needed_for_all_and_excuses_no_other_origin(locked, path):
    named = {"host": "robot.test", "origin": "http://robot.test"}
    assert status(locked, f"/{TOKEN}{path}", **named) == 101
    assert status(locked, f"/{TOKEN}{path}", origin="http://other.test") == 403
    for wrong in ("", f"/{TOKEN[:-1]}", f"/{TOKEN}x"):
        assert status(locked, wrong + path, **named) == get(locked, f"{wrong}/").status == 401


def test_beyond_loopback_a_private_token_is_made_and_kept_out_of_the_graph(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.delenv(http_endpoint.TOKEN_VARIABLE, raising=False)
    file = tmp_path / "ferris_bridge/dashboard_token"
    with http_endpoint.listen("") as listener:
        assert (listener.getsockname()[0], http_endpoint.token_for(listener, False)) == (
            "127.0.0.1",
            None,
        )
    graph = describe(Options(ui_address="0.0.0.0:0"))
    secret = file.read_text().strip()
    assert (len(secret), file.stat().st_mode & 0o777) == (24, 0o600)
    assert secret not in repr(graph.nodes)
    with http_endpoint.listen("0.0.0.0:0") as listener:
        assert http_endpoint.token_for(listener, False).secret == secret
        file.chmod(0o644)
        with pytest.raises(InputError, match="other users can read"):
            http_endpoint.token_for(listener, False)
        monkeypatch.setenv(http_endpoint.TOKEN_VARIABLE, "short")
        with pytest.raises(InputError, match="16 to 128"):
            http_endpoint.token_for(listener, False)


def test_a_bad_or_taken_address_is_refused_before_anything_starts(local):
    for address in ("8080", "localhost", "localhost:70000", "http://localhost:8080", "::1:80"):
        with pytest.raises(InputError, match="expected HOST:PORT"):
            http_endpoint.listen(address)
    with pytest.raises(InputError, match="another program has that port"):
        describe(Options(ui_address=urlsplit(local.url).netloc))


@pytest.mark.parametrize("last_words", [None, "not json", '{"seen": 0, "drive": [2, 0, 0]}'])
def test_a_closed_or_broken_tab_lets_go_at_once(local, last_words):
    with tab(local) as opened:
        opened.recv(30)
        deadline, seen = time.monotonic() + 30, 0
        while not local.sessions.command(seen) and time.monotonic() < deadline:
            opened.send(json.dumps({"seen": seen, "drive": [0.5, 0, -1]}))
            seen = json.loads(opened.recv(30))["now"]
        assert local.sessions.command(0) == pytest.approx((0.6, 0, -1.3))
        if last_words:
            opened.send(last_words)
            with pytest.raises(ConnectionClosed):
                opened.recv(30)
    while local.sessions.command(0):  # at a time when it cannot have run out
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def sessions():
    return ClientSessions({}, [(-0.5, 1.0)] * 3)


def test_a_frozen_tab_lets_go_and_what_it_says_late_moves_nothing(sessions):
    say(sessions, 10.0, drive=[1, -1, 0])
    assert (sessions.command(10.49), sessions.command(10.51)) == ((1.0, -0.5, 0.0), None)
    for seen in (10.0, 99.0):
        assert "late" in say(sessions, 13.0, seen=seen, drive=[1, 0, 0], call="stand")
        assert (sessions.command(13.0), sessions.take_requests()) == (None, [])
    assert (sessions.watched(14.0), sessions.watched(17.0)) == (True, False)


def test_the_first_tab_keeps_the_drive_and_any_tab_stops(sessions):
    say(sessions, 10.0, drive=[1, 0, 0], call="walk")
    say(sessions, 10.1, "b", drive=[-1, 0, 0])
    say(sessions, 10.1, "c")
    sessions.leave("b")
    assert sessions.command(10.2) == (1.0, 0.0, 0.0)
    say(sessions, 10.2, "c", seen=0, call="estop")
    assert "STOP" in say(sessions, 10.2, call="reset")
    assert (sessions.wake.is_set(), sessions.take_requests()) == (True, ["estop"])


def test_a_dead_shields_last_mode_is_not_shown_as_the_present():
    diagnostics = DiagnosticsModel()
    diagnostics.on_mode("walk", 0.0)
    diagnostics.on_report("shield", report(1.0, ready=True))
    assert diagnostics.summary(2.0)["mode"] == "walk"
    late = diagnostics.summary(5.0)
    assert (late["mode"], late["notices"]) == (None, [["fault", "shield", "silent for 4 s"]])


def test_an_events_age_survives_a_step_of_the_wall_clock():
    diagnostics = DiagnosticsModel()
    diagnostics.on_report(
        "performance_monitor", report(50.0, triggers=[{"stamp_s": 9}], ages_s=[4])
    )
    assert diagnostics.summary(51.0)["events"][0][0] == 5


def test_a_mark_is_on_the_time_line():
    diagnostics = DiagnosticsModel()
    marks = [{"stamp_s": 9, "text": "kerb"}]
    diagnostics.on_report("recorder", report(50.0, marks=marks, ages_s=[4]))
    assert diagnostics.summary(51.0)["events"] == [[5, "news", "Mark", "kerb", None]]


def test_the_time_line_is_in_order_and_skips_what_it_cannot_read():
    diagnostics, trigger = (
        DiagnosticsModel(),
        {"stamp_s": 990, "kind": "tracking", "evidence": "slow"},
    )
    triggers = [trigger, 7, {"stamp_s": float("nan")}, {}]
    adaptation = {"stamp_s": 998, "accepted": False, "outcome": "worse", "change": "2 kg"}
    diagnostics.on_report(
        "performance_monitor",
        report(50.0, stamp_s=1000, triggers=triggers, tracking_error=float("inf")),
    )
    diagnostics.on_report("adapter", report(50.0, stamp_s=1000, adaptations=[adaptation]))
    diagnostics.on_report("delay_monitor", report(50.0, delay_ms={"total": [1]}))
    diagnostics.on_report("shield", NodeReport(30.0, "ok", "walk", {"mode": "walk"}, 980.0))
    for at in (45.0, 50.0):
        diagnostics.on_report("shield", replace(report(at, "fault", "tilted"), stamp_s=950 + at))
    assert json.loads(json.dumps(diagnostics.summary(50.0), allow_nan=False))["events"] == [
        [2, "rejected", "Adaptation rejected", "2 kg; worse", 18],
        [5, "fault", "Fault", "tilted", 15],
        [10, "trigger", "Trigger: tracking", "slow", 10],
    ]


def test_the_time_line_tells_kept_from_on_probation_and_gives_a_rollback_its_own_time():
    diagnostics = DiagnosticsModel()
    entries = [{"stamp_s": at, "accepted": True} for at in (1, 2, 3)]
    entries[0] |= {"rolled_back": True, "rolled_back_s": 4}
    diagnostics.on_report("shield", report(0.0, mode="walk"))
    for state, newest in ("probation", "on probation"), ("idle", "kept"):
        diagnostics.on_report("adapter", report(5.0, stamp_s=5, state=state, adaptations=entries))
        events = [(event[2], event[0], event[4]) for event in diagnostics.summary(5.0)["events"]]
        assert events == [
            ("Adaptation rolled back", 1, 4),
            (f"Adaptation {newest}", 2, 3),
            ("Adaptation kept", 3, 2),
            ("Adaptation took over", 4, 1),
        ]


def test_switches_and_changes_of_the_gains_are_on_the_time_line():
    diagnostics = DiagnosticsModel()
    history = ("default", 1.0), ("default", 1.2), ("default", 1.2), ("twin", 1.0)
    for at, (policy, scale) in enumerate(history):
        values = {"mode": "walk", "policy": policy, "scales": {"kp_scale": scale, "kd_scale": 1}}
        diagnostics.on_report("shield", report(at, stamp_s=70 + at, **values))
    assert diagnostics.summary(3.0)["events"] == [
        [0, "news", "Switch", "from default to twin", 3],
        [2, "news", "Tuning", "default: stiffness × 1.2", 1],
    ]


def test_an_adapter_that_is_too_busy_to_report_is_still_there():
    diagnostics = DiagnosticsModel()
    assert diagnostics.summary(0.0)["adapter"] is None
    diagnostics.on_report("adapter", NodeReport(0.0, "ok", "half done", {"state": "searching"}))
    assert diagnostics.summary(9.0)["adapter"] == ["searching", "half done (last heard 9 s ago)"]


@pytest.mark.parametrize(("backend", "code"), [("sim", 101), ("hardware", 401)])
def test_on_hardware_the_token_is_needed_on_loopback_too(
    tmp_path, monkeypatch, ferris, backend, code
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.delenv(http_endpoint.TOKEN_VARIABLE, raising=False)
    robot = robot_file(tmp_path, hardware={"driver": "external"})
    graph = describe(Options(str(robot), backend, ui=True))
    required = next(n for n in graph.nodes if n.name == "dashboard").parameters["require_token"]
    contracts = {"default": open_policy(None, ferris).contract}
    with closing(Dashboard(ferris, contracts, "127.0.0.1:0", require_token=required)) as dashboard:
        assert status(dashboard, "/control") == code


def test_in_a_slow_simulation_no_healthy_node_is_silent_and_a_dead_one_is():
    clock = GraphTime(0.0)
    diagnostics = DiagnosticsModel()
    diagnostics.on_mode("walk", 0.0)
    diagnostics.on_report("policy", report(0.0, ready=True))
    for wall_s in range(60):
        now = clock.advance(wall_s, 100 + 0.05 * wall_s)
        if wall_s % 10 == 0:
            diagnostics.on_report("shield", report(now, ready=True))
        summary = diagnostics.summary(now)
        assert (summary["mode"], clock.notices()) == ("walk", [])
        assert [node for _, node, _ in summary["notices"]] == ["policy"] * (now > 2)
    assert clock.advance(60, 1000.0) == pytest.approx(now + 1)
    clock.advance(65, 1000.0)
    assert "stood still for 5 s" in clock.notices()[0][2]
