"""Runs another program so that it ends with its starter. The arguments are its command."""

import os
import signal
import sys

from ferris_bridge.runtime.process import follow_parent

if __name__ == "__main__":
    for number in signal.SIGHUP, signal.SIGPIPE:  # Python ignores the one, and nohup the other
        signal.signal(number, signal.SIG_DFL)
    follow_parent()  # which lasts through exec
    os.execvp(sys.argv[1], sys.argv[1:])
