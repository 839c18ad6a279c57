"""Height scanners and depth cameras, as the `env.yaml` of Isaac Lab and of mjlab describe them."""

import math

import numpy as np

from ferris_bridge.core import schema
from ferris_bridge.importers.drafting.export import Draft, Export
from ferris_bridge.importers.drafting.terms import note_own_code, short_name
from ferris_bridge.importers.files.keys import (
    NO_BOUND,
    Keys,
    flag,
    list_of,
    one_of,
    one_or_list,
    text,
    whole,
)

ISAAC_FUNCTIONS = {"height_scan": "height_scan", "image": "depth_image"}
MJLAB_FUNCTIONS = {"height_scan": "height_scan", "camera_depth": "depth_image"}
_NUMBERS = list_of(schema.number)
_BASES = "base", "base_link", "trunk", "pelvis"
_SHOWN = "class_type debug_vis visualizer_cfg viz history_length cloning_contexts"
_FOV_SLACK_DEG = 3.0


def _pair(value: object) -> list[float]:
    numbers = one_or_list(schema.positive)(value)
    if isinstance(numbers, list) and len(numbers) != 2:
        raise schema.KeyedError([], f"expected two numbers, found {len(numbers)}")
    return numbers if isinstance(numbers, list) else [numbers] * 2


def _grid(pattern: Keys, centre: list[float], slack: float) -> Draft:
    """Both trainers count from the low end, in steps, up to the high end plus `slack` steps."""
    if not np.allclose(pattern.get("direction", _NUMBERS, [0, 0, -1])[-3:], [0, 0, -1]):
        raise pattern.error("direction", "only rays straight down, [0, 0, -1], are read")
    size, spacing = pattern.need("size", _pair), pattern.need("resolution", _pair)
    params: Draft = {"spacing_m": spacing[0] if spacing[0] == spacing[1] else spacing}
    for key, length, step, middle in zip(
        ("x_m", "y_m"), size, spacing, [*centre, 0, 0], strict=False
    ):
        low = middle - length / 2
        params[key] = [
            round(end, 6) for end in (low, low + math.floor(length / step + slack) * step)
        ]
    return params


def _link(name: str) -> Draft:
    return {} if name in _BASES else {"link": name}


def _isaac_sensor(scene: Keys, given: Keys, usual: str) -> Keys:
    chosen = given.section("sensor_cfg")
    chosen.harmless("*_names *_ids preserve_order")
    if (name := chosen.get("name", text, usual)) not in scene:
        raise chosen.error("name", f"the scene has no {name}")
    scene.section(name).harmless(f"{_SHOWN} mesh_prim_paths *drift_range")
    return scene.section(name)


def isaac_scan(scene: Keys, given: Keys, rate_hz: float, export: Export) -> Draft:
    """`given` are the term's parameters."""
    scanner = _isaac_sensor(scene, given, "height_scanner")
    scanner.harmless("max_distance")
    alignment, yaw_only = (
        scanner.get("ray_alignment", text, "base"),
        scanner.get("attach_yaw_only", flag),
    )
    if not (alignment == "yaw" if yaw_only is None else yaw_only):
        key = "ray_alignment" if yaw_only is None else "attach_yaw_only"
        raise scanner.error(key, "only a level grid that turns with the robot's yaw is read")
    offset, pattern = scanner.section("offset"), scanner.section("pattern_cfg", required=True)
    if offset.get("rot", _NUMBERS, [1, 0, 0, 0]) not in ([1, 0, 0, 0], [0, 0, 0, 1]):
        raise offset.error("rot", "a turned scanner is not read")
    if (function := short_name(pattern.need("func", text))) != "grid_pattern":
        raise pattern.error("func", f"{function} is not read; only grid_pattern is")
    note_own_code(pattern, "func", export)
    if scanner.get("update_period", schema.non_negative, 0.0) * rate_hz > 1.001:
        export.note(f"{scanner.dotted('update_period')}: here the scan is new at every step")
    return {
        "fastest": pattern.get("ordering", one_of("xy", "yx"), "xy")[0],
        **_grid(
            pattern, offset.get("pos", _NUMBERS, [])[:2], 1e-6
        ),  # its height is only the rays' start
        "offset_m": given.get("offset", schema.number, 0.5),
        **_link(scanner.need("prim_path", text).rpartition("/")[2]),
    }


