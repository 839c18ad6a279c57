"""The PlotJuggler layout against a bag, with series named as PlotJuggler names them."""

from dataclasses import fields, is_dataclass
from xml.etree import ElementTree

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from ferris_bridge.core.config import shipped
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.importers import open_policy
from support.simulated_bag import walk_messages, write_bag

LAYOUT = ElementTree.parse(shipped.CONFIG / "layouts/plotjuggler.xml").getroot()


def series(path, value):
    if getattr(value, "__msgtype__", "").endswith("JointState"):
        for key in ("position", "velocity", "effort"):
            for joint, number in zip(value.name, getattr(value, key), strict=False):
                yield f"{path}/{joint}/{key}", number
    elif is_dataclass(value):
        for field in fields(value):
            yield from series(f"{path}/{field.name}", getattr(value, field.name))
    elif isinstance(value, np.ndarray):
        yield from ((f"{path}[{index}]", number) for index, number in enumerate(value))
    elif isinstance(value, float | int):
        yield path, value


@pytest.mark.parametrize("name", ["ferris", "go2"])
def test_every_curve_is_in_a_bag_and_is_what_its_title_says(name, request, tmp_path):
    robot, command = request.getfixturevalue(name), (0.4, 0.2, -0.3)
    batch = walk_messages(robot, open_policy(None, robot), 0.1, command=command)
    last = {}
    with AnyReader([write_bag(tmp_path / "bag", robot, batch)]) as bag:
        for connection, _, data in bag.messages():
            last.update(series(connection.topic, bag.deserialize(data, connection.msgtype)))
    curves = {curve.get("name") for curve in LAYOUT.iter("curve")}
    assert len(curves) > 20
    assert curves - set(last) == set()
    tracking = LAYOUT.find("tabbed_widget/Tab[@tab_name='Tracking']")
    firsts = [last[plot.find("curve").get("name")] for plot in tracking.iter("plot")]
    assert firsts == [*command, Mode.WALK]


def test_each_splitter_counts_its_areas():
    """PlotJuggler indexes by these without a check."""
    for splitter in LAYOUT.iter("DockSplitter"):
        assert int(splitter.get("count")) == len(splitter.get("sizes").split(";")) == len(splitter)
