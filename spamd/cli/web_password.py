"""`spamd web-password`: set the password of the web console."""

import sys

import click

from spamd.command import COMMAND
from spamd.config import Settings
from spamd.web.password import read_from, set_password

EXAMPLES = f"""\b
Examples:
  {COMMAND} web-password
  {COMMAND} web-password --stdin < password.txt
"""


@click.command("web-password", epilog=EXAMPLES)
@click.option("--stdin", is_flag=True, help="Read the password from the first line of standard input.")
@click.pass_obj
def web_password(settings: Settings, stdin: bool) -> None:
    """Set the password of the web console. It counts at once, and logs everyone out."""
    if stdin:
        password = read_from(sys.stdin.buffer)
    else:
        password = click.prompt("New password", hide_input=True, confirmation_prompt=True)
    set_password(settings, password)
    click.echo("The password is set.")
    if not settings.listen.web:
        click.echo(
            f"To turn the console on, set `listen.web`, or run `{COMMAND} serve --web inet:127.0.0.1:8895`."
        )
