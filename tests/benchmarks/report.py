"""How long the report of many runs takes to write, and to open in Chromium: as a file, and through `situate view`.

    python -m tests.benchmarks.report PROJECT OUT [RUNS]

OUT holds a finished run of PROJECT. Its tests and runs are copied under new ids until there are enough. The time by the
clock depends on what else the machine does, so each line also has the CPU time of the server and of the whole browser.
The peer is OUT's own small report.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace
from playwright.sync_api import Browser, sync_playwright

import situate
from situate.report.publish import write_page
from situate.store.documents import as_json
from situate.store.folder import OutputFolder
from situate.store.layout import RunId

WAIT = """async (selector) => {
  while (!document.querySelector(selector)) await new Promise((resolve) => setTimeout(resolve, 50));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}"""
"""Until such an element has been drawn."""


def multiply(project: situate.Project, source: Path, target: Path, count: int) -> situate.Results:
    results, traces = situate.write_report(project, out=source), []
    for number, trace in enumerate(islice(cycle(results.runs), count)):
        old = RunId.of_trace(trace.path)
        new = old._replace(test=f"t{number:010}")
        for kept, copied in (old.folder, new.folder), (f"tests/{old.test}", f"tests/{new.test}"):
            (target / copied).mkdir(parents=True)
            for file in (source / kept).glob("*.json*"):
                os.link(file, target / copied / file.name)
        traces.append(replace(trace, path=new.trace, test=new.test))
    results = replace(results, traces=tuple(traces))
    OutputFolder(target).files.write("results.json", as_json(results))
    return results


def cpu_of_browser(browser: Browser) -> float:
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return sum(process["cpuTime"] for process in processes)


def cpu_of(process: subprocess.Popen[str]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def timed(what: str, browser: Browser, server_cpu: Callable[[], float] = lambda: 0.0) -> Iterator[None]:
    earlier = -1.0
    while (busy := cpu_of_browser(browser)) - earlier > 0.02:  # until the browser is done with what came before
        earlier = busy
        time.sleep(2)
    clock, own, server = time.perf_counter(), cpu_of_browser(browser), server_cpu()
    yield
    print(f"{what}: {time.perf_counter() - clock:.2f} s by the clock;", end=" ")
    print(f"CPU-s: browser {cpu_of_browser(browser) - own:.2f}, server {server_cpu() - server:.2f}", flush=True)


def browse(project: str, small: Path, out: Path, last: str) -> None:
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    command = [sys.executable, "-m", "situate", "view", project, "--out", str(out)]
    with sync_playwright() as playwright, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            print(f"situate view starts in {cpu_of(server):.2f} CPU-s")
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
            browser.new_page().set_content("<p>A browser's first page also pays for its start.")
            files = {"the report of OUT": small / "report.html", "the file": out / "report.html"}
            addresses = {what: file.resolve().as_uri() for what, file in files.items()} | {"the served page": url}
            for what, address in addresses.items():
                page = browser.new_page()
                page.set_default_timeout(600_000)
                with timed(f"{what} opens", browser, lambda: cpu_of(server)):
                    page.goto(address)
                    page.evaluate(WAIT, "#rows tr")
            with timed("a search", browser):
                page.evaluate("words => { search.value = words; search.dispatchEvent(new Event('input')) }", last)
            with timed("the first run that the file has no room for", browser, lambda: cpu_of(server)):
                page.evaluate("document.querySelector('#rows th a').click()")
                page.evaluate(WAIT, ".player")
        finally:
            server.terminate()


def main(project: str, source: str, count: str = "5000") -> None:
    opened = situate.open_project(project)
    with tempfile.TemporaryDirectory(dir=Path(source).parent) as folder:
        results = multiply(opened, Path(source), Path(folder), int(count))
        start = time.process_time()
        write_page(opened, OutputFolder(Path(folder)), results)
        size = Path(folder, "report.html").stat().st_size / 1e6
        print(f"{count} runs: the page is written in {time.process_time() - start:.1f} CPU-s, and has {size:.1f} MB")
        browse(project, Path(source), Path(folder), results.traces[-1].test)


if __name__ == "__main__":
    main(*sys.argv[1:])
