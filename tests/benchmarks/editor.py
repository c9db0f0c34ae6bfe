"""How soon `situate lsp` answers on the depot example: python -m tests.benchmarks.editor

Each request follows a keystroke, so it includes parsing that file and checking the project again. The peer is
`situate check` as a new process, which is what an editor could call on saving. The server's CPU time is read from
/proc, so this needs Linux. The clock's times depend on what else the machine does.
"""

import asyncio
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest_lsp
from lsprotocol import types as lsp

DEPOT = Path(__file__).parents[2] / "scenarios/depot"
ROUNDS = 30
TYPED = "\nproperty New for { r: Robot; h: Human }: always (r.speed <= creep + 0.%d m/s or r.battery > 5 %%)\n"


def cpu_of(process):
    return int(Path(f"/proc/{process}/schedstat").read_text().split()[0]) / 1e9


async def main():
    client = await pytest_lsp.ClientServerConfig([sys.executable, "-m", "situate", "lsp"]).start()
    await client.initialize_session(lsp.InitializeParams(pytest_lsp.client_capabilities("visual-studio-code")))
    path, server = DEPOT / "requirements.scn", client._server.pid
    text, document = path.read_text(encoding="utf-8"), lsp.TextDocumentIdentifier(path.as_uri())
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(document.uri, "scn", 0, text)))
    await client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    print(f"starting and loading: {cpu_of(server):.1f} s of CPU")

    line = text.count("\n") + 1
    dot, creep, robot = (lsp.Position(line, TYPED.index(word) - 1) for word in ("speed", "creep", "Robot"))
    half = TYPED[: TYPED.index("speed")] + " # %d"
    uses = lsp.ReferenceParams(context=lsp.ReferenceContext(True), text_document=document, position=creep)
    picture = lsp.ExecuteCommandParams("situate.picture", arguments=[document.uri, line])
    jobs = {
        "errors": (half, lambda: client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)),
        "completion": (half, lambda: client.text_document_completion_async(lsp.CompletionParams(document, dot))),
        "hover": (TYPED, lambda: client.text_document_hover_async(lsp.HoverParams(document, creep))),
        "definition": (TYPED, lambda: client.text_document_definition_async(lsp.DefinitionParams(document, robot))),
        "references": (TYPED, lambda: client.text_document_references_async(uses)),
        "outline": (TYPED, lambda: client.text_document_document_symbol_async(lsp.DocumentSymbolParams(document))),
        "rename": (TYPED, lambda: client.text_document_rename_async(lsp.RenameParams(document, creep, "crawl"))),
        "diagram": (TYPED, lambda: client.workspace_execute_command_async(picture)),
    }
    slowest = 0.0
    for name, (typed, ask) in jobs.items():
        cpu, clock = [], []
        for number in range(ROUNDS):
            used, started = cpu_of(server), time.perf_counter()
            change = lsp.TextDocumentContentChangeWholeDocument(text + typed % number)
            changed = lsp.VersionedTextDocumentIdentifier(version=number, uri=document.uri)
            client.text_document_did_change(lsp.DidChangeTextDocumentParams(changed, [change]))
            assert await ask()
            clock.append(1000 * (time.perf_counter() - started))
            cpu.append(1000 * (cpu_of(server) - used))
        slowest = max(slowest, statistics.median(cpu))
        print(f"{name:12} CPU: median {statistics.median(cpu):4.0f} ms, most {max(cpu):4.0f} ms", end="; ")
        print(f"clock: median {statistics.median(clock):4.0f} ms")

    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "situate", "check", DEPOT], check=True, capture_output=True)
    peer = 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    print(f"situate check: {peer:.0f} ms of CPU, {peer / slowest:.0f} times the slowest median")
    print(f"load: {os.getloadavg()[0]:.1f}")
    await client.shutdown_session()
    await client.stop()


if __name__ == "__main__":
    asyncio.run(main())
