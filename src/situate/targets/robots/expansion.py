"""Expands a xacro file, in a process of its own.

xacro evaluates the Python expressions in a file, keeps its state in globals, and finds packages only through ROS. A
process of its own can be given a limit, and another way to find packages. It is no sandbox: a model is trusted as a
controller is. So only the commands that check a project or write a simulator's files come here.
"""

import importlib.util
import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.dom.minidom import parseString
from xml.parsers.expat import ExpatError

from situate.base.diagnostic import InputError, Place
from situate.base.extras import install_hint
from situate.base.text import read_bytes
from situate.base.xml import SIZE_LIMIT, place_of
from situate.targets.robots.packages import find_package

CPU_SECONDS = 20


def expand(file: Path, args: Mapping[str, object], packages: Mapping[str, Path]) -> tuple[str, list[Path]]:
    """The plain XML, and the files that went into it."""
    if importlib.util.find_spec("xacro") is None:
        raise InputError.at(file, "this model needs xacro", install_hint("models"))
    request = {
        "seconds": CPU_SECONDS,
        "file": str(file.absolute()),
        "args": {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in args.items()},
        "packages": {name: str(folder.absolute()) for name, folder in packages.items()},
    }
    command = [sys.executable, "-P", "-X", "utf8", "-m", __name__]  # -P: it imports nothing from the current folder
    done = subprocess.run(command, input=json.dumps(request), capture_output=True, encoding="utf-8", check=False)
    if done.returncode < 0:
        raise InputError.at(file, f"xacro did not finish within the limit of {CPU_SECONDS} s of computing")
    if done.returncode:
        raise InputError.at(file, f"xacro failed: {done.stderr.strip().rpartition(chr(10))[2]}")
    answer = json.loads(done.stdout)
    if "error" in answer:
        place = place_of(Path(answer["file"]), answer["line"]) if answer["line"] else Place(answer["file"])
        raise InputError.at(place, f"xacro: {answer['error']}")
    return answer["xml"], [Path(name) for name in answer["files"]]


def _answer(file: str, args: dict[str, str], packages: dict[str, str]) -> dict[str, Any]:
    import xacro
    from xacro import substitution_args

    def find(name: str) -> str:
        """A missing package is an error only once a file of it is read. Many are named only for a plugin."""
        try:
            return str(find_package(name, Path(file), {name: Path(folder) for name, folder in packages.items()}))
        except LookupError as error:
            missing[f"package://{name}"] = error
            return f"package://{name}"

    def absolute(name: str) -> str:
        for package, error in missing.items():
            if f"{name}/".startswith(f"{package}/"):
                raise error
        return str(xacros_absolute(name))

    def parse(_: None, name: str) -> Any:
        """xacro's own reads text, and so ignores the file's encoding. Pasted files often start with an empty line."""
        if not Path(name).exists():
            xacro.filestack.pop()
            raise xacro.XacroException(f"there is no file {name}", exc=FileNotFoundError(name))
        return parseString(read_bytes(Path(name), SIZE_LIMIT).lstrip())

    class Arguments(dict[str, str]):
        """Notes the names that the file declares or reads."""

        def __contains__(self, name: object) -> bool:
            known.add(name)
            return super().__contains__(name)

        def __getitem__(self, name: str) -> str:
            known.add(name)
            return super().__getitem__(name)

    known: set[object] = set()
    missing: dict[str, LookupError] = {}
    xacros_absolute, xacro.abs_filename_spec = xacro.abs_filename_spec, absolute
    substitution_args._eval_find = substitution_args._eval_dict["find"] = find
    xacro.parse = parse
    try:
        document = xacro.process_file(file, mappings=Arguments(args))
    except Exception as error:  # its expressions can fail in any way that Python can
        problem = " ".join(str(error).split()) or type(error).__name__
        line = error.lineno if isinstance(error, ExpatError) else 0
        return {"error": problem, "file": (xacro.filestack or [file])[-1], "line": line}
    # xacro itself would ignore a misspelt argument, and so build another robot.
    for name in sorted(args.keys() - known):
        return {"error": f"the model has no argument '{name}'", "file": file, "line": 0}
    included = [name for name in xacro.all_includes if Path(name).is_file()]
    return {"xml": document.documentElement.toxml(), "files": included}


def _main() -> None:
    request = json.load(sys.stdin)
    seconds = request.pop("seconds")
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    out, sys.stdout = sys.stdout, sys.stderr  # a model may print
    json.dump(_answer(**request), out)


if __name__ == "__main__":
    _main()
