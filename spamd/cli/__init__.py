"""The `spamd` command. Each subcommand is imported only when it runs, so that `--help` is instant."""

import gc
import os
import sys
from functools import cache
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from types import ModuleType
from typing import Any

import click

from spamd.command import COMMAND
from spamd.errors import SpamdError

COMMANDS = {
    "demo": "See it work, with no mail server and no set-up.",
    "setup": "Write the config, and connect the mail servers.",
    "serve": "Run the filter.",
    "status": "Show whether it is ready, and what it has done.",
    "doctor": "Check the set-up, and say how to fix what is wrong.",
    "history": "Find a message, and see what became of it.",
    "allow": "Always let a sender's mail in.",
    "block": "Always mark a sender's mail as spam.",
    "lists": "Show the allowed and blocked senders, and users' preferences.",
    "recall": "Move a spam and its copies out of everyone's inbox.",
    "review": "Approve or drop the moves that were held.",
    "report": "Count the mail, the verdicts and the corrections of a period.",
    "erase": "Remove everything that is stored about a person.",
    "learn": "Teach it spam and ham.",
    "check": "Score messages.",
    "explain": "Show why a message gets its score.",
    "lessons": "List, question and forget what it was taught.",
    "calibrate": "Propose a threshold from the site's own lessons.",
    "evaluate": "Measure models, policies and thresholds on your mail.",
    "web-password": "Set the password of the web console.",
    "backup": "Copy the database, even while the filter runs.",
    "restore": "Bring a backup back.",
}
EXAMPLES = f"""\b
Examples:
  {COMMAND} demo
  {COMMAND} learn --spam junk.mbox --ham inbox.mbox
  {COMMAND} serve --milter inet:127.0.0.1:8894
  {COMMAND} explain message.eml
  eval "$(_SPAMD_COMPLETE=bash_source spamd)"    # completion; also zsh_source, fish_source
"""
ORIGIN = "spamd.origin"


@cache
def _imported(module: str) -> ModuleType:
    """What is imported stays to the end. Searching it for garbage would take a quarter of a short command."""
    gc.disable()
    try:
        return import_module(module)
    finally:
        gc.freeze()
        gc.enable()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.replace("-", "_")
        return getattr(_imported(f"spamd.cli.{name}"), name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        # Our arrays are small: BLAS threads would only slow the start, and make forking unsafe.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        if isinstance(sys.stdout, TextIOWrapper):  # A subject may have letters that the locale lacks.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except click.NoSuchOption as error:
            if error.option_name in ("--config", "--data"):
                raise click.UsageError(f"{error.option_name} goes before the command") from None
            raise
        except BrokenPipeError:
            raise
        except SpamdError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            fix = ". Use sudo, or choose files that are yours" if isinstance(error, PermissionError) else ""
            raise click.ClickException(cause + fix) from error


@click.group(cls=_Commands, epilog=EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--config",
    metavar="FILE",
    envvar="SPAMD_CONFIG",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The TOML config file. Default: the installed service's, if there is one.",
)
@click.option(
    "--data",
    metavar="DIR",
    type=click.Path(file_okay=False, resolve_path=True),
    help="The folder that holds spamd.db. Default: the service's, or ~/.local/share/spamd-milter.",
)
@click.version_option(package_name="spamd-milter", prog_name="spamd")
@click.pass_context
def main(context: click.Context, config: Path | None, data: str | None) -> None:
    """A spam filter that learns from the mail that users move into and out of Junk."""
    from spamd import logs
    from spamd.cli import owner
    from spamd.config import SERVICE_CONFIG
    from spamd.config.loading import Origin

    origin = Origin(
        config or (SERVICE_CONFIG if os.access(SERVICE_CONFIG, os.R_OK) else None), {"data": data}
    )
    context.meta[ORIGIN] = origin
    if context.invoked_subcommand not in ("serve", "setup"):  # They load the settings themselves.
        context.obj = origin.load()
        logs.configure("warning")
        if context.invoked_subcommand != "demo":
            owner.act_as(context.obj.data)
