"""A URDF as ROS reads it. MuJoCo gets its links, joints and collision shapes, and no visuals."""

from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from ferris_bridge.core import Array, InputError, schema
from ferris_bridge.sim.description.common import (
    Description,
    MeshFile,
    Visual,
    quaternion,
    set_inertias,
    some,
    tensor,
)
from ferris_bridge.sim.description.mjcf import name_everything
from ferris_bridge.sim.description.packages import find_file
from ferris_bridge.sim.description.urdf_xml import numbers, parse_urdf

_MOMENTS = ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")
_TOKEN_MASS_KG = 1e-3
_ZERO, _ONE = [0.0] * 3, [1.0] * 3


def mesh_folder(root: Element) -> str:
    compiler = root.find("mujoco/compiler")
    return "" if compiler is None else compiler.get("meshdir", "")


def read_urdf(path: Path) -> Description:
    root = parse_urdf(path)
    description = Description(mujoco.MjSpec(), root.get("name", ""), from_urdf=True)
    if not root.findall("link"):
        raise InputError("has no links; if it only defines macros, give the file that calls them")
    colours = {
        material.get("name"): numbers(colour, "rgba", [1.0] * 4)
        for material in root.iter("material")
        if (colour := material.find("color")) is not None
    }
    tensors = {}
    for link in root.findall("link"):
        with schema.under(name := link.get("name", "")):
            _take_visuals(description, link, colours, path, mesh_folder(root))
            _take_collision_meshes(description, link, path, mesh_folder(root))
            if (inertial := link.find("inertial")) is not None:
                tensors[name] = _take_tensor(inertial)
    _give_root_a_shape(root)
    for joint in root.findall("joint"):
        with schema.under(name := joint.get("name", "")):
            description.speeds[name] = float(numbers(joint.find("limit"), "velocity", [0.0])[0])
    root[:] = [child for child in root if child.tag in ("link", "joint", "mujoco")]
    spec = description.spec = mujoco.MjSpec.from_string(tostring(root, "unicode"))
    spec.compiler.fusestatic = False  # feet are links on fixed joints
    for mesh in spec.meshes:
        mesh.file, mesh.uservert = "", description.mesh_files[mesh.name].hull().ravel()
    name_everything(spec)
    tensors.pop("world", None)
    set_inertias(description, tensors)
    _keep_massless(description, set(tensors))
    return description


def _origin(element: Element) -> tuple[Array, Rotation]:
    origin = element.find("origin")
    return numbers(origin, "xyz", _ZERO), Rotation.from_euler("xyz", numbers(origin, "rpy", _ZERO))


def _mesh_file(mesh: Element, path: Path, folder: str) -> MeshFile | None:
    found = find_file(mesh.get("filename", ""), path, folder)
    return MeshFile(found, numbers(mesh, "scale", _ONE)) if found else None


def _take_visuals(
    description: Description,
    link: Element,
    colours: dict[str | None, Array],
    path: Path,
    folder: str,
) -> None:
    kinds = mujoco.mjtGeom
    for visual in link.findall("visual"):
        link.remove(visual)
        if (shape := visual.find("geometry/*")) is None:
            continue
        (position, turn), material = _origin(visual), visual.find("material")
        rgba = None if material is None else colours.get(material.get("name"))
        if (colour := visual.find("material/color")) is not None:
            rgba = numbers(colour, "rgba", [1.0] * 4)
        place = link.get("name", ""), position, quaternion(turn), rgba
        radius, length = (numbers(shape, key, [0.0])[0] for key in ("radius", "length"))
        kind, size = {
            "box": (kinds.mjGEOM_BOX, numbers(shape, "size", _ZERO) / 2),
            "sphere": (kinds.mjGEOM_SPHERE, np.full(3, radius)),
            "cylinder": (kinds.mjGEOM_CYLINDER, np.array([radius, length / 2, radius])),
            "capsule": (kinds.mjGEOM_CAPSULE, np.array([radius, length / 2, radius])),
        }.get(shape.tag, (kinds.mjGEOM_MESH, np.zeros(3)))
        if size.min() > 0:
            description.visuals.append(Visual(*place, kind, size))
        elif shape.tag == "mesh" and (file := _mesh_file(shape, path, folder)):
            description.visuals.append(Visual(*place, mesh=file))
        elif shape.tag == "mesh":
            description.missing.append(Path(shape.get("filename", "")).name)
            description.incomplete.add(place[0])


