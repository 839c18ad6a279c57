"""Other people's bags, whole and damaged."""

import csv

import numpy as np
import pytest
from mcap.writer import CompressionType, IndexType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag2

from ferris_bridge.core.errors import InputError
from ferris_bridge.logs.bags.bag import Bag
from ferris_bridge.logs.payloads import messages
from ferris_bridge.logs.reading import read_log
from support.log_commands import answer, say
from support.simulated_bag import EPOCH_NS, encode, joint_state, numbers

COUNT = 200
ANGLES = np.arange(COUNT)[:, None] * 1e-3 + np.arange(12) * 0.1


def states(robot, topic="/dog/state", stamp=lambda at: at - 10**6):
    """In the reverse of the robot's order, with short names."""
    names = [joint.removesuffix("_joint") for joint in robot.joints[::-1]]
    times = (EPOCH_NS + np.arange(COUNT) * 2_000_000).tolist()
    return [
        (topic, messages.JOINT_STATE, at, joint_state(stamp(at), names, angles[::-1]))
        for at, angles in zip(times, ANGLES, strict=True)
    ]


def rosbag(folder, rows, plugin="SQLITE3", compression=None):
    writer = rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin[plugin])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        kinds, store = dict(row[:2] for row in rows), messages.typestore()
        links = {t: writer.add_connection(t, kind, typestore=store) for t, kind in kinds.items()}
        for topic, _, at, data in rows:
            writer.write(links[topic], at, data)
    return folder


def bare_mcap(path, rows, **options):
    writer = McapWriter(str(path), **options)
    writer.start("ros2")
    schema = writer.register_schema(rows[0][1], "ros2msg", messages.definition(rows[0][1]).encode())
    channel = writer.register_channel(rows[0][0], "cdr", schema)
    for _, _, at, data in rows:
        writer.add_message(channel, at, data, at)
    writer.finish()
    return path


NO_INDEX = {
    "use_chunking": False,
    "index_types": IndexType.NONE,
    **dict.fromkeys(("use_statistics", "repeat_channels", "repeat_schemas"), False),
}


def without_metadata(folder):
    (folder / "metadata.yaml").unlink()
    return folder


FORMS = {
    "sqlite3": rosbag,
    "mcap": lambda path, rows: rosbag(path, rows, "MCAP"),
    "compressed messages": lambda path, rows: rosbag(path, rows, compression="MESSAGE"),
    "no metadata": lambda path, rows: without_metadata(rosbag(path, rows)),
    "the database itself": lambda path, rows: next(rosbag(path, rows).glob("*.db3")),
    "the metadata itself": lambda path, rows: rosbag(path, rows) / "metadata.yaml",
    "no index": lambda path, rows: bare_mcap(path, rows, **NO_INDEX),
    "lz4": lambda path, rows: bare_mcap(path, rows, compression=CompressionType.LZ4),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_bag_gives_the_same_log(tmp_path, ferris, form):
    plain, odd = tmp_path / "plain", tmp_path / "my bags #1?"
    plain.mkdir()
    inside = FORMS[form](plain / "bag", states(ferris)).relative_to(plain)
    log = read_log(plain.rename(odd) / inside, ferris)
    assert (list(log.signals), log.notes) == (
        ["position"],
        ["/dog/state is taken for joint_states"],
    )
    assert log.signals["position"].values == pytest.approx(ANGLES, abs=1e-6)
    assert log.signals["position"].time == pytest.approx(np.arange(COUNT) * 0.002 - 0.001)


def test_topics_are_mapped_by_option_and_never_guessed_among_several(tmp_path, ferris):
    goal = [("/controller/commands", messages.NUMBERS, EPOCH_NS, numbers(ferris.stand_pose))]
    bag = rosbag(tmp_path / "bag", states(ferris) + states(ferris, "/dog/goal")[:5] + goal)
    with pytest.raises(InputError, match="/dog/goal and /dog/state could each be joint_states"):
        read_log(bag)
    log = read_log(bag, ferris, topics={"joint_states": "dog/state", "joint_targets": "/dog/goal"})
    assert log.signals["target"].values == pytest.approx(ANGLES[:5])
    assert "gains are missing" in log.notes[0]
    log = read_log(bag, ferris, topics={"joint_states": "dog/state", "joint_targets": goal[0][0]})
    assert log.signals["target"].values[0] == pytest.approx(ferris.stand_pose)
    assert "names no joints" in log.notes[0]
    for topics, cause in (
        ({"joint_state": "/dog/state"}, "did you mean joint_states"),
        ({"joint_states": "/dog/stat"}, "did you mean /dog/state"),
        ({"imu/data": "/dog/state"}, "imu/data takes sensor_msgs/msg/Imu"),
    ):
        with pytest.raises(InputError, match=cause):
            read_log(bag, topics=topics)


def test_bad_stamps_and_strangers_on_the_topic_are_named(tmp_path, ferris):
    def notes(name, rows):
        log = read_log(rosbag(tmp_path / name, rows), ferris, topics={"joint_states": "dog/state"})
        assert (np.diff(log.signals["position"].time) > 0).all()
        return len(log.signals["position"].time), " ".join(log.notes)

    count, said = notes("unstamped", states(ferris, stamp=lambda at: 0))
    assert (count, "another clock" in said) == (COUNT, True)
    back = states(ferris, stamp=lambda at: at - 11_000_000 * (at >= EPOCH_NS + 200_000_000))
    count, said = notes("back", back)
    assert (count, "backwards after 0.198 s; 5 messages" in said) == (COUNT - 5, True)
    gripper = ("/dog/state", messages.JOINT_STATE, EPOCH_NS, joint_state(EPOCH_NS, ["jaw"], [1]))
    count, said = notes("shared", [gripper, *states(ferris), (*gripper[:3], b"\0\1\0\0junk")])
    assert (count, "2 messages left out: lacks the joint" in said) == (COUNT, True)
    with pytest.raises(InputError, match="lacks the joint FL_hip_joint; it has jaw"):
        notes("other", [gripper])


def counted(path):
    bag = Bag(path)
    return len(list(bag.messages(["/dog/state"]))), " ".join(bag.notes)


def test_a_count_that_differs_from_the_declared_one_is_named(tmp_path, ferris):
    metadata = rosbag(tmp_path / "bag", states(ferris)) / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace(f"count: {COUNT}", "count: 250"))
    assert counted(tmp_path / "bag") == (
        200,
        "/dog/state has 200 messages, but the bag declares 250",
    )
    metadata.write_text("")
    assert counted(tmp_path / "bag") == (200, "metadata.yaml is damaged, and was not used")


