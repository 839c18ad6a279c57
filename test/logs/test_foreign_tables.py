"""Tables with other programs' names for the columns."""

import numpy as np
import pytest

from ferris_bridge.core.errors import InputError
from ferris_bridge.logs.reading import read_log
from support.foreign_logs import write_csv
from support.log_commands import answer, say

TIME = np.arange(10) * 0.02
ANGLES = np.tile([0.0, 0.8, -1.5], 4) + np.arange(12) * 0.01 + TIME[:, None]
"""In the Go2's own order."""
MOTORS = [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]
BY_TYPE = [0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11]


def numbered(form, values=ANGLES, order=MOTORS, first=0):
    return {form.format(first + number): values[:, joint] for number, joint in enumerate(order)}


def named(form, robot, values=ANGLES):
    return {
        form.format(joint): column for joint, column in zip(robot.joints, values.T, strict=True)
    }


@pytest.fixture
def read(tmp_path, go2):
    return lambda table, **options: read_log(write_csv(tmp_path / "log.csv", table), go2, **options)


@pytest.mark.parametrize(
    ("form", "first"),
    [("q_{}", 0), ("q_{}", 1), ("Q{}", 0), ("q[{}]", 0), ("q_{:02} (rad)", 0), ("q_joint{}", 1)],
)
def test_numbered_joints_are_taken_in_the_motors_order_and_a_note_says_so(read, form, first):
    log = read({"t": TIME} | dict(sorted(numbered(form, first=first).items())))
    assert log.signals["position"].values == pytest.approx(ANGLES)
    (note,) = log.notes
    assert "go2's motor_order: FR_hip, FR_thigh" in note


def test_a_stated_order_is_followed(read, go2):
    names = ",".join(go2.joints[joint].removesuffix("_joint") for joint in BY_TYPE)
    mapping = str([MOTORS[joint] for joint in BY_TYPE])
    for order in ("breadth_first", names, mapping):
        log = read({"t": TIME} | numbered("q_{}", order=BY_TYPE), joint_order=order)
        assert (log.signals["position"].values == pytest.approx(ANGLES), log.notes) == (True, [])
    with_base = {"t": TIME, "q_0": 5 * TIME} | numbered("q_{}", order=BY_TYPE, first=1)
    log = read(with_base, joint_order=f"-,{names}")
    assert log.signals["position"].values == pytest.approx(ANGLES)


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        (
            numbered("q_{}", order=BY_TYPE),
            {},
            "would be at .* outside its range; give --joint-order",
        ),
        (numbered("q_{}") | {"q_12": TIME}, {}, "q_12 changes, but the order has only 12"),
        (numbered("q_{}", order=MOTORS[:11]), {}, "not q_rl_calf"),
        (numbered("q_{}"), {"joint_order": "FL_hip,FL_hip"}, "FL_hip_joint is there 2 times"),
        (numbered("q_{}"), {"joint_order": "FL_hip"}, "lacks the joint FL_thigh_joint"),
        (numbered("enc{}"), {}, r"map its own \(t, enc0, .*--column"),
        (numbered("enc{}"), {"columns": {"q_*": "ang*"}}, r"there is no column ang\*"),
        (numbered("enc{}"), {"columns": {"x_*": "enc*"}}, "is none of our columns"),
        (numbered("enc{}"), {"columns": {"q_FL_hip": "enc*"}}, r"one \* on each side"),
        (numbered("q_{}"), {"columns": {"t": ""}}, "has no time column; give .* --rate"),
        (numbered("q_{}"), {"rate_hz": 0.0}, "--rate: expected a number above 0"),
    ],
)
def test_what_would_be_misread_is_refused(read, columns, options, cause):
    with pytest.raises(InputError, match=cause):
        read({"t": TIME} | columns, **options)


