"""Who the user wrote to, as hashes, from the header of a message in Sent. No I/O."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from spamd.imap.records import Copy
from spamd.imap.replies import FetchedHeader, Flag
from spamd.mail.features import correspondent
from spamd.mail.headers import split
from spamd.mail.identity import digest

MOST_RECIPIENTS = 100

# The standard library's address parser recurses on nested comments.
_FIELD = re.compile(r"(?im)^(from|to|cc|bcc)[ \t]*:(.*(?:\n[ \t].*)*)")
_ADDRESS = re.compile(r"(?<![\w.+='-])[\w.+='-]{1,64}@[\w.-]{1,255}")
_DISPLAY_NAME = re.compile(r'"[^"]{0,200}"(?=\s*<)')
_AUTOMATIC = re.compile(r"(?im)^auto-submitted[ \t]*:\s*auto")


class SentMessage(NamedTuple):
    copy: Copy
    digest: bytes
    sent: int
    senders: set[int]
    recipients: set[int]


def sent_message(copy: Copy, fetched_header: FetchedHeader) -> SentMessage | None:
    """An automatic reply goes to spammers too, and the user's own address is one that they forge."""
    header = split(fetched_header.start)[0].decode(errors="replace")
    if _AUTOMATIC.search(header) or copy.flags & Flag.DELETED:
        return None
    senders: list[str] = []
    recipients: list[str] = []
    for name, value in _FIELD.findall(header):
        (senders if name.lower() == "from" else recipients).extend(
            _ADDRESS.findall(_DISPLAY_NAME.sub("", value))
        )
    own = set(map(correspondent, senders[:1]))
    others = set(map(correspondent, recipients[:MOST_RECIPIENTS])) - own
    return SentMessage(copy, digest(fetched_header.start), fetched_header.received, own, others)


def first_and_last(sent_messages: Iterable[SentMessage]) -> dict[int, set[int]]:
    """Return, by time, the recipients who were then written to for the first or the last time."""
    times: dict[int, list[int]] = defaultdict(list)
    for one in sent_messages:
        for recipient in one.recipients:
            times[recipient].append(one.sent)
    recipients: dict[int, set[int]] = defaultdict(set)
    for recipient, all_sent in times.items():
        for sent in (min(all_sent), max(all_sent)):
            recipients[sent].add(recipient)
    return recipients
