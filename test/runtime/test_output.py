"""Nothing that prints waits for its reader, and nothing outlives its starter."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

pytestmark = pytest.mark.waits
PRINTER = """
import ctypes, sys
from ferris_bridge.runtime.output import unblocked_output
with unblocked_output():
    for number in range(int(sys.argv[1])):
        print(number, "x" * 1000)
        print(number, "x" * 1000, file=sys.stderr, flush=True)
        ctypes.PyDLL(None).write(2, b"as from C, with the GIL held\\n", 29)
    sys.exit(10 + sys.stderr.isatty())
"""
STARTER = """
import os, subprocess, sys
program = ["sh", "-c", "echo $$; exec sleep 60"]
environment = os.environ | {"FERRIS_PARENT_PID": str(os.getpid())}
subprocess.run([sys.executable, "-m", "ferris_bridge.runtime.tethered", *program], env=environment)
"""


def printer(lines, **streams):
    return subprocess.run([sys.executable, "-c", PRINTER, str(lines)], timeout=60, **streams)


@pytest.mark.parametrize("reader", ["stalled pipe", "closed pipe", "terminal after Ctrl-S"])
def test_a_reader_that_takes_nothing_holds_nobody_up(reader):
    terminal = "terminal" in reader
    far, near = os.openpty() if terminal else os.pipe()
    if terminal:
        os.write(far, b"\x13")
    elif "closed" in reader:
        os.dup2(near, far)
    assert printer(2000, stdout=near, stderr=near).returncode == 10 + terminal
    os.close(far)
    os.close(near)


def test_a_reader_that_keeps_up_gets_all_of_each_stream():
    result = printer(20, capture_output=True, text=True)
    assert [line.split()[0] for line in result.stdout.splitlines()] == list(map(str, range(20)))
    assert result.stderr.count("as from C") == result.stderr.count("x\n") == 20


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_another_program_ends_with_its_starter(number):
    with subprocess.Popen([sys.executable, "-c", STARTER], stdout=subprocess.PIPE) as starter:
        program = psutil.Process(int(starter.stdout.readline()))
        starter.send_signal(number)
        program.wait(30)
