"""A robot's URDF as one whole tree of frames, for `robot_state_publisher`."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial.transform import Rotation

from ferris_bridge.core import InputError, Robot
from ferris_bridge.core.config.cameras import OPTICAL_AXES
from ferris_bridge.core.frames import Frames
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.urdf import add_joint, add_origin, robot_description


def description_with_frames(robot: Robot, frames: Frames, with_cameras: bool = False) -> str:
    """It hangs from the frame that `odom` moves, and has a link for the IMU.

    A real camera's driver publishes its frames itself, so `with_cameras` is for simulated ones.
    """
    root, trunk = ElementTree.fromstring(robot_description(robot)), RobotModel(robot).base
    links = {link.get("name", ""): link for link in root.findall("link")}
    if (world := links.pop("world", None)) is not None:
        for element in world, *root.findall("joint/parent[@link='world']/.."):
            root.remove(element)
    above = {_end(joint, "child"): joint for joint in root.findall("joint")}
    top = next(name for name in links if name not in above)
    base, mounted_on = frames.base_frame or trunk, trunk if trunk in links else top
    if base not in links:
        SubElement(root, "link", name=base)
        add_joint(root, f"{base}_mount", "fixed", base, mounted_on)
    link = base if base in links else mounted_on
    while (joint := above.get(link)) is not None:
        if joint.get("type") not in ("fixed", "floating"):
            raise InputError(f"parameter base_frame: {base} is not fixed to the trunk")
        link = _end(joint, "parent")
        _turn_round(root, joint)
    if frames.imu_frame not in links:
        SubElement(root, "link", name=frames.imu_frame)
        mount = add_joint(root, f"{frames.imu_frame}_mount", "fixed", mounted_on, frames.imu_frame)
        add_origin(mount, robot.imu_position)
    for name, camera in robot.cameras.items() if with_cameras else ():
        carrier, frame = camera.link or mounted_on, camera.frame(name)
        if frame not in links and carrier in links and camera.kind != "go2_height_map":
            SubElement(root, "link", name=frame)
            axes = camera.axes @ OPTICAL_AXES if camera.has_images else camera.axes
            mount = add_joint(root, f"{frame}_mount", "fixed", carrier, frame)
            add_origin(mount, np.array(camera.position_m), Rotation.from_matrix(axes))
    return ElementTree.tostring(root, "unicode")


def _end(joint: Element, which: str) -> str:
    return next((end.get("link", "") for end in joint.findall(which)), "")


def _turn_round(root: Element, joint: Element) -> None:
    """Its child becomes its parent."""
    origin = next((each.attrib for each in joint.findall("origin")), {})
    position, angles = (np.array(origin.get(key, "0 0 0").split(), float) for key in ("xyz", "rpy"))
    back = Rotation.from_euler("xyz", angles).inv()
    root.remove(joint)
    ends = _end(joint, "child"), _end(joint, "parent")
    add_origin(add_joint(root, joint.get("name", ""), "fixed", *ends), -back.apply(position), back)
