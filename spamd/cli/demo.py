"""`spamd demo`: the real daemon, in a temporary folder, on made-up mail. No verdict is scripted."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

import click
from prometheus_client.parser import text_string_to_metric_families

from spamd.config import Settings
from spamd.config.section import Address
from spamd.errors import SpamdError
from spamd.gateways.milter_client import deliver
from spamd.gateways.sockets import connect
from spamd.labels import Label, Source
from spamd.learning.trainer import current
from spamd.mail.headers import STATUS
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.model.evidence import evidence
from spamd.store.database import Database
from spamd.store.ledger import Ledger, Vote

_PATIENCE_SECONDS = 60
_REASONS = 3

#: From, Subject and body.
Sample = Sequence[str]


@click.command(epilog="\b\nExample:\n  spamd demo")
def demo() -> None:
    """Start the filter, teach it sample mail, send mail through it, and correct a miss.

    It uses none of this machine's settings or data, and leaves nothing behind.
    """
    mail = tomllib.loads(files(__package__).joinpath("demo.toml").read_text())
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)  # So that these clean up too.
    with tempfile.TemporaryDirectory(prefix="spamd-demo-") as folder, _running(Path(folder)) as site:
        _step(f"Started the filter. Teaching it {len(mail['spam'])} spam and {len(mail['ham'])} ham.")
        pairs = zip(mail["spam"], mail["ham"], strict=True)
        site.teach([lesson for pair in pairs for lesson in zip(Label, pair, strict=True)], Source.POSTMASTER)
        _step("\nThree new messages go through the milter:")
        for name in ("ham", "spam", "fraud"):
            site.send(mail["new"][name])
        _step("\nThe last is a fraud. Its reader moves it to Junk, and then another copy arrives:")
        site.teach([(Label.SPAM, mail["new"]["fraud"])], Source.MOVE)
        site.send(mail["new"]["copy"])
    _step("\nStopped the filter, and removed its files.")


class _Demo:
    def __init__(self, folder: Path, daemon: subprocess.Popen[bytes], database: Database) -> None:
        self._folder, self._daemon, self._ledger = folder, daemon, Ledger(database)

    def teach(self, lessons: Sequence[tuple[Label, Sample]], source: Source) -> None:
        """Return once the daemon scores with them."""
        raws = [(label, _compose(*sample)) for label, sample in lessons]
        self._ledger.teach([Vote(digest(raw), parse(raw), label, source, "demo") for label, raw in raws])
        taught, deadline = sum(self._ledger.counts().values()), time.monotonic() + _PATIENCE_SECONDS
        while self._learned() < taught:
            if self._daemon.poll() is not None or time.monotonic() > deadline:
                log = (self._folder / "log").read_text().splitlines()
                raise SpamdError("\n".join(["the filter did not start, or did not learn:", *log[-5:]]))
            time.sleep(0.05)

    def send(self, sample: Sample) -> None:
        raw = _compose(*sample)
        status = deliver(Address(f"unix:{self._folder}/milter"), raw).headers[STATUS]
        is_spam = status.startswith("Yes")
        database = self._ledger.database
        clues = evidence(current(database).scorer, parse(raw), database.settings.model.kind, _REASONS)
        clues.sort(key=lambda clue: -abs(clue.weight))
        reasons = [f'"{clue.text}" {clue.weight:+.2f}' for clue in clues if (clue.weight > 0) == is_spam]
        click.echo(f'  "{sample[1]}", from {sample[0]}')
        click.secho(f"      {STATUS}: {status}", fg="red" if is_spam else "green")
        click.echo(f"      because of {', '.join(reasons)}")

    def _learned(self) -> float:
        with suppress(OSError), connect(Address(f"unix:{self._folder}/metrics"), _PATIENCE_SECONDS) as peer:
            peer.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            with peer.makefile() as reply:
                families = text_string_to_metric_families(reply.read().partition("\n\n")[2])
            return sum(s.value for one in families for s in one.samples if s.name == "spamd_model_lessons")
        return 0


@contextmanager
def _running(folder: Path) -> Iterator[_Demo]:
    command = [sys.executable, "-P", "-m", "spamd", "--config", os.devnull, "--data", str(folder), "serve"]
    command += ["--milter", f"unix:{folder}/milter", "--metrics", f"unix:{folder}/metrics", "--workers", "1"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SPAMD_")}
    with (
        Database.open(Settings(data=folder)) as database,
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as daemon,
    ):
        try:
            yield _Demo(folder, daemon, database)
        finally:
            daemon.terminate()


def _compose(sender: str, subject: str, body: str) -> bytes:
    identifier = f"<{zlib.crc32(body.encode())}@{sender.partition('@')[2]}>"
    head = f"From: {sender}\nTo: alice@example.org\nSubject: {subject}\nMessage-ID: {identifier}\n"
    return f"{head}\n{body}\n".encode()


def _step(text: str) -> None:
    click.secho(text, bold=True)
