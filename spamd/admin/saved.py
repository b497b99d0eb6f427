"""Reads the one message that `explain` or `recall` is given."""

from itertools import islice
from pathlib import Path

from spamd.errors import SpamdError
from spamd.mail.mailboxes import Message, Skipped, read


def only_message(path: str | Path, name: str = "") -> bytes:
    """`name` is what an error calls the file, if it has one."""
    match list(islice(read(path), 2)):
        case [Message(raw=raw)]:
            return raw
        case [Skipped(_, reason)]:
            problem = f"{reason}. Give one whole message, beginning with its header"
        case []:
            problem = "it holds no message"
        case _:
            problem = "it holds more than one message: save one by itself"
    raise SpamdError(f"{name}: {problem}" if name else problem)
