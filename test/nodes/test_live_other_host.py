"""Who reaches the graph: this machine's terminals always, another host only once it is opened."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from support import FERRIS, OWN_GROUP
from support.namespaces import NEAR, NEEDS, can_make_hosts, second_namespace

pytest.importorskip("rclpy")
pytestmark = pytest.mark.live
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
RUN = [*FERRIS, "run", "--lockstep", "--real-time-factor", "0.3"]
SHIELD_ALONE = [sys.executable, Path(__file__).parents[2] / "scripts/shield"]
OPEN_PROFILE = """<profiles xmlns="http://www.eprosima.com">
<participant profile_name="theirs" is_default_profile="true"><rtps/></participant></profiles>"""


@pytest.fixture(scope="module")
def other_host():
    """The words that run a command there."""
    if not can_make_hosts():
        pytest.skip(NEEDS)
    with second_namespace() as pid:
        yield ["nsenter", "-n", "-t", pid]


@contextmanager
def running(command, folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name != RANGE} | variables
    options = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL, **OWN_GROUP}
    with subprocess.Popen(command, **options) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def call(service, seconds, host=(), **variables):
    client = [sys.executable, Path(__file__).with_name("stock_client.py"), service, str(seconds)]
    # Shared memory would bypass the wire.
    environment = os.environ | {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"} | variables
    return json.loads(subprocess.check_output([*host, *client], env=environment))


@pytest.mark.parametrize("command", [RUN, SHIELD_ALONE], ids=["run", "node"])
def test_by_default_another_host_finds_nothing_and_any_terminal_here_can_stop_it(
    tmp_path, other_host, command
):
    (tmp_path / "DEFAULT_FASTDDS_PROFILES.xml").write_text(OPEN_PROFILE)
    with running(command, tmp_path) as process:
        for terminal in "LOCALHOST", "SUBNET":
            assert call("sit", 60, **{RANGE: terminal})["answered"]
        found = call("stand", 4, other_host, ROS_STATIC_PEERS=NEAR, **{RANGE: "SUBNET"})
        assert found == {"answered": False, "nodes": []}
        sockets = [s for each in (process, *process.children()) for s in each.net_connections()]
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}


def test_another_host_reaches_a_graph_that_was_opened(tmp_path, other_host):
    opened = {"FERRIS_OPEN_GRAPH": "1", RANGE: "SUBNET"}
    with running(SHIELD_ALONE, tmp_path, **opened):
        assert call("sit", 60, other_host, **opened)["answered"]
