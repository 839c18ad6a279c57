"""Robot and world files: what is refused, and what works however it was saved."""

import numpy as np
import pytest

from ferris_bridge.core.config import files, shipped
from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import load_world
from ferris_bridge.sim.model import RobotModel
from support.robots import robot_file

CLEAN = (
    "# Zürich\nfriction: 0.5\nbacklash_rad: 0.001\nmotor_strength: {FL_.*: 0.5}\npayload_kg: 10\n"
)


def draw(model, path, count=1, seed=0):
    return load_world(path, model.parts).draw(model.nominal, np.random.default_rng(seed), count)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", " \t\n").encode(),
        CLEAN.replace(": ", ":\u00a0").encode(),
        CLEAN.replace("0.001", "1e-3").encode(),
        CLEAN.replace("0.001", "'0.001'").encode(),
        CLEAN.replace("kg: 10", "kg: 010").encode(),
        f"---\n{CLEAN}...\n".encode(),
    ],
    ids=["bom", "utf-16", "cp1252", "crlf", "tabs", "nbsp", "1e-3", "quoted", "010", "markers"],
)
def test_a_world_as_people_save_it_reads_like_a_clean_one(saved, ferris_model, tmp_path):
    (tmp_path / "world.yaml").write_bytes(saved)
    values = draw(ferris_model, tmp_path / "world.yaml")
    assert (values["friction"], values["payload_kg"]) == (0.5, 10)
    assert (values["backlash_rad"] == 0.001).all()
    assert values["motor_strength"][0].tolist() == [0.5] * 3 + [1.0] * 9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fricton: 1", "fricton: unknown key; did you mean friction"),
        ("friction: 1\nfriction: 2", "line 2: friction: duplicate key, first on line 1"),
        ("<<: {a: 1}\nb: 1\nb: 2", "line 3: b: duplicate key"),
        ("%YAML 1.7\n---\nfriction: 1", "not YAML text"),
        ("friction: !!bool maybe", "not YAML text"),
        ("friction: .nan", "friction: expected a finite number"),
        ("friction: NaN", "friction: expected a finite number"),
        ("friction: 0,8", "friction: expected a number.*decimal point"),
        ("friction: true", "friction: expected a number"),
        ("friction:", "friction: expected a number, found nothing"),
        ("packet_loss: 5", "packet_loss: 5 is out of range; it must be from 0 to 1"),
        ("friction: {min: 2, max: 1}", "friction: min 2 is above max 1"),
        ("friction: {min: 2}", "friction: a range needs both ends"),
        ("armature: {FL_calf: 1}", "armature.FL_calf: no such joint; did you mean FL_calf_joint"),
        ("armature: {'*': 1}", "not a regular expression"),
        ("com_offset_m: [0, 1]", r"com_offset_m: expected \[x, y, z\]"),
        ("terrain: {kind: ruff}", "terrain.kind: no terrain 'ruff'"),
        ("terrain: {kind: rough}", "terrain.height_m: missing"),
        ("terrain: {height_m: 0.1}", "terrain.height_m: has no effect on flat"),
        ("events: [{at_s: 1, set: {payload: 1}}]", "events.0.set.payload: unknown key"),
        ("events: [{push_mps: [0, 1, 0]}]", "events.0: an event needs at_s"),
        ("actuator_net: gone.onnx", "actuator_net: no such file"),
        ("format: 2", "format: this release reads up to format 1"),
        ("terrain:\n\tkind: flat", "line 2: .*indent with spaces"),
        ("- friction", "expected lines of `key: value`"),
        ("friction: !!python/object/apply:os.getpid []", "could not determine a constructor"),
        ("a: " + "[" * 99 + "]" * 99, "beyond the limit"),
        ("a: &a [*a]", "beyond the limit"),
    ],
    ids=lambda value: value[:24],
)
def test_a_wrong_world_names_the_file_the_key_and_the_remedy(text, message, ferris_model, tmp_path):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=f"bad.yaml: .*{message}"):
        load_world(tmp_path / "bad.yaml", ferris_model.parts)