def test_a_cut_file_gives_every_whole_message_and_no_other(tmp_path, ferris):
    rows, path = states(ferris), tmp_path / "cut.mcap"
    whole = bare_mcap(path, rows, **NO_INDEX).read_bytes()
    end = whole.index(rows[49][3]) + len(rows[49][3])
    for length, count in ((end - 1, 49), (end, 50), (end + 5, 50), (end + 40, 50)):
        path.write_bytes(whole[:length])
        assert counted(path) == (count, "cut.mcap is cut off or damaged; it was read up to there")


def test_a_damaged_chunk_costs_only_its_own_messages(tmp_path, ferris):
    rows, path = states(ferris), tmp_path / "bad.mcap"
    whole = bare_mcap(path, rows, chunk_size=4000, compression=CompressionType.NONE).read_bytes()
    path.write_bytes(whole.replace(rows[100][3], rows[101][3]))
    count, said = counted(path)
    assert COUNT - 15 < count < COUNT
    assert f"left out: 1 /dog/state has {count} messages, but the bag declares 200" in said


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("old.bag", b"#ROSBAG V2.0\n", "ROS 1 bag: .*rosbag reindex"),
        ("a.mcap", b"", "is empty"),
        ("a.db3", b"text", "neither MCAP nor SQLite"),
        ("a.db3.zstd", b"\x28\xb5\x2f\xfd", "zstd -d"),
    ],
)
def test_what_is_no_bag_is_named(tmp_path, name, content, cause):
    with pytest.raises(InputError, match="holds no"):
        read_log(tmp_path)
    with pytest.raises(InputError, match="No such file"):
        read_log(tmp_path / name)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_log(tmp_path / name)


def test_text_from_a_bag_stays_text(tmp_path, ferris):
    texts = ["=1+1", 'a,"b"\nc', "@x"]
    rows = [
        ("/mode", messages.STRING, EPOCH_NS + n * 10**8 - 10**7, encode(messages.STRING, t))
        for n, t in enumerate(texts)
    ]
    bag = rosbag(tmp_path / "bag", [*rows, *states(ferris), ("/\x1b[2J", *rows[0][1:])])
    say("export", bag, "--only", "mode", "-o", tmp_path / "only.csv")
    say("export", bag, "-o", tmp_path / "all.csv")
    for name, column in (("only.csv", "data"), ("all.csv", "mode")):
        with open(tmp_path / name, newline="") as file:
            cells = dict.fromkeys(row[column] for row in csv.DictReader(file))
        assert list(cells) == ["'=1+1", texts[1], "'@x"]
    assert "\x1b" not in say("export", bag)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("cub_flight_mcap", [1555, 19703]),
        ("xsens_imu", [5982]),
        ("talker_sqlite3", [0, 10, 10]),
    ],
)
def test_the_public_bags_open_with_their_counts(data, name, counts):
    result = answer("export", data / "bags" / name)
    assert ([topic["messages"] for topic in result["topics"].values()], result["notes"]) == (
        counts,
        [],
    )


def test_the_public_bags_export_or_say_why_not(data, tmp_path):
    bags, out = data / "bags", tmp_path / "out.csv"
    with pytest.raises(InputError, match="holds no joint states"):
        say("export", bags / "cub_flight_mcap", "-o", out)
    with pytest.raises(InputError, match="/rosout: it is not a whole rcl_interfaces/msg/Log"):
        say("export", bags / "talker_sqlite3", "--only", "rosout", "-o", out)
    assert list(tmp_path.iterdir()) == []
    only = "--only", "cub1/joy_serial_status"
    assert answer("export", bags / "cub_flight_mcap", *only, "-o", out)["rows"] == 1555
    assert answer("export", bags / "xsens_imu", "-o", tmp_path / "imu.csv")["rows"] == 5982
    force = read_log(tmp_path / "imu.csv").signals["acceleration"].values
    assert np.linalg.norm(force, axis=1).mean() == pytest.approx(9.8, abs=0.3)
