"""Writes a bag, a table or a fault's folder as a Rerun recording."""

from pathlib import Path
from typing import Any

from ferris_bridge.core.config.files import replacing
from ferris_bridge.logs.bags.roles import assign_roles
from ferris_bridge.logs.options import ReadOptions
from ferris_bridge.logs.reading import find_robot, open_bag, read_for_analysis
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.ui.geometry import RobotGeometry
from ferris_bridge.ui.view import plots
from ferris_bridge.ui.view.canvas import Canvas
from ferris_bridge.ui.view.layout import layout
from ferris_bridge.ui.view.robot import draw_path, draw_robot
from ferris_bridge.ui.view.sights import PATHS, Sights
from ferris_bridge.ui.view.thinned_bag import ThinnedBag


def write_view(
    path: Path, output: Path, robot_name: str | None, options: ReadOptions
) -> dict[str, Any]:
    """Returns `duration_s`, the `cameras` that it shows, and `notes`."""
    bag = open_bag(path)
    robot = find_robot(robot_name, path, bag.recording if bag else None)
    model = RobotModel(robot)
    geometry = RobotGeometry(model)
    with replacing(output) as file:
        canvas = Canvas(Path(file.name), path.absolute().name)
        sights = Sights(canvas, {}, "", robot, model.base)
        if bag:
            roles = assign_roles(bag.types(), options.topics, [])
            home = roles.get("joint_states", "").rpartition("/")[0]
            sights = Sights(canvas, bag.types(), home, robot, model.base)
            bag = ThinnedBag(path)
            bag.show_to(sights, bag.origin_ns(options.topics))
        log = read_for_analysis(path, robot, options, bag)
        times = log.need("position").time
        draw_robot(canvas, geometry, robot, log, sights.path("odom"))
        for topic, name in PATHS.items():
            if way := sights.path(topic):
                draw_path(canvas, name, way)
        plots.draw_curves(canvas, log)
        plots.draw_events(canvas, log, robot)
        canvas.close(layout(robot.joints, sights.pictures, geometry.size_m))
    left_out = [f"{reason}; {count} messages left out" for reason, count in sights.unusable.items()]
    return {
        "duration_s": round(float(times[-1] - times[0]), 3),
        "cameras": list(sights.pictures),
        "notes": [*log.notes, *left_out],
    }
