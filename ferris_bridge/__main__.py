import os
import sys

if sys.path[0] == os.getcwd():  # put there by `python -m`; it may be a downloaded policy's folder
    del sys.path[0]

from ferris_bridge.cli.main import main

main()
