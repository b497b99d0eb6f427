import csv
import json
import os
from datetime import timedelta

import pytest

from spamd.labels import DecidedBy, Verdict
from spamd.mail.delivery import Delivery
from spamd.store.history import actions, records
from spamd.store.history.actions import Act, UserAction
from spamd.store.history.database import History
from tests.records import NOW, record
from tests.servers.daemon import run_cli
from tests.store.lessons import cli

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
JUNKED = record(
    60,
    sender="billing@supplier.example",
    subject="=cmd|' /C calc'!A0;@x \x1b[2J\u202eInvoice",
    verdict=Verdict.SPAM,
    score=0.97,
    delivery=Delivery("198.51.100.7", False, ("spf-fail",)),
    reasons=(("title", "invoice", 1.5),),
    shares={"logistic": 3.1},
)
BLOCKED = record(
    61, verdict=Verdict.SPAM, decided_by=DecidedBy.LIST, rule="block example.net", action="reject"
)


@pytest.fixture
def site(settings):
    with History.open(settings) as history:
        records.write(history, [*map(record, range(60)), JUNKED, BLOCKED])
        actions.note(history, [UserAction(JUNKED.digest, "alice", Act.RESCUED, NOW)])
    return settings


def test_json_is_all_that_matches_newest_first(site):
    found = json.loads(cli(site, "history", "--json"))
    assert [one["id"] for one in found] == [str(number) for number in range(62, 0, -1)]
    around = [(JUNKED.time + timedelta(minutes=offset)).isoformat() for offset in (-5, 5)]
    options = "--from", "Supplier.example", "--to", "alice", "--since", around[0], "--until", around[1]
    (one,) = json.loads(cli(site, "history", "--json", "--verdict", "SPAM", "--subject", "invoice", *options))
    assert (one["from"], one["to"], one["score"]) == (JUNKED.sender, ["alice@example.org"], 0.97)
    assert one["reasons"] == [{"kind": "title", "text": "invoice", "weight": 1.5}]
    assert found[0]["reasons"] == [{"kind": "list", "text": "block example.net", "weight": 0}]


def test_the_reasons_of_clearly_good_mail_are_its_members_shares(settings):
    with History.open(settings) as history:
        records.write(history, [record(score=0.001, shares={"author": -4.5})])
    (one,) = json.loads(cli(settings, "history", "--json"))
    assert one["reasons"] == [{"kind": "member", "text": "author", "weight": -4.5}]


def test_the_table_says_when_it_is_cut_short_and_mail_cannot_drive_the_terminal(site):
    table = cli(site, "history")
    assert len(table.splitlines()) == 52
    assert "newest 50" in table
    assert "\\x1b[2J\\u202e" in table
    assert "newest" not in cli(site, "history", "--limit", "62")


def test_a_terminal_that_is_not_utf8_still_gets_every_row(settings):
    with History.open(settings) as history:
        records.write(history, [record(subject="你好")])
    done = run_cli("--data", settings.data, "history", env=os.environ | {"PYTHONIOENCODING": "latin-1"})
    assert "\\u4f60\\u597d" in done.stdout


def test_csv_holds_no_formula(site):
    (row,) = csv.DictReader(cli(site, "history", "--csv", "--from", "supplier.example").splitlines())
    assert row["subject"].startswith("'=cmd|' /C calc'!A0;'@x")


def test_explain_shows_a_record_by_its_id_or_queue_id(site):
    text = cli(site, "explain", "61")
    assert text == cli(site, "explain", JUNKED.queue_id) == cli(site, "explain", f"<{JUNKED.message_id}>")
    assert text == cli(site, "explain", JUNKED.message_id)
    assert "marked as spam, because its score, 0.970, reached the threshold of 0.9" in text
    for part in "its client fails SPF", "198.51.100.7, by way of 192.0.2.1", "+1.50", "rescued    alice":
        assert part in text
    assert "\x1b" not in text
    why = json.loads(cli(site, "explain", "--json", "62"))["why"]
    assert why == "It was rejected as spam, because of the postmaster's entry: block example.net."


@pytest.mark.parametrize(
    "typed",
    [
        "*@supplier.example",
        "*.supplier.example",
        "mailto:billing@supplier.example",
        "Billing <BILLING@supplier.example>;",
        "billing@*",
        "[198.51.100.7]",
        "::ffff:198.51.100.7",
    ],
)
def test_a_sender_may_be_given_as_it_is_pasted(site, typed):
    assert [one["id"] for one in json.loads(cli(site, "history", "--json", "--from", typed))] == ["61"]


def test_a_trial_does_not_say_that_it_marked_mail(settings):
    with History.open(settings) as history:
        records.write(history, [record(verdict=Verdict.SPAM, score=0.97, action="pass")])
    assert "It would have been marked as spam" in cli(settings, "explain", "1")


def test_finding_nothing_says_how_far_back_the_history_goes(site):
    assert "goes back to" in cli(site, "history", "--from", "nobody@example.com")
    assert "goes back to" in cli(site, "history", "--from", "<>")
    assert "goes back to" in cli(site, "explain", "9" * 30, status=1)
    assert json.loads(cli(site, "history", "--json", "--subject", "nothing")) == []
    assert "must be earlier" in cli(site, "history", "--since", "1d", "--until", "2d", status=2)


def test_looking_makes_no_database(settings):
    for command in "history", "report", "lists":
        cli(settings, command)
    assert not settings.data.exists()
