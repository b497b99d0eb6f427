# cython: infer_types=True
"""Turns any bytes into a Mail: the bounded excerpt that features are made from and the ledger keeps.

A message gives the same Mail at the milter as when it is later fetched from a mailbox.
"""

from itertools import islice
from zlib import crc32

import msgspec

from spamd.mail import domains
from spamd.mail.abridge import abridge
from spamd.mail.delivery import Delivery
from spamd.mail.fields import address_in, senders_header
from spamd.mail.headers import message_ids
from spamd.mail.mime import MimeMessage, open_message
from spamd.mail.page import ends_and_middle
from spamd.mail.part import MAX_VALUE, Part
from spamd.mail.reports import Report, delivery_report
from spamd.mail.shown import Shown

MAX_TEXT = 3000
MAX_LINKS = 20
MAX_DIGESTED_LINKS = 200
MAX_ATTACHMENTS = 10
MAX_REFERENCES = 10
GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"


class Mail(msgspec.Struct, frozen=True, omit_defaults=True):
    #: The From address, in lower case.
    sender: str = ""
    subject: str = ""
    #: What a reader sees: all of it, or its start, middle and end.
    text: str = ""
    #: These three are described in `fields.Header`.
    fields: dict[str, str] = {}
    names: tuple[str, ...] = ()
    zone: str = ""
    #: Each `scheme://host` that is linked to, once.
    links: tuple[str, ...] = ()
    link_count: int = 0
    #: A hash of the set of all the domains that it links to; 0 for none.
    link_digest: int = 0
    #: Each as its media type, a space and its file name.
    attachments: tuple[str, ...] = ()
    gtube: bool = False
    #: None for mail that was not seen to arrive, such as a file.
    delivery: Delivery | None = None
    #: The percentage of the HTML's text that is hidden from the reader.
    hidden: int = 0
    #: What mail programs could disagree on, or what is unusual in how it is built, such as `repeated-field`.
    oddities: tuple[str, ...] = ()
    #: How many links show one domain as their text, and lead to another.
    deceptive_links: int = 0
    #: The kinds of attachment that some of `text` and `links` came from, such as `pdf` or `qr`.
    carried: tuple[str, ...] = ()
    #: The Message-IDs in In-Reply-To and then References, newest first, without their angle brackets.
    references: tuple[str, ...] = ()
    #: Whether it is built as a delivery report. Anyone can build one.
    report: bool = False
    #: The mail that a delivery report returns, of which there may be only the header.
    returned: "Mail | None" = None
    #: Its Message-ID, without the angle brackets.
    returned_id: str = ""


def parse(raw: bytes) -> Mail:
    message = open_message(abridge(raw))
    report = delivery_report(message.root)
    return _with_returned(message, report) if report else _excerpt(message)


def text_only(mail: Mail) -> Mail:
    """The mail without its header, which in sent mail is unlike any that arrives."""
    return Mail(subject=mail.subject, text=mail.text, links=mail.links, gtube=mail.gtube)


def _with_returned(message: MimeMessage, report: Report) -> Mail:
    if not report.part:
        return msgspec.structs.replace(_excerpt(message), report=True)
    if report.start:
        report.part.replace_content(report.part.content()[: report.start])
    returned = open_message(report.returned)
    return msgspec.structs.replace(
        _excerpt(message, without=None if report.start else report.part),
        report=True,
        returned=_excerpt(returned),
        returned_id="".join(message_ids(returned.root.value(b"message-id"))[:1]),
    )


def _excerpt(message: MimeMessage, without: Part | None = None) -> Mail:
    root, oddities = message.root, message.oddities
    header, shown = senders_header(root), Shown(root, without)
    texts: dict[str, None] = {}
    links: list[str] = []
    resources: list[str] = []
    hidden = deceptive_links = 0
    for page in shown.pages:
        texts[page.text] = None
        links += page.links
        resources += page.resources
        hidden += page.hidden
        deceptive_links += page.deceptive_links
        oddities.update(page.oddities)
    text = " ".join(filter(None, texts))
    return Mail(
        sender=address_in(root.value(b"from")),
        subject=header.fields.get("subject", ""),
        text=ends_and_middle(text, MAX_TEXT),
        fields=header.fields,
        names=header.names,
        zone=header.zone,
        links=tuple(islice(dict.fromkeys(links), MAX_LINKS)),
        link_count=len(links),
        link_digest=_digest(links + resources),
        attachments=tuple(
            [f"{one.kind[:60]} {one.filename[-60:]}" for one in shown.attachments[:MAX_ATTACHMENTS]]
        ),
        gtube=GTUBE in text,
        hidden=hidden and 100 * hidden // (hidden + len(text)),
        oddities=tuple(sorted(oddities)),
        deceptive_links=deceptive_links,
        carried=tuple(sorted(shown.carried)),
        references=_references(root),
    )


def _references(root: Part) -> tuple[str, ...]:
    replied_to, references = root.value(b"in-reply-to"), root.values(b"references")
    if not (replied_to or references):
        return ()
    earlier = references[0][-MAX_VALUE:].decode(errors="replace") if references else ""
    newest_first = [*message_ids(replied_to), *reversed(message_ids(earlier))]
    return tuple(islice(dict.fromkeys(newest_first), MAX_REFERENCES))


def _digest(links: list[str]) -> int:
    linked = set(map(domains.of_link, islice(dict.fromkeys(links), MAX_DIGESTED_LINKS)))
    return crc32(" ".join(sorted(linked)).encode())
