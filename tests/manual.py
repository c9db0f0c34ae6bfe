"""Reads the code blocks of the manual, and follows a page to the letter."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def blocks(page):
    """Each block's language and text."""
    return re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def follow(page, folder, without=None):
    """Saves each block under the name in its first line, and runs each shell line for the status that it states.

    pip installs into the folder, so that this environment keeps its entry points. Lines that start with `without`
    are passed over.
    """
    site, path = str(folder / "site"), f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PYTHONPATH": site, "PATH": path}
    for language, text in blocks(page):
        if language != "sh":
            file = folder / text.split()[1]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
            continue
        for command, _, status in (line.partition("# exits") for line in text.splitlines()):
            if without and command.startswith(without):
                continue
            words = shlex.split(command) + ["--no-deps", "--target", site] * command.startswith("pip")
            done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
            assert done.returncode == int(status or 0), (command + done.stdout + done.stderr)[-3000:]
