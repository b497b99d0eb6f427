"""Votes on made-up mail, and ways to look at what they taught."""

from hashlib import sha256
from unittest import mock

import msgspec
from click.testing import CliRunner
from structlog.testing import capture_logs

from spamd.cli import main
from spamd.labels import Label, Source
from spamd.mail.features import features
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.model.learner import Learner
from spamd.store.ledger import Vote, seed
from tests import samples

SPAM, HAM = Label.SPAM, Label.HAM


def vote(raw, label, source=Source.MOVE, teacher="alice", arrived=None):
    return Vote(digest(raw), parse(raw), label, source, teacher, arrived)


def spam(number, *how):
    return vote(samples.spam(number), SPAM, *how)


def ham(number, *how):
    return vote(samples.ham(number), HAM, *how)


def mixture(start, stop, *how):
    return [kind(number, *how) for number in range(start, stop) for kind in (spam, ham)]


def digests(lessons):
    return [lesson.digest for lesson in lessons]


def limit(ledger, **limits):
    settings = ledger.database.settings
    store = msgspec.structs.replace(settings.store, **limits)
    ledger.database.settings = msgspec.structs.replace(settings, store=store)


def fingerprint(learner):
    return sha256(learner.tables).hexdigest()


def taught_by(lessons):
    """The fingerprint of the model that votes or lessons teach, worked out with no trainer."""
    learner = Learner()
    for lesson in lessons:
        learner.learn(features(lesson.mail), lesson.label, lesson.source, seed(lesson.digest))
    return fingerprint(learner)


def cli(settings, *arguments, status=0, stdin=None):
    """Run a command in this process, which is quicker, and return what it printed."""
    config = settings.data.with_suffix(".toml")
    config.write_text(f'[store]\nurl = "{settings.store.url}"' if settings.store.url else "")
    command = ["--config", config, "--data", settings.data, *arguments]
    with mock.patch("spamd.logs.configure"), capture_logs():  # Other tests share this process's logging.
        result = CliRunner().invoke(main, list(map(str, command)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output
