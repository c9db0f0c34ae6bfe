"""Judges one recording of several, so that whatever is wrong with it stops no other."""

from pathlib import Path

from msgspec import Struct

from situate.base.diagnostic import Diagnostic, InputError, Place
from situate.campaign.judging import OnFailure, TraceJudge
from situate.model.verdict import TraceResult
from situate.recordings.recording import name_of


class Unjudged(Struct, frozen=True):
    diagnostics: tuple[Diagnostic, ...]

    @classmethod
    def at(cls, path: Path, message: str, hint: str = "") -> "Unjudged":
        return cls((Diagnostic(message, Place(name_of(path)), hint),))


Outcome = TraceResult | Unjudged


def outcome_of(judge: TraceJudge, path: Path, scene: Path | None, on_failure: OnFailure | None = None) -> Outcome:
    try:
        return judge.judge_file(path, scene, on_failure)
    except InputError as error:
        return Unjudged(error.diagnostics)
    except Exception as error:
        if on_failure:  # it may be the listener's own, or its closed pipe
            raise
        if isinstance(error, OSError):
            return Unjudged.at(path, error.strerror or str(error))
        hint = "'situate --traceback evaluate' with this recording alone shows where"
        return Unjudged.at(path, f"internal error: {type(error).__name__}: {error}", hint)
