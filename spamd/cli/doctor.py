"""`spamd doctor`: check the set-up."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

from spamd.cli import ORIGIN
from spamd.cli.terminal import printable
from spamd.command import COMMAND
from spamd.config.loading import Origin
from spamd.doctor.checks import examine
from spamd.doctor.findings import Finding, Level

EXAMPLES = f"""\b
Examples:
  sudo {COMMAND} doctor
  {COMMAND} --data ./data doctor --milter inet:127.0.0.1:8894
  sudo {COMMAND} doctor --postfix /etc/postfix-incoming
"""
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_COLOURS = {Level.OK: "green", Level.WARNING: "yellow", Level.FAILED: "red"}


@click.command(epilog=EXAMPLES)
@click.option("--milter", metavar="ADDR", help="The milter's address, if `serve` was given it as an option.")
@click.option(
    "--postfix", metavar="DIR", type=FOLDER, help="The folder of Postfix's main.cf, if it is not the default."
)
@click.option(
    "--sendmail", metavar="DIR", type=FOLDER, help="The folder of sendmail.cf, if it is not the default."
)
@click.pass_context
def doctor(context: click.Context, milter: str | None, postfix: Path | None, sendmail: Path | None) -> None:
    """Check the set-up, and say how to fix what is wrong.

    It checks the config, the store, the model, the sockets, the mail server's settings, DNS and each IMAP
    login, and puts two test messages to the milter. It delivers and teaches nothing. The status is 1 if a
    check fails.
    """
    root: Origin = context.meta[ORIGIN]
    settings = Origin(root.file, {**root.options, "listen.milter": milter}).load()
    context.exit(0 if show_findings(examine(settings, root.file, postfix, sendmail)) else 1)


def show_findings(findings: Iterable[tuple[str, Finding]]) -> bool:
    """Returns whether no check failed."""
    levels = Counter[Level]()
    for topic, (level, text, fix) in findings:
        levels[level] += 1
        click.echo(f"{click.style(f'{level:8}', fg=_COLOURS[level])} {topic:8} {printable(text)}")
        if fix:
            click.echo(f"{'':17} Fix: {printable(fix)}")
    click.echo(f"\nChecks failed: {levels[Level.FAILED]}. Warnings: {levels[Level.WARNING]}.")
    return not levels[Level.FAILED]
