"""Runs a library on a stranger's files in a child process, with limits of time and memory.

C code cannot be interrupted in any other way, and its crash then costs only the file. The child serves
one message after another, since starting it costs more than reading most files. It ends with its parent.
"""

import os
import resource
import signal
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec
from setproctitle import setproctitle

from spamd.mail.child import Child
from spamd.mail.page import Page

#: For one message. Counted in CPU time, so that a busy machine reads the same as an idle one.
CPU_SECONDS = 1.0
WALL_SECONDS = 8
MEMORY = 384 * 2**20
#: A child that has grown by more is replaced, so that one message's files leave room for the next.
KEPT_MEMORY = 96 * 2**20

Finding = tuple[str, Page]


class Confined:
    def __init__(self, read: Callable[[list[bytes]], Iterable[Finding]]) -> None:
        self._read = read
        self._child: Child | None = None
        self._lock = threading.Lock()
        os.register_at_fork(after_in_child=self._leave_to_parent)

    def __call__(self, files: list[bytes]) -> tuple[list[Finding], bool]:
        """What `read` yields within the limits, and whether it came to its end."""
        found: list[Finding] = []
        with self._lock:
            goes_on = False
            try:
                pipe = self._pipe()
                pipe.send(files)
                while pipe.poll(WALL_SECONDS):
                    # Never a pickle: a file may have taken the child over.
                    answer: Finding | bool = msgspec.msgpack.decode(pipe.recv_bytes(), type=Finding | bool)
                    if isinstance(answer, bool):
                        goes_on = answer
                        return found, True
                    found.append(answer)
            except (EOFError, OSError, msgspec.DecodeError):
                pass
            finally:
                if not goes_on:
                    self.stop()
        return found, False

    def stop(self) -> None:
        if self._child:
            self._child.stop()
            self._child = None

    def _pipe(self) -> Connection:
        if self._child and self._child.pipe.poll():  # It was killed while idle.
            self.stop()
        self._child = self._child or Child(self._serve)
        return self._child.pipe

    def _leave_to_parent(self) -> None:
        if self._child:
            self._child.pipe.close()
        self._child, self._lock = None, threading.Lock()

    def _serve(self, pipe: Connection) -> None:
        setproctitle("spamd: attachments")
        os.closerange(0, min(3, pipe.fileno()))
        for number in (signal.SIGPROF, signal.SIGALRM, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if at_first := _size():
            with suppress(ValueError):  # A lower limit is set already.
                resource.setrlimit(resource.RLIMIT_AS, (at_first + MEMORY, at_first + MEMORY))
        while True:
            files = pipe.recv()
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            signal.alarm(WALL_SECONDS)
            for finding in self._read(files):
                pipe.send_bytes(msgspec.msgpack.encode(finding))
            signal.alarm(0)
            pipe.send_bytes(msgspec.msgpack.encode(_size() < at_first + KEPT_MEMORY))


def _size() -> int:
    """Of this process's address space, or 0 without /proc."""
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
    except OSError:
        return 0
