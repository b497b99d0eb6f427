"""Parses messages in a child process, so that one which hangs or crashes the parser stops nothing else."""

from multiprocessing.connection import Connection
from typing import NamedTuple, Self

from spamd.errors import SpamdError
from spamd.mail.child import Child
from spamd.mail.headers import header
from spamd.mail.identity import digest
from spamd.mail.marks import other_verdict
from spamd.mail.parse import Mail, parse
from spamd.mail.unwrap import originals
from spamd.process import die_with_parent


class Parsed(NamedTuple):
    digest: bytes
    mail: Mail
    header: bytes = b""
    #: Another filter had marked it as spam.
    marked_by_other: bool = False


class ParseError(SpamdError):
    pass


class Parser:
    """The child starts with the first message."""

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self._child: Child | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def parse(self, raw: bytes, forwards: bool = False) -> list[Parsed]:
        """Return the message, or the originals in another filter's wrapper or, if asked, in a forward."""
        self._child = self._child or Child(self._serve)
        pipe = self._child.pipe
        try:
            pipe.send((raw, forwards))
            if pipe.poll(self._deadline):
                parsed: list[Parsed] = pipe.recv()
                return parsed
            cause = f"parsing it took over {self._deadline:g} s"
        except (EOFError, OSError):
            cause = "it cannot be parsed"
        self._stop()
        raise ParseError(cause)

    def _serve(self, pipe: Connection) -> None:
        die_with_parent()
        while True:
            pipe.send(self._parse(*pipe.recv()))

    def _parse(self, raw: bytes, forwards: bool) -> list[Parsed]:
        marked = bool((other := other_verdict(raw)) and other.spam)
        return [
            Parsed(digest(one), parse(one), header(one), marked) for one in originals(raw, forwards=forwards)
        ]

    def _stop(self) -> None:
        if self._child:
            self._child.stop()
            self._child = None
