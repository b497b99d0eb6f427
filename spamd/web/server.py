"""Runs the console on the daemon's socket."""

import socket
import threading
from collections.abc import Callable

from flask import Flask
from waitress import create_server

from spamd.config import Settings


def run(listener: socket.socket, settings: Callable[[], Settings], stop: threading.Event) -> None:
    server = create_server(Flask(__name__, static_folder=None), sockets=[listener])
    threading.Thread(target=server.run, daemon=True).start()
    stop.wait()
