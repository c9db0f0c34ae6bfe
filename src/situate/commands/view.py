"""`situate view`: serves an output folder's report and all its runs, and follows a campaign that is at work there."""

from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Self

from situate.base.diagnostic import InputError
from situate.project.loader import PathLike, Project, open_project
from situate.project.settings import SETTINGS_FILE
from situate.store.folder import is_output_folder
from situate.store.layout import DEFAULT_FOLDER

if TYPE_CHECKING:
    from situate.report.server import ViewServer


class Served:
    """A folder that is served at `url`, until this is closed or its `with` block ends."""

    def __init__(self, server: "ViewServer") -> None:
        self._server, self.url = server, server.url
        Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def serve_report(project: PathLike | Project, *, out: PathLike = DEFAULT_FOLDER, port: int = 0) -> Served:
    """Serves the folder's page and its runs in the background. It changes no file.

    It listens on 127.0.0.1 alone: by default, on any free port.
    """
    from situate.report.server import ViewServer
    from situate.report.viewer import Viewer

    if not isinstance(project, Project) and not Path(project, SETTINGS_FILE).is_file():
        if is_output_folder(Path(project)):
            hint = f"write 'situate view PROJECT --out {project}'"
            raise InputError.at(Path(project), "this is an output folder, and no project", hint)
        open_project(project)  # it says what is wrong. A good project is read only when a page needs it
    if not Path(out).is_dir():
        raise InputError.at(Path(out), "there is no such folder", "start 'situate run' first, or name its --out")
    try:
        server = ViewServer(Viewer(project, Path(out)), port)
    except (OSError, OverflowError) as error:
        hint = "leave out --port, to take any that is free"
        raise InputError.at(Path(out), f"cannot listen on port {port}: {error}", hint) from error
    return Served(server)
