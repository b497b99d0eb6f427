"""`spamd learn`: the postmaster's own lessons."""

from collections.abc import Iterator, Sequence

import click

from spamd.admin.learn import NAMES_KEPT, Report, saved_mail, teach
from spamd.cli.paths import ManyPaths
from spamd.cli.progress import progress
from spamd.cli.terminal import print_lines, printable
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.labels import Label
from spamd.learning.bulk import learning_meanwhile
from spamd.mail.mailboxes import EMPTY_MAILBOX
from spamd.model.readiness import shortfall
from spamd.store.database import Database
from spamd.store.ledger import Ledger, Outcome

EXAMPLES = f"""\b
Examples:
  {COMMAND} learn --spam junk.mbox --ham inbox.mbox archive.mbox.gz
  {COMMAND} learn --spam ~/Maildir/.Junk --ham ~/Maildir
  {COMMAND} learn --spam - < missed.eml
  {COMMAND} learn --index corpus/index
"""


@click.command(cls=ManyPaths, epilog=EXAMPLES, context_settings={"allow_extra_args": True})
@click.option("--spam", multiple=True, type=click.Path(), metavar="PATH...", help="Mail that is spam.")
@click.option("--ham", multiple=True, type=click.Path(), metavar="PATH...", help="Mail that is wanted.")
@click.option("--index", type=click.Path(), metavar="INDEX", help="A file of lines `spam|ham relative/path`.")
@click.pass_obj
def learn(settings: Settings, spam: Sequence[str], ham: Sequence[str], index: str | None) -> None:
    """Teach it spam and ham.

    A PATH is a message, a folder, an mbox (also compressed), a Maildir, or - for standard input. Learning the
    same mail again changes nothing, and the other label corrects it. These lessons outrank users' moves.
    """
    if click.get_current_context().args or not (spam or ham or index):
        raise click.UsageError("say what to learn: --spam PATH..., --ham PATH... or --index INDEX")
    if [*spam, *ham].count("-") > 1:
        raise click.UsageError("standard input (-) can be read only once")
    mail = saved_mail(spam, ham, index)
    with Database.open(settings) as database:
        click.echo(f"Learning into {printable(database.name)}")
        ledger, report = Ledger(database), Report()
        before = sum(ledger.counts().values())
        with learning_meanwhile(ledger, progress):
            try:
                teach(ledger, progress(mail, "Reading"), report)
            finally:  # What was taught before a failure stays taught.
                print_lines(_lines(report))
            if report.all_skipped():
                raise SpamdError("found no mail to learn")
        counts, missing = ledger.counts(), shortfall(ledger.received())
    if (dropped := before + report.outcomes[Outcome.LEARNED] - sum(counts.values())) > 0:
        click.echo(f"{dropped} older lessons went, by `store.max_lessons` and `store.keep_days`.")
    click.echo(f"The ledger holds {counts[Label.SPAM]} spam and {counts[Label.HAM]} ham.")
    if missing:
        click.echo(f"It needs {missing} before it gives verdicts.")
    if empty := report.names.get(EMPTY_MAILBOX):
        raise SpamdError(printable(f"{empty[0]} is empty: check the path. The other mail was learned."))


def _lines(report: Report) -> Iterator[str]:
    yield (
        f"{report.outcomes[Outcome.LEARNED]} learned, {report.outcomes[Outcome.KNOWN]} already known, "
        f"{report.outcomes[Outcome.RELABELLED]} relabelled, {report.skipped.total()} skipped"
    )
    for reason, count in report.skipped.most_common():
        yield f"  {count} skipped: {reason}"
        yield from (f"    {name}" for name in report.names[reason])
        if count > NAMES_KEPT:
            yield f"    and {count - NAMES_KEPT} more"
