"""The daemon's own parser, model and thresholds, as a `Classifier`.

It is seeded as the trainer is, so it scores exactly as a daemon that had the same lessons in the same order.
"""

from typing import NamedTuple

from msgspec.structs import replace

from spamd.config import Settings
from spamd.config.model import Kind
from spamd.evaluation.protocol import Prediction
from spamd.filter.envelope import Envelope
from spamd.filter.screening import Reading, decide, read, reading_of
from spamd.labels import Label, Source, Verdict
from spamd.mail import identity
from spamd.mail.parse import Mail
from spamd.model.learner import Learner
from spamd.store.ledger import seed


class Prepared(NamedTuple):
    reading: Reading
    seed: int


class Ours:
    def __init__(self, settings: Settings, kind: Kind | None = None) -> None:
        self.kind = kind or settings.model.kind
        self.settings = replace(settings, model=replace(settings.model, kind=self.kind))
        self.learner = Learner()

    def prepare(self, raw: bytes) -> Prepared:
        return Prepared(read(raw, self.settings), seed(identity.digest(raw)))

    def prepare_mail(self, mail: Mail, digest: bytes) -> Prepared:
        return Prepared(reading_of(mail), seed(digest))

    def classify(self, prepared: Prepared) -> Prediction:
        decision = decide(prepared.reading, Envelope(), self.learner.scorer, self.settings).decision
        return Prediction(
            decision.score, decision.verdict is Verdict.SPAM, decision.verdict is Verdict.UNSURE
        )

    def learn(self, prepared: Prepared, label: Label, source: Source = Source.POSTMASTER) -> None:
        if prepared.reading.mail.gtube:
            return
        if self.kind is Kind.CHI2:
            self.learner.count(prepared.reading.features, label is Label.SPAM, source)
        else:
            self.learner.learn(prepared.reading.features, label, source, prepared.seed)
