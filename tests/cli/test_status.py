import json
from datetime import UTC, datetime

from spamd.labels import Source, Verdict
from spamd.model.readiness import MIN_LESSONS
from spamd.store import tallies, watching
from spamd.store.watching import Health, Key, State
from tests.store.lessons import cli, ham, mixture, spam


def test_it_says_what_is_missing_until_the_model_is_ready(settings, ledger):
    ledger.teach([*mixture(1, MIN_LESSONS, Source.SAMPLE), spam(0)])
    page = cli(settings, "status")
    for words in ("not ready", "It needs 1 more ham:", "not running", "[[imap.accounts]]"):
        assert words in page
    ledger.teach([ham(0, Source.POSTMASTER, "postmaster")])
    tallies.add(ledger.database, {Verdict.SPAM: 1200, Verdict.UNSCORED: 2})
    status = json.loads(cli(settings, "status", "--json"))
    assert (status["ready"], status["lessons"]) == (True, {"spam": MIN_LESSONS, "ham": MIN_LESSONS})
    assert status["sources"]["move"] == status["last_week"]["corrections"] == {"spam": 1, "ham": 0}
    assert status["last_week"]["verdicts"]["spam"] == 1200
    page = cli(settings, "status")
    for words in ("1,200 spam, 2 unscored", "1 reported as spam, 0 rescued", "2 messages passed unscored"):
        assert words in page
    assert "It needs" not in page


def test_of_many_accounts_those_in_trouble_are_shown(sqlite_ledger):
    database, settings = sqlite_ledger.database, sqlite_ledger.database.settings
    accounts = {
        Key(f"user{n:03}", "imap.example"): Health(State.WATCHING, None, datetime.now(UTC))
        for n in range(100)
    }
    accounts[Key("zoe", "imap.example")] = Health(State.FAILING, "login refused\x1b[2J")
    watching.claim(database, "host", accounts)
    watching.save(database, Key("user099", "imap.example"), "host", 0, {}, held_back=4800)
    page = cli(settings, "status")
    for words in (
        "100 watching, 1 failing",
        "login refused\\x1b",
        "4,800 held back",
        "91 more",
        "daily_limit",
    ):
        assert words in page
    assert "user050" not in page
    assert "user050" in cli(settings, "status", "--all")
    assert json.loads(cli(settings, "status", "--json"))["accounts"][-1]["state"] == "failing"
