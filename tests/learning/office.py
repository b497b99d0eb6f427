"""Users of a real Dovecot behind the real filter, whose model has learned part of the SpamAssassin corpus."""

from spamd.admin import review
from spamd.filter.envelope import Envelope
from spamd.filter.knowledge import Knowledge
from spamd.filter.preferences import Preferences
from spamd.filter.record import record_of
from spamd.filter.screening import screen
from spamd.labels import Verdict
from spamd.learning.follower import LedgerFollower
from spamd.mail.features import features
from spamd.mail.headers import stamp
from spamd.senders.authentication import Authentication
from spamd.store import preferences
from spamd.store.history import records
from spamd.store.history.database import History
from spamd.store.ledger import Ledger

CLIENT = "203.0.113.5"


class Office:
    """`filtered` mail passes the filter on its way in, and so has a verdict header and a history record."""

    def __init__(self, site, accounts, filtered):
        self.site, self.filtered, self.ledger = site, filtered, Ledger(site.database)
        self._model = LedgerFollower.exact(self.ledger)
        site.score = lambda mail: (
            self._model.learner.scorer.score(features(mail), site.settings.model.kind).value
        )
        self.users = [site.user() for _ in range(accounts)]
        self.alice, self.bob = self.users[:2]
        self.sync(self.alice, self.bob)

    def sync(self, *users):
        """A pass of the watcher, and then the trainer's and the publisher's work."""
        for user in users:
            user.sync()
        if self._model.mark.revision != self.ledger.head().revision:
            self._model = LedgerFollower.exact(self.ledger)
        list(self._model.catch_up())
        self._knowledge = Knowledge(preferences=Preferences(*preferences.load(self.site.database)))

    def receive(self, user, folder, messages):
        if self.filtered:
            screened = [(raw, self.screen(raw, user)) for raw in messages]
            written = [record_of(raw, _envelope(user), one, self.site.settings) for raw, one in screened]
            with History.open(self.site.settings) as history:
                records.write(history, written)
            messages = [stamp(raw, one.decision.headers()) for raw, one in screened]
        trace = (
            f"Received: from mx.example (mx.example [{CLIENT}]) by us for <{user.name}@example.org>; now\r\n"
        )
        user.fill(folder, [trace.encode() + raw for raw in messages])
        self.sync(user)

    def junk(self, user, messages):
        self.receive(user, "INBOX", messages)
        self.sync(user.move("INBOX", "Junk"))

    def rescue(self, user, messages):
        self.receive(user, "Junk", messages)
        self.sync(user.move("Junk", "INBOX"))

    def screen(self, raw, user):
        return screen(raw, _envelope(user), self._model.learner.scorer, self.site.settings, self._knowledge)

    def score(self, raw):
        return self.screen(raw, self.bob).score.value

    def junked(self, messages, user=None):
        return sum(self.screen(raw, user or self.bob).decision.verdict is Verdict.SPAM for raw in messages)

    def held(self):
        return [(one.user, one.reason) for one in review.batches(self.site.database)]


def _envelope(user):
    return Envelope((f"{user.name}@example.org",), CLIENT, authentication=Authentication(client=CLIENT))
