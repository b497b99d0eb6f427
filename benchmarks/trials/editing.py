"""Rewrite real mail as a spammer, or a sender's next mailing, would. Seeded by the `rng` passed in."""

import base64
import email
import html
import quopri
import re
from collections.abc import Callable, Iterator
from email.message import Message
from email.policy import compat32
from random import Random
from string import ascii_lowercase

VERBATIM = compat32.clone(max_line_length=None, mangle_from_=False)
MARKUP_OR_WORD = re.compile(rb"(?is)<style.*?</style>|<[^>]*>|\S*[/@&]\S*|\b([a-z]{4,12})\b")
LINK = re.compile(rb"""(?i)(href=["']?)https?://[^\s"'>]+""")
DAY = re.compile(rb"\b\d{1,2} +(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d{2,4}\b")
DAY_IN_ID = re.compile(rb"(?<!\d)20[012]\d[01]\d[0-3]\d")
ENCODERS = {"base64": base64.encodebytes, "quoted-printable": quopri.encodestring}
ROUTE = ("received", "return-path", "dkim-signature", "message-id", "authentication-results", "received-spf")


def load(raw: bytes) -> Message:
    return email.message_from_bytes(raw, policy=VERBATIM)


def texts(message: Message) -> Iterator[tuple[Message, bytes]]:
    for part in message.walk():
        if part.get_content_maintype() == "text" and isinstance(text := part.get_payload(decode=True), bytes):
            yield part, text


def with_text(raw: bytes, edit: Callable[[bytes, bool], bytes]) -> bytes:
    """Pass each text part, and whether it is HTML, through `edit`, keeping its transfer encoding."""
    message = load(raw)
    for part, text in texts(message):
        encode = ENCODERS.get(str(part["Content-Transfer-Encoding"]).strip().lower(), bytes)
        edited = encode(edit(text, part.get_content_subtype() == "html"))
        part.set_payload(edited.decode("ascii", "surrogateescape"))
    return message.as_bytes()


def with_fields(raw: bytes, fields: dict[str, str]) -> bytes:
    head, gap, body = re.split(rb"(\r?\n\r?\n|\Z)", raw, maxsplit=1)
    for name, value in fields.items():
        line = f"{name}: {value}".encode("ascii", "replace").replace(b"\\", b"")
        head = re.sub(rb"(?im)^%s:[^\r\n]*(?:\r?\n[ \t][^\r\n]*)*" % name.encode(), line, head)
    return head + gap + body


def word(rng: Random) -> str:
    return "".join(rng.choices(ascii_lowercase, k=rng.randint(5, 9)))


