"""Turns situate's errors and warnings into an editor's, and their hints into quick fixes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lsprotocol import types as lsp

from situate.base.diagnostic import Diagnostic
from situate.editor.documents import Document
from situate.editor.projects import OpenProject, Projects
from situate.project.settings import SETTINGS_FILE

_SEVERITIES = {"error": lsp.DiagnosticSeverity.Error, "warning": lsp.DiagnosticSeverity.Warning}
_MEANT = re.compile(r"did you mean '([^']+)'\?")
_NO_PROJECT = f"only the syntax is checked, as no {SETTINGS_FILE} lists this file"


def all_problems(projects: Projects) -> tuple[dict[str, list[lsp.Diagnostic]], list[OpenProject]]:
    """By URI, for each open text and for all files of their projects; and those projects."""
    found: dict[str, list[lsp.Diagnostic]] = defaultdict(list)
    in_use: dict[OpenProject, None] = {}
    for path, document in projects.documents.items():
        own = found[document.uri]
        if project := projects.project_of(document.uri):
            in_use[project] = None
            if path in projects.scenarios and project.snapshot.obstacles:
                obstacle = project.snapshot.obstacles[0]
                own.append(_note(f"only the syntax is checked until this is mended: {obstacle.place}"))
        elif loose := projects.scenario_file(document.uri):
            own += (_converted(problem, document) for problem in loose[0].problems)
            own.append(_note(_NO_PROJECT))
    for project in in_use:
        documents = {name: file.document for name, file in project.snapshot.files.items() if file.document.text}
        for problem in project.snapshot.problems:
            file = problem.place.file
            if not file or os.path.isdir(file):
                file = str(project.folder / SETTINGS_FILE)
            if file not in documents:
                documents[file] = projects.document(file)
            converted = _converted(problem, documents[file])
            if converted not in found[documents[file].uri]:  # two projects may share a file
                found[documents[file].uri].append(converted)
    return found, list(in_use)


def quick_fixes(uri: str, problems: Iterable[lsp.Diagnostic]) -> Iterator[lsp.CodeAction]:
    for problem in problems:
        if problem.source == "situate" and isinstance(problem.data, str):
            edit = lsp.WorkspaceEdit(changes={uri: [lsp.TextEdit(problem.range, problem.data)]})
            yield lsp.CodeAction(f"Change to '{problem.data}'", lsp.CodeActionKind.QuickFix, [problem], edit=edit)


def _converted(problem: Diagnostic, document: Document) -> lsp.Diagnostic:
    start, end = document.span_at(problem.place)
    message = f"{problem.message}\nhint: {problem.hint}" if problem.hint else problem.message
    # Only a name that the error itself quotes can be replaced: a hint may be about a word nearby.
    word, meant = document.plain[start:end], _MEANT.search(problem.hint)
    is_replaceable = meant and meant[1].isidentifier() and word.isidentifier() and f"'{word}'" in problem.message
    return lsp.Diagnostic(
        document.range(start, end),
        message,
        _SEVERITIES[problem.severity],
        source="situate",
        data=meant[1] if meant and is_replaceable else None,
    )


def _note(message: str) -> lsp.Diagnostic:
    start = lsp.Position(0, 0)
    return lsp.Diagnostic(lsp.Range(start, start), message, lsp.DiagnosticSeverity.Information, source="situate")