def test_rl_sars_table_takes_a_rate_and_gains(tmp_path, go2):
    scales = {"tau_cal": 2, "tau_est": 3, "joint_pos": 1, "joint_pos_target": 1.1, "joint_vel": 0.5}
    columns = {k: v for p, s in scales.items() for k, v in numbered(p + "_{}", s * ANGLES).items()}
    path = write_csv(tmp_path / "motor.csv", columns)
    path.write_text(path.read_text().replace("\n", ",\n"))  # as its writer ends each line
    log = read_log(path, go2, rate_hz=50, kp="20", kd="0.5")
    assert log.signals["position"].time == pytest.approx(TIME)
    signals = "torque_command", "effort", "position", "target", "velocity"
    for name, scale in zip(signals, scales.values(), strict=True):
        assert log.signals[name].values == pytest.approx(scale * ANGLES)
    assert (log.signals["kp"].values.min(), len(log.notes)) == (20, 1)


def interleaved(time_name, *topics):
    """As PlotJuggler exports: a row for each message, in which other topics' cells are empty."""
    count = len(topics)
    columns = {time_name: 1.7e9 + (TIME[:, None] + np.arange(count) * 1e-3).ravel()}
    for place, topic in enumerate(topics):
        for name, values in topic.items():
            columns[name] = np.full(count * len(TIME), np.nan)
            columns[name][place::count] = values
    return columns


@pytest.mark.parametrize("time_name", ["__time", "time"])
def test_plotjugglers_topics_get_their_roles_as_in_a_bag(read, go2, time_name):
    imu = {f"/imu/orientation/{a}": v for a, v in zip("xyzw", (0.6, 0, 0, 0.8), strict=True)}
    pose = {f"/odom/pose/pose/orientation/{axis}": 0.5 for axis in "xyzw"}
    parts = [f"{kind}/{axis}" for kind in ("linear", "angular") for axis in "xyz"]
    columns = interleaved(
        time_name,
        named("/dog/joint_states/{}/position", go2) | {"/dog/joint_states/header/stamp": TIME},
        named("/goal/{}/position", go2, ANGLES + 0.1),
        imu | {"/imu/orientation/roll": 1.29},
        {f"/cmd_vel/{part}": number for number, part in enumerate(parts)},
        pose | {f"/odom/twist/twist/{part}": -number for number, part in enumerate(parts)},
        {f"/joint_gains/data[{number}]": number for number in range(24)},
    )
    assert "target" not in read(columns).signals
    signals = read(columns, topics={"joint_targets": "goal"}).signals
    assert signals.pop("target").values == pytest.approx(ANGLES + 0.1)
    assert signals["position"].time == pytest.approx(TIME, abs=1e-6)
    assert signals.pop("position").values == pytest.approx(ANGLES)
    assert {name: signal.values[0].tolist() for name, signal in signals.items()} == {
        "orientation": [0.8, 0.6, 0, 0],
        "command": [0, 1, 5],
        "base_velocity": [0, -1, -5],
        "kp": list(range(12)),
        "kd": list(range(12, 24)),
    }


@pytest.mark.parametrize("index", ["[{}]", ".{}", "/{:02}"])
def test_plotjugglers_lowstate_and_lowcmd_are_read_by_motor(read, index):
    stiff = np.ones((10, 12)) * 20 * (TIME[:, None] > 0)
    columns = interleaved(
        "__time",
        numbered(f"/lowstate/motor_state{index}/q")
        | {f"/lowstate/motor_state{index}/q".format(12): 0}
        | {f"/lowstate/imu_state/quaternion{index}".format(n): n for n in range(4)},
        numbered(f"/lowcmd/motor_cmd{index}/q") | numbered(f"/lowcmd/motor_cmd{index}/kp", stiff),
        {f"/sportmodestate/position{index}".format(n): 1 for n in range(3)},
    )
    signals = read(columns).signals
    assert signals["position"].values == pytest.approx(ANGLES)
    assert signals["orientation"].values[0].tolist() == [0, 1, 2, 3]
    assert np.isnan(signals["target"].values[0]).all()
    assert signals["target"].values[1:] == pytest.approx(ANGLES[1:])


