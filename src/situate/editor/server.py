"""Answers an editor's requests by the Language Server Protocol, on standard input and output."""

import logging
import sys
from typing import Any

import msgspec
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from situate.editor import navigation, rename
from situate.editor.background import own_output
from situate.editor.completion import complete
from situate.editor.descriptions import description
from situate.editor.documents import Document, real_path
from situate.editor.drawing import DRAWN
from situate.editor.problems import quick_fixes
from situate.editor.running import RUNNABLE
from situate.editor.session import Session
from situate.editor.snapshot import Snapshot
from situate.language.referents import Mention
from situate.language.syntax import Syntax

RUN_TEST, PREVIEW, PICTURE = "situate.runTest", "situate.preview", "situate.picture"
"""Each command takes a text's URI and a line, which counts from 0."""

server = Session()


def serve() -> int:
    """Until the editor leaves. As the protocol has it, the status is 1 if that was without a `shutdown`."""
    logging.getLogger("pygls").setLevel(logging.ERROR)  # it warns of each request that is cancelled too late
    try:
        server.start_io(sys.stdin.buffer, own_output())
    finally:
        server.end()
    return 0 if server.is_shut_down else 1


@server.feature(lsp.INITIALIZE)
def _initialize(params: lsp.InitializeParams) -> None:
    encoding = server.workspace.position_encoding or lsp.PositionEncodingKind.Utf16
    server.projects.encoding = lsp.PositionEncodingKind(encoding).value
    _note_folders(None)


@server.feature(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def _note_folders(params: object) -> None:
    uris = list(server.workspace.folders) or [server.workspace.root_uri]
    server.projects.roots = [real_path(uri) for uri in uris if uri]


@server.feature(lsp.SHUTDOWN)
def _shutdown(params: None) -> None:
    server.is_shut_down = True
    server.end()


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
def _open(params: lsp.DidOpenTextDocumentParams) -> None:
    item = params.text_document
    server.projects.open(Document(item.uri, item.text, server.projects.encoding, item.version), item.language_id)
    server.note_change(item.uri)


@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _change(params: lsp.DidChangeTextDocumentParams) -> None:
    uri, documents = params.text_document.uri, server.projects.documents
    before = document = documents[real_path(uri)]
    for change in params.content_changes:
        document = document.with_change(change, params.text_document.version)
    documents[real_path(uri)] = document
    if server.previewed and real_path(uri) in server.projects.scenarios:  # the preview follows the typing
        pairs = enumerate(zip(before.lines, document.lines, strict=False))
        server.previewed = uri, next((number for number, (old, new) in pairs if old != new), len(document.lines) - 1)
    server.note_change(uri, is_typed=True)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: lsp.DidCloseTextDocumentParams) -> None:
    server.projects.close(params.text_document.uri)
    server.note_change()


@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
def _save(params: lsp.DidSaveTextDocumentParams) -> None:
    server.note_change(params.text_document.uri)


@server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _files_changed(params: lsp.DidChangeWatchedFilesParams) -> None:
    server.note_change()


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=[".", '"']))
def _completion(params: lsp.CompletionParams) -> lsp.CompletionList | None:
    found = server.projects.scenario_file(params.text_document.uri)
    return complete(*found, found[1].document.offset(params.position)) if found else None


def _mention(uri: str, position: lsp.Position) -> tuple[Snapshot, Mention | None]:
    found = server.projects.scenario_file(uri)
    if found is None:
        return Snapshot({}), None
    snapshot, file = found
    return snapshot, snapshot.mention_at(file, file.document.offset(position))


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def _hover(params: lsp.HoverParams) -> lsp.Hover | None:
    snapshot, mention = _mention(params.text_document.uri, params.position)
    if mention is None or mention.referent is None:
        return None
    said = description(snapshot, mention.referent, mention.of)
    can = server.client_capabilities.text_document
    if can and can.hover and lsp.MarkupKind.Markdown in (can.hover.content_format or ()):
        content = lsp.MarkupContent(lsp.MarkupKind.Markdown, said.as_markdown())
    else:
        content = lsp.MarkupContent(lsp.MarkupKind.PlainText, said.as_text())
    return lsp.Hover(content, navigation.location_of(snapshot, mention.token).range)


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def _definition(params: lsp.DefinitionParams) -> list[lsp.Location] | None:
    snapshot, mention = _mention(params.text_document.uri, params.position)
    return (navigation.definitions(server.projects, snapshot, mention) or None) if mention else None


