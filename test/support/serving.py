"""A dashboard on loopback that shows whatever a test reports to it."""

import json
from contextlib import closing, contextmanager

import pytest

from ferris_bridge.core import rotations
from ferris_bridge.importers import open_policy
from ferris_bridge.runtime import http_endpoint
from ferris_bridge.ui.dashboard.dashboard import Dashboard

TOKEN = "a-token-for-this-test"


@contextmanager
def serving(robot, token="", address="127.0.0.1:0", policy=None):
    contracts = {"default": open_policy(policy, robot).contract}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(http_endpoint.TOKEN_VARIABLE, token)
        dashboard = Dashboard(robot, contracts, address, require_token=False)
    with closing(dashboard):
        yield dashboard


def show(dashboard, services, now=0.0, **reports):
    """`reports` are by the nodes' names."""
    for node, report in reports.items():
        dashboard.diagnostics.on_report(node, report)
        if mode := report.values.get("mode"):
            dashboard.diagnostics.on_mode(mode, now)
    dashboard.summarize(now, services, [])
    dashboard.post(now)
    return json.loads(dashboard.sessions.state)


def say(sessions, now, name="a", **message):
    """As the tab of this name."""
    return sessions.on_message(name, json.dumps({"seen": now} | message), now)


def drawn(dashboard, name):
    """viser's handle of a node of the scene."""
    return dashboard._server.scene._handle_from_node_name[name]


def in_view(dashboard, point, frame="/ground"):
    """A point of the world or of odometry's frame, from the ground under the robot."""
    frames = dashboard.scene.ground._frames
    index = frames._names.index(frame)
    moved = point + frames.positions[index + 1]
    return frames.positions[index] + rotations.rotate(frames.quaternions[index], moved)