def test_rostopics_table_names_its_joints_in_cells(tmp_path, go2):
    header = ["%time", *(f"field.{name}{n}" for name in ("name", "position") for n in range(12))]
    rows = [
        [17 * 10**17 + round(at * 1e9), *go2.motor_order, *angles[MOTORS]]
        for at, angles in zip(TIME, ANGLES, strict=True)
    ]
    (tmp_path / "a.csv").write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]))
    log = read_log(tmp_path / "a.csv", go2)
    assert (log.signals["position"].values == pytest.approx(ANGLES), log.notes) == (True, [])
    assert log.signals["position"].time == pytest.approx(TIME, abs=1e-6)


def test_any_column_can_be_mapped(tmp_path, go2):
    columns = {"Zeit": 1e3 * TIME, "mode": TIME} | named("Winkel {} [deg]", go2, np.degrees(ANGLES))
    columns |= named("Winkel soll {}", go2, ANGLES + 0.1)
    columns["Hüfte"] = columns.pop("Winkel soll FL_hip_joint")
    pairs = "t_ms=zeit", "q_des_*=Winkel soll *", "q_*=Winkel *", "q_des_FL_hip=Hüfte", "mode="
    options = [word for pair in pairs for word in ("--column", pair)]
    path, out = write_csv(tmp_path / "log.csv", columns), tmp_path / "out.csv"
    assert answer("export", path, "--robot", "go2", *options, "-o", out)["rows"] == 10
    log = read_log(out, go2)
    assert (log.signals["position"].time == pytest.approx(TIME), log.modes) == (True, [])
    assert log.signals["position"].values == pytest.approx(ANGLES, abs=1e-6)
    assert log.signals["target"].values == pytest.approx(ANGLES + 0.1, abs=1e-6)


@pytest.mark.parametrize(("separator", "header"), [(",", ""), (" ", ""), (";", "a;b;c")])
def test_columns_can_be_counted_where_there_is_no_header(tmp_path, go2, separator, header):
    rows = np.column_stack([TIME, ANGLES])
    np.savetxt(tmp_path / "log.txt", rows, delimiter=separator, header=header, comments="")
    log = read_log(
        tmp_path / "log.txt", go2, columns={"t": "#1", "q_*": "#2-13"}, joint_order="robot"
    )
    assert log.signals["position"].values == pytest.approx(ANGLES)


def test_joints_on_topics_of_their_own_are_joined(read, go2):
    each = [{name: column} for name, column in named("/{}/state/q", go2).items()]
    log = read(interleaved("__time", *each[::-1]), columns={"q_*": "/*/state/q"})
    assert log.signals["position"].values == pytest.approx(ANGLES)


def test_an_empty_column_is_noted_and_plotjugglers_time_is_checked_too(read, go2):
    columns = named("/joint_states/{}/position", go2) | named("/joint_states/{}/effort", go2)
    columns["/joint_states/RL_hip_joint/effort"] = np.nan * TIME
    assert "effort lacks a finite value in 10" in read({"__time": TIME} | columns).notes[0]
    with pytest.raises(InputError, match="does not look like seconds"):
        read({"__time": 1e3 * TIME} | columns)


def test_our_names_outrank_those_that_look_like_them(read, go2):
    others = {f"q{n}": TIME for n in range(4)} | named("tau_est_{}", go2, 2 * ANGLES)
    log = read({"t": TIME} | others | named("q_{}", go2) | named("tau_{}", go2))
    assert log.signals["effort"].values == pytest.approx(ANGLES)
    assert log.signals["position"].values == pytest.approx(ANGLES)


def test_the_cases_of_foreign_tables_give_the_same_log(data, go2, tmp_path):
    cases = data / "cases/foreign_csv"
    with pytest.raises(InputError, match="--rate"):
        say("export", cases / "motor.csv", "--robot", "go2")
    truth = np.loadtxt(cases / "numbered.csv", delimiter=",", skiprows=1)
    for name, options in (("plotjuggler", []), ("numbered", []), ("motor", ["--rate", 100])):
        say("export", cases / f"{name}.csv", "--robot", "go2", *options, "-o", tmp_path / name)
        signals = read_log(tmp_path / name, go2).signals
        assert signals["position"].time == pytest.approx(truth[:, 0], abs=1e-6)
        read = [signals[s].values[:, MOTORS] for s in ("position", "velocity", "effort")]
        assert np.hstack(read) == pytest.approx(truth[:, 1:])
