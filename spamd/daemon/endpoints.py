"""Serves /metrics and /health. Both answer within seconds, whatever the database does."""

import socket
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from spamd import metrics
from spamd.daemon.health import HealthCollector

_CLIENT_PATIENCE_SECONDS = 10


def serve(listener: socket.socket, health: HealthCollector) -> None:
    server = ThreadingHTTPServer(("", 0), partial(_Pages, health), bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    server.serve_forever(poll_interval=3600)  # Nothing asks it to shut down.


class _Pages(BaseHTTPRequestHandler):
    timeout = _CLIENT_PATIENCE_SECONDS

    def __init__(self, health: HealthCollector, *connection: Any) -> None:
        self._health = health
        try:
            super().__init__(*connection)
        except ConnectionError:
            pass
        except Exception as error:  # noqa: BLE001 - the edge: the server would print it outside the log.
            metrics.failed("monitor", error)

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case "/metrics":
                self._reply(HTTPStatus.OK, generate_latest(self._health), CONTENT_TYPE_PLAIN_0_0_4)
            case "/health":
                fault = self._health.fault()
                status = HTTPStatus.SERVICE_UNAVAILABLE if fault else HTTPStatus.OK
                self._reply(status, f"{fault or 'ok'}\n".encode(errors="replace"))
            case _:
                self._reply(HTTPStatus.NOT_FOUND, b"Try /metrics or /health.\n")

    do_HEAD = do_GET  # noqa: N815

    def _reply(self, status: HTTPStatus, body: bytes, kind: str = "text/plain; charset=utf-8") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """A scrape is not an event."""
