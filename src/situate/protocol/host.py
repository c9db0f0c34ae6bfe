"""Serves a Python class on standard input and output, so that its crash or hang ends only this process."""

import json
import os
import sys
from pathlib import Path

from situate.sut.controller import load_module


def serve(name: str) -> None:
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # what the class prints goes to the log
    source, _, attribute = name.rpartition(":")
    make = getattr(load_module(source, Path.cwd()), attribute)
    for line in map(bytes.decode, sys.stdin.buffer):
        if line.startswith('{"kind": "start"'):
            instance = make(**json.loads(line)["parameters"])
        answer = instance.receive(line.removesuffix("\n"))
        print(json.dumps([] if answer is None else answer), file=replies, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
