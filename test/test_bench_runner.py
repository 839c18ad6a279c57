"""bench/run.py, on scripts of the test's own, and the page that is made from its results."""

import pytest

from bench.run import measure
from ferris_bridge.core import InputError
from reference.figures import describe


def page(tmp_path, code, *arguments):
    script = tmp_path / "hop.py"
    script.write_text(f'"""How high it hops."""\nimport json, sys\n{code}')
    return "\n".join(describe("hop", measure(script, list(arguments))))


def test_json_becomes_a_table_beside_its_command_and_method(tmp_path):
    code = "print(json.dumps({n: {'height_m': len(n) / 10, 'falls': 0} for n in sys.argv[1:]}))"
    text = page(tmp_path, code, "go2", "g1")
    assert "    python bench/run.py hop go2 g1\nHow high it hops." in text
    assert (
        "| Figure | go2 | g1 |\n|---|---|---|\n| `height_m` | 0.3 | 0.2 |\n| `falls` | 0 | 0 |"
        in text
    )
    assert "missed" not in text


def test_text_is_kept_without_this_computers_folders_and_a_miss_is_said(tmp_path, monkeypatch):
    monkeypatch.setenv("FERRIS_TEST_DATA", str(tmp_path))
    text = page(tmp_path, "print('read', sys.argv[1]); sys.exit(1)", f"{tmp_path}/logs")
    assert "    read $FERRIS_TEST_DATA/logs\nIt missed a target." in text
    assert str(tmp_path) not in text


@pytest.mark.parametrize("code", ["print('half'); 1 / 0", "print('half'); sys.exit(2)", "pass"])
def test_a_benchmark_that_breaks_off_gives_no_result(tmp_path, code):
    with pytest.raises(InputError, match="no whole result"):
        page(tmp_path, code)