def reworded(raw: bytes, rng: Random, changes: int) -> bytes:
    """Replace that many different words, wherever they occur, and the Message-ID's own part."""
    words = {match[1] for _, text in texts(load(raw)) for match in MARKUP_OR_WORD.finditer(text) if match[1]}
    chosen = rng.sample(sorted(words), min(changes, len(words) // 4))
    swaps = {old: word(rng).encode() for old in chosen}
    raw = with_text(raw, lambda text, _: MARKUP_OR_WORD.sub(lambda m: swaps.get(m[1], m[0]), text))
    host = str(load(raw)["Message-ID"]).strip().rpartition("@")[2].rstrip(">")
    return with_fields(raw, {"Message-ID": f"<{rng.getrandbits(64):x}@{host}>"})


def next_spam(raw: bytes, rng: Random) -> bytes:
    """The next copy of a campaign: another sender, recipient and Message-ID, and five other words."""
    domain = f"{word(rng)}.com"
    sender = f"<{word(rng)}@{domain}>"
    fields = {
        "From": f"{word(rng).title()} {word(rng).title()} {sender}",
        "Return-Path": sender,
        "Reply-To": sender,
        "To": f"{word(rng)}@example.org",
        "Message-ID": f"<{rng.getrandbits(64):x}@{domain}>",
    }
    return with_fields(reworded(raw, rng, 5), fields)


def has_link(raw: bytes) -> bool:
    return any(LINK.search(text) for _, text in texts(load(raw)))


def phish(raw: bytes, rng: Random) -> bytes:
    """A clone of a notice, header and all, with one link changed."""
    link = rb"\1" + f"https://{word(rng)}-secure.com/login".encode()
    return reworded(with_text(raw, lambda text, _: LINK.sub(link, text, count=1)), rng, 0)


def rerouted(raw: bytes, like: bytes) -> bytes:
    """The message as it would look if it had come from where `like` came from."""
    message, route = load(raw), Message(VERBATIM)
    for name in ROUTE:
        del message[name]
    for name, value in load(like).raw_items():
        if name.lower() in ROUTE:
            route.set_raw(name, value)
    return route.as_bytes()[:-1] + message.as_bytes()


def redated(raw: bytes, rng: Random, year: int) -> bytes:
    """Move every date in the header, those within IDs too, to one day in March of `year`."""
    head, gap, body = re.split(rb"(\r?\n\r?\n|\Z)", raw, maxsplit=1)
    day = rng.randint(1, 28)
    return DAY_IN_ID.sub(b"%d03%02d" % (year, day), DAY.sub(b"%d Mar %d" % (day, year), head)) + gap + body


def pad_before(raw: bytes, padding: bytes) -> bytes:
    return with_text(raw, lambda text, _: padding + b"\n" + text)


def pad_after(raw: bytes, padding: bytes) -> bytes:
    return with_text(raw, lambda text, _: text + b"\n" + padding + b"\n")


def pad_hidden(raw: bytes, padding: bytes) -> bytes:
    hidden = b'<div style="display:none">\n' + padding + b"\n</div>\n"
    return _with_body(raw, b"Content-Type: text/html\n\n" + hidden + _as_html(raw))


def pad_decoy(raw: bytes, padding: bytes) -> bytes:
    return _with_body(
        raw,
        b'Content-Type: multipart/alternative; boundary="=_part"\n\n'
        b"--=_part\nContent-Type: text/plain\n\n%s\n"
        b"--=_part\nContent-Type: text/html\n\n%s\n--=_part--\n" % (padding, _as_html(raw)),
    )


def _as_html(raw: bytes) -> bytes:
    found = {part.get_content_subtype(): text for part, text in texts(load(raw))}
    plain = html.escape(found.get("plain", b"").decode("latin-1"), quote=False).encode("latin-1")
    return found.get("html") or b"<html><body>%s</body></html>" % plain.replace(b"\n", b"<br>\n")


def _with_body(raw: bytes, typed_body: bytes) -> bytes:
    head = re.split(rb"\r?\n\r?\n", raw, maxsplit=1)[0] + b"\n"
    return re.sub(rb"(?im)^content-(?:type|transfer-encoding):.*\n(?:[ \t].*\n)*", b"", head) + typed_body


def returned(raw: bytes) -> bytes:
    """A delivery report that returns the message."""
    words = b"Content-Type: text/plain\n\nYour message could not be delivered to one or more recipients.\n"
    head = b"From: MAILER-DAEMON@mx.example\nTo: alice@example.org\nSubject: Undelivered Mail\n"
    return head + _report(words, b"--=_report\nContent-Type: message/rfc822\n\n" + raw + b"\n")


def as_report(raw: bytes) -> bytes:
    """The message with its text as the first part of a delivery report."""
    return _with_body(raw, _report(b"Content-Type: text/html\n\n" + _as_html(raw), b""))


def _report(first: bytes, last: bytes) -> bytes:
    return (
        b'Content-Type: multipart/report; report-type=delivery-status; boundary="=_report"\n\n'
        b"--=_report\n%s\n--=_report\nContent-Type: message/delivery-status\n\n"
        b"Reporting-MTA: dns; mx.example\n\n"
        b"Final-Recipient: rfc822; bob@example.net\nAction: failed\nStatus: 5.1.1\n\n%s--=_report--\n"
    ) % (first, last)
