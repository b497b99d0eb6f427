"""The daemon's own parser, model and thresholds, as a `Classifier`.

It is seeded as the trainer is, so it scores exactly as a daemon that had the same lessons in the same order.
"""

from typing import NamedTuple

from spamd.config import Settings
from spamd.config.model import Kind
from spamd.lab.protocol import Judgement
from spamd.labels import Category, Label, Source
from spamd.mail import identity
from spamd.mail.features import Features, features
from spamd.mail.parse import Mail, parse
from spamd.model.learner import Learner
from spamd.model.verdict import categorise
from spamd.store.ledger import seed


class Prepared(NamedTuple):
    features: Features
    seed: int
    #: Always spam, and never learned.
    gtube: bool


class Ours:
    def __init__(self, settings: Settings, kind: Kind | None = None) -> None:
        self.settings, self.kind = settings, kind or settings.model.kind
        self.learner = Learner()

    def prepare(self, raw: bytes) -> Prepared:
        return self.prepare_mail(parse(raw, self.settings.site.authserv_ids), identity.digest(raw))

    def prepare_mail(self, mail: Mail, digest: bytes) -> Prepared:
        return Prepared(features(mail), seed(digest), mail.gtube)

    def judge(self, prepared: Prepared) -> Judgement:
        if prepared.gtube:
            return Judgement(1.0, True)
        score = self.learner.scorer.score(prepared.features, self.kind)
        category = categorise(score, self.settings.thresholds)
        return Judgement(score.value, category is Category.SPAM, category is Category.UNSURE)

    def learn(self, prepared: Prepared, label: Label, source: Source = Source.POSTMASTER) -> None:
        if prepared.gtube:
            return
        if self.kind is Kind.CHI2:
            self.learner.count(prepared.features, label is Label.SPAM, source)
        else:
            self.learner.learn(prepared.features, label, source, prepared.seed)
