"""Runs one node: `python -m ferris_bridge.nodes NAME --ros-args ...`."""

import sys

from ferris_bridge.nodes.main import main

sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else ""))
