"""Gives a name another spelling wherever it means the same, or says why that is not safe.

No list of clashes could be complete. So the edit is tried out: the renamed texts are analysed and resolved, and it
stands only if there is no new error or warning, and each name still means what it meant.
"""

import os
import re
import unicodedata
from collections import Counter
from itertools import islice
from pathlib import Path

from situate.base.diagnostic import Diagnostic, InputError
from situate.base.text import read_text
from situate.editor.documents import Document
from situate.editor.navigation import declares
from situate.editor.projects import Projects
from situate.editor.snapshot import ScenarioFile, Snapshot
from situate.language.referents import Mention, Referent
from situate.language.syntax import quoted_name

_KNOWN_OUTSIDE = {
    **dict.fromkeys(("message", "action", "field"), "controllers and recorded traces"),
    "site object": "recorded traces and kept tests",
}
"""Who else may go by a name of this kind."""
_OTHER_FILES = (".py", ".toml", ".json", ".xmi", ".j2")
_MOST_OTHER_FILES = 500
_LARGEST_OTHER_FILE = 1_000_000


class RenameError(Exception):
    """With the reason, for the user."""


def renamable(projects: Projects, snapshot: Snapshot, mention: Mention | None) -> list[Mention]:
    """All that would change, or RenameError."""
    referent = mention.referent if mention else None
    if referent is None:
        raise RenameError("There is no name here that the project declares.")
    name = referent.name
    replaces_property = referent.kind == "relation" and snapshot.resolver.names.find(name, "reference")
    if referent.element or replaces_property:
        raise RenameError(
            f"'{name}' is a name of the ontology or the net. Other ontologies, traces and settings may rely on it, "
            "so rename it there; the errors then show each use."
        )
    mentions = snapshot.mentions_of(referent)
    if not any(map(declares, mentions)):
        raise RenameError(f"'{name}' is a name that situate gives, and no text declares it.")
    if not snapshot.is_checked or snapshot.groundwork is None:
        raise RenameError("Only the files of a project whose settings and ontology can be read are safe to rename in.")
    _refuse_half_written(snapshot, name)
    others = [folder for folder in projects.discovered(anew=True) if folder != snapshot.groundwork.folder]
    for file in dict.fromkeys(one.token.source.file for one in mentions):
        for other in projects.listing(os.path.realpath(file), others):
            raise RenameError(f"{Path(file).name} also belongs to the project in {other}, which this might break.")
    return mentions


def checked_spelling(snapshot: Snapshot, mentions: list[Mention], wanted: str) -> str:
    """The new name as it has to be written, or RenameError."""
    name = unicodedata.normalize("NFC", wanted.strip())
    if re.fullmatch("`.*`", name):
        name = name[1:-1]
    if not name.strip() or name == "_" or "`" in name or not name.isprintable():
        raise RenameError(f"{wanted!r} cannot be a name.")
    _refuse_half_written(snapshot, name)
    referent, names = mentions[0].referent, snapshot.resolver.names
    is_new = referent is not None and referent.name != name
    if is_new and referent and referent.kind == "relation" and names.find(name, "reference", "function"):
        raise RenameError(f"'{name}' has a meaning already, which this relation would replace.")
    # Only the parser knows where a word is a keyword or a unit. There, backticks help.
    reason = ""
    for spelling in dict.fromkeys((quoted_name(name), f"`{name}`")):
        reason = _harm(snapshot, _renamed(snapshot, mentions, spelling))
        if not reason:
            return spelling
    raise RenameError(f"'{name}' would clash: {reason}.")


def left_behind(snapshot: Snapshot, referent: Referent) -> str:
    """A warning of the uses that are no business of the editor's, or the empty text."""
    assert snapshot.groundwork
    is_in_base = referent.root in {one.root for one in snapshot.resolver.base_variables().values()}
    users = _KNOWN_OUTSIDE.get("site object" if is_in_base else referent.kind)
    if referent.kind in ("variable", "value", "parameter", "const", "context", "relation") and not users:
        return ""
    folder, word = snapshot.groundwork.folder, re.compile(rf"(?<!\w){re.escape(referent.name)}(?!\w)")
    nearby = (file for pattern in ("*", "[!.]*/*") for file in folder.glob(pattern) if file.suffix in _OTHER_FILES)
    files = [str(file.relative_to(folder)) for file in islice(nearby, _MOST_OTHER_FILES) if _has(file, word)]
    if files:
        return f"Only .scn files are changed. '{referent.name}' also stands in {', '.join(sorted(files)[:8])}."
    return f"Only .scn files are changed, but {users} may also go by '{referent.name}'." if users else ""


def _has(file: Path, word: re.Pattern[str]) -> bool:
    try:
        return word.search(read_text(file, _LARGEST_OTHER_FILE)) is not None
    except InputError:
        return False


def _refuse_half_written(snapshot: Snapshot, name: str) -> None:
    word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    for file in snapshot.files.values():
        for stretch in file.parsed.faulty:
            if word.search(stretch.source.text, stretch.start, stretch.end):
                raise RenameError(f"Mend the syntax of the declaration at {stretch.place} first: it has '{name}'.")


def _renamed(snapshot: Snapshot, mentions: list[Mention], spelling: str) -> Snapshot:
    files = dict(snapshot.files)
    for name, file in snapshot.files.items():
        tokens = [one.token for one in mentions if one.token.source.file == name]
        text = file.document.plain
        for token in reversed(tokens):
            text = text[: token.start] + spelling + text[token.end :]
        if tokens:
            files[name] = ScenarioFile.parse(name, Document(file.document.uri, text))
    return Snapshot(files, snapshot.groundwork)


def _harm(before: Snapshot, after: Snapshot) -> str:
    known = Counter(map(_identity, before.analysis.problems))
    for problem in after.analysis.problems:
        known[_identity(problem)] -= 1
        if known[_identity(problem)] < 0:
            return f"{problem.message} ({Path(problem.place.file).name}, line {problem.place.line})"
    old, new = _meanings(before), _meanings(after)
    for (mention, meaning), (_, other) in zip(old, new, strict=False):
        if meaning != other:
            place = mention.token.place
            return f"'{mention.token.name}' would mean something else ({Path(place.file).name}, line {place.line})"
    return "" if len(old) == len(new) else "it would not be read as a name"


def _identity(problem: Diagnostic) -> tuple[str, int, str]:
    """What stays of a problem under another name: its line and its first word outside quotes. Its column moves."""
    words = re.sub(r"'[^']*'|`[^`]*`", "", problem.message).split()
    return problem.place.file, problem.place.line, words[0] if words else ""


def _meanings(snapshot: Snapshot) -> list[tuple[Mention, int | None]]:
    """Each name in the order of the texts, with the number of the first that means the same."""
    firsts: dict[Referent, int] = {}
    meanings: list[tuple[Mention, int | None]] = []
    for mentions in snapshot.mentions.values():
        for one in mentions:
            meanings.append((one, firsts.setdefault(one.referent.root, len(meanings)) if one.referent else None))
    return meanings
