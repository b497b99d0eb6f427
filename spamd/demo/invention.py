"""Invents mail by mixing the samples, with what the sender checks would have found. The seed is fixed."""

import random
import re
import zlib
from collections.abc import Sequence
from datetime import datetime
from email.utils import format_datetime
from typing import NamedTuple

from spamd.demo.site import invented
from spamd.filter.envelope import Envelope
from spamd.labels import Label
from spamd.senders.authentication import Authentication, Policy, Result

_PARTS = ("roles", "names", "trades", "subjects")


class Invented(NamedTuple):
    raw: bytes
    envelope: Envelope
    time: datetime
    #: What its readers take it for.
    label: Label


class Inventor:
    def __init__(self) -> None:
        self.dice, self._samples = random.Random(18), invented("samples.toml") | invented("weeks.toml")
        self.users: list[str] = self._samples["users"]
        self._sentences = {
            label: [one for *_, body in self._samples[label] for one in re.split(r"(?<=[.?!]) ", body)]
            for label in Label
        }

    def any_mail(self, time: datetime, spam_share: float = 0.35) -> Invented:
        label = Label.SPAM if self.dice.random() < spam_share else Label.HAM
        is_stranger = self.dice.random() < 0.14
        sample = self._stranger(label) if is_stranger else self._regular(label)
        users = self.dice.sample(self.users, self.dice.choice((1, 1, 1, 2)))
        return self._compose(sample, users, time, label, is_proven=label is Label.HAM or is_stranger)

    def phish(self, user: str, time: datetime) -> Invented:
        """Each reader gets a copy of their own."""
        return self._compose(self._samples["phish"], [user], time, Label.SPAM, is_proven=True)

    def _regular(self, label: Label) -> Sequence[str]:
        sender, subject, body = self.dice.choice(self._samples[label])
        if label is Label.SPAM:  # Spammers change their domain.
            sender = sender.replace(".example", f"{self.dice.randrange(2, 99)}.example")
        return sender, subject, " ".join([body, *self.dice.sample(self._sentences[label], 3)])

    def _stranger(self, label: Label) -> Sequence[str]:
        role, name, trade, subject = (self.dice.choice(self._samples[one]) for one in _PARTS)
        spammy = self.dice.uniform(0.4, 1) if label is Label.SPAM else self.dice.uniform(0, 0.45)
        sides = self.dice.choices((Label.SPAM, Label.HAM), (spammy, 1 - spammy), k=8)
        body = " ".join(self.dice.choice(self._sentences[side]) for side in sides)
        return f"{role}@{name}-{trade}.example", subject, body

    def _compose(
        self, sample: Sequence[str], users: Sequence[str], time: datetime, label: Label, is_proven: bool
    ) -> Invented:
        sender, subject, body = sample
        domain, queue_id = sender.partition("@")[2], f"{self.dice.getrandbits(40):010X}"
        client = f"{'198.51.100' if is_proven else '203.0.113'}.{zlib.crc32(domain.encode()) % 250 + 1}"
        # The filter that the site used before is still in the path, and is wrong now and then.
        is_wrong = sample == self._samples["phish"] or self.dice.random() < 0.03
        other_says_spam = (label is Label.SPAM) != is_wrong
        lines = [
            f"X-Rspamd-Action: {'add header' if other_says_spam else 'no action'}",
            f"From: {sender}",
            f"To: {', '.join(users)}",
            f"Subject: {subject}",
            f"Date: {format_datetime(time)}",
            f"Message-ID: <{self.dice.getrandbits(64):x}@{domain}>",
            "",
            body,
            "",
        ]
        found = _passing(client, domain) if is_proven else self._failing(client, domain)
        envelope = Envelope(
            tuple(users), client, queue_id, helo=f"mail.{domain}", sender=sender, authentication=found
        )
        return Invented("\r\n".join(lines).encode(), envelope, time, label)

    def _failing(self, client: str, domain: str) -> Authentication:
        spf = self.dice.choice((Result.NONE, Result.NONE, Result.SOFTFAIL, Result.FAIL))
        dmarc = Result.FAIL if spf is Result.FAIL else Result.NONE
        name = self.dice.choice((Result.PASS, Result.NONE))
        return Authentication(
            client, spf, domain, Result.NONE, (), dmarc, domain, Policy.QUARANTINE, reverse_dns=name
        )


def _passing(client: str, domain: str) -> Authentication:
    passed = Result.PASS
    return Authentication(client, passed, domain, passed, (domain,), passed, domain, reverse_dns=passed)
