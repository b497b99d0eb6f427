"""Serves /metrics and /health, and has threads for the recorder and the publisher, which parse no mail.

Both pages answer within seconds whatever the database does. A count that cannot be written is written later.
"""

import socket
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from spamd import metrics
from spamd.config import Settings
from spamd.daemon.children import start_thread
from spamd.daemon.health import HealthCollector
from spamd.daemon.lock import note_scoring_fault
from spamd.daemon.publisher import LiveKnowledge, publish
from spamd.daemon.recorder import Outbox, Recorder
from spamd.daemon.work_queue import Client
from spamd.daemon.workers import PROBE, ask
from spamd.errors import SpamdError
from spamd.filter.envelope import Envelope

_TALLY_SECONDS = _PROBE_SECONDS = 2
_CLIENT_PATIENCE_SECONDS = 10


def serve(
    listener: socket.socket | None,
    settings: Callable[[], Settings],
    workers: Client,
    outboxes: Sequence[Outbox],
    knowledge: LiveKnowledge,
    stop: threading.Event,
) -> None:
    recorder, probe = Recorder(outboxes, settings), partial(_probe, workers, settings)
    health = HealthCollector(settings, recorder, probe)
    if listener:
        server = ThreadingHTTPServer(("", 0), partial(_Pages, health), bind_and_activate=False)
        server.socket.close()
        server.socket = listener
        start_thread("monitor", server.serve_forever, None)
    start_thread("publisher", publish, settings, knowledge, stop)
    start_thread("monitor", _keep_probing, probe, settings, stop)
    recording = start_thread("recorder", recorder.run, stop)
    while not stop.wait(_TALLY_SECONDS):
        health.tally()
    recording.join()
    health.tally()


def _probe(workers: Client, settings: Callable[[], Settings]) -> str:
    """Send a message the way that mail goes, and return what went wrong."""
    try:
        ask(workers, PROBE, Envelope(), time.monotonic() + settings().daemon.deadline)
    except SpamdError as error:
        return f"mail is passing unscored: {error}"
    return ""


def _keep_probing(probe: Callable[[], str], settings: Callable[[], Settings], stop: threading.Event) -> None:
    noted = None
    while not stop.wait(_PROBE_SECONDS):
        if (fault := probe()) != noted:
            note_scoring_fault(settings(), noted := fault)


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
