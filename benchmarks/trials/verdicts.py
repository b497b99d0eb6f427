"""Wrong verdicts at the default threshold on today's mail, from the same site and from strangers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.trials import editing
from benchmarks.trials.corpora import Figure, LabelledMail, examples, labelled_mail, only, taught, tested
from spamd.config import Settings
from spamd.config.feedback import Feedback
from spamd.evaluation import simulation
from spamd.evaluation.measures import summarise
from spamd.evaluation.ours import Ours
from spamd.labels import Label


def modern(corpora: Path, orders: int = 5) -> Iterator[Figure]:
    site, lists = labelled_mail(corpora, "modern-early"), labelled_mail(corpora, "lists-early")
    notices, traps, bounces = (labelled_mail(corpora, name) for name in ("notices", "traps", "bounces"))
    early, late, later_spam = site[:125], site[125:], only(Label.SPAM, site[125:])

    models = [taught(early)]
    yield _wrong("first 125 of modern-early: later ham lost", models, only(Label.HAM, late), 1)
    yield _wrong("first 125 of modern-early: later spam missed", models, later_spam, 8)

    model = Ours(Settings())
    drift = summarise(list(simulation.feedback(model, examples(model, site), Feedback(), len(site) // 3)))
    yield Figure("a third of modern-early, then users' moves: ham lost", drift.ham_lost, at_most=0.015)
    yield Figure("a third of modern-early, then users' moves: spam missed", drift.spam_missed, at_most=0.07)

    whole = [taught(site)]
    yield _wrong("modern-early: modern-ham lost", whole, labelled_mail(corpora, "modern-ham"), 300)

    mixed = [taught(simulation.shuffled(lists + site, seed)) for seed in range(orders)]
    for what, models, lost, missed in (
        ("modern-early", whole, 6, 100),
        ("with lists-early", mixed, 10, 40),
    ):
        yield _wrong(f"{what}: notices lost", models, notices, lost)
        yield _wrong(f"{what}: traps missed", models, traps, missed)
        yield _wrong(f"{what}: bounces lost", models, bounces, 15)

    for place, dress in (("returned by", editing.returned), ("written as", editing.as_report)):
        plain = tested(mixed[0], traps[::4]).spam_missed
        dressed = [LabelledMail(label, dress(raw)) for label, raw in traps[::4]]
        gain = tested(mixed[0], dressed).spam_missed - plain
        yield Figure(f"traps {place} a delivery report: more missed", gain, at_most=0.01)

    elsewhere = traps + labelled_mail(corpora, "modern-spam")
    models = [taught(simulation.shuffled(only(Label.HAM, early) + elsewhere, seed)) for seed in range(orders)]
    yield _wrong(
        "the site's ham, and spam from elsewhere: its later ham lost", models, only(Label.HAM, late), 1
    )
    yield _wrong("the site's ham, and spam from elsewhere: its later spam missed", models, later_spam, 15)


def _wrong(what: str, models: Sequence[Ours], mail: Sequence[LabelledMail], at_most: int) -> Figure:
    """The mean over the models. All of the mail is of one class."""
    found = [tested(model, mail) for model in models]
    share = fmean(one.ham_lost if one.ham else one.spam_missed for one in found)
    return Figure(f"{what} ({share * len(mail):.3g} of {len(mail)})", share, at_most / len(mail))
