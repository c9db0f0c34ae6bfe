"""The user's own simulator: here a shell script that fills in a template of its trace."""

import io
import json

import pytest

from situate.base.diagnostic import InputError
from situate.campaign.judging import judge_traces
from situate.campaign.systems import config_of
from situate.commands.simulate import simulate_tests
from situate.model.event import Appear
from situate.simulate.adapter import SimulationError
from situate.simulate.command.external import run_command
from tests.benches import GREETS, job_of, project_with, rows, scene_of, thing, write_scenes

CART = '{"t": 0, "kind": "appear", "id": "cart", "type": "Cart", "values": {"x": 0, "y": 0}}'
SILENT = "property Silent: always not occurs beep()"
END = '{"t": 3, "kind": "end"}'


def test_a_command_runs_the_users_templates_and_its_recording_becomes_the_trace(tmp_path):
    toml = """
    [sut.mine]
    command = ["fast", "one"]
    parameters = { gain = 2 }
    [simulation]
    target = "toy"
    command = ["sh", "toy.sh", "{folder}/start.csv", "{trace}", "{duration}", "{parameters}", "{sut}"]
    trace = "log.csv"
    [target.toy]
    templates = "toy"
    catalogue = { Thing = "any" }
    """
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/start.csv.j2").write_text("t,id,type,x,y\n0,{{subject.id}},Cart,{{subject.x}},{{subject.y}}\n")
    (tmp_path / "toy.sh").write_text('cp "$1" "$2"; echo "$3,cart,Cart,4,1" >> "$2"; shift 3; printf "<%s>" "$@"')
    project = project_with(tmp_path, scn=GREETS + SILENT, toml=toml)
    out = write_scenes(project, tmp_path / "out", scene_of(thing("Crate", -3), cart=thing("Cart", 1, 1)))
    (run,) = simulate_tests(project, out=out).runs
    trace = (out / run.path).read_bytes()
    assert run.error is None
    assert {"test": "t", "sut": "mine", "until": 2, "simulator": "sh"}.items() <= rows(trace)[0].items()
    assert {row["id"] for row in rows(trace, "appear")} == {"hall", "crate", "cart"}
    assert rows(trace, "change", t=3)[0]["values"]["x"] == 4 and rows(trace)[-1] == {"kind": "end", "t": 3}
    assert (out / run.path).with_name("log.txt").read_text() == '<{"gain": 2.0}><fast><one>'
    # A table holds no messages, so it cannot show that there was no beep.
    assert judge_traces(project, [out / run.path])[0].requirements["Silent"].verdict == "inconclusive"


@pytest.mark.parametrize(
    ("lines", "status", "complaint"),
    [
        (None, 0, "exited with status 0, and left no trace.jsonl"),
        ([CART, END], 9, "exited with status 9"),
        ([CART], 0, "cut short"),
        ([CART, END.replace("3", "1")], 0, "ends at 1 s, before the test's 2 s"),
        ([CART.replace('"t": 0', '"t": 2.5'), END], 0, "starts at 2.5 s; its time must count from 0"),
        ([CART, "rubbish", END], 0, "cannot be read: trace.jsonl:2"),
        ([CART.replace("Cart", "Kart"), END], 0, "cannot be read: trace.jsonl:1.*Kart"),
        ([END], 0, "cart is missing"),
        ([CART.replace('"x": 0', '"x": 1'), END], 0, "cart starts at"),
        ([CART, END], 0, "guest never appears"),
        (['{"kind": "header", "version": 1, "error": "no licence"}'], 0, "reports: no licence"),
    ],
)
def test_a_simulator_that_did_not_run_the_test_gives_an_error_and_no_end(tmp_path, lines, status, complaint):
    script = f'test -f left && cp left "$0"; exit {status}'
    toml = f"[sut.any]\n[simulation]\ncommand = {json.dumps(['sh', '-c', script, '{trace}'])}"
    project, sink = project_with(tmp_path / "project", toml=toml), io.BytesIO()
    if lines:
        (project.folder / "left").write_text("\n".join(lines) + "\n")
    scene = scene_of(thing("Guest", 3), events=(Appear("guest", at=1 if "guest" in complaint else 9),))
    with pytest.raises(SimulationError, match=complaint):
        run_command(config_of(project), job_of(project, scene), sink, tmp_path)
    assert not rows(sink.getvalue(), "end")


def test_a_misspelt_placeholder_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"cannot fill in \{trase\}; did you mean 'trace'"):
        project_with(tmp_path, toml='[simulation]\ncommand = ["sim", "--log={trase}"]')
