"""The space bar, on a terminal."""

import os
import subprocess
import sys
import termios

import pytest

from ferris_bridge.cli import excite
from ferris_bridge.core import InputError
from ferris_bridge.identify.excite import design
from ferris_bridge.ui.keyboard import Keyboard

LISTENER = """
import os, signal, threading
from ferris_bridge.ui.keyboard import Keyboard
stops = threading.Semaphore(0)
with Keyboard(stops.release) as keyboard:
    print(stops.acquire(blocking=False), keyboard.typed(), flush=True)
    print(keyboard.typed(30), stops.acquire(blocking=False), flush=True)
    print(stops.acquire(timeout=30), flush=True)  # while this thread reads nothing
"""


@pytest.mark.waits
def test_space_stops_though_typed_ahead_or_after_ctrl_s_and_the_terminal_is_restored():
    keys, terminal = os.openpty()
    before, command = termios.tcgetattr(terminal), ["setsid", "--ctty", sys.executable, "-c"]
    os.write(keys, b"\x13 ")
    with subprocess.Popen([*command, LISTENER], stdin=terminal, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"True b' '\n"
        os.write(keys, b"w")
        assert child.stdout.readline() == b"b'w' False\n"
        os.write(keys, b"\x13 ")
        assert child.stdout.readline() == b"True\n"
    assert termios.tcgetattr(terminal) == before
    os.close(keys)
    os.close(terminal)


def test_input_that_is_no_terminal_is_left_alone(tmp_path):
    (tmp_path / "input").write_text(" ")
    stops = []
    with open(tmp_path / "input") as file:
        with Keyboard(lambda: stops.append(1), file.fileno()) as keyboard:
            assert keyboard.typed() == b""
        assert (stops, file.read()) == ([], " ")


def test_a_space_during_the_rehearsal_is_not_lost_in_the_yes(go2_model, monkeypatch):
    keys, terminal = os.openpty()
    os.write(keys, b"yes\n yes\n")
    asked = design(go2_model, "fixed", 4.0), {"speed_share": 0.1, "torque_share": 0.1}
    with open(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        excite._confirm(*asked)
        with pytest.raises(InputError, match="space bar"):
            excite._confirm(*asked)
    os.close(keys)
