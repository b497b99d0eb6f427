"""The real milter, with a screen that saves each message as it got it: `recorder.py ADDRESS FOLDER`."""

import sys
import threading
from pathlib import Path

from spamd.config import Settings
from spamd.config.dns import Dns
from spamd.config.section import Address
from spamd.filter.decision import Action, Decision
from spamd.gateways import milter
from spamd.gateways.sockets import listening
from spamd.labels import Verdict

SETTINGS = Settings(dns=Dns(enabled=False))


def record(raw, envelope, check_links):
    Path(sys.argv[2], envelope.queue_id).write_bytes(raw)
    return Decision(Verdict.HAM, Action.TAG, 0.9)


if __name__ == "__main__":
    with listening(Address(sys.argv[1])) as listener:
        print("ready", flush=True)
        milter.serve(listener, record, lambda: SETTINGS, threading.Event())