def _take_collision_meshes(
    description: Description, link: Element, path: Path, folder: str
) -> None:
    """MuJoCo reads few formats, and takes two files of one name for the same."""
    for mesh in link.findall("collision/geometry/mesh"):
        if not (file := _mesh_file(mesh, path, folder)):
            raise InputError(
                f"collides through {mesh.get('filename')}, which is not around {path.name}, nor in "
                "AMENT_PREFIX_PATH; keep the model in its package, with its meshes"
            )
        name = f"mesh_{len(description.mesh_files)}"
        description.mesh_files[name], mesh.attrib = file, {"filename": f"{name}.stl"}


def _give_root_a_shape(root: Element) -> None:
    """A fall is told by the root's contacts, and many roots are a bare frame fixed to the trunk."""
    links = {link.get("name"): link for link in root.findall("link")}
    ends = [(j, j.find("parent"), j.find("child")) for j in root.findall("joint")]
    named = [
        (j, a.get("link"), b.get("link")) for j, a, b in ends if a is not None and b is not None
    ]
    for name in set(links) - {child for _, _, child in named} - {"world"}:
        for joint, parent, child in named:
            if parent != name or child not in links or joint.get("type") != "fixed":
                continue
            position, turn = _origin(joint)
            bare = links[name].find("collision") is None
            trunk = links[child].find("inertial") is not None
            if bare and trunk and not position.any() and turn.magnitude() == 0:
                for collision in links[child].findall("collision"):
                    links[child].remove(collision)
                    links[name].append(collision)


def _take_tensor(inertial: Element) -> Array:
    """Leaves a valid one in its place, since MuJoCo's parser stops at the first that is not."""
    axes, inertia = _origin(inertial)[1].as_matrix(), inertial.find("inertia")
    given = tensor(*(numbers(inertia, key, [0.0])[0] for key in _MOMENTS))
    if inertia is not None:
        inertia.attrib = dict(zip(_MOMENTS, "111000", strict=True))
    return np.array(axes @ given @ axes.T)


def _keep_massless(description: Description, weighed: set[str]) -> None:
    """In a URDF a link without an inertial has no mass. MuJoCo would fill its shapes with water."""
    groups: dict[str, list[mujoco.MjsBody]] = {}
    for body in description.spec.bodies[1:]:
        head = body
        while not head.joints and head.parent.name != "world":
            head = head.parent
        groups.setdefault(head.name, []).append(body)
    guessed, lightened = [], []
    for bodies in groups.values():
        bare = [body for body in bodies if body.name not in weighed]
        shaped = len(bare) == len(bodies) and any(body.geoms for body in bodies)
        if (head := bodies[0]).joints and not shaped and not any(body.mass for body in bodies):
            # A frame between two joints, as in a hip. MuJoCo moves nothing that is massless.
            head.explicitinertial, head.mass, head.ipos = True, _TOKEN_MASS_KG, _ZERO
            head.fullinertia, head.inertia = [np.nan, 0, 0, 0, 0, 0], [1e-3 * _TOKEN_MASS_KG] * 3
            lightened.append(head.name)
        if len(bare) == len(bodies):
            guessed += [body.name for body in bodies if body.geoms]
            continue
        for geom in (geom for body in bare for geom in body.geoms):
            geom.density = 0.0
    if lightened:
        description.repairs.append(f"moving links without mass were given 1 g: {some(lightened)}")
    if guessed:
        description.repairs.append(
            f"with no inertial, these weigh as much as water: {some(guessed)}"
        )
