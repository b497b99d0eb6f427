"""What the first release (commit bfeb7d6, format spamd_0001) wrote must open whole, for ever.

The files in released/ were written by that commit, from made-up mail. `lessons.json` is what its
`spamd lessons --json` printed. Never write them again.
"""

import json
import lzma
from datetime import date, datetime
from pathlib import Path

import psycopg
import pytest

from spamd.config.loading import Origin
from spamd.labels import Source, Verdict
from spamd.mail.features import correspondent
from spamd.store import correspondents, tallies
from spamd.store.database import Database
from spamd.store.ledger import Ledger, Outcome
from tests import samples
from tests.store.lessons import cli, spam

RELEASED = Path(__file__).with_name("released")


def as_database(settings):
    if settings.store.url:
        with psycopg.connect(settings.store.url) as connection:
            connection.execute(lzma.decompress((RELEASED / "postgres.sql.xz").read_bytes()))
    else:
        settings.data.mkdir()
        (settings.data / "spamd.db").write_bytes(lzma.decompress((RELEASED / "spamd.db.xz").read_bytes()))


def as_backup(settings):
    cli(settings, "restore", RELEASED / "spamd.backup")


def facts(lessons):
    def vote(one):
        return one["label"], one["source"], one["user"], datetime.fromisoformat(one["time"])

    return [
        (one["id"], one["from"], one["subject"], one["score"], vote(one), sorted(map(vote, one["votes"])))
        for one in lessons
    ]


@pytest.mark.parametrize("lay_down", [as_database, as_backup])
def test_every_lesson_and_vote_is_found_and_still_teaches(settings, lay_down, tmp_path):
    lay_down(settings)
    released = json.loads((RELEASED / "lessons.json").read_text())
    assert len(released) == 53
    assert facts(json.loads(cli(settings, "lessons", "--json"))) == facts(released)
    for label, write in (("spam", samples.spam), ("ham", samples.ham)):
        (tmp_path / "new.eml").write_bytes(write(100))
        assert cli(settings, "check", tmp_path / "new.eml").split()[0] == label
    with Database.open(settings) as database:
        assert correspondents.everyone(database) == [correspondent("friend@example.net")]
        counted = tallies.since(database, date(2000, 1, 1))
        assert (counted[Verdict.SPAM], counted[Verdict.HAM]) == (7, 31)
        assert Ledger(database).teach([spam(27, Source.SAMPLE)]) == [Outcome.FORGOTTEN]


def test_its_example_config_is_read_with_every_setting():
    settings = Origin(RELEASED / "spamd.toml").load()
    assert (settings.thresholds.spam, settings.thresholds.reject) == (0.95, 0.999)
    assert settings.site.authserv_ids == ("mx.example.org",)
    assert settings.exempt.senders == ("partner.example",)
    assert settings.feedback.spam_is_filed
    assert settings.imap.accounts[0].master_user == "spamd-milter"
