"""What an export stated is told from what was assumed, answered or edited."""

from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.importers import open_policy, write_policy
from support.public_policies import export_of
from support.robots import upstream_files
from support.tiny_policies import write_network


def test_statements_survive_the_import_and_show_an_edit(go2, data, tmp_path):
    source = open_policy(export_of("go2_rlsar_mlp", tmp_path, data), go2)
    stated = source.provenance.upheld(source.contract)
    assert stated["inputs.obs.terms.angular_velocity.scale"].value == 0.25
    assert stated["kp"].file == "config.yaml"
    assert "commands" not in stated
    folder = tmp_path / "imported"
    write_policy(source, folder)
    write_yaml(folder / "contract.yaml", read_yaml(folder / "contract.yaml") | {"kp": 77})
    edited = open_policy(folder, go2)
    assert set(edited.provenance.overridden(edited.contract)) == {"kp"}
    changed = edited.contract.model_copy(update={"kp": 5, "kd": 9})
    assert set(edited.provenance.broken_by(edited.contract, changed)) == {"kd"}


def test_answers_and_presets_are_not_statements(go2, data, tmp_path):
    alone = upstream_files(tmp_path / "a", data / "exports/mjlab_metadata", "policy.onnx")
    source = open_policy(alone, go2, settings={"rate_hz": 50, "scales": 1, "period_s": 0.6})
    stated = source.provenance.stated
    assert stated["action.scale"].generated
    assert not {"rate_hz", "inputs.obs.terms.gravity.scale"} & set(stated)
    network = write_network(tmp_path / "b/policy.onnx", {"obs": 45})
    assert not open_policy(network, go2, preset="legged_gym_go2").provenance.stated


def test_statements_about_another_network_are_set_aside_with_a_note(go2, data, tmp_path):
    folder = tmp_path / "imported"
    write_policy(open_policy(export_of("go2_rlsar_mlp", tmp_path, data), go2), folder)
    write_network(folder / "policy.onnx", {"obs": 45})
    source = open_policy(folder, go2)
    assert not source.provenance.stated
    assert "another policy.onnx" in source.notes[0]
