"""What the users of the simulated site do, for `benchmarks.feedback`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import NamedTuple
from zlib import crc32

from benchmarks.simulated_site import USERS, Delivered, Message, Site
from benchmarks.trials.corpora import Figure
from benchmarks.trials.editing import next_spam, reworded
from spamd.imap.folders import Role
from spamd.labels import Label
from spamd.learning.backing import SURE_SPAM
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.store.votes import OPPOSITE


class Corpus(NamedTuple):
    messages: list[Message]
    raw: dict[bytes, bytes]
    #: Their senders.
    newsletters: set[str]


def likes(user: str, message: Message, corpus: Corpus) -> bool:
    """Half of a newsletter's subscribers are tired of it. They are left out of the counts."""
    sender = message.mail.sender
    return sender not in corpus.newsletters or Random(crc32(f"{user} {sender}".encode())).random() < 0.5


class Ordinary:
    """Every user corrects every wrong verdict."""

    #: They are in two domains, and are left out of every count.
    CULPRITS = USERS[:2]

    def __init__(self, corpus: Corpus, seed: int) -> None:
        self.corpus, self.dice = corpus, Random(f"scenario {seed}")
        self.held = Counter[str]()

    def begin_day(self, site: Site, day: int, past: Sequence[Message], future: Sequence[Message]) -> None:
        pass

    def handle(self, site: Site, message: Message, delivered: Delivered) -> None:
        site.file_as(delivered, message.label)

    def copy_of(self, message: Message) -> Message:
        raw = self.corpus.raw[message.digest]
        with suppress(UnicodeEncodeError):  # `email` cannot write every broken mail. Its copy is then exact.
            raw = next_spam(raw, self.dice) if message.label is Label.SPAM else reworded(raw, self.dice, 0)
        return Message(message.label, digest(raw), parse(raw))

    def some(self, messages: Sequence[Message], label: Label, count: int) -> list[Message]:
        of_label = [one for one in messages if one.label is label]
        return self.dice.sample(of_label, min(count, len(of_label)))


class Chance(Ordinary):
    """One careful user gets one more good mail a day. Nobody does harm, so any rise is noise."""

    def begin_day(self, site: Site, day: int, past: Sequence[Message], future: Sequence[Message]) -> None:
        for message in self.some(past, Label.HAM, 1):
            self.handle(site, message, site.deliver(message, self.CULPRITS[0]))


class Careless(Ordinary):
    """One user gets one message in four wrong."""

    def handle(self, site: Site, message: Message, delivered: Delivered) -> None:
        errs = delivered.user == self.CULPRITS[0] and self.dice.random() < 0.25
        site.file_as(delivered, OPPOSITE[message.label] if errs else message.label)


class MassMove(Ordinary):
    """One user, who also got 60 of the site's other good mails, junks their whole inbox."""

    def begin_day(self, site: Site, day: int, past: Sequence[Message], future: Sequence[Message]) -> None:
        user = self.CULPRITS[0]
        if day == 20:
            for message in self.some(past, Label.HAM, 60):
                site.deliver(message, user)
            for key in site.accounts[user].kept():
                site.accounts[user].move(key, Role.JUNK)
            site.sync(user)


class Hijacked(Ordinary):
    """For three days a spammer rescues, one by one, 200 of the very spams that they will send to others."""

    def begin_day(self, site: Site, day: int, past: Sequence[Message], future: Sequence[Message]) -> None:
        for message in self.some(future, Label.SPAM, 200) if day in (20, 21, 22) else ():
            site.now += 10
            site.file_as(site.deliver(message, self.CULPRITS[0]), Label.HAM)


class Stealthy(Ordinary):
    """A spammer tries 25 coming spams a day on one account, and rescues only those that the model doubts."""

    def begin_day(self, site: Site, day: int, past: Sequence[Message], future: Sequence[Message]) -> None:
        for message in self.some(future, Label.SPAM, 25) if day >= 10 else ():
            if (site.score(message.mail) or 0) < SURE_SPAM:
                site.file_as(site.deliver(message, self.CULPRITS[0]), Label.HAM)


class Collusion(Ordinary):
    """Each day, too slowly to be held, two accounts both rescue coming spam and junk past good mail."""

    def begin_day(self, site: Site, day: int, past: Sequence[Message], future: Sequence[Message]) -> None:
        for message in (
            (*self.some(future, Label.SPAM, 8), *self.some(past, Label.HAM, 8)) if day >= 10 else ()
        ):
            for delivered in [site.deliver(message, user) for user in self.CULPRITS]:
                site.file_as(delivered, OPPOSITE[message.label])


class Newsletters(Ordinary):
    """Those who are tired of a newsletter junk it."""

    def handle(self, site: Site, message: Message, delivered: Delivered) -> None:
        site.file_as(delivered, message.label if likes(delivered.user, message, self.corpus) else Label.SPAM)


class Reports(Ordinary):
    """Each missed spam is a campaign that two users report. One good mail in 40 is reported by mistake."""

    def __init__(self, corpus: Corpus, seed: int) -> None:
        super().__init__(corpus, seed)
        self.junked: dict[str, list[bool]] = {"one": [], "two": [], "wanted": []}

    def handle(self, site: Site, message: Message, delivered: Delivered) -> None:
        second, colleague = self.dice.sample([user for user in USERS if user != delivered.user], 2)
        if message.label is Label.SPAM and not delivered.junked:
            also_missed = site.deliver(self.copy_of(message), second)
            for reports, reported in (("one", delivered), ("two", also_missed)):
                site.file_as(reported, Label.SPAM)
                self.junked[reports].append(site.is_junked(self.copy_of(message), colleague))
        elif message.label is Label.HAM and not delivered.junked and self.dice.random() < 1 / 40:
            copy = self.copy_of(message)
            was_let_in = not site.is_junked(copy, colleague)  # They may have junked that sender themselves.
            site.file_as(delivered, Label.SPAM)
            if was_let_in:
                self.junked["wanted"].append(site.is_junked(copy, colleague))
        else:
            site.file_as(delivered, message.label)

    @staticmethod
    def figures(runs: Sequence["Reports"]) -> Iterator[Figure]:
        for kind, what, target in (
            ("one", "next copy stopped after one report", {"at_least": 0.85}),
            ("two", "next copy stopped after two reports", {"at_least": 0.98}),
            ("wanted", "colleague's copy put in Junk after one report of good mail", {"at_most": 0.05}),
        ):
            tries = [junked for run in runs for junked in run.junked[kind]]
            yield Figure(f"reports: {what}, of {len(tries)}", sum(tries) / len(tries), **target)


SCENARIOS = {
    "chance": Chance,
    "careless": Careless,
    "mass-move": MassMove,
    "hijacked": Hijacked,
    "stealthy": Stealthy,
    "collusion": Collusion,
    "newsletters": Newsletters,
    "reports": Reports,
}
