"""The commands that question a site's ledger: `spamd lessons suspects` and `spamd calibrate`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.trials.corpora import Figure, LabelledMail, labelled_mail, scored, split, taught
from spamd.config import Settings
from spamd.evaluation import calibration, simulation
from spamd.evaluation.measures import scores_of
from spamd.evaluation.suspects import find
from spamd.labels import Label, Source
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.store.database import Database
from spamd.store.ledger import Ledger, Lesson, Vote


def suspects(corpora: Path, seeds: int = 3) -> Iterator[Figure]:
    """2% of the labels are flipped."""
    mail = labelled_mail(corpora, "spamassassin")
    for seed in range(seeds):
        wrong = simulation.mistakes(len(mail), 0.02, seed)
        lessons = _ledger(
            LabelledMail(simulation.OPPOSITE[label] if at in wrong else label, raw)
            for at, (label, raw) in enumerate(mail)
        )
        listed = {one.lesson.digest for one in find(lessons, _unwatched)}
        found = len(listed & {digest(mail[at].raw) for at in wrong})
        yield Figure(f"seed {seed}: flips that are listed", found / len(wrong), at_least=0.9)
        yield Figure(f"seed {seed}: listed lessons that are flips", found / len(listed), at_least=0.8)


def calibrate(corpora: Path) -> Iterator[Figure]:
    """The threshold proposed from 3,000 lessons, tried on the rest of the corpus."""
    lessons, unseen = split(labelled_mail(corpora, "spamassassin"), 3000)
    run, ledger = scored(taught(lessons), unseen), _ledger(lessons)
    for asked in (0.01, 0.001):
        proposed = calibration.calibrate(ledger, Settings(), asked, _unwatched).proposed
        real = calibration.outcome(proposed.threshold, scores_of(run, Label.HAM), scores_of(run, Label.SPAM))
        what = f"asked for {asked:.1%}, proposed {proposed.threshold}"
        yield Figure(f"{what}: ham lost", real.ham_lost.share, at_most=proposed.ham_lost.high)
        yield Figure(f"{what}: spam missed", real.spam_missed.share, at_most=proposed.spam_missed.high)


def _ledger(mail: Iterable[LabelledMail]) -> list[Lesson]:
    with TemporaryDirectory() as data, Database.open(Settings(data=Path(data))) as database:
        ledger = Ledger(database)
        ledger.teach([Vote(digest(raw), parse(raw), label, Source.POSTMASTER, "") for label, raw in mail])
        return list(ledger.lessons())


def _unwatched(items: Iterable, *_: object) -> Iterable:
    return items
