"""`spamd allow`: always let a sender's mail in."""

from typing import Any

import click

from spamd.cli.entries import add_entry, entry_options
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.store.lists import Kind

EXAMPLES = f"""\b
Examples:
  {COMMAND} allow supplier.example --note "Invoices, ticket 4711"
  {COMMAND} allow news@shop.example --for alice@example.org --expires 90d
  {COMMAND} allow scanner@branch.example --network 192.0.2.0/24
"""


@click.command(epilog=EXAMPLES)
@entry_options
@click.option(
    "--network",
    "networks",
    multiple=True,
    metavar="NETWORK",
    help="Believe the sender's mail from here, even if it is not authenticated. May be repeated.",
)
@click.pass_obj
def allow(settings: Settings, /, **typed: Any) -> None:
    """Let a sender's mail in, whatever its score. It teaches the model nothing.

    SENDER is an address, a domain with its subdomains, or a network. A From address can be forged, so the
    mail must be authenticated, or come from the sender's usual network. `lists remove` undoes it.
    """
    add_entry(settings, Kind.ALLOW, **typed)
