"""One way in for every kind of recording."""

from collections.abc import Mapping
from pathlib import Path

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.robot import Robot
from ferris_bridge.logs.bag import Bag, is_bag
from ferris_bridge.logs.bag_log import BagReader
from ferris_bridge.logs.checks import check
from ferris_bridge.logs.log import Log
from ferris_bridge.logs.table_log import read_table_log


def read_log(
    path: str | Path,
    robot: Robot | None = None,
    *,
    topics: Mapping[str, str] | None = None,
    degrees: bool = False,
) -> Log:
    """A bag or a CSV table. With `robot`, the joints are that robot's and in its order.

    `topics` maps the graph's names to a bag's. `degrees` is for angles that name no unit.
    """
    path = Path(path).expanduser()
    if is_bag(path):
        log = BagReader(Bag(path), robot, topics, degrees).log
    elif topics:
        raise InputError(f"--topic: {path} is a table, which has no topics")
    else:
        log = read_table_log(path, robot, degrees)
    check(log, robot)
    return log
