"""The options by which every experiment is given its mail, and the reading of that mail."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spamd.cli import owner
from spamd.cli.progress import progress
from spamd.cli.terminal import printable
from spamd.config import Settings
from spamd.labels import Label

if TYPE_CHECKING:
    from spamd.lab.experiments.corpus import Item
    from spamd.lab.experiments.trials import Lab

#: Bounds the memory (about 60 KB a message, and the message itself) and the time.
LIMIT = 10_000

OPTIONS = (
    click.argument("indexes", metavar="[INDEX]...", nargs=-1, type=click.Path(path_type=Path)),
    click.option("--spam", multiple=True, type=click.Path(), metavar="PATH...", help="Mail that is spam."),
    click.option("--ham", multiple=True, type=click.Path(), metavar="PATH...", help="Mail that is wanted."),
    click.option(
        "--mailbox",
        "mailboxes",
        multiple=True,
        nargs=2,
        type=click.Path(),
        metavar="SPAM HAM",
        help="One user's spam and ham. Repeat it for each user.",
    ),
    click.option("--ledger", is_flag=True, help="The site's own lessons."),
    click.option(
        "--limit",
        metavar="N",
        type=click.IntRange(1),
        default=LIMIT,
        show_default=True,
        help="Of more messages than this, take a random sample.",
    ),
    click.option("--seed", metavar="S", type=click.IntRange(0), default=0, help="For every random choice."),
)


@dataclass(frozen=True)
class Sources:
    indexes: tuple[Path, ...]
    spam: tuple[str, ...]
    ham: tuple[str, ...]
    mailboxes: tuple[tuple[str, str], ...]
    ledger: bool
    limit: int
    seed: int

    def open(self, settings: Settings) -> tuple["Lab", str]:
        """The lab with this mail in it, and a sentence that describes the mail."""
        from spamd.lab.experiments.corpus import collect
        from spamd.lab.experiments.trials import Lab

        if not (self.indexes or self.spam or self.ham or self.mailboxes or self.ledger):
            raise click.UsageError("say which mail: an INDEX, --spam PATH... --ham PATH..., or --ledger")
        skipped = Counter[str]()
        try:
            items, distinct = collect(
                progress(self._items(settings, skipped), "Reading"), self.limit, self.seed
            )
        finally:
            for reason, count in skipped.most_common():
                click.echo(printable(f"{count} skipped: {reason}"), err=True)
        owner.resume()
        counts = Counter(item.label for item in items)
        about = f"{counts[Label.HAM]:,} ham and {counts[Label.SPAM]:,} spam"
        about += f", sampled from {distinct:,} (see --limit)," * (distinct > len(items))
        names = [*map(str, self.indexes), *self.ham, *self.spam, *(p for box in self.mailboxes for p in box)]
        names = names if len(names) < 5 else [f"{len(names):,} paths"]
        about += f" from {', '.join(names + ['the ledger'] * self.ledger)}. Seed {self.seed}."
        about += " The ledger keeps excerpts, which handicaps crm114 and SpamAssassin." * self.ledger
        return Lab(items, settings, progress), printable(about)

    def _items(self, settings: Settings, skipped: Counter[str]) -> Iterator["Item"]:
        from spamd.lab.experiments import corpus

        def read(path: str, label: Label) -> Iterator["Item"]:
            return corpus.from_mailbox(path, label, lambda found: skipped.update([found.reason]))

        def named(items: Iterator["Item"], name: object) -> Iterator["Item"]:
            return (item._replace(mailbox=str(name)) for item in items)

        # Ham comes first, so that it wins where a message is given as both.
        for label, paths, side in ((Label.HAM, self.ham, 1), (Label.SPAM, self.spam, 0)):
            for path in paths:
                yield from read(path, label)
            for box in self.mailboxes:
                yield from named(read(box[side], label), box[1])
        for index in self.indexes:
            items = corpus.from_index(index)
            yield from named(items, index) if len(self.indexes) + len(self.mailboxes) > 1 else items
        if self.ledger:
            yield from corpus.from_ledger(settings)


def takes_mail(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command these options, and calls it with the settings and the `Sources`."""

    @wraps(command)
    def gather(**options: Any) -> None:
        from spamd.lab.classifiers.registry import lab_extra

        sources = Sources(**{name: options.pop(name) for name in Sources.__annotations__})
        with lab_extra():
            command(click.get_current_context().obj, sources, **options)

    for option in reversed(OPTIONS):
        gather = option(gather)
    return gather
