"""Runs a gateway on a thread of the test, with a screen whose verdict the test chooses."""

import socket
import threading

import msgspec

from spamd.config import Settings
from spamd.filter.decision import Action, Decision
from spamd.labels import Verdict

HAM = Decision(Verdict.HAM, Action.TAG, 0.9, 0.25, 0.5)
SPAM = Decision(Verdict.SPAM, Action.TAG, 0.9, 0.955, 1.0)


def stamp_of(decision, line_end=b"\r\n"):
    return b"".join(f"{name}: {value}".encode() + line_end for name, value in decision.headers())


class Gateway:
    """`table` is the config file's content. `screened` gathers each message with its envelope."""

    def __init__(self, module, verdict=HAM, **table):
        self.module, self.verdict, self.screened = module, verdict, []
        self.settings = msgspec.convert(
            {"dns": {"enabled": False}} | table, Settings, dec_hook=lambda kind, text: kind(text)
        )
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port, self.stop = self.listener.getsockname()[1], threading.Event()
        self.thread = threading.Thread(
            target=module.serve, args=(self.listener, self._screen, lambda: self.settings, self.stop)
        )

    def _screen(self, raw, envelope, check_links):
        self.screened.append((raw, envelope))
        return self.verdict() if callable(self.verdict) else self.verdict

    def connect(self, source="127.0.0.1"):
        return socket.create_connection(("127.0.0.1", self.port), 60, (source, 0))

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stop.set()
        self.thread.join()
        self.listener.close()
