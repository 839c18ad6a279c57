"""The five public policies, each opened as its user would open it, from upstream files alone."""

import re
from pathlib import Path

from support import menagerie_go1, menagerie_go2, upstream_files

from ferris_bridge.core.robot import load_robot
from ferris_bridge.importers import open_policy

FILES = {
    "go2_rlsar_mlp": ("policy.onnx", "config.yaml", "base.yaml"),
    "go2_unitree_rl_lab_hist": ("policy.onnx", "policy.yaml"),
    "go2_mjlab_extdata": ("policy.onnx", "policy.onnx.data", "deploy.yaml"),
    "go2_isaaclab_dls_clock": ("policy.onnx", "env.yaml", "agent.yaml"),
    "go1_playground_linvel": ("policy.onnx",),
}


def documented_contract():
    text = (Path(__file__).parents[1] / "docs/policies.md").read_text(encoding="utf-8")
    return re.search(r"```yaml\n(format: 1\nrobot: go2\n.*?)```", text, re.DOTALL)[1]


def export_of(name, folder, data):
    return upstream_files(folder / name, data / "policies" / name, *FILES[name])


def open_public(name, folder, data, robot=None, damping=0.1):
    """The robot and the policy. The robot is Menagerie's, unless a Go2 is given."""
    export, nominal = export_of(name, folder, data), {"joint_damping": damping} if damping else {}
    if name.startswith("go1"):
        robot = load_robot(menagerie_go1(folder, data, nominal=nominal))
        return robot, open_policy(export, robot, preset="playground")
    if "dls" in name:
        (export / "contract.yaml").write_text(documented_contract())
    robot = robot or load_robot(menagerie_go2(folder, data, nominal=nominal))
    return robot, open_policy(export, robot)
