"""Who the user wrote to, as hashes, from the header of a message in Sent. No I/O."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from spamd.imap.records import Copy
from spamd.imap.replies import FetchedHeader, Flag
from spamd.mail.features import correspondent
from spamd.mail.headers import header, values
from spamd.mail.identity import delivery, digest

MOST_RECIPIENTS = 100

# The standard library's address parser recurses on nested comments.
_ADDRESS = re.compile(r"(?<![\w.+='-])[\w.+='-]{1,64}@[\w.-]{1,255}")
_DISPLAY_NAME = re.compile(r'"[^"]{0,200}"(?=\s*<)')


class SentMessage(NamedTuple):
    copy: Copy
    key: bytes
    digest: bytes
    sent: int
    senders: set[int]
    recipients: set[int]


def sent_message(copy: Copy, fetched: FetchedHeader) -> SentMessage | None:
    """An automatic reply goes to spammers too, and the user's own address is one that they forge."""
    head = header(fetched.start)
    automatic = any(value.lower().startswith("auto") for value in values(head, "auto-submitted"))
    if automatic or copy.flags & Flag.DELETED:
        return None
    senders, recipients = _addresses(head, "from"), _addresses(head, "to", "cc", "bcc")
    own = set(map(correspondent, senders[:1]))
    others = set(map(correspondent, recipients[:MOST_RECIPIENTS])) - own
    return SentMessage(copy, delivery(fetched.start), digest(fetched.start), fetched.received, own, others)


def _addresses(head: bytes, *names: str) -> list[str]:
    return [one for value in values(head, *names) for one in _ADDRESS.findall(_DISPLAY_NAME.sub("", value))]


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
