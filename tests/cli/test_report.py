import csv
import json
from datetime import timedelta

import pytest
from sqlalchemy import insert

from spamd.labels import Source, Verdict
from spamd.store import schema
from spamd.store.history import actions, records
from spamd.store.history.actions import Act, UserAction
from spamd.store.history.database import History
from tests.records import NOW, record
from tests.store.lessons import cli, spam

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
SPAM = {"verdict": Verdict.SPAM, "score": 1.0}
MISSED = record(1, sender="phish@bad.example", recipients=("a@example.org", "b@example.com"), other_spam=True)
JUNKED = record(2, sender="shop@good.example", other_spam=False, **SPAM)
WE_WERE_RIGHT = record(3, sender="friend@good.example", other_spam=True)


@pytest.fixture
def site(settings, ledger):
    rest = [
        record(4, other_spam=True, action="reject", **SPAM),
        record(5, outgoing=True, sender="a@example.org"),
    ]
    done = [(MISSED, "a", Act.REPORTED), (MISSED, "b", Act.REPORTED), (MISSED, "b", Act.READ)]
    done += [(JUNKED, "alice@example.org", Act.RESCUED), (WE_WERE_RIGHT, "alice", Act.RESCUED)]
    with History.open(settings) as history:
        records.write(history, [record(time=NOW - timedelta(100)), MISSED, JUNKED, WE_WERE_RIGHT, *rest])
        for _ in range(2):  # The watcher may say the same again.
            actions.note(history, [UserAction(one.digest, user, act, NOW) for one, user, act in done])
        records.expire(history)
    ledger.teach([spam(0, Source.SAMPLE), spam(1), spam(2), spam(3)])
    return settings


def report(site, *options):
    return json.loads(cli(site, "report", "--json", *options))


def test_it_counts_the_site_and_each_domain(site):
    found = report(site)
    counted = "received", "rejected", "sent", "reported", "rescued"
    assert [found["total"][name] for name in counted] == [4, 1, 1, 2, 2]
    assert [found["domains"]["example.org"][name] for name in counted] == [4, 1, 1, 1, 2]
    assert [found["domains"]["example.com"][name] for name in counted] == [1, 0, 0, 1, 0]
    assert (found["total"]["verdicts"]["spam"], found["scores"][2], found["scores"][19]) == (2, 2, 2)
    assert found["most_reported"] == [{"sender": "phish@bad.example", "times": 2}]
    assert found["total"]["other_filter"] == {
        "agreed": 1,
        "spam_only_to_us": {"messages": 1, "users_sided_with_us": 0, "users_sided_with_other": 1},
        "spam_only_to_other": {"messages": 2, "users_sided_with_us": 1, "users_sided_with_other": 2},
    }
    assert found["training"] == {"spam_lessons": 4, "from_others_junk": 1}
    one = report(site, "--domain", "Example.COM")
    assert (one["total"], one["most_rescued"]) == (found["domains"]["example.com"], [])


@on_sqlite
def test_a_period_reaches_past_the_records_and_before_the_history_began(site, database):
    day, earlier = (NOW.date() - timedelta(age) for age in (100, 200))
    with database.write() as connection:
        connection.execute(
            insert(schema.tallies), [{"day": d, "verdict": "ham", "messages": 7} for d in (day, earlier)]
        )
    assert report(site, "--since", day, "--until", day)["total"]["received"] == 1
    assert report(site, "--since", "300d", "--until", "9999-12-31")["total"]["received"] == 12
    assert "after its end" in cli(site, "report", "--since", day, "--until", earlier, status=1)


@on_sqlite
def test_a_mistyped_domain_gives_no_report_of_zeros(site, monkeypatch):
    monkeypatch.setenv("SPAMD_SITE__DOMAINS", '["example.org"]')
    assert "not in `site.domains`" in cli(site, "report", "--domain", "exmple.org", status=1)
    assert report(site, "--domain", "example.com")["total"]["received"] == 1  # It was counted earlier.


@on_sqlite
def test_text_and_csv_say_the_same(site):
    rows = csv.DictReader(cli(site, "report", "--csv").splitlines())
    assert {row["domain"]: (row["received"], row["spam_only_to_other_messages"]) for row in rows} == {
        "(site)": ("4", "2"),
        "example.com": ("1", "1"),
        "example.org": ("4", "2"),
    }
    text = " ".join(cli(site, "report").split())
    assert "Whole site 4 2 0 2 0 0 0 1 2 2 1" in text
    assert "Only the other filter marked 2 as spam" in text
    assert "1 of the 4 spam lessons (25%)" in text
