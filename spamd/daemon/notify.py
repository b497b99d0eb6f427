"""Tell systemd how the service is doing (the sd_notify protocol).

Does nothing outside systemd. Never blocks or raises: a busy service manager must not stop the filter.
"""

import os
import socket

from spamd import metrics


def notify(state: str) -> None:
    """Send assignments such as `READY=1` or `WATCHDOG=1`, one a line."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):
        address = "\0" + address[1:]  # Linux's abstract namespace.
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(state.encode(), socket.MSG_DONTWAIT, address)
    except OSError as error:
        metrics.failed("notify", error, state=state)
