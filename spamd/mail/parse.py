"""Turns any bytes into a Mail: the bounded excerpt that features are made from and the ledger keeps.

A message gives the same Mail at the milter as when it is later fetched from a mailbox.
"""

import re
from collections.abc import Collection

import msgspec

from spamd.mail.abridge import abridge
from spamd.mail.fields import MAX_FIELD, senders_fields, vouched_domains
from spamd.mail.html import MAX_LINKS, read_html
from spamd.mail.mime import open_message

MAX_TEXT = 3000
MAX_LINK = 100
GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

_URL = re.compile(r"http[s]?://[^\s<>\"]+")


class Mail(msgspec.Struct, frozen=True, omit_defaults=True):
    sender: str = ""
    subject: str = ""
    text: str = ""
    fields: dict[str, str] = {}
    links: tuple[str, ...] = ()
    attachments: tuple[str, ...] = ()
    vouched: tuple[str, ...] = ()
    gtube: bool = False


def parse(raw: bytes, authserv_ids: Collection[str] = ()) -> Mail:
    message = open_message(abridge(raw))
    fields = senders_fields(message.fields)
    if message.html:
        text, links = read_html("".join(message.html))
    else:
        text = " ".join(message.plain)
        links = _URL.findall(text, 0, 20_000)[:MAX_LINKS]
    return Mail(
        sender=message.sender[:MAX_FIELD].lower(),
        subject=fields.get("subject", ""),
        text=_excerpt(" ".join(text.split())),
        fields=fields,
        links=tuple(link[:MAX_LINK] for link in links),
        attachments=tuple(f"{kind[:60]} {name[-60:]}" for kind, name in message.attachments[:10]),
        vouched=vouched_domains(message.fields, authserv_ids) if authserv_ids else (),
        gtube=GTUBE in text,
    )


def text_only(mail: Mail) -> Mail:
    """The mail without its header, which in sent mail is unlike any that arrives."""
    return Mail(subject=mail.subject, text=mail.text, links=mail.links, gtube=mail.gtube)


def _excerpt(text: str) -> str:
    if len(text) <= MAX_TEXT:
        return text
    third, middle = MAX_TEXT // 3, len(text) // 2
    return " ".join((text[:third], text[middle - third // 2 : middle + third // 2], text[-third:]))
