import io
import signal
import sys

import pytest

from situate.campaign.systems import config_of
from situate.simulate.runner import run
from tests.benches import PYTHON, controller, job_of, project_with


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Runs a scene in this process, which is quicker than starting a worker. Returns the trace, and the rest."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def play(scene, body="return {}", scn="", toml=PYTHON, files=None):
        project = project_with(tmp_path, controller(body), scn, toml)
        job, sink = job_of(project, scene), io.BytesIO()
        played = run(config_of(project), job if files is None else type(job)(scene, files(job.files)), sink)
        return sink.getvalue(), played

    handler = signal.getsignal(signal.SIGALRM)
    yield play
    signal.signal(signal.SIGALRM, handler)
    for name in "controller", "controller_sut":
        sys.modules.pop(name, None)
