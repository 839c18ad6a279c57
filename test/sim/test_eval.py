"""`ferris eval`, and the closed loop behind it."""

import numpy as np
import pytest

from ferris_bridge.core import Code, Fault
from ferris_bridge.core.config.shipped import MODELS
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.policy.contract import Contract
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import World, load_world, parse_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim import evaluate as scoring
from ferris_bridge.sim.episodes import FELL, Failure, count_failures
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from support import ferris_command, ferris_json, write_linear_net
from support.robots import menagerie_go1, robot_file

ARM = """<robot name="arm">
  <link name="foot">
    <inertial>
      <mass value="5"/><inertia ixx="0.1" iyy="0.1" izz="0.1" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><geometry><box size="0.6 0.6 0.1"/></geometry></collision>
  </link>
  <link name="boom">
    <inertial>
      <origin xyz="0 0 0.1"/><mass value="0.5"/>
      <inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="tilt" type="revolute">
    <parent link="foot"/><child link="boom"/><origin xyz="0 0 0.1"/><axis xyz="0 1 0"/>
    <limit lower="-1" upper="1" effort="5" velocity="10"/>
  </joint>
</robot>"""


def score(model, world, **options):
    options = {"episodes": 3, "duration_s": 2.5, **options}
    return scoring.evaluate(model, open_policy(None, model.robot), world, **options)


def test_a_seed_gives_the_same_bits_at_any_thread_count(ferris_model, monkeypatch):
    monkeypatch.setattr(scoring, "_FEWEST_IN_A_BATCH", 2)  # so that batches run side by side too
    world = load_world("ranges", ferris_model.parts)
    one, two, four = (score(ferris_model, world, episodes=4, threads=n).velocity for n in (1, 2, 4))
    assert one.tobytes() == two.tobytes() == four.tobytes()
    assert (score(ferris_model, world, episodes=4, seed=1).velocity != one).all()


def test_a_robot_that_falls_fails_and_stays_out_of_the_errors(ferris_model):
    world = parse_world(
        {"events": [{"at_s": 0.5, "push_mps": [0, 8, 3]}], "friction": 3}, ferris_model.parts
    )
    summary = score(ferris_model, world).summary()
    assert (summary["success_rate"], summary["lin_error"], summary["velocity"]) == (0, None, None)
    assert sum(summary["failures"].values()) == sum(summary["failure_codes"].values()) == 3


def test_failures_are_counted_by_their_code_and_not_by_their_words():
    tilts = [Failure.of(Fault(Code.TILT, value=value, limit=1.0)) for value in (1.02, 1.03)]
    assert count_failures([FELL, None, *tilts]) == {
        "failures": {"tilted by 1.02 rad, limit 1.00": 2, FELL.text: 1},
        "failure_codes": {"tilt": 2, "fell": 1},
    }


def test_a_trunk_on_the_ground_fails_even_though_the_mode_is_walk(ferris_model):
    world = parse_world(
        {"events": [{"at_s": 0.5, "set": {"motor_strength": 0.05}}]}, ferris_model.parts
    )
    # In some episodes a knee trips the shield first.
    assert "the trunk touched the ground" in score(ferris_model, world, episodes=6).failures


def test_errors_are_distances_from_the_command_that_was_asked_for(ferris_model):
    result = score(ferris_model, World(), episodes=1, duration_s=3.5, command=(3.0, 0, 0))
    assert result.velocity[0, 0] == pytest.approx(1.2, abs=0.15)  # the contract's limit
    assert result.lin_error[0] == pytest.approx(3.0 - result.velocity[0, 0], abs=0.01)


def stand_and_sit(model, source):
    """The base's height and the fastest joint's speed every 10 ms, by what the robot was asked."""
    loop = ClosedLoop(Simulator(model, World()), source)
    physics, traces = loop.simulator.physics, {}
    loop.run(0.5)
    for request, seconds in (("stand", 3.0), ("walk", 1.5), ("sit", 3.0)):
        assert getattr(loop.shield, request)() is None
        rows = []
        for _ in range(round(seconds * 100)):
            loop.run(0.01)
            rows.append((physics.base_height()[0], np.abs(physics.joint_velocities()).max()))
        traces[request] = np.array(rows).T
    assert (loop.shield.mode(), loop.shield.faults) == (Mode.PASSIVE, [None])
    return traces, loop


def test_the_robot_stands_up_without_a_jerk_and_lies_down_again(ferris_model):
    traces, _ = stand_and_sit(ferris_model, open_policy(None, ferris_model.robot))
    (rise, rise_speed), (_, blend_speed), (fall, _) = traces.values()
    assert rise[0] < 0.12
    assert rise[-1] > 0.29
    assert rise_speed.max() < 2.0
    assert blend_speed.max() < 3.0
    assert fall[-1] < 0.12
    assert np.diff(fall).min() * 100 > -0.4


