"""`spamd serve`: run the filter."""

import os

import click

from spamd import logs
from spamd.cli import ORIGIN, owner
from spamd.command import COMMAND
from spamd.config.loading import Origin
from spamd.daemon.lock import lock_data
from spamd.daemon.shared_metrics import share_metrics

EXAMPLES = f"""\b
ADDR is unix:PATH or inet:HOST:PORT. With no address here or in the config file,
the milter is on inet:127.0.0.1:8894 and the metrics on inet:127.0.0.1:9894.

\b
Examples:
  {COMMAND} serve
  {COMMAND} serve --milter unix:/var/spool/postfix/spamd-milter/milter.sock
  {COMMAND} serve --smtp inet:127.0.0.1:10024 --next-hop smtp://127.0.0.1:10025
"""
_KEYS = {
    "milter": "listen.milter",
    "smtp": "listen.smtp",
    "next_hop": "smtp.next_hop",
    "spamc": "listen.spamc",
    "metrics": "listen.metrics",
    "web": "listen.web",
    "workers": "daemon.workers",
    "dry_run": "daemon.dry_run",
}


@click.command(epilog=EXAMPLES)
@click.option("--milter", metavar="ADDR", help="Serve the milter protocol, for Postfix and Sendmail.")
@click.option("--smtp", metavar="ADDR", help="Serve as an SMTP and LMTP proxy.")
@click.option(
    "--next-hop", metavar="URL", help="Where the proxy hands mail on: smtp://HOST:PORT or lmtp://..."
)
@click.option("--spamc", metavar="ADDR", help="Serve SpamAssassin's protocol, for Exim and spamc.")
@click.option("--metrics", metavar="ADDR", help="Serve /metrics and /health over HTTP.")
@click.option("--web", metavar="ADDR", help=f"Serve the web console. Run `{COMMAND} web-password` first.")
@click.option("--workers", metavar="N", type=int, help="Scoring processes. Default: one a core.")
@click.option("--dry-run", is_flag=True, default=None, help="Score and log, but change and reject nothing.")
@click.option("--check", is_flag=True, help="Only check the settings.")
@click.pass_context
def serve(context: click.Context, /, check: bool, **options: object) -> None:
    """Run the filter until SIGTERM. SIGHUP reloads the config file."""
    root: Origin = context.meta[ORIGIN]
    origin = Origin(root.file, {**root.options, **{_KEYS[name]: value for name, value in options.items()}})
    settings = origin.load()
    if check:
        return
    owner.become(settings.data)
    os.umask(0o077)
    logs.configure(settings.daemon.log_level)
    lock_data(settings)
    share_metrics()
    from spamd.daemon.supervisor import supervise  # It defines metrics.

    supervise(origin, settings)
