"""Which settings keep a node off shared memory, and that they never leave the graph open."""

import os

import pytest

from ferris_bridge.core import InputError
from ferris_bridge.runtime import fast_dds
from ferris_bridge.runtime.discovery import RANGE

LOCAL = {RANGE: "LOCALHOST"}
OURS = [RANGE, "FASTDDS_DEFAULT_PROFILES_FILE", "SKIP_DEFAULT_XML_FILE"]
UDP = ["FASTDDS_BUILTIN_TRANSPORTS", "FASTDDS_DEFAULT_PROFILES_FILE"]


@pytest.mark.parametrize(
    ("current", "version", "changed"),
    [
        (LOCAL, 3, OURS),
        (LOCAL, 2, [RANGE, "FASTRTPS_DEFAULT_PROFILES_FILE", OURS[2]]),
        (LOCAL, None, []),
        (LOCAL | {"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}, 3, []),
        (LOCAL | {"SKIP_DEFAULT_XML_FILE": "1"}, 3, OURS),
        ({RANGE: "SUBNET", "ROS_LOCALHOST_ONLY": "1"}, 3, ["ROS_LOCALHOST_ONLY", *OURS]),
        (LOCAL | {"ROS_STATIC_PEERS": "base"}, 3, UDP),
        (LOCAL | {"ROS_DISTRO": "humble"}, 2, [UDP[0], OURS[2]]),
        ({RANGE: "SUBNET"}, 3, UDP),
        ({RANGE: "OFF"}, 3, UDP),
    ],
)
def test_only_a_plain_local_graph_gets_the_profile(current, version, changed):
    assert list(fast_dds.udp_environment(current, version)) == changed


def test_a_client_gets_its_profile_unless_the_user_has_one(monkeypatch):
    monkeypatch.setattr(fast_dds, "_version", lambda middleware: 3)
    before = dict(os.environ)
    with fast_dds.client_settings("rmw_fastrtps_cpp", own_process=False):
        assert os.environ[RANGE] == before[RANGE]
        assert os.path.isfile(os.environ["FASTDDS_DEFAULT_PROFILES_FILE"])
    assert dict(os.environ) == before
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", "mine.xml")
    with fast_dds.client_settings("rmw_fastrtps_cpp", own_process=False):
        assert "FASTDDS_DEFAULT_PROFILES_FILE" not in os.environ


def test_a_profile_that_had_no_effect_is_an_error_and_the_environment_is_restored(monkeypatch):
    monkeypatch.setattr(fast_dds, "uses_shared_memory", lambda: True)
    before = dict(os.environ)
    with (
        pytest.raises(InputError, match="has ignored"),
        fast_dds.without_shared_memory("rmw_fastrtps_cpp"),
    ):
        assert os.environ[RANGE] == "SYSTEM_DEFAULT"
    assert dict(os.environ) == before