def isaac_image(scene: Keys, given: Keys, export: Export) -> Draft:
    kinds = "distance_to_image_plane", "depth", "distance_to_camera"
    if (kind := given.get("data_type", text, "rgb")) not in kinds:
        raise given.error("data_type", f"{kind} is not read; only {', '.join(kinds)} are")
    camera = _isaac_sensor(scene, given, "tiled_camera")
    camera.harmless("prim_path offset data_types *semantic* colorize_* update_latest* *render*")
    camera.harmless("attach_yaw_only ray_alignment")
    lens = camera.section("pattern_cfg" if "pattern_cfg" in camera else "spawn", required=True)
    lens.harmless("*")
    sized = lens if "pattern_cfg" in camera else camera
    far_m = camera.get("max_distance", schema.positive) or lens.need("clipping_range", _NUMBERS)[-1]
    beyond = camera.get("depth_clipping_behavior", one_of("max", "zero", "none"), "none")
    zeroed = given.get("normalize", flag, True) and beyond == "none"
    flattened = given.get("convert_perspective_to_orthogonal", flag, False)
    half_width = lens.need("horizontal_aperture", schema.positive) / 2
    fov_deg = 2 * math.degrees(math.atan(half_width / lens.need("focal_length", schema.positive)))
    params = _image(
        camera, [sized.need("width", whole), sized.need("height", whole)], fov_deg, export
    )
    params["range_m"] = [0.0, min(far_m, NO_BOUND)]
    params |= {"missing_m": 0.0, "beyond": "missing"} if zeroed or beyond == "zero" else {}
    params |= {"along": "ray"} if kind == "distance_to_camera" and not flattened else {}
    period_s = camera.get("update_period", schema.non_negative)
    return params | ({"rate_hz": round(1 / period_s, 6)} if period_s else {})


def _mjlab_sensor(scene: Keys, given: Keys) -> Keys:
    sensors, name = scene.section("sensors"), given.need("sensor_name", text)
    sensors.harmless("*")
    for key, entry in sensors.data.items():
        if isinstance(entry, dict) and entry.get("name") == name:
            sensors.section(key).harmless(f"{_SHOWN} name")
            return sensors.section(key)
    raise given.error("sensor_name", f"the scene has no sensor {name}")


def mjlab_scan(scene: Keys, given: Keys) -> Draft:
    given.harmless("miss_value")  # the map has a height everywhere
    scanner = _mjlab_sensor(scene, given)
    scanner.harmless("max_distance exclude_parent_body include_geom_groups")
    if scanner.get("ray_alignment", text, "base") != "yaw":
        raise scanner.error("ray_alignment", "only yaw, a level grid, is read")
    frame, pattern = scanner.section("frame", required=True), scanner.section("pattern", True)
    if frame.data.get("type") != "body":
        raise scanner.error("frame", "only a scan around one body is read")
    frame.harmless("type entity")
    return {
        "fastest": "x",
        **_grid(pattern, pattern.get("offset", _NUMBERS, [])[:2], 0.5 - 1e-6),
        "offset_m": given.get("offset", schema.number, 0.0),
        **_link(frame.need("name", text)),
    }


def mjlab_image(scene: Keys, given: Keys, export: Export) -> tuple[Draft, float]:
    """And the factor that the function applies."""
    camera = _mjlab_sensor(scene, given)
    camera.harmless("*")
    width, height = camera.need("width", whole), camera.need("height", whole)
    fovy, fov_deg = camera.get("fovy", schema.positive), None
    if fovy and height:
        fov_deg = 2 * math.degrees(math.atan(math.tan(math.radians(fovy) / 2) * width / height))
    far_m = given.need("cutoff_distance", schema.positive)
    limits = {"range_m": [given.get("min_depth", schema.non_negative, 0.01), far_m]}
    return _image(camera, [width, height], fov_deg, export) | limits, 1 / far_m


def _image(sensor: Keys, size: list[int], fov_deg: float | None, export: Export) -> Draft:
    cameras = {name: each for name, each in export.robot.cameras.items() if each.kind == "depth"}
    name = next(iter(cameras), "depth")
    export.note(
        f"{sensor.dotted()}: the robot file's camera {name} stands for it; mount it as in training"
    )
    own_deg = cameras[name].horizontal_fov_deg if cameras else fov_deg
    if fov_deg and own_deg and abs(fov_deg - own_deg) > _FOV_SLACK_DEG:
        export.note(
            f"{sensor.dotted()}: it spans {fov_deg:.0f}° from left to right, but {name} spans "
            f"{own_deg:.0f}°; cut the difference off with the term's `from_size` and `crop`"
        )
    return {"camera": name, "size": size, "from_size": size}
