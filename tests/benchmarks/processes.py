"""Times whole processes, start-up included, as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Finished(NamedTuple):
    seconds: float  # of CPU
    megabytes: float  # at the peak
    output: str
    status: int  # negative for a signal


def timed(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    return Finished(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output, os.waitstatus_to_exitcode(status))


def evaluated(project, trace):
    """`situate evaluate`, and what it says of each requirement."""
    finished = timed(Path(sys.executable).with_name("situate"), "evaluate", project, trace, "--json")
    (result,) = json.loads(finished.output)["traces"]
    return finished, result["requirements"]
