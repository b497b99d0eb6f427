"""Runs the console on the daemon's socket, with a bound on its threads, connections and uploads."""

import logging
import socket
import threading
from collections.abc import Callable

import structlog
from waitress.server import create_server

from spamd.command import COMMAND
from spamd.config import Settings
from spamd.web.app import MOST_BYTES, create_app
from spamd.web.password import stored_hash


def run(listener: socket.socket, settings: Callable[[], Settings], stop: threading.Event) -> None:
    logging.getLogger("waitress").addHandler(logging.NullHandler())  # Its lines are not our events.
    app = create_app(settings)
    server = create_server(
        app,
        sockets=[listener],
        threads=4,
        connection_limit=50,
        channel_timeout=30,
        cleanup_interval=5,
        max_request_body_size=MOST_BYTES,
        asyncore_use_poll=True,
        clear_untrusted_proxy_headers=False,  # `context.client` decides whom to believe.
        ident="spamd",
    )
    if not stored_hash(settings()):
        structlog.get_logger().warning("console closed", fix=f"set a password with `{COMMAND} web-password`")
    serving = threading.Thread(target=server.run, daemon=True)
    serving.start()
    while not stop.wait(1) and serving.is_alive():
        app.extensions["console"].jobs.expire()
