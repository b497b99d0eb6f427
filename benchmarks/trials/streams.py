"""Whole corpora, as `spamd evaluate online` and `spamd evaluate feedback` run them."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from benchmarks.trials.corpora import Figure, examples, labelled_mail, taught, tested
from spamd.config import Settings
from spamd.config.feedback import Feedback, Policy
from spamd.config.model import Kind
from spamd.evaluation import simulation
from spamd.evaluation.measures import summarise
from spamd.evaluation.ours import Ours
from spamd.evaluation.protocol import Scored
from spamd.labels import Label
from spamd.model.readiness import MIN_LESSONS

#: The most ham lost and spam missed, by policy and noise.
FEEDBACK_TARGETS = {
    (Policy.ALWAYS_TOE, 0): (0.004, 0.015),
    (Policy.ALWAYS_TOE, 0.024): (0.007, 0.025),
    (Policy.NOHAM_TOE, 0): (0.008, 0.015),
    (Policy.NOHAM_TOE, 0.024): (0.015, 0.025),
}


def online(corpora: Path) -> Iterator[Figure]:
    run = _online(corpora, "spamassassin", Kind.BLEND)
    yield Figure("spamassassin: 1-ROCA", summarise(run).roc_area_above, at_most=0.0003)
    yield Figure("spamassassin: spam missed at 1% ham lost", summarise(run).missed_at_1_percent)
    yield Figure("spamassassin: ham lost", summarise(run).ham_lost, at_most=0.003)
    yield Figure("spamassassin: spam missed once trained", summarise(_trained(run)).spam_missed, at_most=0.02)
    chi2 = summarise(_online(corpora, "spamassassin", Kind.CHI2))
    yield Figure("spamassassin, chi2: 1-ROCA", chi2.roc_area_above, at_most=0.00285)
    modern = summarise(_online(corpora, "modern-early", Kind.BLEND))
    yield Figure("modern-early: 1-ROCA", modern.roc_area_above, at_most=0.01)
    yield Figure("modern-early: spam missed at 1% ham lost", modern.missed_at_1_percent)
    lists = summarise(_online(corpora, "lists-early", Kind.BLEND))
    yield Figure("lists-early: 1-ROCA", lists.roc_area_above, at_most=0.00005)


def _online(corpora: Path, name: str, kind: Kind) -> list[Scored]:
    model = Ours(Settings(), kind)
    return list(simulation.online(model, examples(model, labelled_mail(corpora, name))))


def _trained(run: list[Scored]) -> list[Scored]:
    learned = Counter[Label]()
    for at, one in enumerate(run):
        if min(learned[label] for label in Label) >= MIN_LESSONS:
            return run[at:]
        learned[one.label] += 1
    return []


def feedback(corpora: Path, seeds: int = 5, least_noise: float = 0) -> Iterator[Figure]:
    mail = list(examples(Ours(Settings()), labelled_mail(corpora, "spamassassin")))
    for (policy, noise), (most_lost, most_missed) in FEEDBACK_TARGETS.items():
        if noise < least_noise:
            continue
        runs = []
        for seed in range(seeds):
            stream, wrong = simulation.shuffled(mail, seed), simulation.mistakes(len(mail), noise, seed)
            run = simulation.feedback(Ours(Settings()), stream, Feedback(policy=policy), 1500, wrong)
            runs.append(summarise(list(run)))
        what = f"{policy}, noise {noise}"
        yield Figure(f"{what}: ham lost", fmean(run.ham_lost for run in runs), at_most=most_lost)
        yield Figure(f"{what}: spam missed", fmean(run.spam_missed for run in runs), at_most=most_missed)


def strangers(corpora: Path) -> Iterator[Figure]:
    """Today's mail from senders that the lessons never showed."""
    lessons = labelled_mail(corpora, "spamassassin") + labelled_mail(corpora, "modern-early")
    ham, spam = labelled_mail(corpora, "modern-ham"), labelled_mail(corpora, "modern-spam")
    before = tested(taught(lessons), ham + spam)
    yield Figure("modern-ham lost, none of it learned", before.ham_lost)
    yield Figure("modern-spam missed, none of it learned", before.spam_missed)
    after = tested(taught(lessons + ham[:20] + spam[:20]), ham[20:] + spam[20:])
    yield Figure("modern-ham lost, the first 20 of each learned", after.ham_lost, at_most=0.003)
    yield Figure("modern-spam missed, the first 20 of each learned", after.spam_missed)