def test_a_users_go1_stands_and_walks_from_its_robot_file(data, tmp_path):
    model = RobotModel(load_robot(menagerie_go1(tmp_path, data)))
    source = open_policy("ferris", load_robot("ferris"))  # close enough in size to borrow
    borrowed = type(source)(
        source.contract.model_copy(update={"robot": "go1"}), source.network, source.origin
    )
    assert stand_and_sit(model, borrowed)[0]["stand"][0, -1] > 0.29
    result = scoring.evaluate(
        model, borrowed, World(), episodes=1, duration_s=3, command=(0.5, 0, 0)
    )
    assert result.success.all()
    assert result.velocity[0, 0] == pytest.approx(0.5, abs=0.15)


def test_a_urdf_robot_with_one_joint_runs_the_whole_loop(tmp_path):
    (tmp_path / "arm.urdf").write_text(ARM)
    (tmp_path / "arm.yaml").write_text(
        "name: arm\nmodel: arm.urdf\njoints: [tilt]\nposes: {rest: 0, stand: 0.3}\n"
        "limits: {position_rad: [-1, 1], torque_nm: 5, speed_rad_s: 10}\n"
        "gains: {stand: {kp: 20, kd: 0.5}, damping: 0.5}\n"
    )
    write_linear_net(tmp_path / "policy.onnx", [1, 0, 0])
    contract = {
        "robot": "arm",
        "rate_hz": 100,
        "joints": ["tilt"],
        "default_pose": 0.3,
        "kp": 20,
        "kd": 0.5,
    }
    contract |= {
        "inputs": {"rows": {"terms": [{"term": "command"}]}},
        "action": {"output": "torque", "scale": 0.2},
    }
    (tmp_path / "contract.yaml").write_text(Contract.parse(contract).model_dump_json())
    robot = load_robot(tmp_path / "arm.yaml")
    loop = ClosedLoop(Simulator(RobotModel(robot), World()), open_policy(tmp_path, robot))
    loop.command[:, 0] = 1.0
    loop.start_walking()
    loop.run(1.0)
    assert loop.simulator.physics.joint_positions()[0, 0] == pytest.approx(0.5, abs=0.03)


def test_the_command_line_compares_sweeps_and_plots(tmp_path):
    result = ferris_json(
        *(
            "eval",
            "--policy",
            "ferris",
            "--policy",
            MODELS / "ferris",
            "--episodes",
            1,
            "--duration",
            2.5,
        ),
        *("--cmd", -0.5, 0, 0, "--sweep", "motor_strength=0.05,1", "--plot", tmp_path / "plot.png"),
    )
    assert result["velocity"][0] == pytest.approx(-0.5, abs=0.1)
    assert (
        result["policies"][0]["lin_error"]
        == result["policies"][1]["lin_error"]
        == result["lin_error"]
    )
    assert [row["success_rate"] for row in result["sweeps"]] == [0, 0, 1, 1]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --robot go3", "go3: no such robot file or shipped robot; did you mean go2?"),
        ("run --backend hardwear", "did you mean hardware?"),
        ("run --world {folder}/world.yaml", "world.yaml: friction: expected a finite number"),
        ("run --robot go2 --policy ferris", "made for ferris, not go2"),
        ("run --policy {folder}/cut", "policy.onnx: not a whole ONNX model"),
        ("run --cmd nan 0 0", "--cmd: expected a finite number"),
        ("run --duration -1", "--duration"),
        ("run --backend hardware --robot {folder}/go2.yaml", "hardware: missing"),
        (
            "run --backend hardware --robot {folder}/ferris.yaml --cmd 1 0 0",
            "only when an operator asks",
        ),
        ("eval --duration 1", "duration: 1 s is too short"),
        ("eval --sweep fiction", "did you mean friction?"),
        ("train --quick --steps 5", "not both"),
    ],
    ids=lambda value: value[:28],
)
def test_bad_input_is_refused_before_anything_starts(arguments, message, ferris, tmp_path):
    (tmp_path / "world.yaml").write_text("friction: .nan")
    robot_file(tmp_path, hardware={"driver": "external"})
    robot_file(tmp_path, "go2", hardware=None)
    (tmp_path / "cut").mkdir()
    (tmp_path / "cut/contract.yaml").write_bytes(
        (ferris.policy_path / "contract.yaml").read_bytes()
    )
    (tmp_path / "cut/policy.onnx").write_bytes(
        (ferris.policy_path / "policy.onnx").read_bytes()[:9999]
    )
    result = ferris_command(*(word.format(folder=tmp_path) for word in arguments.split()))
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert result.stdout == ""
