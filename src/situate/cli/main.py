"""Runs the command line, and ends it with a message and a true exit status, whatever stops it."""

import gc
import io
import json
import os
import signal
import sys

from situate.base.garbage import with_seldom_collection

INTERRUPTED, PIPE_CLOSED, TERMINATED = 130, 141, 143
"""As a shell reports SIGINT, SIGPIPE and SIGTERM. None can be taken for a verdict."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # By the line, so that a closed pipe or a full disk shows at once, and not while Python shuts down.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    # CI systems cancel a job with SIGTERM. As an exception, it lets a command end its workers and say why it stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    try:
        with with_seldom_collection():
            status = _status()
        gc.freeze()  # or Python would search all objects for garbage once more, as it ends
        sys.exit(status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except OSError as error:  # the output itself has failed
        for stream in 1, 2:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        sys.exit(PIPE_CLOSED if isinstance(error, BrokenPipeError) else 2)


def _status() -> int | str | None:
    try:
        return _invoke()
    except SystemExit as ending:
        if isinstance(ending.__context__, BrokenPipeError):  # Rich makes it 1, which would mean "violated"
            raise ending.__context__ from None
        return ending.code
    except BrokenPipeError:
        raise
    except Exception as error:
        status = _tell(error)
        print(end="", flush=True)  # raises again if the error was the output's own
        return status


def _invoke() -> int:
    """In place of Click's own `main`, which ends with 1 after Ctrl-C or a closed pipe."""
    import click  # here, so that Ctrl-C is quiet from the start

    from situate.cli.app import app

    try:
        with app.make_context("situate", sys.argv[1:]) as context:
            app.invoke(context)
    except click.exceptions.Exit as ending:  # after --help or --version
        return ending.exit_code
    except click.UsageError as error:
        error.show()
        return error.exit_code
    return 0


def _tell(error: Exception) -> int:
    import msgspec

    from situate.base.diagnostic import InputError
    from situate.store.results import BAD_INPUT, UNJUDGED

    status = BAD_INPUT
    if isinstance(error, InputError):
        told = error
    elif isinstance(error, OSError):
        told = InputError.at(str(error.filename or ""), error.strerror or str(error))
    elif isinstance(error, UnicodeEncodeError):
        message = f"a path is not in the encoding of this locale, {sys.getfilesystemencoding()}"
        told = InputError.at("", message, "give the file or folder a name in UTF-8, and set PYTHONUTF8=1")
    else:
        message = f"internal error: {type(error).__name__}: {error}"
        told, status = InputError.at("", message, "'situate --traceback …' shows where"), UNJUDGED
    if "--traceback" in sys.argv:
        sys.excepthook(type(error), error, error.__traceback__)
    else:
        print(told, file=sys.stderr)
    if "--json" in sys.argv:  # unlike msgspec, json can escape a path that is no text
        print(json.dumps({"version": 1, "errors": msgspec.to_builtins(told.diagnostics)}))
    return status
