"""Runs a library on a stranger's file in a short-lived copy of this process, with limits of time and memory.

C code cannot be interrupted in any other way, and its crash then costs only the file.
"""

import gc
import os
import resource
import signal
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import msgspec

from spamd.mail.page import Page

#: Counted in CPU time, so that a busy machine reads the same as an idle one.
CPU_SECONDS = 1.0
WALL_SECONDS = 8
MEMORY = 384 * 2**20

Finding = tuple[str, Page]


def confined(read: Callable[[], Iterable[Finding]]) -> tuple[list[Finding], bool]:
    """What `read` yields within the limits, and whether it came to its end."""
    try:
        reading, writing = os.pipe()
    except OSError:
        return [], False
    with os.fdopen(reading, "rb") as pipe:
        try:
            child = os.fork()
            if not child:
                _run(read, writing)
        except OSError:
            return [], False
        finally:
            os.close(writing)
        # Not to the end of the file: another thread's child may hold the pipe open too.
        lines = list(iter(lambda: pipe.readline().rstrip(b"\n"), b""))
    with suppress(ChildProcessError):
        os.waitpid(child, 0)
    found: list[Finding] = []
    with suppress(msgspec.DecodeError):
        for line in lines:
            if line == b"end":
                return found, True
            found.append(msgspec.json.decode(line, type=Finding))
    return found, False


def _run(read: Callable[[], Iterable[Finding]], writing: int) -> NoReturn:
    try:
        gc.disable()  # A collection would copy every page of the parent.
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGPROF, signal.SIGALRM, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        signal.alarm(WALL_SECONDS)
        os.closerange(0, writing)
        os.closerange(writing + 1, 2**20)
        with suppress(OSError, ValueError):  # No /proc, or a lower limit already.
            size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + MEMORY
            resource.setrlimit(resource.RLIMIT_AS, (size, size))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with os.fdopen(writing, "wb") as pipe:
            for finding in read():
                pipe.write(msgspec.json.encode(finding) + b"\n")
                pipe.flush()
            pipe.write(b"end\n\n")
    finally:
        os._exit(0)
