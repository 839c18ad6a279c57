"""Who can reach the graph, under each distribution and middleware."""

import shlex

import pytest

from ferris_bridge.bring_up.doctor import check_settings
from ferris_bridge.core import InputError
from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.hardware.go2 import settings
from ferris_bridge.runtime.discovery import (
    check_discovery,
    discovery_environment,
    out_of_reach,
    stays_local,
)
from ferris_bridge.runtime.process import graph_environment
from support.robots import robot_file

HUMBLE = {"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "0"}
JAZZY = {"ROS_DISTRO": "jazzy", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
CYCLONE = {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}
ZENOH = {"RMW_IMPLEMENTATION": "rmw_zenoh_cpp"}


def started(environment):
    return environment | discovery_environment(environment)


@pytest.mark.parametrize(
    "terminal",
    [
        HUMBLE,
        {"ROS_DISTRO": "humble"},
        HUMBLE | CYCLONE,
        JAZZY | CYCLONE,
        HUMBLE | CYCLONE | {"ROS_LOCALHOST_ONLY": "1", "CYCLONEDDS_URI": "file:///nowhere.xml"},
    ],
)
def test_the_advice_makes_a_terminal_the_same_as_the_graph(terminal):
    advice = out_of_reach(terminal)
    assert out_of_reach(started(terminal)) == advice  # as a node sees it
    exports = dict(word.split("=", 1) for word in shlex.split(advice.split("`")[1])[1:])
    advised = terminal | exports
    assert (out_of_reach(advised), discovery_environment(advised)) == (None, {})
    assert advised.items() <= started(terminal).items()


@pytest.mark.parametrize(
    "terminal",
    [
        {},
        JAZZY,
        JAZZY | CYCLONE | {"FERRIS_OPEN_GRAPH": "1"},
        HUMBLE | {"FERRIS_OPEN_GRAPH": "1"},
        HUMBLE | ZENOH,
    ],
)
def test_elsewhere_a_terminal_needs_nothing(terminal):
    assert out_of_reach(terminal) is None
    assert "CYCLONEDDS_URI" not in discovery_environment(terminal)


def test_humbles_cyclone_gets_room_for_more_processes_unless_the_user_has_chosen(tmp_path):
    file = tmp_path / "cyclone.xml"
    terminal = HUMBLE | CYCLONE | {"CYCLONEDDS_URI": f"file://{file}"}
    file.write_text("<CycloneDDS/>")
    ours, theirs = started(terminal)["CYCLONEDDS_URI"].split(",")
    assert (">32</MaxAutoParticipantIndex>" in ours, theirs) == (True, f"file://{file}")
    file.write_text("<Discovery><MaxAutoParticipantIndex>99</MaxAutoParticipantIndex></Discovery>")
    assert "CYCLONEDDS_URI" not in discovery_environment(terminal)


def test_real_hardware_is_refused_out_of_reach_and_a_simulation_warned(
    tmp_path, ferris, monkeypatch, caplog
):
    for name, value in HUMBLE.items():
        monkeypatch.setenv(name, value)
    real = Options(str(robot_file(tmp_path, hardware={"driver": "external"})), "hardware")
    with pytest.raises(InputError, match="export ROS_LOCALHOST_ONLY='1'"):
        describe(real)
    assert [(f.check, f.ok) for f in check_settings(ferris)] == [("discovery", False)]
    describe(Options())
    assert "export ROS_LOCALHOST_ONLY='1'" in caplog.text
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    assert describe(real).nodes


@pytest.mark.parametrize(
    "choice",
    [
        ZENOH,
        {"ROS_STATIC_PEERS": "laptop"},
        {"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"},
        CYCLONE | {"CYCLONEDDS_URI": '<NetworkInterface name="wlo1"/>'},
    ],
)
def test_a_setting_that_lets_other_hosts_in_needs_the_opt_in_on_hardware(choice, caplog):
    terminal = JAZZY | choice
    assert not stays_local(terminal)
    with pytest.raises(InputError, match="can move the robot"):
        check_discovery(terminal, real_hardware=True)
    check_discovery(terminal, real_hardware=False)
    assert "can move the robot" in caplog.text
    check_discovery(terminal | {"FERRIS_OPEN_GRAPH": "1"}, real_hardware=True)


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        (JAZZY, None),
        (JAZZY | ZENOH, "rmw_zenoh's router"),
        (JAZZY | ZENOH | {"CYCLONEDDS_URI": "<General/>"}, "rmw_zenoh's router"),
        (JAZZY | ZENOH | {"ZENOH_ROUTER_CONFIG_URI": "router.json5"}, None),
        (JAZZY | {"CYCLONEDDS_URI": "unitree.xml"}, "puts the ROS graph on the robot's wired0"),
        (
            HUMBLE | {"FERRIS_OPEN_GRAPH": "1", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
            "open on every interface",  # Humble does not read the latter
        ),
    ],
)
def test_the_graph_is_kept_off_the_go2s_link(tmp_path, monkeypatch, environment, words):
    monkeypatch.setattr(settings.socket, "if_nameindex", lambda: [(1, "lo"), (2, "wired0")])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "unitree.xml").write_text('<NetworkInterface name="wired0"/>')
    given = settings.Go2Settings(driver="go2", interface="wired0")
    if words:
        with pytest.raises(InputError, match=words):
            settings.check_link(given, environment | {"ROS_DOMAIN_ID": "1"})
    else:
        assert settings.check_link(given, environment | {"ROS_DOMAIN_ID": "1"}) is None


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        ({}, {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}, {}),
        (
            {"ROS_DISTRO": "jazzy", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"},
            {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
        ),
        (
            {
                "ROS_DISTRO": "jazzy",
                "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
                "FERRIS_OPEN_GRAPH": "1",
            },
            {},
        ),
        ({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "0"}, {"ROS_LOCALHOST_ONLY": "1"}),
    ],
)
def test_discovery_stays_on_this_machine_unless_the_user_opens_it(current, expected):
    added = graph_environment(current)
    assert {name: value for name, value in added.items() if name.startswith("ROS")} == expected
