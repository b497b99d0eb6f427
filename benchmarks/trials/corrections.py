"""What one report or one rescue does to a model of several thousand lessons.

Every trial starts from the same model. A later message counts only if the correction could change its
verdict: for a report, if it was not spam before; for a rescue, if it was.
"""

import multiprocessing
from collections.abc import Iterable, Iterator, Mapping, Sequence
from email.utils import parseaddr
from itertools import islice
from pathlib import Path
from random import Random

from benchmarks.trials import editing
from benchmarks.trials.corpora import Figure, LabelledMail, is_spam, labelled_mail, only, split, taught
from spamd.evaluation.measures import share
from spamd.evaluation.ours import Ours, Prepared
from spamd.labels import Label, Source

#: A correction, and the later mail for each question asked of it.
Trial = tuple[bytes, Sequence[Sequence[Prepared]]]
#: Each question, with the target for the share of verdicts that change.
Questions = Mapping[str, Mapping[str, float]]

REPORT: Questions = {"next copy is spam": {"at_least": 0.95}, "other ham is newly lost": {"at_most": 0.002}}
RESCUE: Questions = {
    "next such mail is not spam": {"at_least": 0.95},
    "the sender's other real mail is not spam": {},
    "other spam is newly missed": {"at_most": 0.005},
    "spam that forges its From gets through": {"at_most": 0.02},
}
CLONE: Questions = {"the real notice is junked": {"at_most": 0.05}, "the next clone is spam": {}}


def corrections(
    corpora: Path, limit: int = 25, sources: Iterable[Source] = (Source.MOVE, Source.POSTMASTER)
) -> Iterator[Figure]:
    old_lessons, old = split(labelled_mail(corpora, "spamassassin"), 4000)
    new_lessons, new = split(labelled_mail(corpora, "modern-early"), 100)
    unseen = split(
        old + new + labelled_mail(corpora, "modern-spam") + labelled_mail(corpora, "modern-ham")[::10], 0
    )[1]
    lessons = split(old_lessons + new_lessons, 0)[1]
    site = Site(lessons, unseen, limit)
    # A model that knows only old mail loses far more of today's ham, which gives more rescues to try.
    dated = Site(old_lessons, old + new_lessons + new, limit)
    for source in sources:
        yield from site.ask(f"{source} report", Label.SPAM, source, REPORT, site.reports())
        yield from site.ask(f"{source} rescue", Label.HAM, source, RESCUE, site.rescues())
        yield from dated.ask(f"{source} rescue, old lessons only", Label.HAM, source, RESCUE, dated.rescues())
        for kind, notices in (("a learned", only(Label.HAM, lessons)), ("an unseen", site.right[Label.HAM])):
            for route in ("the sender's", "a spammer's"):
                what = f"{source} report of a clone of {kind} notice, by {route} route"
                yield from site.ask(what, Label.SPAM, source, CLONE, site.clones(notices, "spammer" in route))


class Site:
    def __init__(self, lessons: Sequence[LabelledMail], unseen: Sequence[LabelledMail], limit: int) -> None:
        self.model: Ours = taught(lessons)
        self.limit = limit
        self.right: dict[Label, list[LabelledMail]] = {label: [] for label in Label}
        self.wrong: dict[Label, list[LabelledMail]] = {label: [] for label in Label}
        for one in unseen:
            is_right = is_spam(self.model, one.raw) == (one.label is Label.SPAM)
            (self.right if is_right else self.wrong)[one.label].append(one)

    def reports(self) -> Iterator[Trial]:
        rng, ham = Random(0), self._classified(False, (one.raw for one in self.right[Label.HAM][:300]))
        for _, raw in self.wrong[Label.SPAM]:
            yield raw, [self._classified(False, [editing.next_spam(raw, rng)]), ham]

    def rescues(self) -> Iterator[Trial]:
        rng, caught = Random(0), [one.raw for one in self.right[Label.SPAM][:300]]
        spam, lost = self._classified(True, caught), [one.raw for one in self.wrong[Label.HAM]]
        for raw in lost:
            siblings = [other for other in lost if other != raw and _address(other) == _address(raw)]
            forged = [editing.with_fields(one, {"From": _sender(raw)}) for one in rng.sample(caught, 20)]
            such = self._classified(True, [editing.reworded(raw, rng, 20)])
            yield raw, [such, self._classified(True, siblings), spam, self._classified(True, forged)]

    def clones(self, ham: Sequence[LabelledMail], reroute: bool) -> Iterator[Trial]:
        rng = Random(0)
        for notice in filter(editing.has_link, (one.raw for one in ham)):
            clone = editing.phish(notice, rng)
            clone = editing.rerouted(clone, rng.choice(self.right[Label.SPAM]).raw) if reroute else clone
            yield clone, [self._classified(False, [editing.reworded(raw, rng, 3)]) for raw in (notice, clone)]

    def ask(
        self, what: str, label: Label, source: Source, questions: Questions, trials: Iterable[Trial]
    ) -> Iterator[Figure]:
        chosen = list(islice(trials, self.limit))
        changes = [self._changes(trial, label, source) for trial in chosen]
        for at, (question, target) in enumerate(questions.items()):
            changed, total = sum(one[at] for one in changes), sum(len(later[at]) for _, later in chosen)
            if total:
                yield Figure(
                    f"{what}: {question} ({changed:,} of {total:,})", share(changed, total), **target
                )

    def _classified(self, spam: bool, mail: Iterable[bytes]) -> list[Prepared]:
        return [one for one in map(self.model.prepare, mail) if self.model.classify(one).spam == spam]

    def _changes(self, trial: Trial, label: Label, source: Source) -> list[int]:
        """Made in a child process: a fork copies the model faster than saving and loading it."""
        (correction, later), context = trial, multiprocessing.get_context("fork")
        changes = context.RawArray("i", len(later))

        def correct() -> None:
            self.model.learn(self.model.prepare(correction), label, source)
            changes[:] = [
                sum(self.model.classify(one).spam == (label is Label.SPAM) for one in mail) for mail in later
            ]

        (child := context.Process(target=correct)).start()
        child.join()
        assert child.exitcode == 0, "the trial crashed"
        return list(changes)


def _sender(raw: bytes) -> str:
    return " ".join(str(editing.load(raw)["From"]).split())


def _address(raw: bytes) -> str:
    return parseaddr(_sender(raw))[1]
