import json
import shlex

import pytest

from spamd.mail.delivery import Delivery
from spamd.mail.parse import parse
from spamd.store import lists
from spamd.store.history import records
from spamd.store.history.database import History
from spamd.store.ledger import Ledger
from tests.records import record
from tests.store.lessons import cli

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
TEXT = """\
block 2001:db8::/48 reject
allow supplier.example network=192.0.2.0/24 expires=2099-01-02T03:04:05Z # Ticket #7, für Jörg 👩\u200d💻
block .xyz
block sales@pushy.example for=alice@example.org
"""


def test_entries_are_added_replaced_listed_and_removed_and_teach_nothing(database, settings):
    revisions = [lists.revision(database)]
    cli(settings, "allow", " *@Supplier.Example ", "--note", "Invoices", "--expires", "30d")
    cli(settings, "block", "Sales <SALES@pushy.example>", "--for", "Alice@example.org")
    revisions.append(lists.revision(database))
    assert "replaces the earlier allow" in cli(settings, "block", "supplier.example")
    assert "still wins" in cli(settings, "allow", "pushy.example")
    found = json.loads(cli(settings, "lists", "--json"))["entries"]
    assert [(one["kind"], one["sender"], one["scope"]) for one in found] == [
        ("allow", "pushy.example", ""),
        ("block", "supplier.example", ""),
        ("block", "sales@pushy.example", "alice@example.org"),
    ]
    assert "sales@" not in cli(settings, "lists", "--for", "bob@example.org")
    assert "one for alice@example.org" in cli(settings, "lists", "remove", "sales@pushy.example", status=1)
    cli(settings, "lists", "remove", "sales@pushy.example", "--for", "alice@example.org")
    assert "sales@" not in cli(settings, "lists")
    assert len({*revisions, lists.revision(database)}) == 3
    assert not any(Ledger(database).counts().values())


@on_sqlite
def test_a_file_as_people_save_it_is_imported_and_exported(settings, tmp_path):
    saved = "# Our lists\n\n" + TEXT.replace("block", " BLOCK\t").replace("for=alice", "For=Alice")
    saved += "block old.example expires=2020-01-01"
    (tmp_path / "lists.txt").write_text(saved, "utf-8-sig", newline="\r\n")
    assert "Imported 4 entries. Left out, because they have expired: 1." in cli(
        settings, "lists", "import", tmp_path / "lists.txt"
    )
    assert cli(settings, "lists", "export") == TEXT
    cli(settings, "lists", "import", "-", "--as", "block", stdin="a.example\nb@b.example\n")
    assert "block b@b.example\n" in cli(settings, "lists", "export")


@on_sqlite
def test_one_bad_line_imports_nothing(settings):
    said = cli(settings, "lists", "import", "-", stdin=f"{TEXT}c.example\nallow a b\n", status=1)
    assert "line 5: write `allow SENDER`" in said
    assert "line 6: 'b' is not for=" in said
    assert "not UTF-8" in cli(settings, "lists", "import", "-", stdin=TEXT.encode("utf-16"), status=1)
    assert cli(settings, "lists", "export") == ""


@on_sqlite
@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("block alice", "not a sender"),
        ("block ''", "not a sender"),
        ("block '*'", "not a sender"),
        ("block https://shop.example/", "not a sender"),
        ("block a@b.example,c@d.example", "not a sender"),
        ("block 'A <a@b.example>, C <c@d.example>'", "not a sender"),
        ("block 192.0.2.300", "not a network"),
        ("block 0.0.0.0/0", "much of the Internet"),
        ("allow co.uk", "anyone can get a domain"),
        ("allow .com", "anyone can get a domain"),
        ("allow a.example --for ''", "not a user or a domain"),
        ("allow a.example --expires 2020-01-01", "in the past"),
    ],
)
def test_a_mistyped_entry_is_refused(settings, command, error):
    assert error in cli(settings, *shlex.split(command), status=1)
    assert cli(settings, "lists", "export") == ""


@on_sqlite
def test_an_entry_names_the_domain_that_its_senders_mail_has(settings):
    cli(
        settings,
        "block",
        "mailto:Ann@Straße.example",
        "--for",
        "Bob <Bob@Bücher.example>",
        "--expires",
        "2 days",
    )
    sender = parse("From: ann@straße.example\n\n".encode()).sender
    assert cli(settings, "lists", "export").startswith(
        f"block {sender} for=bob@xn--bcher-kva.example expires="
    )


@on_sqlite
def test_months_are_not_taken_for_minutes(settings):
    assert "write 180d or 6min" in cli(settings, "allow", "a.example", "--expires", "6m", status=2)
    assert "write 90d or 3min" in cli(settings, "report", "--since", "3M", status=2)


@on_sqlite
def test_allow_says_when_recent_mail_would_not_have_qualified_and_offers_a_way(settings):
    recent = [("good.example", True), ("old.example", False), ("old.example", False), ("old.example", True)]
    with History.open(settings) as history:
        kept = [record(sender=f"a@{at}", delivery=Delivery("198.51.100.7", proven)) for at, proven in recent]
        records.write(history, kept)
    assert len(cli(settings, "allow", "good.example").splitlines()) == 1
    said = cli(settings, "allow", "old.example", "--for", "example.org", "--note", "It's old")
    assert "2 of this sender's last 3 messages were not authenticated" in said
    assert "not authenticated" not in cli(settings, *shlex.split(said.partition("run: spamd ")[2]))
    assert "allow old.example for=example.org network=198.51.100.7/32 # It's old" in cli(
        settings, "lists", "export"
    )
    assert "Anyone can get an address" in cli(settings, "allow", "gmail.com")
