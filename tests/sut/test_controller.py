"""The system under test as a program. These controllers are shell scripts."""

import signal

import pytest

from situate.sut.controller import start_controller
from situate.sut.reply import SutError
from situate.sut.settings import SutSettings
from tests.benches import job_of, play_on_workers, project_with, rows, scene_of, thing

GREETER = r"""
while read -r line; do
  case $line in
    *'"fail":1'*) echo 'out of fuel' >&2; exit 4 ;;
    *'"who":"guest"'*) echo '{"actions": [{"name": "greet", "args": {"who": "guest"}}]}' ;;
    *) echo '{"command": {"speed": 0.5}}' ;;
  esac
done
"""


@pytest.fixture(autouse=True)
def _alarm():
    handler = signal.getsignal(signal.SIGALRM)
    yield
    signal.signal(signal.SIGALRM, handler)


def test_a_program_drives_the_subject_and_its_death_is_told_with_its_standard_error(tmp_path):
    (tmp_path / "greeter.sh").write_text(GREETER)
    project = project_with(tmp_path, toml='[sut.shell]\ncommand = ["sh", "greeter.sh"]')
    scene = scene_of(thing("Guest", 2.5))
    sound, dead = play_on_workers(project, (job_of(project, scene, parameters={"fail": fail}) for fail in (0, 1)))
    seen, greet = rows(sound.trace, "message")
    assert greet["name"] == "greet" and greet["t"] == seen["t"] > 1 and rows(sound.trace, "end")
    assert dead.error == "at 0 s the controller exited with status 4; its last output: 'out of fuel'"


def talk(folder, script, limit=30):
    settings = SutSettings(command=["sh", "-c", script], parameters={"gain": 2.0}, step_limit=limit)
    with start_controller(settings, folder, {}, 5) as ask:
        return [ask({"t": t}) for t in (0, 1)]


def test_the_first_observation_carries_the_version_the_seed_and_the_parameters(tmp_path):
    windows = r"""printf '\357\273\277'; while read -r line; do printf '{"command": %s}\r\n' "$line"; done"""
    first, second = talk(tmp_path, windows)
    assert first.command == {"t": 0, "version": 1, "seed": 5, "parameters": {"gain": 2.0}}
    assert second.command == {"t": 1}


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("echo Starting up; cat", "sent 'Starting up', which is no reply"),
        ("""echo '{"command": {"speed": NaN}}'""", "which is no reply"),
        ("""echo '{"command": {"speed": 1e999}}'""", "which is no reply"),
        (r"printf '\377\n'", "which is no reply"),
        ("exec cat /dev/zero", "longer than the limit of 1 MB"),
        ("""echo '{"action": []}'""", "did you mean 'actions'"),
        ("""echo '{"actions": [{"name": "beep", "arg": {}}]}'""", "did you mean 'args'"),
        ("echo {}", "exited with status 0"),
        ("kill -9 $$", "was ended by a signal"),
        ("while read -r line; do echo {}; echo {}; done", "more replies than there were observations"),
    ],
)
def test_garbage_and_death_are_named(tmp_path, script, complaint):
    with pytest.raises(SutError, match=complaint):
        talk(tmp_path, script)


@pytest.mark.parametrize("script", ["exec sleep 99", "printf {; exec sleep 99"])
def test_silence_is_named(tmp_path, script):
    with pytest.raises(SutError, match=r"no reply within its step_limit of 0.1 s; .* flush"):
        talk(tmp_path, script, 0.1)
