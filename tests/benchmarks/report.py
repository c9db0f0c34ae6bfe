"""How long the report of many tests takes to write, and to open and filter in Chromium.

    python -m tests.benchmarks.report PROJECT OUT [TESTS]

OUT holds a finished run of PROJECT. Its tests and results are copied under new ids until there are enough.
"""

import shutil
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace
from playwright.sync_api import sync_playwright

import situate
from situate.model.context import AbstractTest
from situate.store.documents import as_json, read_json
from situate.store.folder import OutputFolder


def multiply(project: situate.Project, source: Path, target: Path, count: int) -> None:
    results, traces = situate.write_report(project, out=source), []
    for number, trace in enumerate(islice(cycle(results.traces), count)):
        id = f"t{number:010}"
        path = f"runs/{trace.sut}/{id}/1/trace.jsonl"
        for folder in target / "tests" / id, (target / path).parent:
            folder.mkdir(parents=True)
        test = read_json(source / f"tests/{trace.test}/context.json", AbstractTest)
        (target / "tests" / id / "context.json").write_bytes(as_json(replace(test, id=id)))
        (target / path).symlink_to((source / trace.path).resolve())
        traces.append(replace(trace, path=path, test=id))
    shutil.copy(source / "goals.json", target)
    OutputFolder(target).files.write("results.json", as_json(replace(results, traces=tuple(traces))))


def browse(report: Path) -> None:
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page(offline=True)
        page.goto(report.as_uri())
        loaded = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventEnd")
        page.fill("#search", "awaits")
        filtered = page.evaluate("() => { const t = performance.now(); choose(); return performance.now() - t }")
        print(f"opens in {loaded:.0f} ms, and filters in {filtered:.0f} ms to {page.inner_text('#page')}")


def main(project: str, source: str, count: str = "10000") -> None:
    opened = situate.open_project(project)
    with tempfile.TemporaryDirectory() as folder:
        multiply(opened, Path(source), Path(folder), int(count))
        start = time.process_time()
        situate.write_report(opened, out=folder)
        report = Path(folder, "report.html")
        print(
            f"{count} tests: written in {time.process_time() - start:.1f} CPU-s, {report.stat().st_size / 1e6:.1f} MB"
        )
        browse(report)


if __name__ == "__main__":
    main(*sys.argv[1:])
