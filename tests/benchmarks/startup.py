"""Whole processes that do next to nothing, beside a bare Python and beside another version of situate.

python -m tests.benchmarks.startup [PEER_SITUATE]

Both versions check this clone's vacuum, and judge a trace of three records. "First" is with an empty cache, and
"edited" after a change of a scenario file. Times are CPU times, the best of five turns.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.projects import VACUUM, write_project

TURNS = 5

MODEL = """
message request(client: Client)
action answer(client: Client)
scenario R { initial { c: Client }; trigger { A -> B: request(c) }; assert within 9 s { B -> A: answer(c) } }
"""
TRACE = """\
{"t": 0, "kind": "appear", "id": "c", "type": "Client"}
{"t": 1, "kind": "message", "name": "request", "args": {"client": "c"}}
{"t": 2, "kind": "message", "name": "answer", "args": {"client": "c"}}
"""


def timed(command, cache):
    """Its seconds, and what it has printed."""
    environment = {**os.environ, "SITUATE_CACHE": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, output


def main(folder, peers):
    cache, vacuum = folder / "cache", shutil.copytree(VACUUM, folder / "vacuum")
    tiny = write_project(folder / "tiny", ":Client a owl:Class .", MODEL)
    (folder / "trace.jsonl").write_text(TRACE)

    def leave():
        pass

    def empty():
        shutil.rmtree(cache, ignore_errors=True)

    def edit():
        with min(vacuum.glob("*.scn")).open("r+") as file:
            text = file.read()
            file.seek(0)
            file.write("\n" + text)

    check, evaluate = ["check", vacuum], ["evaluate", tiny, folder / "trace.jsonl"]
    rows = {
        "--version": (["--version"], leave),
        "--help": (["--help"], leave),
        "check, first": (check, empty),
        "check, again": (check, leave),
        "check, edited": (check, edit),
        "evaluate, first": (evaluate, empty),
        "evaluate, again": (evaluate, leave),
    }
    bare = min(timed([sys.executable, "-c", "pass"], cache)[0] for _ in range(TURNS))
    print(f"{'python -c pass':16} {bare:5.2f} s")
    programs = [Path(sys.executable).with_name("situate"), *peers]
    for name, (arguments, prepare) in rows.items():
        turns = []
        for _ in range(TURNS):
            prepare()
            turns.append([timed([program, *arguments], cache) for program in programs])
        (own, output), *others = map(min, zip(*turns, strict=True))
        line = f"{name:16} {own:5.2f} s"
        for seconds, theirs in others:
            line += f"   the peer {seconds:5.2f} s, of which we take {own / seconds:4.0%}"
            line += "" if theirs == output else "; its output differs"
        print(line, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:2])
