"""Runs the commands that read recordings, in this process."""

import json

from typer.testing import CliRunner

from ferris_bridge.cli.main import app


def say(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


def answer(*arguments, status=0):
    return json.loads(say(*arguments, "--json", status=status))
