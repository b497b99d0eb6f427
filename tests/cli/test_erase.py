import json
import re
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from spamd.admin.erase import person
from spamd.config.site import Site
from spamd.labels import Label, Source
from spamd.store import models, preferences
from spamd.store.history import records
from spamd.store.history.database import History
from spamd.store.preferences import Preference
from tests import samples
from tests.records import in_order, record
from tests.store.lessons import cli, fingerprint, taught_by, vote

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def mail(sender, to):
    return samples.message(sender, "Hello", f"Some words from {sender}").replace(b"alice@", f"{to}@".encode())


@pytest.fixture
def site(settings, database, ledger):
    now = datetime.now(UTC)
    lessons = [
        ("pen@pal.example", "erica", "u42"),
        ("erica@example.org", "bob", "bob"),
        ("x@y.example", "bob", "bob"),
    ]
    ledger.teach([vote(mail(sender, to), Label.HAM, Source.MOVE, user) for sender, to, user in lessons])
    with database.write() as connection:
        preferences.note_addresses(connection, "u42", {"erica@example.org": True}, now)
        chosen = [("u42", "news@shop.example"), ("bob", "erica@example.org"), ("bob", "<talk.lists.example>")]
        preferences.add(
            connection, [Preference(u, s.encode(), s, Label.SPAM, "", False, now) for u, s in chosen]
        )
    with History.open(settings) as history:
        records.write(history, [record(1, recipients=("erica@example.org",)), record(2)])
    cli(
        settings,
        "lists",
        "import",
        "-",
        stdin="block a.example for=erica@example.org\nblock b.example # For Erica@example.org",
    )
    return settings


def test_it_asks_and_then_leaves_only_what_is_others(site, ledger):
    assert "account u42" in cli(site, "erase", "erica@example.org", stdin="n\n", status=1)
    assert "erica" in cli(site, "lessons")
    said = cli(site, "erase", "Erica+x@Example.org", stdin="y\n")
    assert "1 history records, 2 lessons, 1 votes, 2 preferences and 1 list entries" in said
    assert [lesson.mail.sender for lesson in ledger.lessons()] == ["x@y.example"]
    assert cli(site, "lists", "export") == "block b.example\n"
    assert [one.sender for one in preferences.listed(ledger.database)] == ["<talk.lists.example>"]
    with History.open(site) as history:
        assert [one.id for one in in_order(history)] == [2]
    assert "0 history records, 0 lessons" in cli(site, "erase", "erica@example.org", "--yes")


def listed(site):
    lessons = json.loads(cli(site, "lessons", "--json"))
    return str([(one["from"], one["votes"]) for one in lessons]) + cli(site, "lists")


def restored(site, file):
    cli(site, "restore", "--force", file)
    return listed(site)


def test_a_restore_does_not_bring_an_erased_person_back(site, ledger, tmp_path):
    cli(site, "backup", before := tmp_path / "before")
    assert "u42" in restored(site, before)
    cli(site, "erase", "erica@example.org", "--yes")
    left = listed(site)
    assert "erica" not in (site.data / "erased").read_text()
    (site.data / "erased").unlink()  # As on another host.
    assert [restored(site, before) for _ in range(2)] == [left, left]
    assert fingerprint(models.load(ledger.database)) == taught_by(ledger.lessons())

    ledger.teach([vote(mail("erica@example.org", "carol"), Label.HAM)])
    cli(site, "backup", after := tmp_path / "after")
    assert "erica" in restored(site, after)


@on_sqlite
def test_nor_does_a_restore_over_a_damaged_database(site, database, tmp_path):
    cli(site, "backup", tmp_path / "before")
    cli(site, "erase", "erica@example.org", "--yes")
    left = listed(site)
    database.close()
    (site.data / "spamd.db").write_bytes(b"damaged" * 1000)
    assert restored(site, tmp_path / "before") == left


@on_sqlite
def test_erasing_the_postmasters_address_leaves_what_learn_taught(site, ledger):
    ledger.teach([vote(samples.spam(1), Label.SPAM, Source.POSTMASTER, "postmaster")])
    assert "0 lessons" in cli(site, "erase", "postmaster@example.org", "--account", "postmaster", "--yes")


@on_sqlite
def test_a_stranger_with_a_users_name_takes_nothing_of_that_user(site, database):
    database.settings = replace(site, site=Site(domains=("example.org",)))
    assert person(database, "bob@example.org").accounts == {"bob", "bob@example.org"}
    assert person(database, "bob@elsewhere.example").accounts == {"bob@elsewhere.example"}
    for typed in "bob", "example.org", "@example.org", "*@example.org", "":
        assert "not an address" in cli(site, "erase", typed, "--yes", status=1)


@on_sqlite
def test_lists_shows_and_removes_a_users_preferences(site):
    hers = cli(site, "lists", "--for", "erica@example.org")
    assert "news@shop.example" in hers
    assert "talk.lists" not in hers
    cli(site, "lists", "remove", "talk.lists.example", "--for", "bob")
    cli(site, "lists", "remove", "Shop <News@shop.example>", "--for", "erica@example.org")
    assert not re.search("talk.lists|news@", cli(site, "lists"))
