# cython: language_level=3
"""Describes who a mail is from, how it was put together, and whether its parts agree with each other.

The model learns what each pair of them means at this site.
"""

import re
import string
from functools import lru_cache

from spamd.mail import domains
from spamd.mail.author import Author, has_name
from spamd.mail.parse import Mail

Traits = dict[str, object]
TO_DOMAIN = "To's domain"

_ALPHANUMERIC = (string.ascii_letters + string.digits).encode()
_CLASSES = bytes.maketrans(_ALPHANUMERIC, b"a" * 26 + b"A" * 26 + b"0" * 10)
_RUN = re.compile(rb"(?<=([aA0]))\1+")
_MAIN_FIELDS = frozenset({"from", "to", "subject", "message-id"})
_RESPELLED = frozenset({"message-id", "mime-version", "content-type"})


def author_traits(mail: Mail, author: Author, text: str) -> Traits:
    """What stays the same by whichever way a mail comes. `text` is the mail's, in lower case."""
    domain, linked, name_words = author.domain, author.linked, author.name_words
    link = mail.links[0] if mail.links else ""
    brands = [one.partition(".")[0] for one in linked]
    reply_to, encoded = mail.fields.get("reply-to"), text.encode()
    digits = len(encoded) - len(encoded.translate(None, b"0123456789"))
    found: Traits = {
        "sender's domain": domain,
        "sender's suffix": author.suffix,
        "sender's mailbox": author.mailbox,
        "length of the sender's mailbox, at least": _magnitude(mail.sender.rfind("@") + 1),
        "digits in the sender, at least": _magnitude(_classes(mail.sender).count(b"0")),
        "Reply-To is in the sender's domain": reply_to and domains.of_address(reply_to) == domain,
        "is a reply": "in-reply-to" in mail.fields or "references" in mail.fields,
        "links, at least": _magnitude(mail.link_count),
        "first link's scheme": link[:5],
        "first link's dots": link.count("."),
        "first link's suffix": link and domains.of_link(link).partition(".")[2],
        "linked domains, and whether one is the sender's": (min(len(linked), 4), domain in linked),
        "attachment": mail.attachments[0].partition(" ")[0] if mail.attachments else "",
        "subject's punctuation": bytes(sorted(set(_classes(mail.subject).translate(None, b"aA ")))),
        "exclamation marks, at least": _magnitude(text.count("!")),
        "percent of digits, at least": _magnitude(100 * digits // (len(text) + 1)),
        "letters outside ASCII, at least": _magnitude(8 * (len(encoded) - len(text)) // (len(text) + 1)),
        "display name fits the domain": author.name and author.fits,
        "text has the display name": bool(name_words) and name_words[0] in text,
        "text names a linked domain": any(has_name(text, brand) for brand in brands),
        "subject names the domain": author.brand in mail.subject.lower().replace(" ", ""),
    }
    # These are left out where they find nothing, since older excerpts could not say.
    if mail.deceptive_links:
        found["a link's text names another domain"] = True
    if mail.oddities:
        found["oddities"] = mail.oddities
    if mail.carried:
        found["text is in an attachment"] = mail.carried
    return found


def route_traits(mail: Mail, domain: str) -> Traits:
    """What the sender's software, a mailing list or the recipient's address decides."""
    fields = mail.fields
    to, message_id = fields.get("to", ""), fields.get("message-id", "")
    mailer = (fields.get("x-mailer") or fields.get("user-agent", ""))[:12]
    id_form = message_id.partition("@")[0].encode().translate(None, _ALPHANUMERIC)
    signers = fields.get("dkim-signature", "").split()
    return {
        "time zone": mail.zone,
        "Message-ID is the sender's": message_id and domains.of_address(message_id) == domain,
        "DKIM signers, and whether one is the sender": (len(signers), domain in signers),
        "To": to.lower(),
        TO_DOMAIN: domains.of_address(to),
        "To's form": _shape(_classes(to[:40]))[:3],
        "recipients, at least": _magnitude(to.count("@") + fields.get("cc", "").count("@")),
        "mailer": mailer,
        "Message-ID's punctuation": id_form,
        "mailer and Message-ID's punctuation": (mailer, id_form),
        "Content-Type's form": _shape(_classes(fields.get("content-type", "").partition(";")[2][:40]))[:16],
        **_layout(mail.names, tuple(fields)),
    }


@lru_cache(maxsize=512)
def _layout(names: tuple[str, ...], kept: tuple[str, ...]) -> Traits:
    others = [name for name in names if name.lower() not in kept]
    return {
        "fields": " ".join(names),
        "order of main fields": " ".join(name for name in kept if name in _MAIN_FIELDS),
        "spelling of fields": " ".join(name for name in names if name.lower() in _RESPELLED),
        "unusual fields": " ".join(others),
        "count of unusual fields, at least": _magnitude(len(others)),
    }


def _magnitude(count: int) -> int:
    """The count, rounded down to a power of two."""
    return 1 << count.bit_length() >> 1


def _classes(text: str) -> bytes:
    return text.encode("ascii", "replace").translate(_CLASSES)


@lru_cache(maxsize=1024)
def _shape(classes: bytes) -> bytes:
    """Those of `Ann Lee <ann1@b.org>` give `Aa Aa <a0@a.a>`."""
    return _RUN.sub(b"", classes)
