"""Undoes what a mailing list did to a mail, so that the list's marks are not taken for its author's words."""

import re

from msgspec.structs import replace

from spamd.mail.parse import Mail

_MAX_FOOTER = 500
_RULE = re.compile(r" (?:_{20,}|-{20,}|-- (?=You received this message|To unsubscribe))")
_TAG = re.compile(r"\[[\w.-]+\] ?")
_ADDRESS = re.compile(r"[^\s<>:]+@[\w.-]+")


def as_written(mail: Mail) -> tuple[Mail, str]:
    """Also the list's footer, which is evidence of the route: anyone can claim to be a list."""
    if not (post := mail.fields.get("list-post", "").lower()):
        return mail, ""
    rule = _RULE.search(mail.text, max(0, len(mail.text) - _MAX_FOOTER))
    text, footer = (mail.text[: rule.start()], mail.text[rule.start() :]) if rule else (mail.text, "")
    links = tuple([link for link in mail.links if link not in footer]) if footer else mail.links
    sender, fields = mail.sender, mail.fields
    # To pass DMARC, a list puts its own address in From, and the author's in Reply-To.
    if sender and sender in post and (author := _ADDRESS.search(fields.get("reply-to", ""))):
        sender, fields = author[0].lower(), fields | {"from": fields["reply-to"], "reply-to": ""}
    written = replace(
        mail,
        sender=sender,
        fields=fields,
        subject=_TAG.sub("", mail.subject, count=1),
        text=text,
        links=links,
        link_count=max(0, mail.link_count - len(mail.links) + len(links)),
    )
    return written, footer
