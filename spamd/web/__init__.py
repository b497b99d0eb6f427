"""The web console. Its pages hold no logic: they call `admin/`, as the commands do."""

import socket
import threading
from collections.abc import Callable

from spamd.config import Settings


def serve(listener: socket.socket, settings: Callable[[], Settings], stop: threading.Event) -> None:
    """Answer HTTP on the listener until `stop` is set."""
    from spamd.web.server import run  # Only the console's own process loads the framework.

    run(listener, settings, stop)
