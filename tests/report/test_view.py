"""`situate view`: what it serves, what it refuses, and how it follows a campaign."""

import json
import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest
from playwright.sync_api import expect

import situate
from situate import serve_report
from situate.report import packing
from situate.report.publish import withdraw
from situate.store.folder import OutputFolder
from tests.report.conftest import opened
from tests.yard import files_in


def ask(url, path="/", method="GET", **headers):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=120)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    answer = response.status, response.read()
    connection.close()
    return answer


def keys_of(out):
    return [trace.path.removeprefix("runs/").removesuffix("/trace.jsonl") for trace in OutputFolder(out).results().runs]


def test_it_serves_the_page_and_each_run_on_loopback_and_nothing_else(out):
    before = files_in(out.parent)
    with serve_report(out.parent, out=out) as served:
        url = served.url
        assert urlsplit(url).hostname == "127.0.0.1"
        status, page = ask(url)
        assert status == 200 and page.endswith(before["out/report.html"][-100_000:])
        for key in keys_of(out):
            assert json.loads(ask(url, f"/replay?run={key}")[1])["frames"]
        assert ask(url, Host="localhost:9")[0] == 200  # as through a tunnel
        for host in "example.org", "127.0.0.1.example.org", "localhost@example.org", "":
            assert ask(url, Host=host)[0] == ask(url, "/status", Host=host)[0] == 403
        for path in (
            "/../situate.toml",
            "/%2e%2e/situate.toml",
            "/results.json",
            "/replay?run=../situate.toml",
            "/replay",
        ):
            assert ask(url, path)[0] == 404
        assert {ask(url, method=method)[0] for method in ("POST", "PUT", "DELETE")} == {501}
    assert files_in(out.parent) == before


@pytest.mark.slow
def test_it_follows_no_link_and_no_recordings_path_out_of_the_folder(own_out, tmp_path):
    key = keys_of(own_out)[0]
    trace, outside = own_out / "runs" / key / "trace.jsonl", tmp_path / "outside.jsonl"
    outside.write_bytes(trace.read_bytes())
    situate.evaluate_traces(own_out.parent, [outside], out=own_out)
    trace.unlink()
    trace.symlink_to(outside)
    secret = (own_out / "report.html").rename(tmp_path / "secret.html")
    secret.write_bytes(secret.read_bytes() + b"not for the server")
    (own_out / "report.html").symlink_to(secret)
    with serve_report(own_out.parent, out=own_out) as served:
        url = served.url
        for run in key, quote(str(outside)):
            replay = json.loads(ask(url, f"/replay?run={run}")[1])
            assert "outside the output folder" in replay["problem"] and not replay["frames"]
        status, page = ask(url)
        assert status == 200 and b"is violated</h1>" in page and b"not for the server" not in page


def test_a_page_that_is_left_from_other_results_is_not_served(own_out):
    page = (own_out / "report.html").read_bytes()
    with (folder := OutputFolder(own_out)).lock():
        withdraw(folder)
    (own_out / "report.html").write_bytes(page)
    with serve_report(own_out.parent, out=own_out) as served:
        url = served.url
        assert b"<h1>The campaign has not finished</h1>" in ask(url)[1]


def test_a_wrong_folder_or_a_port_in_use_is_told(out, tmp_path):
    def refusal(project, **options):
        with pytest.raises(situate.InputError) as caught, serve_report(project, **options):
            pass
        return str(caught.value)

    assert "no such folder" in refusal(out.parent, out=tmp_path / "none")
    assert "this is an output folder" in refusal(out, out=out)
    assert "situate.toml" in refusal(tmp_path, out=out)
    with serve_report(out.parent, out=out) as served:
        url = served.url
        assert "cannot listen on port" in refusal(out.parent, out=out, port=urlsplit(url).port)


@pytest.mark.slow
def test_it_follows_a_campaign_from_its_first_run_to_its_report(browser, own_out, monkeypatch):
    monkeypatch.setattr(packing, "MOST_REPLAYS", 0)  # so that every replay has to come from the server
    controller = own_out.parent / "controller.py"
    controller.write_text(controller.read_text().replace('"shy"', '"bold"'))
    counts = []

    def look(stage, done, total):
        """The campaign waits while the page is looked at."""
        if stage == "simulate" and done in (1, 2) and done not in counts:
            counts.append(done)
            expect(page.locator("#progress")).to_contain_text(f"{done} of 3 runs so far")
            expect(page.locator("#rows tr")).to_have_count(done)  # none of the earlier system's is among them
            if done == 2:
                page.click("#rows th a")
                expect(page.locator(".body[data-id=cart]")).to_be_visible()

    with serve_report(own_out.parent, out=own_out) as served, opened(browser, served.url) as page:
        expect(page.locator("#rows tr")).to_have_count(6)
        situate.run_project(own_out.parent, out=own_out, strategies=["written"], jobs=1, shrink=False, progress=look)
        assert counts == [1, 2] and page.locator("#run").is_visible()  # the reader is not torn from the run
        page.keyboard.press("Escape")
        expect(page.locator("main h1")).to_have_text("1 of 3 requirements is violated")
        page.click("#rows td.violated a")
        expect(page.locator(".finding")).to_contain_text("g = bold")
        assert page.locator("#bound").count() == 0


@pytest.mark.slow
def test_the_command_prints_its_address_and_ends_well_on_ctrl_c(out):
    command = [sys.executable, "-m", "situate", "view", out.parent, "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            status, _ = ask(server.stdout.readline().strip())
        finally:
            server.send_signal(signal.SIGINT)
        assert (status, server.wait(60)) == (200, 0)
