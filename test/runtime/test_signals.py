"""What each of a terminal's signals does to a node, to `ferris run` and to `ferris teleop`."""

import json
import subprocess
import sys

import pytest

from support import OWN_GROUP

RECEIVER = """
import json, os, signal, sys, time
from ferris_bridge.runtime.process import Signals
signals = Signals()
for name in sys.argv[1:]:
    os.killpg(0, signal.Signals[name])
    time.sleep(0.11)
print(json.dumps([signals.winding_down, signals.asked_at is not None, signals.urgent]))
"""
OUTCOMES = {
    "goes on": [False, False, False],
    "winds down": [True, False, False],
    "stops in order": [True, True, False],
    "stops at once": [True, True, True],
}


@pytest.mark.parametrize(
    ("names", "outcome"),
    [
        ("SIGTTIN SIGTTOU SIGWINCH", "goes on"),
        ("SIGUSR1", "winds down"),
        ("SIGTSTP", "stops in order"),
        ("SIGQUIT", "stops in order"),
        ("SIGTSTP SIGQUIT SIGHUP SIGINT SIGTSTP SIGQUIT SIGHUP", "stops in order"),
        ("SIGUSR1 SIGINT", "stops in order"),
        ("SIGINT SIGINT", "stops at once"),
        ("SIGTERM", "stops at once"),
    ],
)
def test_only_a_second_ctrl_c_or_sigterm_is_urgent(names, outcome):
    command = [sys.executable, "-c", RECEIVER, *names.split()]
    assert (
        json.loads(subprocess.check_output(command, timeout=600, **OWN_GROUP)) == OUTCOMES[outcome]
    )
