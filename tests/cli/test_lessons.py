import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select, update

from spamd.labels import Source
from spamd.learning import trainer
from spamd.store import models, schema, watching
from spamd.store.ledger import Outcome, lesson_id
from tests import samples
from tests.store.lessons import HAM, SPAM, cli, digests, fingerprint, ham, mixture, spam, taught_by, vote

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
OLD, REPORTED, SHARED, SAMPLED = (
    spam(0, Source.POSTMASTER, "postmaster"),
    spam(1),
    spam(2),
    ham(0, Source.SAMPLE),
)
BOBS = vote(samples.spam(2), HAM, Source.SAMPLE, "bob")


@pytest.fixture
def site(ledger, settings):
    ledger.teach([OLD])
    with ledger.database.write() as connection:
        for table in (schema.votes, schema.lessons):
            connection.execute(update(table).values(taught=datetime.now(UTC) - timedelta(10)))
    ledger.teach([REPORTED, SHARED, BOBS, SAMPLED])
    return settings


def listed(site, *options):
    return [one["id"] for one in json.loads(cli(site, "lessons", "--json", *options))]


def ids(*votes):
    return [lesson_id(one.digest) for one in votes]


def test_lessons_are_filtered_by_user_label_source_and_time(site):
    assert listed(site) == ids(OLD, REPORTED, SHARED, SAMPLED)
    assert listed(site, "--user", "Alice") == ids(REPORTED, SHARED, SAMPLED)
    assert listed(site, "--user", "bob", "--label", "ham") == ids(SHARED)
    assert listed(site, "--user", "ali") == listed(site, "--user", "") == []
    assert listed(site, "--label", "HAM") == listed(site, "--source", "sample") == ids(SAMPLED)
    assert listed(site, "--until", "1w") == ids(OLD)
    assert listed(site, "--since", f"{datetime.now(UTC) - timedelta(3):%F}", "--label", "spam") == ids(
        REPORTED, SHARED
    )
    assert "is not a time" in cli(site, "lessons", "--since", "soon", status=2)


@on_sqlite
def test_a_lesson_shows_its_votes_and_its_subject_cannot_drive_the_terminal(site, ledger):
    ledger.teach([vote(samples.message("x@example.net", "\x1b[2Jgotcha", "text"), SPAM)])
    (shared,) = json.loads(cli(site, "lessons", "--json", "--user", "bob"))
    assert (shared["label"], shared["user"], shared["subject"]) == ("spam", "alice", SHARED.mail.subject)
    assert {one["user"]: one["label"] for one in shared["votes"]} == {"alice": "spam", BOBS.teacher: "ham"}
    table = cli(site, "lessons", "--label", "spam")
    assert "alice +1" in table
    assert "\\x1b[2Jgotcha" in table


@on_sqlite
def test_forget_previews_and_changes_nothing_until_told(site, ledger):
    before = ledger.head()
    assert "erases 2 lessons" in cli(site, "lessons", "forget", "--user", "alice", "--dry-run")
    assert "--yes" in cli(site, "lessons", "forget", "--user", "alice", status=1)
    assert ids(REPORTED)[0] in cli(site, "lessons", "forget", "--user", "alice", stdin="n\n", status=1)
    assert "say what to forget" in cli(site, "lessons", "forget", "--yes", status=2)
    assert "after `forget`" in cli(
        site, "lessons", "--user", "bob", "forget", "--since", "1d", "-y", status=2
    )
    assert "no lesson" in cli(site, "lessons", "forget", "--user", "nobody", "--yes", status=1)
    assert "no lessons have" in cli(site, "lessons", "forget", *ids(OLD, spam(77)), "--yes", status=1)
    assert ledger.head() == before


def test_forgetting_a_user_leaves_the_model_that_the_other_votes_teach(site, ledger):
    trainer.refresh(ledger)
    assert ledger.database.name in cli(site, "lessons", "forget", "--user", "alice", stdin="y\n")
    assert fingerprint(models.load(ledger.database)) == taught_by([OLD, BOBS])


def test_a_message_is_forgotten_by_id_by_file_or_by_time(site, ledger, tmp_path):
    (tmp_path / "shared.eml").write_bytes(samples.spam(2))
    cli(site, "lessons", "forget", "--yes", ids(REPORTED)[0].upper(), tmp_path / "shared.eml")
    assert digests(ledger.lessons()) == digests([OLD, SAMPLED])
    cli(site, "lessons", "forget", "--yes", "--since", "11d", "--until", "9d")
    assert digests(ledger.lessons()) == digests([SAMPLED])


def test_only_a_fresh_move_teaches_a_forgotten_lesson_again(site, ledger):
    cli(site, "lessons", "forget", "--yes", *ids(SAMPLED))
    assert ledger.teach([SAMPLED, ham(0, Source.SENT, "bob")]) == [Outcome.FORGOTTEN] * 2
    assert ledger.teach([ham(0, Source.MOVE)]) == [Outcome.LEARNED]


@on_sqlite
def test_forgetting_erases_the_excerpts_and_the_old_model_from_every_file(ledger, settings):
    def on_disk(blob):
        files = [file.read_bytes() for file in settings.data.iterdir() if file.suffix != ".db-shm"]
        return any(blob[at : at + 48] in file for file in files for at in (20, len(blob) - 48))

    with closing(sqlite3.connect(settings.data / "spamd.db")) as reader:
        reader.execute("SELECT * FROM head").fetchall()  # An open connection keeps the -wal file.
        ledger.teach([*mixture(0, 20), *mixture(20, 25, Source.MOVE, "leaver")])
        trainer.refresh(ledger)
        with ledger.database.read() as connection:
            model = connection.scalar(select(schema.saved_model.c.state))
        secrets = [model[-100:], *(one.excerpt[-100:] for one in ledger.lessons() if one.teacher == "leaver")]
        assert all(map(on_disk, secrets))
        cli(settings, "lessons", "forget", "--user", "leaver", "--yes")
        assert not any(map(on_disk, secrets))
        assert b"leaver" not in (settings.data / "spamd.db").read_bytes()


def test_an_unknown_user_is_answered_with_the_near_names(sqlite_ledger):
    settings = sqlite_ledger.database.settings
    sqlite_ledger.teach([spam(0, Source.MOVE, "alice@example.org"), spam(1, Source.MOVE, "bob")])
    for name in ("alice", "alcie@example.org"):
        assert "Did you mean 'alice@example.org'?" in cli(settings, "lessons", "--user", name, status=1)
    assert "Did you mean 'bob'?" in cli(settings, "lessons", "forget", "--user", "bobb", status=1)


def test_a_mistyped_account_is_suggested_even_if_its_moves_taught_nothing_yet(database, settings):
    watching.claim(database, "host", {watching.Key("alice", "imap:993"): watching.Health()})
    assert "Did you mean 'alice'?" in cli(settings, "lessons", "--user", "alicia", status=1)
