"""Opens the sockets that the daemon listens on, and connects to them."""

import contextlib
import shutil
import socket
from collections.abc import Iterator
from pathlib import Path

from spamd.config.section import Address
from spamd.errors import SpamdError

_BACKLOG = 4096


@contextlib.contextmanager
def listening(address: Address, group: str | None = None) -> Iterator[socket.socket]:
    """A unix socket is open to its owner and its group, and replaces one that a crash left behind."""
    try:
        listener = _listen_unix(address, group) if address.path else _listen_tcp(address)
    except (OSError, LookupError) as error:
        raise SpamdError(f"cannot listen on {address}: {error}") from None
    with listener:
        try:
            yield listener
        finally:
            if address.path:
                Path(address.path).unlink(missing_ok=True)


def connect(address: Address, timeout: float) -> socket.socket:
    if not address.path:
        return socket.create_connection((address.host, address.port), timeout)
    peer = socket.socket(socket.AF_UNIX)
    try:
        peer.settimeout(timeout)
        peer.connect(address.path)
    except OSError:
        peer.close()
        raise
    return peer


def _listen_tcp(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    listener = socket.create_server((address.host, address.port), family=family, backlog=_BACKLOG)
    # Connections inherit this. Without it, delayed ACKs add 40 ms to a reply that takes several writes.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _listen_unix(address: Address, group: str | None) -> socket.socket:
    path = Path(str(address.path))
    if path.is_socket():
        try:
            connect(address, timeout=1).close()
        except ConnectionRefusedError:
            path.unlink()
    listener = socket.create_server(str(path), family=socket.AF_UNIX, backlog=_BACKLOG)
    path.chmod(0o660)
    if group:
        shutil.chown(path, group=group)
    return listener
