"""Turns any bytes into a Mail: the bounded excerpt that features are made from and the ledger keeps.

A message gives the same Mail at the milter as when it is later fetched from a mailbox.
"""

import re
from collections.abc import Collection
from itertools import islice
from zlib import crc32

import msgspec

from spamd.mail import domains
from spamd.mail.abridge import abridge
from spamd.mail.delivery import Delivery
from spamd.mail.fields import MAX_FIELD, senders_header, vouched_domains
from spamd.mail.html import Page, read_html
from spamd.mail.mime import MimeMessage, open_message

MAX_BODY = 400_000
MAX_TEXT = 3000
MAX_LINKS = 20
MAX_DIGESTED_LINKS = 200
GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

_LINK = re.compile(domains.ORIGIN)
_INVISIBLE = re.compile("[\0\xad\u034f\u200b-\u200f\u2060-\u2064\ufeff]+")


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
    #: The domains that the site's own Authentication-Results pass.
    vouched: tuple[str, ...] = ()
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


def parse(raw: bytes, authserv_ids: Collection[str] = ()) -> Mail:
    message = open_message(abridge(raw))
    header, page = senders_header(message.header), _shown(message)
    return Mail(
        sender=message.sender[:MAX_FIELD].lower(),
        subject=header.fields.get("subject", ""),
        text=_ends_and_middle(" ".join(page.text.split()), MAX_TEXT),
        fields=header.fields,
        names=header.names,
        zone=header.zone,
        links=tuple(islice(dict.fromkeys(page.links), MAX_LINKS)),
        link_count=len(page.links),
        link_digest=_digest(page.links + page.resources),
        attachments=tuple(f"{kind[:60]} {name[-60:]}" for kind, name in message.attachments),
        vouched=vouched_domains(message.header, authserv_ids) if authserv_ids else (),
        gtube=GTUBE in message.plain or GTUBE in page.text,
    )


def text_only(mail: Mail) -> Mail:
    """The mail without its header, which in sent mail is unlike any that arrives."""
    return Mail(subject=mail.subject, text=mail.text, links=mail.links, gtube=mail.gtube)


def _digest(links: list[str]) -> int:
    linked = set(map(domains.of_link, islice(dict.fromkeys(links), MAX_DIGESTED_LINKS)))
    return crc32(" ".join(sorted(linked)).encode())


def _shown(message: MimeMessage) -> Page:
    """The HTML if it has text, as mail programs show that: the plain part beside it may be a decoy."""
    html = _ends_and_middle(message.html, MAX_BODY)
    text, links, resources = read_html(html) if html else ("", [], [])
    if not text or text.isspace():
        text = _ends_and_middle(message.plain, MAX_BODY)
        links += _LINK.findall(text)
    return Page(text if text.isascii() else _INVISIBLE.sub("", text), links, resources)


def _ends_and_middle(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    third = limit // 3 - 1
    middle = (len(text) - third) // 2
    return " ".join((text[:third], text[middle : middle + third], text[-third:]))
