# cython: infer_types=True
"""Recognises a delivery report by how it is built, and finds the mail that it returns."""

import re
from typing import NamedTuple

from spamd.mail.headers import fields, header
from spamd.mail.part import Part

_STATUS = frozenset({"message/delivery-status", "message/global-delivery-status"})
_RETURNED = (
    "message/rfc822",
    "message/global",
    "text/rfc822-headers",
    "message/global-headers",
    "message/rfc822-headers",
)
_MAIL_SYSTEM = re.compile(r"mail(?:er)?[-_. ]?daemon|post_?master|mail delivery (?:sub)?system")
_USUAL_FIELDS = ("return-path", "received", "from", "to", "date", "subject", "message-id", "dkim-signature")
_QUOTED_HEADER = re.compile(
    rb"(?im)^(?:%b|mime-version|delivered-to|x-received):" % "|".join(_USUAL_FIELDS).encode()
)
_STATUS_CODE = re.compile(rb"\b[45](?:\d\d[ :-]|\.\d{1,3}\.\d{1,3}\b)")
_FAILURE = re.compile(r"(?i)undeliver|returned mail|fail|not be delivered|delay")
_SEARCHED = 64 * 1024


class Report(NamedTuple):
    #: The returned mail, or its header, or nothing.
    returned: bytes = b""
    #: The part that holds it, and where it begins in that part's content.
    part: Part | None = None
    start: int = 0


def delivery_report(root: Part) -> Report | None:
    """RFC 3464's form, or a mail system's own words that tell of a failure or quote the returned mail."""
    leaves = root.leaves()
    is_standard = not _STATUS.isdisjoint([leaf.kind for leaf in leaves]) or (
        root.kind == "multipart/report"
        and b"delivery-status" in b"".join(root.parameters(b"report-type")).lower()
    )
    names_recipients = bool(root.values(b"x-failed-recipients"))
    if not (is_standard or names_recipients or _MAIL_SYSTEM.search(root.value(b"from").lower())):
        return None
    for leaf in leaves:
        if leaf.kind in _RETURNED:
            return Report(leaf.content().lstrip(), leaf)
    texts = [(leaf, leaf.content()) for leaf in leaves if leaf.kind == "text/plain"]
    for leaf, text in texts:
        if (start := _quoted_header(text)) is not None:
            return Report(text[start:], leaf, start)
    has_code = any(_STATUS_CODE.search(text, 0, _SEARCHED) for _, text in texts)
    says_so = has_code or _FAILURE.search(root.value(b"subject"))
    return Report() if is_standard or names_recipients or says_so else None


def _quoted_header(text: bytes) -> int | None:
    at = 0
    while first := _QUOTED_HEADER.search(text, at, _SEARCHED):
        head = header(text[first.start() : first.start() + _SEARCHED])
        names = {name.lower() for name, _ in fields(head, *_USUAL_FIELDS)}
        if len(names) >= 3 and names & {b"from", b"received", b"message-id"}:
            return first.start()
        at = first.start() + len(head)
    return None
