"""Sets up structlog: readable lines on a terminal, and one JSON object a line anywhere else."""

import contextlib
import logging
import os
import select
import sys
import threading
from collections.abc import Iterator
from typing import Any

import msgspec
import structlog
from structlog.typing import EventDict, Processor

_PATIENCE_SECONDS = 1
_encode = msgspec.json.Encoder(enc_hook=str).encode


class _Stderr(threading.local):
    """Writes each event in one call, so that lines from several processes never mix.

    Mail must not wait for the log: events are dropped while its reader is stuck, or its disk is full.
    """

    _stuck = False
    batch: bytes | None = None

    def write(self, line: bytes) -> None:
        if self.batch is None:
            self.send(line + b"\n")
        elif len(self.batch) + len(line) < select.PIPE_BUF:  # A pipe may split a larger write.
            self.batch += line + b"\n"
        else:
            self.send(self.batch)
            self.batch = line + b"\n"

    def send(self, lines: bytes) -> None:
        with contextlib.suppress(OSError):
            self._stuck = not select.select((), (2,), (), 0 if self._stuck else _PATIENCE_SECONDS)[1]
            if not self._stuck:
                os.write(2, lines)

    debug = info = warning = error = critical = exception = write


_stderr = _Stderr()


@contextlib.contextmanager
def batched() -> Iterator[None]:
    """Write this thread's events many to a call."""
    _stderr.batch = b""
    try:
        yield
    finally:
        if _stderr.batch:
            _stderr.send(_stderr.batch)
        _stderr.batch = None


def _as_json(_logger: Any, _level: str, event: EventDict) -> bytes:
    try:
        return _encode(event)
    except UnicodeEncodeError:  # A name from the file system or the network that is not UTF-8.
        return _encode({key: str(value).encode(errors="replace").decode() for key, value in event.items()})


def _as_line(logger: Any, level: str, event: EventDict) -> bytes:
    # repr() keeps control characters from mail away from the terminal.
    line = structlog.dev.ConsoleRenderer(repr_native_str=True)(logger, level, event)
    return line.encode(errors="replace")


def configure(level: str) -> None:
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
        _as_line if sys.stderr.isatty() else _as_json,
    ]
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelNamesMapping()[level.upper()]),
        logger_factory=lambda *_: _stderr,
    )
