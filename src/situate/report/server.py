"""Serves a `Viewer` over HTTP, on the loopback interface alone.

No address names a file, so none can lead out of the folder. A request must name this machine as its `Host`: otherwise
a web site could have its own name resolve to 127.0.0.1, and read the answers.
"""

from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from re import IGNORECASE, fullmatch
from socketserver import TCPServer
from urllib.parse import parse_qs

import msgspec

from situate.base.diagnostic import InputError
from situate.report.viewer import Viewer
from situate.store.layout import PAGE

LOOPBACK = "127.0.0.1"
_OWN_HOST = r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?"
"""With any port, as a tunnel by ssh may have another."""
_HTML, _JSON, _TEXT = "text/html; charset=utf-8", "application/json", "text/plain; charset=utf-8"
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
}


class ViewServer(ThreadingHTTPServer):
    def __init__(self, viewer: Viewer, port: int) -> None:
        self.viewer = viewer
        super().__init__((LOOPBACK, port), _Handler)

    def server_bind(self) -> None:
        """Without the look-up of this machine's name, which may wait for a name server."""
        TCPServer.server_bind(self)

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.server_address[1]}/"


class _Handler(BaseHTTPRequestHandler):
    server: ViewServer
    timeout = 60

    def do_GET(self) -> None:
        try:
            status, kind, body = self._answer()
        except InputError as error:
            status, kind, body = HTTPStatus.CONFLICT, _TEXT, str(error).encode(errors="replace")
        with suppress(ConnectionError):  # the reader has gone on to something else
            self.send_response(status)
            for name, value in {**_HEADERS, "Content-Type": kind, "Content-Length": str(len(body))}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

    do_HEAD = do_GET

    def _answer(self) -> tuple[HTTPStatus, str, bytes]:
        hosts = self.headers.get_all("Host", [])
        if len(hosts) != 1 or not fullmatch(_OWN_HOST, hosts[0], IGNORECASE):
            return HTTPStatus.FORBIDDEN, _TEXT, f"Open {self.server.url} instead.".encode()
        path, _, query = self.path.partition("?")
        asked = {name: values[0] for name, values in parse_qs(query).items()}
        viewer = self.server.viewer
        if path in ("/", f"/{PAGE}"):
            return HTTPStatus.OK, _HTML, viewer.page()
        if path == "/status":
            seen = int(asked["seen"]) if fullmatch(r"[0-9]{1,12}", asked.get("seen", "")) else None
            return HTTPStatus.OK, _JSON, msgspec.json.encode(viewer.status(seen))
        if path == "/replay" and (replay := viewer.replay(asked.get("run", ""))):
            return HTTPStatus.OK, _JSON, msgspec.json.encode(replay)
        return HTTPStatus.NOT_FOUND, _TEXT, b"The folder has no such run or page."

    def log_message(self, format: str, *args: object) -> None:
        """A page asks every second, which would fill the terminal."""
