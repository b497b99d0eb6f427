"""What `spamd allow` and `spamd block` share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from spamd.admin import lists
from spamd.admin.list_entries import entry_of, is_domain
from spamd.admin.times import parse_expiry
from spamd.cli.terminal import printable
from spamd.config import Settings
from spamd.store.database import Database
from spamd.store.lists import Kind

F = TypeVar("F", bound=Callable[..., None])

for_whom = click.option(
    "--for",
    "whom",
    metavar="USER_OR_DOMAIN",
    help="One recipient, or one of your domains. Default: everyone.",
)


def entry_options(command: F) -> F:
    for option in (
        click.option("--expires", type=parse_expiry, metavar="TIME", help="A date, or a length such as 30d."),
        click.option("--note", default="", metavar="TEXT", help="Why, for whoever reads the list later."),
        for_whom,
        click.argument("sender"),
    ):
        command = option(command)
    return command


def add_entry(settings: Settings, kind: Kind, **typed: Any) -> None:
    entry = entry_of(kind, **typed)
    with Database.open(settings) as database:
        notes = lists.add(database, entry)
    what = "allowed" if kind is Kind.ALLOW else "rejected" if entry.reject else "marked as spam"
    sender = f"{entry.sender} and its subdomains" if is_domain(entry.sender) else entry.sender
    until = f", until {entry.expires.astimezone():%Y-%m-%d %H:%M}" if entry.expires else ""
    for line in (f"Mail from {sender} is now {what} for {lists.whose(entry)}{until}.", *notes):
        click.echo(printable(line))
