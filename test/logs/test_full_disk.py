"""A disk that another program fills to the last block."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

WRITER = """
import contextlib, pathlib, sys
from support.simulated_bag import new_writer
from ferris_bridge.core import load_robot
from ferris_bridge.logs.recorder.writer import Received
disk, batch = pathlib.Path(sys.argv[1]), [Received(1, 1, "/mode", "std_msgs/msg/String", b"")] * 9
writer = new_writer(disk / "bag", load_robot("ferris"))
writer.quota.claim = lambda size: None
writer.write(batch)
with contextlib.suppress(OSError), open(disk / "filler", "wb", buffering=0) as filler:
    while True:
        filler.write(bytes(4096))
writer.write([message._replace(data=bytes(range(256)) * 99) for message in batch] * 1000)
writer.write(batch)
writer.close()
print((disk / "bag/ferris/recording.json").read_text())
"""


def test_the_bag_still_tells_what_it_lost(tmp_path):
    mounted = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=8m none "$0" && "$@"', tmp_path]
    if subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to mount")
    command = [*mounted, sys.executable, "-c", WRITER, tmp_path]
    facts = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))
    assert facts["closed"]
    assert facts["lost"]["/mode"] >= 9
