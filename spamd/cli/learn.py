"""`spamd learn`: the postmaster's own lessons."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat, zip_longest

import click

from spamd.cli.paths import ManyPaths
from spamd.cli.progress import progress
from spamd.cli.terminal import printable
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.labels import Label, Source
from spamd.learning.alongside import learning_alongside
from spamd.learning.courtesy import giving_way
from spamd.learning.readiness import shortfall
from spamd.mail import mailboxes
from spamd.mail.identity import digest
from spamd.mail.mailboxes import Message, Skipped
from spamd.mail.parse import parse
from spamd.store.database import Database
from spamd.store.election import BATCH
from spamd.store.ledger import Ledger, Outcome, Vote
from spamd.store.votes import POSTMASTER

EXAMPLES = """\b
Examples:
  spamd learn --spam junk.mbox --ham inbox.mbox archive.mbox.gz
  spamd learn --spam ~/Maildir/.Junk --ham ~/Maildir
  spamd learn --spam - < missed.eml
  spamd learn --index corpus/index
"""
NAMES_SHOWN = 10

Labelled = tuple[Label, Message | Skipped]


class _Report:
    def __init__(self) -> None:
        self.outcomes = Counter[Outcome]()
        self._skipped = Counter[str]()
        self._names: dict[str, list[str]] = defaultdict(list)

    def note(self, name: str, outcome: Outcome) -> None:
        self.outcomes[outcome] += 1
        if outcome not in (Outcome.LEARNED, Outcome.KNOWN, Outcome.RELABELLED):
            self.skip(name, outcome)

    def skip(self, name: str, reason: str) -> None:
        self._skipped[reason] += 1
        if self._skipped[reason] <= NAMES_SHOWN:
            self._names[reason].append(name)

    def all_skipped(self) -> bool:
        return bool(self._skipped) and not self.outcomes

    def lines(self) -> Iterator[str]:
        yield (
            f"{self.outcomes[Outcome.LEARNED]} learned, {self.outcomes[Outcome.KNOWN]} already known, "
            f"{self.outcomes[Outcome.RELABELLED]} relabelled, {self._skipped.total()} skipped"
        )
        for reason, count in self._skipped.most_common():
            yield f"  {count} skipped: {reason}"
            yield from (f"    {name}" for name in self._names[reason])
            if count > NAMES_SHOWN:
                yield f"    and {count - NAMES_SHOWN} more"


@click.command(cls=ManyPaths, epilog=EXAMPLES, context_settings={"allow_extra_args": True})
@click.option("--spam", multiple=True, type=click.Path(), metavar="PATH...", help="Mail that is spam.")
@click.option("--ham", multiple=True, type=click.Path(), metavar="PATH...", help="Mail that is wanted.")
@click.option("--index", type=click.Path(), metavar="INDEX", help="A file of lines `spam|ham relative/path`.")
@click.pass_obj
def learn(settings: Settings, spam: Sequence[str], ham: Sequence[str], index: str | None) -> None:
    """Teach it spam and ham.

    A PATH is a message, a folder, an mbox (also gzipped), a Maildir, or - for standard input. Learning the
    same mail again changes nothing, and the other label corrects it. These lessons outrank users' moves.
    """
    if click.get_current_context().args or not (spam or ham or index):
        raise click.UsageError("say what to learn: --spam PATH..., --ham PATH... or --index INDEX")
    if [*spam, *ham].count("-") > 1:
        raise click.UsageError("standard input (-) can be read only once")
    mail = chain(_indexed(index), _in_turn(_read(spam, Label.SPAM), _read(ham, Label.HAM)))
    with Database.open(settings) as database:
        click.echo(f"Learning into {printable(database.name)}")
        ledger, report = Ledger(database), _Report()
        before = sum(ledger.counts().values())
        with learning_alongside(ledger, progress):
            try:
                _teach(ledger, _votes(progress(mail, "Reading"), settings, report), report)
            finally:  # What was taught before a failure stays taught.
                click.echo("\n".join(map(printable, report.lines())))
            if report.all_skipped():
                raise SpamdError("found no mail to learn")
        counts = ledger.counts()
    if (dropped := before + report.outcomes[Outcome.LEARNED] - sum(counts.values())) > 0:
        click.echo(f"{dropped} older lessons went, by `store.max_lessons` and `store.keep_days`.")
    click.echo(f"The ledger holds {counts[Label.SPAM]} spam and {counts[Label.HAM]} ham.")
    if missing := shortfall(counts):
        click.echo(f"It needs {missing} before it gives verdicts.")


def _indexed(index: str | None) -> Iterator[Labelled]:
    entries = mailboxes.read_index(index) if index else []
    return ((label, mailboxes.read_one(path, label)) for label, _, path in entries)


def _read(paths: Sequence[str], label: Label) -> Iterator[Labelled]:
    # A list, so that a mistyped path is found before anything is taught.
    return zip(repeat(label), chain.from_iterable([mailboxes.read(path, label) for path in paths]))


def _in_turn(*streams: Iterator[Labelled]) -> Iterator[Labelled]:
    """The model learns as it goes, and learns better from a mixture than from one class after the other."""
    return filter(None, chain.from_iterable(zip_longest(*streams)))


def _votes(mail: Iterable[Labelled], settings: Settings, report: _Report) -> Iterator[tuple[str, Vote]]:
    hams = set()
    for label, message in giving_way(mail):
        if isinstance(message, Skipped):
            report.skip(*message)
            continue
        identity = digest(message.raw)
        if label is Label.HAM:
            hams.add(identity)
        elif identity in hams:
            report.skip(message.name, "given as ham too, and ham wins ties")
            continue
        parsed = parse(message.raw, settings.site.authserv_ids)
        yield message.name, Vote(identity, parsed, label, Source.POSTMASTER, POSTMASTER)


def _teach(ledger: Ledger, votes: Iterator[tuple[str, Vote]], report: _Report) -> None:
    while batch := list(islice(votes, BATCH)):
        names, cast = zip(*batch, strict=True)
        for name, outcome in zip(names, ledger.teach(cast), strict=True):
            report.note(name, outcome)
