"""Runs every test, for `make test`. Its arguments go to each run of pytest.

A live graph leaves about half of two cores idle. So the tests that only compute run beside it under
SCHED_IDLE, which gives a core back as soon as anything else wants it.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack

FOREGROUND = "live or waits"
PYTEST = [sys.executable, "-m", "pytest", *sys.argv[1:]]
WORKERS = min(len(os.sched_getaffinity(0)), 4)
BACKGROUND = (
    # By themselves these must reach every branch of the shield and the stages.
    ["test/core", "--cov", "--cov-report=term-missing:skip-covered"],
    ["--ignore=test/core", "-m", f"not ({FOREGROUND})", f"-n{WORKERS}", "--dist=loadgroup"],
)
# A host that stalls for 0.2 s can topple a walking robot whatever the time-outs. So a test marked
# `flaky` may run twice, and the report shows both tries.
SECOND_TRIES = "-p", "rerunfailures", "--rerun-show-tracebacks", "-rsfER"


def main():
    with ExitStack() as stack:
        background = []
        for arguments in BACKGROUND:
            report = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
            command = ["chrt", "--idle", "0", *PYTEST, *arguments]
            run = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=report, stderr=report)
            background.append((stack.enter_context(run), report))
        statuses = [subprocess.call([*PYTEST, "-m", FOREGROUND, *SECOND_TRIES])]
        for run, report in background:
            statuses.append(run.wait())
            report.seek(0)
            print(report.read(), end="", flush=True)
    if any(statuses):
        sys.exit(f"{sum(map(bool, statuses))} of the {len(statuses)} runs of pytest failed")


if __name__ == "__main__":
    main()