@server.feature(lsp.TEXT_DOCUMENT_REFERENCES)
def _references(params: lsp.ReferenceParams) -> list[lsp.Location] | None:
    snapshot, mention = _mention(params.text_document.uri, params.position)
    if mention is None or mention.referent is None:
        return None
    found = navigation.references(snapshot, mention.referent, with_declarations=params.context.include_declaration)
    return [navigation.location_of(snapshot, one.token) for one in found]


@server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
def _highlights(params: lsp.DocumentHighlightParams) -> list[lsp.DocumentHighlight] | None:
    snapshot, mention = _mention(params.text_document.uri, params.position)
    if mention is None or mention.referent is None:
        return None
    tokens = [one.token for one in snapshot.mentions_of(mention.referent)]
    here = [token for token in tokens if token.source.file == mention.token.source.file]
    return [lsp.DocumentHighlight(navigation.location_of(snapshot, token).range) for token in here]


@server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _outline(params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol] | None:
    found = server.projects.scenario_file(params.text_document.uri)
    return navigation.outline(*found) if found else None


@server.feature(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(params: lsp.PrepareRenameParams) -> lsp.Range:
    snapshot, mention = _mention(params.text_document.uri, params.position)
    try:
        rename.renamable(server.projects, snapshot, mention)
    except rename.RenameError as error:
        raise JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed.value) from None
    assert mention
    return navigation.location_of(snapshot, mention.token).range


@server.feature(lsp.TEXT_DOCUMENT_RENAME)
def _rename(params: lsp.RenameParams) -> lsp.WorkspaceEdit:
    snapshot, mention = _mention(params.text_document.uri, params.position)
    try:
        mentions = rename.renamable(server.projects, snapshot, mention)
        with server.projects.reading():
            spelling = rename.checked_spelling(snapshot, mentions, params.new_name)
    except rename.RenameError as error:
        raise JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed.value) from None
    assert mention and mention.referent
    if warning := rename.left_behind(snapshot, mention.referent):
        server.tell(warning, lsp.MessageType.Warning)
    edits: dict[str, list[lsp.TextEdit]] = {}
    for one in mentions:
        location = navigation.location_of(snapshot, one.token)
        edits.setdefault(location.uri, []).append(lsp.TextEdit(location.range, spelling))
    return lsp.WorkspaceEdit(changes=dict(edits))


def _commands(uri: str, node: Syntax) -> list[lsp.Command]:
    arguments = [uri, node.place.line - 1]
    commands = [lsp.Command(f"Run {node.kind}", RUN_TEST, arguments=arguments)] if node.kind in RUNNABLE else []
    return [*commands, lsp.Command("Preview", PREVIEW, arguments=arguments)] if node.kind in DRAWN else []


@server.feature(lsp.TEXT_DOCUMENT_CODE_LENS)
def _lenses(params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
    uri = params.text_document.uri
    found = server.projects.scenario_file(uri)
    if found is None or found[0].groundwork is None:
        return []
    lenses = []
    for node in found[1].declarations:
        start = found[1].document.range(node.start, node.start)
        lenses += [lsp.CodeLens(start, command) for command in _commands(uri, node)]
    return lenses


@server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION)
def _actions(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    uri = params.text_document.uri
    actions = list(quick_fixes(uri, params.context.diagnostics))
    found = server.projects.scenario_file(uri)
    node = found[1].declaration_on(params.range.start.line) if found and found[0].groundwork else None
    is_asked = params.context.trigger_kind != lsp.CodeActionTriggerKind.Automatic  # else each line gets a light bulb
    if node and is_asked and not params.context.only:
        actions += [lsp.CodeAction(command.title, command=command) for command in _commands(uri, node)]
    return actions


@server.command(RUN_TEST)
async def _run_test(uri: str, line: int) -> Any:
    return msgspec.to_builtins(await server.run_test(uri, line))


@server.command(PICTURE)
async def _picture(uri: str, line: int) -> Any:
    return msgspec.to_builtins(await server.picture(uri, line))


@server.command(PREVIEW)
async def _preview(uri: str, line: int) -> None:
    await server.show_preview(uri, line)
