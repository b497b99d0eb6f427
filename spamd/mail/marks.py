"""What other filters and programs write into a message: their verdicts, their tags, and PGP armour."""

import re
from typing import NamedTuple

from spamd.mail.headers import fields, header, our_verdict

_TAG_WORDS = (
    r"(?:(?:possible|possibly|probable|probably|suspected|suspect|likely|maybe|potential|high|low|caution"
    r"|warning|sa)[ _:-]{0,3})?"
    r"(?:spam(?:verdacht)?|junk|bulk|phish(?:ing)?|suspicious|virus|infected|unchecked|disarmed|спам"
    r"|ext|extern(?:al|e|o|a|t)?)"
    r"(?:[ _-](?:e-?mail|mail|message|sender|detected|suspected|warning|alert|high|medium|low))?"
    r"(?:[ :=(-]{1,3}(?:(?:score|level|hits)[ :=]{1,2})?[\d.,/%*+]{1,12}\)?)?[?!:]{0,3}"
)
_SUBJECT_TAG = re.compile(
    rf"(?i)(?:[\[{{(<*+#]{{1,8}}+ ?!{{0,3}}{_TAG_WORDS} ?[\]}})>*+#]{{1,8}}+"
    rf"(?: ?[\[(][\d./*]{{1,12}}[\])])?:?"
    rf"|(?:^|(?<=: ))(?:spam|external|ext) ?:) ?"
)
_TAG_HINTS = re.compile("spam|junk|bulk|phish|suspic|virus|infect|unchecked|disarmed|спам|ext")
# Only what has the form of armour goes, or a pitch could hide behind its first line.
_ARMOUR = re.compile(
    r"-----BEGIN PGP [A-Z ,/\d]{1,40}-----"
    r"(?:\s++(?:Version|Comment|Hash|Charset|MessageID): .{0,100}+)*"
    r"(?:[\s>]++(?:[A-Za-z0-9+/=]{40,}+|[A-Za-z0-9+/=]++(?=[\s>]++(?:=\S{4}\s|-----END))))*"
    r"(?:[\s>]++-----END PGP [A-Z ,/\d]{1,40}-----)?"
)

#: For each field: the filter that writes it, what its value says for spam, and what it says for good mail.
_VERDICTS = {
    "x-spam-status": ("SpamAssassin", r"yes\b", r"no\b"),
    "x-spamd-result": ("rspamd", r"\w+: true\b", r"\w+: false\b"),
    "x-rspamd-action": ("rspamd", "add.header|rewrite.subject|reject", "no.action|greylist"),
    "x-spam": ("rspamd", r"yes\b|true\b", r"no\b|false\b"),
    "x-bogosity": ("bogofilter", r"spam\b|yes\b", r"ham\b|no\b|unsure\b"),
    "x-crm114-status": ("CRM114", r"spam\b", r"good\b|unsure\b"),
    "x-dspam-result": ("DSPAM", r"spam\b|blacklisted", r"innocent\b|whitelisted"),
    "x-spambayes-classification": ("SpamBayes", r"spam\b", r"ham\b|unsure\b"),
    "x-barracuda-spam-status": ("Barracuda", r"yes\b", r"no\b"),
    "x-ms-exchange-organization-scl": ("Microsoft", r"[5-9]\b", r"-1\b|[0-4]\b"),
    "x-forefront-antispam-report": ("Microsoft", r"(?!.*dir:out).*\bscl:[5-9]\b", r"(?!.*dir:out).*\bscl:"),
    "x-spam-flag": ("SpamAssassin", r"yes\b|true\b", r"no\b|false\b"),
}


class OtherVerdict(NamedTuple):
    filter: str
    spam: bool


def without_tags(subject: str) -> str:
    """`***SPAM*** Re: [EXTERNAL] Lunch` gives `Re: Lunch`."""
    return _SUBJECT_TAG.sub("", subject).strip() if _TAG_HINTS.search(subject.lower()) else subject


def without_armour(text: str) -> str:
    return _ARMOUR.sub(" ", text) if "-----BEGIN PGP " in text else text


def other_verdict(raw: bytes) -> OtherVerdict | None:
    """The verdict of the last other filter that saw the message. A sender can forge it."""
    head = header(raw)
    found = fields(head, *_VERDICTS)
    is_stamped = bool(found) and our_verdict(head) is not None
    # X-Spam-Flag does not say who wrote it, and X-Spamd-Result is true only above rspamd's reject score.
    for spelled, written in sorted(
        found, key=lambda field: field[0].lower() in (b"x-spam-flag", b"x-spamd-result")
    ):
        name, value = spelled.lower().decode(), " ".join(written[:2000].decode("latin-1").lower().split())
        if is_stamped and (name == "x-spam-flag" or " verdict=" in value):
            continue
        writer, spam, ham = _VERDICTS[name]
        if (is_spam := re.match(spam, value)) or re.match(ham, value):
            return OtherVerdict("amavis" if "tagged_above=" in value else writer, bool(is_spam))
    return None
