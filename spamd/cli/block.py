"""`spamd block`: always mark a sender's mail as spam."""

from typing import Any

import click

from spamd.cli.entries import add_entry, entry_options
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.store.lists import Kind

EXAMPLES = f"""\b
Examples:
  {COMMAND} block pushy.example
  {COMMAND} block sales@pushy.example --for alice@example.org
  {COMMAND} block 203.0.113.0/24 --reject --expires 7d --note "Flood on 2 November"
"""


@click.command(epilog=EXAMPLES)
@entry_options
@click.option("--reject", is_flag=True, help="Refuse the mail in the SMTP session, instead of marking it.")
@click.pass_obj
def block(settings: Settings, /, **typed: Any) -> None:
    """Mark a sender's mail as spam, whatever its score. It teaches the model nothing.

    SENDER is an address, a domain with its subdomains, or a network. `lists remove` undoes it.
    """
    add_entry(settings, Kind.BLOCK, **typed)
