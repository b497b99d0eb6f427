"""A site whose users' opinions go straight to the entry, each with the score that the test chooses."""

from datetime import UTC, datetime, timedelta
from random import Random
from string import ascii_lowercase

from msgspec.structs import replace

from spamd.admin import review
from spamd.filter.preferences import Preferences
from spamd.labels import Source
from spamd.learning import opinions
from spamd.learning.opinion import Opinion
from spamd.mail.headers import header
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.store import preferences, watching
from spamd.store.ledger import Ledger
from tests.samples import message
from tests.store.lessons import HAM, SPAM

#: Scores, by what the model thinks.
SURE_HAM, DOUBTFUL_HAM, UNSURE, DOUBTFUL_SPAM, SURE_SPAM = 0.01, 0.3, 0.7, 0.95, 0.999
ALICE, BOB, CAROL, DAVE = (f"{name}@a.example" for name in ("alice", "bob", "carol", "dave"))
OTHERS = [f"user{number}@{domain}.example" for domain in "bc" for number in range(6)]


def words(seed, count=40):
    choose = Random(seed).choices
    return " ".join("".join(choose(ascii_lowercase, k=6)) for _ in range(count))


def letter(name, copy=0, sender=None, head=""):
    """Copies of one name are near-duplicates. Other names have nothing in common."""
    body = f"{words(name)} {words(f'{name} {copy}', 1)} https://elsewhere.example/"
    raw = message(sender or f"from@{name}.example", words(name, 3), body, f"{name}-{copy}")
    return head.replace("\n", "\r\n").encode() + raw


def letters(prefix, count):
    return [letter(f"{prefix}{number}") for number in range(count)]


class Site:
    def __init__(self, database, users=(ALICE, BOB, CAROL, DAVE, *OTHERS)):
        self.database, self.ledger, self.now = database, Ledger(database), datetime.now(UTC)
        watching.claim(database, "test", {watching.Key(user, "imap"): watching.Health() for user in users})

    def say(self, user, label, score, *raws, source=Source.MOVE, delivery=None, records={}, **more):  # noqa: B006
        said = [
            Opinion(
                digest(raw), replace(parse(raw), delivery=delivery), label, source, score, header(raw), **more
            )
            for raw in raws
        ]
        self.now += timedelta(seconds=2)
        return opinions.consider(self.database, user, said, self.now, records)

    def report(self, user, score, *raws, **more):
        return self.say(user, SPAM, score, *raws, **more)

    def rescue(self, user, score, *raws, **more):
        return self.say(user, HAM, score, *raws, **more)

    def keep(self, user, *raws, **more):
        return self.say(user, HAM, SURE_HAM, *raws, source=Source.SAMPLE, **more)

    def lesson(self, raw):
        return next((one.label for one in self.ledger.lessons() if one.digest == digest(raw)), None)

    def taught(self, label):
        return self.ledger.counts()[label]

    def held(self):
        return [(one.user, one.reason, one.messages) for one in review.batches(self.database)]

    def verdict(self, raw, *recipients, delivery=None):
        mail = replace(parse(raw), delivery=delivery)
        preferred = Preferences(*preferences.load(self.database)).match(mail, recipients)
        return preferred and preferred.verdict
