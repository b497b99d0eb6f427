"""`spamd setup`: a few questions, the config, the mail servers' changes, and then `doctor`."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click

from spamd import logs
from spamd.cli import ORIGIN, owner
from spamd.cli.doctor import FOLDER, show_findings
from spamd.cli.setup_questions import DEFAULT_WEB, Questions, answers_to, console_password
from spamd.cli.terminal import printable
from spamd.command import COMMAND
from spamd.config import SERVICE_CONFIG, Settings
from spamd.config.loading import Origin
from spamd.config.section import Address
from spamd.config.site import PersonName
from spamd.config.typed import Domain
from spamd.doctor.checks import examine
from spamd.errors import SpamdError
from spamd.setup import config, dovecot, postfix, sendmail, users
from spamd.setup.changes import Changes, run
from spamd.web import password as web_password

EXAMPLES = f"""\b
Examples:
  sudo {COMMAND} setup
  sudo {COMMAND} setup --yes --trial --apply    # beside another filter
  sudo {COMMAND} setup --yes --no-trial --apply --domain example.org --protected-name "First Last"
"""


@click.command(epilog=EXAMPLES)
@click.option(
    "--domain",
    "domains",
    multiple=True,
    type=Domain,
    metavar="DOMAIN",
    help="A domain of the site. Default: the mail server's.",
)
@click.option(
    "--protected-name",
    "names",
    multiple=True,
    type=PersonName,
    metavar="NAME",
    help="A person whom fraud may imitate.",
)
@click.option(
    "--trial/--no-trial",
    default=None,
    help="Only score and record, and change no mail. Default: on beside another filter.",
)
@click.option(
    "--watch/--no-watch", default=None, help="Learn from the mailboxes of Dovecot's users. Default: on."
)
@click.option("--web", type=Address, metavar="ADDR", help=f"The console's address. Default: {DEFAULT_WEB}.")
@click.option("--no-web", is_flag=True, help="Turn the console off.")
@click.option("--password-stdin", is_flag=True, help="Read the console's password from standard input.")
@click.option(
    "--apply/--no-apply", default=None, help="Change the mail servers' settings. Default: ask, or only show."
)
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and take the defaults.")
@click.option("--users-only", is_flag=True, help="Only bring the list of watched users up to date.")
@click.option("--postfix", metavar="DIR", type=FOLDER, help="The folder of Postfix's main.cf.")
@click.option("--sendmail", metavar="DIR", type=FOLDER, help="The folder of sendmail.mc.")
@click.option("--dovecot", metavar="DIR", type=FOLDER, help="The folder of dovecot.conf.")
@click.pass_context
def setup(context: click.Context, /, **options: Any) -> None:
    """Write the config, connect the mail servers, and check the result.

    It keeps a copy of each file that it changes, and is safe to run again. The mail servers' settings change
    only if you agree, or give --apply.
    """
    root: Origin = context.meta[ORIGIN]
    file = _config_file(root)
    if options["users_only"]:
        if users.refresh(file, dovecot.find(options["dovecot"])):
            click.echo(f"Dovecot's users have changed, so {users.FILE_NAME} was written again.")
        return
    settings = Origin(file if file.exists() else None, root.options).load()
    logs.configure("warning")
    ask = Questions(sys.stdin.isatty() and not (options["yes"] or options["password_stdin"]))
    its_postfix, its_dovecot = postfix.find(options["postfix"]), dovecot.find(options["dovecot"])
    its_sendmail = None if its_postfix and not options["sendmail"] else sendmail.find(options["sendmail"])
    answers = answers_to(ask, options, settings, its_sendmail or its_postfix, its_dovecot)
    password = console_password(ask, options["password_stdin"], settings) if answers.web else None

    ours, master_password = config.changes(file, settings, answers, its_dovecot)
    changed = _apply(ours)
    settings = Origin(file, root.options).load()
    offer = partial(_offer, ask=ask, apply=options["apply"])
    if its_dovecot:
        offer(its_dovecot.changes(master_password, not answers.trial, its_postfix))
    for changes in _mta_changes(settings, its_postfix, its_sendmail, its_dovecot):
        offer(changes)
    is_filed = its_dovecot and its_dovecot.files_spam() and its_postfix and its_postfix.hands_to_dovecot()
    if is_filed and (filed := config.spam_is_filed(file)).pending:
        filed.notes.append("Dovecot files spam in Junk, so `feedback.spam_is_filed` is now set.")
        changed = _apply(filed)
        settings = Origin(file, root.options).load()

    if password:
        owner.act_as(settings.data)
        web_password.set_password(settings, password)
        owner.resume()
    # Last, so that its first login finds Dovecot's master user.
    if changed and (restart := config.restart_command(file)):
        run(restart)

    owner.act_as(settings.data)
    click.echo("\nChecking the result, as `doctor` does:")
    show_findings(examine(settings, file, options["postfix"], options["sendmail"], is_new=True))
    if answers.web and not answers.web.path:
        click.echo(
            f"The console is at {settings.web.url or f'http://{answers.web.local_host}:{answers.web.port}/'}"
        )
    if answers.trial:
        click.echo("This is a trial, so no mail is marked. To switch, run setup again with --no-trial.")


def _config_file(root: Origin) -> Path:
    if root.file:
        return root.file.absolute()
    if not SERVICE_CONFIG.parent.exists():
        raise SpamdError("the service is not installed: run `sudo deploy/install`, or give --config FILE")
    if os.geteuid() != 0:
        raise SpamdError(f"setup changes {SERVICE_CONFIG}: run it with sudo")
    return SERVICE_CONFIG


def _mta_changes(
    settings: Settings,
    its_postfix: postfix.Postfix | None,
    its_sendmail: sendmail.Sendmail | None,
    its_dovecot: dovecot.Dovecot | None,
) -> Iterator[Changes]:
    milter = settings.listen.addresses().get("milter")
    if milter and its_postfix:
        yield its_postfix.changes(milter, settings, bool(its_dovecot and its_dovecot.listens_to(its_postfix)))
    if milter and its_sendmail:
        yield its_sendmail.changes(milter, settings)
    if not (its_postfix or its_sendmail):
        click.echo(
            "\nNeither Postfix nor Sendmail was found. To connect another server, see docs/install.md."
        )


def _offer(changes: Changes, ask: Questions, apply: bool | None) -> None:
    if changes.pending:
        click.echo(f"\n{changes.program} needs these changes:")
        for line in changes.differences():
            click.secho(f"  {printable(line)}", fg={"+": "green", "-": "red"}.get(line[0]))
        if not ask.whether(f"Apply them to {changes.program}?", apply, False):
            click.echo("They were not applied. Make them yourself, or run setup again with --apply.")
            click.echo("".join(f"{note}\n" for note in changes.notes), nl=False)
            return
    _apply(changes)


def _apply(changes: Changes) -> bool:
    """Say whether anything changed."""
    written, copies = [file.path for file in changes.pending], changes.apply()
    click.echo(f"\n{changes.program}: {'changed' if written else 'no change is needed'}.")
    for path in written:
        click.echo(f"  Wrote {path}")
    for copy in copies:
        click.echo(f"  The old file is {copy}")
    for note in changes.notes:
        click.echo(f"  {note}")
    return bool(written)
