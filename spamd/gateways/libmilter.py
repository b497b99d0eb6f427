"""Makes libmilter serve from a socket of ours, and keeps its thread pool from holding up connections."""

import contextlib
import ctypes
import os
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from typing import Any

import milter

# Postfix passes headers of 100 KB. libmilter's own limit is 64 KB, and it hangs up on anything larger.
_LARGEST_PACKET = 1024 * 1024 - 1
_STEPS = ("connect", "helo", "envfrom", "envrcpt", "header", "eoh", "body", "eom", "close")


@contextlib.contextmanager
def running(listener: socket.socket, callbacks: Any, actions: int) -> Iterator[threading.Thread]:
    """Serve with the methods that are named like the steps. Afterwards, only open connections go on."""
    for step in _STEPS:
        getattr(milter, f"set_{step}_callback")(getattr(callbacks, step))
    milter.set_abort_callback(callbacks.close)
    milter.set_exception_policy(milter.ACCEPT)
    milter.set_flags(actions)
    ctypes.CDLL(milter.__file__).smfi_setmaxdatasize(ctypes.c_size_t(_LARGEST_PACKET))
    milter.register("spamd", negotiate=callbacks.negotiate)
    with _lent(listener):
        # libmilter drops everything on SIGHUP or SIGTERM. Off the main thread, it sees neither.
        (thread := threading.Thread(target=milter.main, daemon=True)).start()
        yield thread


def waker(listener: socket.socket) -> Callable[[], None]:
    """Return what a callback must call before it waits for long.

    While libmilter has one idle thread, it gives that thread every connection that becomes ready, so all of
    them wait behind the first. A new connection gets it to start another thread, which then serves them.
    """
    family, address = listener.family, listener.getsockname()

    def wake() -> None:
        with (
            contextlib.suppress(OSError),
            socket.socket(family, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as ours,
        ):
            ours.connect(address)

    return wake


@contextlib.contextmanager
def _lent(listener: socket.socket) -> Iterator[None]:
    """Make libmilter accept from our socket. It only opens its own, so ours takes that one's place."""
    with tempfile.TemporaryDirectory() as folder:
        own = {socket.AF_INET: "inet:0@127.0.0.1", socket.AF_INET6: "inet6:0@::1"}
        milter.setconn(own.get(listener.family, f"unix:{folder}/unused"))
        os.close(descriptor := os.dup(listener.fileno()))  # The lowest free one, which libmilter gets next.
        milter.opensocket(True)
    os.dup2(listener.fileno(), descriptor)
    yield
    os.dup2(os.pipe()[0], descriptor)  # Never readable, so libmilter accepts no more.
    listener.close()