def test_ranges_are_drawn_for_each_episode_and_joint_from_the_seed(ferris_model):
    strength = draw(ferris_model, "ranges", 200)["motor_strength"]
    assert 0.7 <= strength.min() < 0.71
    assert 1.29 < strength.max() <= 1.3
    assert len(np.unique(strength)) == strength.size
    assert (draw(ferris_model, "ranges", 200)["motor_strength"] == strength).all()
    assert (draw(ferris_model, "ranges", 200, seed=1)["motor_strength"] != strength).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("torque_nm:", "torque:", "limits.torque: unknown key; did you mean torque_nm"),
        (".*_calf_joint: 30", "FL_knee: 30", "limits.torque_nm.FL_knee: no such joint"),
        ("{.*: 20, ", "{", "limits.torque_nm: no value for FL_hip_joint"),
        ("kp: 50", "kp: .nan", "gains.stand.kp: expected a finite number"),
        ("kp: 50", "kp: -1", "gains.stand.kp: -1 is out of range"),
        ("kp: 50", "kp: [1, 2]", "gains.stand.kp: expected 12 values"),
        ("[-0.9, 0.9]", "[0.9, -0.9]", r"limits.position_rad.*: expected \[lowest, highest\]"),
        ("0.78", "45", "poses.stand.FL_thigh_joint: 45 is outside the joint's range"),
        ("  damping: 2.5", "", "gains.damping: missing"),
        (
            "[FL_hip_joint, FL_thigh",
            "[FL_hip_joint, FL_hip",
            "joints: FL_hip_joint is listed twice",
        ),
        ("[FL_hip_joint", "[LF_hip_joint", "joints: ferris.xml has no joint LF_hip_joint; did you"),
        ("[FL_foot", "[FL_paw", "feet: no colliding geom or body FL_paw"),
        ("ferris.xml", "gone.xml", "model: no such file"),
        ("ferris.xml", "bad.yaml", "model: MuJoCo cannot load"),
        ("gains:", "safety: {timeout_s: 0}\ngains:", "safety.timeout_s: 0 is out of range"),
    ],
    ids=lambda value: value[:24],
)
def test_a_wrong_robot_names_the_file_the_key_and_the_remedy(old, new, message, tmp_path):
    source = shipped.find("ferris", "robot")
    for name in ("ferris.xml", "ferris.urdf"):
        (tmp_path / name).write_bytes((source.parent / name).read_bytes())
    assert old in source.read_text()
    (tmp_path / "bad.yaml").write_text(
        source.read_text().partition("\nhardware:")[0].replace(old, new)
    )
    with pytest.raises(InputError, match=f"bad.yaml: {message}"):
        RobotModel(load_robot(tmp_path / "bad.yaml"))


def test_a_robot_file_can_override_its_models_values(tmp_path):
    model = RobotModel(load_robot(robot_file(tmp_path, nominal={"joint_damping": {"FL.*": 0.7}})))
    assert model.nominal["joint_damping"][0].tolist() == [0.7] * 3 + [0.1] * 9


def test_text_that_looks_like_something_else_survives_writing(tmp_path):
    data = {"names": ["1e3", "010", "no", "null", "a: b", "é"], "small": 1e-9}
    write_yaml(tmp_path / "file.yaml", data)
    assert read_yaml(tmp_path / "file.yaml") == data


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("rows", [0, 30_000])
def test_a_degree_sign_survives_each_encoding(rows, encoding, tmp_path):
    text = "t,knee\n" + "0.1,0.2\n" * rows + "# at 85 °C\n"
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert files.read_text(tmp_path / "file", 1 << 20) == text


def test_a_comment_in_another_code_page_does_no_harm(tmp_path):
    (tmp_path / "file.yaml").write_bytes("# 默认角度、亖\nkp: 20\n".encode("gbk"))
    assert read_yaml(tmp_path / "file.yaml") == {"kp": 20}


@pytest.mark.parametrize("directive", ["", "%YAML 1.1\n---\n", "%YAML 1.2\n---\n"])
def test_yaml_has_the_core_schemas_values_and_merge_keys(directive, tmp_path):
    text = "a: &a {x: [010, 1e-3, no, 2026-03-01, 2026_03, =, ~]}\nb: {<<: *a, y: 0o10}"
    (tmp_path / "file.yaml").write_text(directive + text)
    values = [10, 0.001, "no", "2026-03-01", "2026_03", "=", None]
    assert read_yaml(tmp_path / "file.yaml")["b"] == {"x": values, "y": 8}


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "file").write_bytes(b"old")
    monkeypatch.setattr(files.os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        files.write_atomically(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_shipped_file_is_read_without_the_detector(monkeypatch):
    monkeypatch.delattr(files, "encoding_of")
    assert load_robot("g1").name == "g1"
