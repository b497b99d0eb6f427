"""The process for all that is off the mail's path: the recorder, the publisher, the metrics and the probe.

It parses no mail. A count that cannot be written is written later.
"""

import socket
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from spamd.config import Settings
from spamd.daemon import endpoints
from spamd.daemon.children import start_thread
from spamd.daemon.dispatcher import ask
from spamd.daemon.health import HealthCollector
from spamd.daemon.lock import note_scoring_fault
from spamd.daemon.publisher import LiveKnowledge, publish
from spamd.daemon.recorder import Outbox, Recorder
from spamd.daemon.work_queue import Client
from spamd.daemon.workers import PROBE
from spamd.errors import SpamdError
from spamd.filter.envelope import Envelope

_TALLY_SECONDS = _PROBE_SECONDS = 2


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
        start_thread("monitor", endpoints.serve, listener, health)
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
