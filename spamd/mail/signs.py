# cython: language_level=3
"""Finds the signs of spam, and of good mail, that mean much the same at every site.

They carry a new site until its lessons show such mail, and any site through a new kind of spam.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Self

from spamd.mail import domains
from spamd.mail.author import Author, has_name
from spamd.mail.judged import is_headed_as_report
from spamd.mail.parse import Mail
from spamd.mail.webmail import is_webmail


class Sign(IntEnum):
    """A prior is near the log of how much more often spam has the sign than good mail, over all corpora."""

    prior: float
    meaning: str

    def __new__(cls, prior: float, meaning: str = "") -> Self:
        self = int.__new__(cls, len(cls.__members__))
        self._value_, self.prior, self.meaning = int(self), prior, meaning
        return self

    DISGUISE = 3.0, "it has look-alike letters"
    RUN_TOGETHER = 3.0, "its sender's mailbox is a long run of letters"
    NAMES_RECIPIENT = 3.0, "its subject or display name has the recipient's address"
    POSES_AS_SITE = 3.0, "its display name has the recipient's domain, and it comes from elsewhere"
    FALSE_REPORT = 3.0, "it is built as a delivery report, with the sender and subject of other mail"
    HIDDEN = 2.0, "most of its text is hidden"
    ONLY_LINKS = 2.0, "it has links and no text"
    REPLY_TO_WEBMAIL = 2.0, "its Reply-To is another address, at a webmail service"
    NEW_SUFFIX = 2.0, "its sender or a link is under one of the newer top-level domains"
    ABOUT_MAILBOX = 1.5, "it begins by naming the recipient's domain, and links to others than its sender"
    URGENT = 1.5, "it claims the highest priority"
    BORROWED_HOST = 1.5, "it links to an IP address, a link shortener or a free host"
    SHOUTS = 1.5, "its subject is in capitals, or has !! or ??"
    FALSE_REPLY = 1.0, "its subject says that it is a reply, and its header does not"
    FEW_WORDS = 1.0, "it has links and only a few words"
    RANDOM_SENDER = 1.0, "its sender's address cannot be pronounced"
    MILLIONS = 1.0, "it names a very large sum"

    REPLY = -2.0, "it answers an earlier mail"
    SCHEDULE = -2.0, "it gives times of day"
    ONE_NAME = -1.5, "its display name, domain and text all name one sender"


#: In percent. The hidden preview line of an honest newsletter is less.
_MUCH_HIDDEN = 50
#: The characters at the start of the text in which a mail says what it is about.
_OPENING = 300
_OLD_SUFFIXES = frozenset({"com", "org", "net", "edu", "gov", "mil", "int", "example"})
_SHORTENERS = frozenset(
    "bit.ly cutt.ly goo.gl is.gd ow.ly rb.gy rebrand.ly shorturl.at t.co t.ly tiny.cc tinyurl.com".split()  # noqa: SIM905
)
_LONG_RUN = re.compile("[a-z]{22}")
_CONSONANTS = re.compile("[bcdfghjklmnpqrstvwxz]{6}")
_ADDRESS = re.compile(r"[\w.+-]+@([\w.-]+)")
# "Re:" in any language, perhaps after a tag.
_PREFIX = re.compile(r"(?:[^\]]{0,40}\] ?)?[^\s:]{2,9} ?:(?!/)")
_TWO_TIMES = re.compile(r":(?<=\d:)\d\d(?!\d).{2,200}?:(?<=\d:)\d\d(?!\d)")
# Latin beside Greek, Cyrillic or an invisible character; or the bold, wide and circled letters.
_DISGUISE = re.compile(
    "[a-z][\u0370-\u052f\xad\u200b-\u200d\u2060\ufeff]|[\u0370-\u052f][a-z]"
    "|[\u24b6-\u24e9\uff41-\uff5a\U0001d400-\U0001d7ff\U0001f130-\U0001f189]"
)


def signs(mail: Mail, author: Author, text: str) -> tuple[Sign, ...]:
    """`text` is the mail's, in lower case."""
    subject = mail.subject.lower()
    return (
        *_of_sender(mail, author, text),
        *_of_recipient(mail, author, subject, text),
        *_of_subject(mail, author, subject, text),
        *_of_text(mail, text),
        *_of_links(author),
    )


