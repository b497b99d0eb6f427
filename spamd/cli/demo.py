"""`spamd demo`: see the filter, or its console, work on invented mail."""

import signal
from contextlib import closing, suppress

import click

from spamd import logs
from spamd.command import COMMAND
from spamd.mail.headers import STATUS

EXAMPLES = f"""\b
Examples:
  {COMMAND} demo
  {COMMAND} demo --web
"""


@click.command(epilog=EXAMPLES)
@click.option("--web", is_flag=True, help="Start the web console on a few weeks of invented mail.")
def demo(web: bool) -> None:
    """Start the filter, teach it sample mail, send mail through it, and correct a miss.

    It uses none of this machine's settings or data, and leaves nothing behind.
    """
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)  # So that all of these clean up.
    _show_console() if web else _show_tour()


def _show_tour() -> None:
    from spamd.demo.tour import tour

    with closing(tour()) as steps:
        for step in steps:
            if isinstance(step, str):
                click.secho(step, bold=True)
                continue
            reasons = [f'"{clue.text}" {clue.weight:+.2f}' for clue in step.reasons]
            click.echo(f'  "{step.subject}", from {step.sender}')
            click.secho(f"      {STATUS}: {step.status}", fg="red" if step.is_spam else "green")
            click.echo(f"      because of {', '.join(reasons)}")


def _show_console() -> None:
    from spamd.demo.console import console

    logs.configure("error")
    click.echo("Inventing four weeks of mail...")
    with suppress(KeyboardInterrupt), console() as (site, address, password):
        click.secho(f"\n  Address:  {address}\n  Password: {password}\n", bold=True)
        click.echo(
            'A phish came an hour ago. Search History for the subject "schedule before", and recall it.'
        )
        click.echo("Review has a held batch. Press Ctrl-C to stop.")
        site.wait()
    click.echo("\nStopped the filter, and removed its files.")
