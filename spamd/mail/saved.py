"""The messages in one saved file: a single message or an mbox, either of them compressed.

What saving added (a byte-order mark, `From ` lines, their quoting) is taken off, so a message is the
same from whichever kind of file it comes. Memory follows the largest message, not the file.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from functools import partial
from io import BufferedReader, BytesIO
from itertools import chain, dropwhile

from spamd.mail.compressed import unpacked
from spamd.mail.headers import fields, header

#: Twice what the most generous mail providers accept. The rest of a longer message is dropped.
MAX_MESSAGE_BYTES = 300_000_000
#: How far into a file the first well-known header field may lie.
SNIFFED_BYTES = 65_536
#: What reading a missing, forbidden or damaged file raises.
UNREADABLE = (OSError, EOFError)

DBOX = (
    "in Dovecot's sdbox or mdbox format; copy it with `doveadm backup -u USER maildir:/tmp/USER`, "
    "and give that Maildir"
)
FOREIGN = {
    rb"[12] M[0-9a-f]+ C[0-9a-f]+\s": DBOX,
    rb"\xd0\xcf\x11\xe0": "an Outlook .msg or Office file; export the mail as .eml or mbox",
    rb"!BDN": "an Outlook .pst or .ost file; convert it to mbox with readpst",
    rb"\x89PNG|\xff\xd8\xff|GIF8|II\*\0|MM\0\*|BM....\0\0|RIFF....WEBP|....ftyp": "a picture, not mail",
    rb"%PDF-": "a PDF document, not mail",
    rb"PK\x03\x04|BZh\d|\xfd7zXZ|7z\xbc\xaf|Rar!|\(\xb5/\xfd|.{257}ustar[\0 ]": "an archive; unpack it first",
    rb"\xff\xfe|\xfe\xff": "UTF-16 text; save the original message as .eml",
}
FIELD = re.compile(rb"[!-9;-~]+[ \t]*:")
WELL_KNOWN_FIELDS = (
    "from", "to", "subject", "date", "received", "return-path", "message-id", "content-type", "mime-version"
)  # fmt: skip
# Not every program quotes "From " in bodies. So a separator has a sender and a date, or else looks
# roughly like one and is followed by a header field.
SEPARATOR = re.compile(
    rb"From (?:\S+ +\w{3} \w{3} +\d+ \d\d:\d\d|(?:.{0,400}\d:\d\d.{0,40}|\S*\s*)\n" + FIELD.pattern + rb")"
)
ENVELOPE = re.compile(rb">?From (?![ \t]*:)[^\n]*\n")
# Apple Mail writes the length of the message before it, and a property list after it.
EMLX_LENGTH = re.compile(rb"\d{1,10} *\r?\n(?=" + FIELD.pattern + rb"|From )")
QUOTED_FROM = re.compile(rb"\n>(>*From )")


def unwrapped(raw: bytes) -> bytes:
    """A single message without what an editor, a delivery agent or Apple Mail put around it."""
    raw = _with_line_feeds(raw.removeprefix(BOM_UTF8).lstrip())
    if length := EMLX_LENGTH.match(raw):
        # Not by the length, which is wrong once the line ends have been changed.
        properties = raw.rfind(b"<?xml")
        raw = raw[length.end() : properties if b"<plist" in raw[max(properties, 0) :][:300] else None]
    envelope = ENVELOPE.match(raw)
    return raw[envelope.end() :] if envelope else raw


def single(stream: BufferedReader) -> bytes:
    return unwrapped(unpacked(stream).read(MAX_MESSAGE_BYTES))


def split(stream: BufferedReader) -> tuple[bool, Iterator[bytes]]:
    """Whether the stream is an mbox, and its messages. An empty stream is an mbox of none."""
    stream = unpacked(stream)
    lines = iter(partial(stream.readline, MAX_MESSAGE_BYTES), b"")
    first = next(dropwhile(bytes.isspace, (line.removeprefix(BOM_UTF8) for line in lines)), b"")
    if not first:
        return True, iter(())
    if (mended := _with_line_feeds(first)) != first:
        return split(BufferedReader(BytesIO(mended)))
    if ENVELOPE.match(first):
        return True, _mbox(lines)
    return False, iter([unwrapped(first + stream.read(MAX_MESSAGE_BYTES))])


def _with_line_feeds(raw: bytes) -> bytes:
    """Old Mac programs end their lines with a bare CR."""
    return raw if b"\n" in raw else raw.replace(b"\r", b"\n")


def _mbox(lines: Iterable[bytes]) -> Iterator[bytes]:
    message, held = bytearray(), b""
    for line in chain(lines, [b""]):
        if held.startswith(b"From ") and SEPARATOR.match(held + line):
            yield _unquoted(message)
            message.clear()
        elif len(message) < MAX_MESSAGE_BYTES:
            message += held
        held = line
    yield _unquoted(message)


def _unquoted(stored: bytearray) -> bytes:
    message = QUOTED_FROM.sub(rb"\n\1", bytes(stored).lstrip())
    if message.endswith(b"\n\r\n"):
        return message[:-2]
    return message[:-1] if message.endswith(b"\n\n") else message


def foreign_kind(raw: bytes) -> str | None:
    """What the bytes are, if they are a known kind of file that is not mail."""
    if FIELD.match(raw) and b"\0" not in raw[:300]:
        return None
    return next((kind for magic, kind in FOREIGN.items() if re.match(magic, raw, re.DOTALL)), None)


def header_of(raw: bytes) -> bytes:
    return header(raw[:SNIFFED_BYTES])


def looks_like_mail(raw: bytes) -> bool:
    return bool(FIELD.match(raw) and fields(header_of(raw), *WELL_KNOWN_FIELDS))
