"""Decides what of a delivery report is scored: the mail that it returns, and whatever else it says.

Anyone can build a report. So its own text is passed over only if it is in the words of mail systems, with
no document and no link but those that are spelled out.
"""

import re

from msgspec.structs import replace

from spamd.mail.parse import Mail
from spamd.mail.report_words import WORDS

#: Distinct words beyond the vocabulary. A server's reason fits in this many, and a pitch does not.
_MAX_OTHER_WORDS, _MAX_BESIDE_LINKS = 30, 20
#: A returned text that is shorter, and has no link or attachment, cannot be told good or bad.
_MIN_RETURNED = 50
# Addresses, hosts and codes are no words. A Japanese word is katakana, or two kanji: hiragana is grammar.
_WORD = re.compile(
    r"[\u30a1-\u30fc]{2,}|[\u4e00-\u9fff]{1,2}|(?<![^\s(\"])[^\W\d_\u3040-\u9fff]{3,}(?=[.,:;!?)\"]*(?:\s|$))"
)
_MAIL_SYSTEM = re.compile(r"(?:mailer-daemon|post_?master)(?:@|$)")
#: Parts of a report, its icons, and attachments whose text is read with its own.
_REPORTS_OWN = ("message/", "text/plain", "text/rfc822-headers", "image/png", "application/ms-tnef")


def judged(mail: Mail) -> Mail | None:
    """What to score in place of this mail. None for a report that holds nothing to tell good from bad by."""
    if not (mail.report or _MAIL_SYSTEM.match(mail.sender)):
        return mail
    returned = mail.returned if mail.returned and _can_be_judged(mail.returned) else None
    if is_headed_as_report(mail) and _is_boilerplate(mail):
        return returned
    if not returned:
        return mail
    return replace(
        mail,
        text=f"{mail.text} {returned.subject} {returned.text}",
        links=mail.links + returned.links,
        attachments=mail.attachments + returned.attachments,
    )


def is_headed_as_report(mail: Mail) -> bool:
    """A short pitch needs its sender's name and its subject."""
    subject = _words(mail.subject.partition(":")[0])  # The subject of the returned mail may follow.
    return bool(_MAIL_SYSTEM.match(mail.sender)) or not mail.sender or set() < subject <= WORDS


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _can_be_judged(returned: Mail) -> bool:
    """What is returned is often only a header, a transcript or another report."""
    if returned.links or returned.attachments:
        return True
    return len(returned.text) >= _MIN_RETURNED and not _is_boilerplate(returned)


def _is_boilerplate(mail: Mail) -> bool:
    words = _words(f"{mail.subject} {mail.text}")
    others = words - WORDS
    if len(others) > max(len(words) / 2, 5):
        return False
    has_files = not all(one.startswith(_REPORTS_OWN) for one in mail.attachments)
    if not mail.links:
        return len(others) <= _MAX_OTHER_WORDS and not has_files
    are_spelled_out = all(link in mail.text for link in mail.links)
    return are_spelled_out and len(others) <= _MAX_BESIDE_LINKS and not (has_files or mail.deceptive_links)
