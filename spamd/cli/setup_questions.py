"""The questions of `spamd setup`. An option answers one, and each has a default."""

import secrets
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from spamd.config import Settings
from spamd.config.section import Address
from spamd.config.site import PersonName
from spamd.config.typed import Domain
from spamd.setup import config, dovecot, postfix, sendmail
from spamd.web import password as web_password

T = TypeVar("T")

DEFAULT_WEB = Address("inet:127.0.0.1:8895")


class Questions:
    """Without a terminal, each has its default answer."""

    def __init__(self, asking: bool) -> None:
        self.asking = asking

    def whether(self, question: str, given: bool | None, default: bool) -> bool:
        if given is not None:
            return given
        return click.confirm(question, default) if self.asking else default

    def which(
        self, question: str, given: Sequence[T], default: Sequence[str], kind: Callable[[str], T]
    ) -> Sequence[T]:
        def parse(text: str) -> list[T]:
            try:
                items = [one.strip() for one in text.split(",") if one.strip() not in ("", "-")]
                # "Lee, Ann" would make an impostor of every Ann.
                if (
                    kind is PersonName
                    and len(items) > 1
                    and any(one.isascii() and " " not in one for one in items)
                ):
                    raise ValueError("write each name as First Last, and put commas only between people")
                return list(map(kind, items))
            except ValueError as error:
                raise click.BadParameter(str(error)) from None

        if given or not self.asking:
            return given or list(map(kind, default))
        found: list[T] = click.prompt(
            f"{question}, with commas between them (- for none)", ", ".join(default) or "-", value_proc=parse
        )
        return found


def answers_to(
    ask: Questions,
    options: dict[str, Any],
    settings: Settings,
    mta: postfix.Postfix | sendmail.Sendmail | None,
    imap: dovecot.Dovecot | None,
) -> config.Answers:
    site, is_first_run = settings.site, not (settings.site.domains or settings.listen.web)
    domains = ask.which(
        "The site's domains", options["domains"], site.domains or (mta.domains() if mta else ()), Domain
    )
    names = ask.which(
        'People whom fraud may imitate, each as "First Last"',
        options["names"],
        site.protected_names,
        PersonName,
    )
    milter = settings.listen.addresses().get("milter")
    # A site that was connected by hand marks mail already, and may keep rspamd only to sign.
    beside = bool(is_first_run and mta and mta.has_other_filter() and not (milter and mta.uses(milter)))
    trial = ask.whether(
        "Run as a trial, which scores mail but changes none?",
        options["trial"],
        settings.daemon.dry_run or beside,
    )
    users = imap.users() if imap and imap.port() else []
    if imap and not users and not settings.imap.accounts:
        click.echo(
            "Dovecot lists no users, or has no IMAP port on loopback. To add mailboxes, see docs/imap.md."
        )
    if users and not ask.whether(
        f"Learn from the mailboxes of Dovecot's {len(users):,} users?",
        options["watch"],
        is_first_run or bool(settings.imap.accounts),
    ):
        users = []
    given = False if options["no_web"] else True if options["web"] else None
    wanted = ask.whether("Turn the web console on?", given, is_first_run or bool(settings.listen.web))
    web = (options["web"] or settings.listen.web or DEFAULT_WEB) if wanted else None
    return config.Answers(domains, names, trial, web, users)


def console_password(ask: Questions, from_stdin: bool, settings: Settings) -> str | None:
    """A new one, unless one is set already."""
    if from_stdin:
        return web_password.read_from(sys.stdin.buffer)
    if web_password.stored_hash(settings):
        return None
    if ask.asking:
        typed: str = click.prompt("A password for the console", hide_input=True, confirmation_prompt=True)
        return web_password.checked(typed)
    made = secrets.token_urlsafe(15)
    click.echo(f"The console's password is {made}  Note it now: it is not shown again.")
    return made