def _of_sender(mail: Mail, author: Author, text: str) -> Iterator[Sign]:
    fields = mail.fields
    if _LONG_RUN.search(author.mailbox):
        yield Sign.RUN_TOGETHER
    elif _CONSONANTS.search(mail.sender):
        yield Sign.RANDOM_SENDER
    reply_to = fields.get("reply-to", "").lower()
    if reply_to and mail.sender not in reply_to and is_webmail(domains.of_address(reply_to)):
        yield Sign.REPLY_TO_WEBMAIL
    if fields.get("x-priority", "")[:1] == "1" or fields.get("importance", "").lower() == "high":
        yield Sign.URGENT
    if mail.report and not is_headed_as_report(mail):
        yield Sign.FALSE_REPORT
    brand = author.brand
    if len(brand) > 2 and author.fits and not is_webmail(author.domain) and has_name(text, brand):
        yield Sign.ONE_NAME


def _of_recipient(mail: Mail, author: Author, subject: str, text: str) -> Iterator[Sign]:
    # A real sign-in alert names the recipient too, and links to its sender.
    if author.domain in author.linked or not (to := _ADDRESS.search(mail.fields.get("to", "").lower())):
        return
    address, host = to[0], to[1]
    if address in subject or address in author.name:
        yield Sign.NAMES_RECIPIENT
    elif (site := domains.registered(host)) != author.domain and not is_webmail(site):
        if site in author.name:
            yield Sign.POSES_AS_SITE
        elif author.linked and not mail.references and (site in subject or site in text[:_OPENING]):
            yield Sign.ABOUT_MAILBOX


def _of_subject(mail: Mail, author: Author, subject: str, text: str) -> Iterator[Sign]:
    heading, opening = f"{author.name} {subject}", mail.text[:_OPENING]
    if (not heading.isascii() and _DISGUISE.search(heading)) or (
        not opening.isascii() and len(_DISGUISE.findall(opening)) >= 3
    ):
        yield Sign.DISGUISE
    if "!!" in subject or "??" in subject or (len(subject) > 12 and mail.subject.isupper()):
        yield Sign.SHOUTS
    if "in-reply-to" in mail.fields or "references" in mail.fields:
        if _PREFIX.match(subject):
            yield Sign.REPLY
    elif subject.startswith("re:"):
        yield Sign.FALSE_REPLY
    elif _TWO_TIMES.search(text):
        yield Sign.SCHEDULE


def _of_text(mail: Mail, text: str) -> Iterator[Sign]:
    if mail.hidden >= _MUCH_HIDDEN:
        yield Sign.HIDDEN
    if mail.links and len(text) < 200:
        yield Sign.ONLY_LINKS if len(text) < 20 else Sign.FEW_WORDS
    if "million" in text or ",000,000" in text:
        yield Sign.MILLIONS


def _of_links(author: Author) -> Iterator[Sign]:
    if _has_new_suffix(author.domain) or any(map(_has_new_suffix, author.linked)):
        yield Sign.NEW_SUFFIX
    if author.domain not in author.linked and any(map(_is_borrowed, author.linked)):
        yield Sign.BORROWED_HOST


def _has_new_suffix(domain: str) -> bool:
    suffix = domain.rpartition(".")[2]
    is_new = len(suffix) > 2 and suffix not in _OLD_SUFFIXES and suffix.isalpha()
    return is_new and domains.has_known_suffix(domain)  # A site's own `host.local` is under none.


def _is_borrowed(domain: str) -> bool:
    """A host that gives names to all comers is a public suffix, and unlike a country's `co.uk`."""
    labels = domain.split(".")
    is_free_host = len(labels) > 2 and (len(labels[-1]) > 2 or len(labels[-2]) > 4)
    return is_free_host or domain in _SHORTENERS or domain[-1:].isdigit()
