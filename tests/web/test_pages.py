"""What is quicker to show without a browser: empty states, bad input, paging, privacy and undo."""

import html
import re
from urllib.parse import urlencode

import pytest
from msgspec.structs import replace

from spamd.admin import lesson_search
from spamd.labels import Label, Source
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.store.database import Database
from spamd.store.history import records
from spamd.store.history.database import History
from spamd.store.ledger import Ledger, Vote, lesson_id
from tests import samples
from tests.records import record


@pytest.fixture
def ledger(console):
    with Database.open(console.settings) as database:
        yield Ledger(database)


@pytest.fixture
def on_either_database(console, settings):
    console.settings = replace(console.settings, store=settings.store)


@pytest.fixture
def history(console):
    with History.open(console.settings) as history:
        yield history


def teach(ledger, raw, label=Label.SPAM, source=Source.MOVE, user="alice"):
    ledger.teach([Vote(digest(raw), parse(raw), label, source, user)])
    return lesson_id(digest(raw))


def walk(console, address, pattern):
    """Collect the matches on a page and on all that follow it."""
    text = console.get(address).text
    further = re.search(r'(?:rel="next"|data-follow) href="(.+?)"', text)
    return re.findall(pattern, text) + (walk(console, html.unescape(further[1]), pattern) if further else [])


@pytest.mark.parametrize(
    ("address", "advice"),
    [
        ("/", "spamd doctor"),
        ("/history", "spamd doctor"),
        ("/review", "Nothing is held"),
        ("/review?show=disputed", "no disagreements"),
        ("/review?show=recalls", "choose Recall"),
        ("/lists", "Add one above"),
        ("/lists?show=preferences", "watched account"),
        ("/lessons", "spamd learn"),
        ("/accounts", "spamd setup"),
    ],
)
def test_an_empty_page_says_what_to_do(console, address, advice):
    assert advice in console.get(address).text.partition('class="empty"')[2]


def test_no_address_that_can_be_typed_breaks_a_page(console, ledger, history):
    teach(ledger, samples.spam())
    records.write(history, [record(1), record(2, outgoing=True, score=None, recipients=(), sender="")])
    fields = {
        "/": "days domain",
        "/history": "from to subject verdict since until name before",
        "/lessons": "text user label source since until before",
        "/lists": "show find before",
        "/lists/new": "kind",
        "/review?show=recalls&": "before",
        "/threshold": "goal",
    }
    for value in (
        "\0",
        "9" * 30,
        "-1",
        "²",
        "0001-01-01",
        "9999-12-31T23:59",
        "99999999w",
        "<'\"%@.",
        "é" * 2000,
    ):
        for page, names in fields.items():
            for name in names.split():
                address = page + "?" * ("?" not in page) + urlencode({name: value})
                assert console.get(address).status_code in (200, 400), address
        for page in ("/history", "/lessons", "/review", "/jobs"):
            assert console.get(f"{page}/{value}").status_code in (400, 404, 410), (page, value)
    assert [console.get(f"/history/{number}").status_code for number in (1, 2, 3)] == [200, 200, 404]


def test_a_bad_time_is_explained_and_the_search_is_kept(console):
    reply = console.get("/history?since=soonish&from=kept.example")
    assert reply.status_code == 400
    assert "is not a time: write" in reply.text
    assert 'value="kept.example"' in reply.text


def test_a_damaged_history_leaves_the_other_pages_working(console):
    (console.settings.data / "history.db").write_bytes(b"not a database" * 100)
    assert [console.get(page).status_code for page in ("/history", "/", "/lessons")] == [503, 200, 200]
    assert "history.db" in console.get("/").text


def test_paging_keeps_the_filter_and_shows_each_message_once(console, history):
    records.write(
        history, [record(number, recipients=(f"user{number % 2}@example.org",)) for number in range(202)]
    )
    found = walk(console, "/history?to=user1@example.org", r">Message (\d+)\.<")
    assert list(map(int, found)) == list(range(201, 0, -2))


@pytest.mark.usefixtures("on_either_database")
def test_a_search_of_lessons_that_pauses_goes_on_where_it_stopped(console, ledger, monkeypatch):
    monkeypatch.setattr(lesson_search, "SEARCH_SECONDS", 0)
    for number in range(12):
        teach(ledger, samples.spam(number))
    assert walk(console, "/lessons?text=offers1&user=Alice&label=spam", r"offers(\d+)@") == ["11", "10", "1"]


@pytest.mark.parametrize(
    ("label", "source", "is_shown"),
    [
        ("spam", "move", True),
        ("ham", "move", False),
        ("spam", "sample", False),
        ("spam", "postmaster", False),
    ],
)
def test_a_lessons_text_is_shown_only_if_a_user_reported_it(console, ledger, label, source, is_shown):
    lesson = teach(ledger, samples.message("a@example.net", "Hello", "canary"), Label(label), Source(source))
    assert ("canary" in console.get(f"/lessons/{lesson}").text) == is_shown


@pytest.mark.usefixtures("on_either_database")
def test_undo_puts_back_what_each_lesson_was_and_works_once(console, ledger):
    own = teach(ledger, samples.spam(1), source=Source.POSTMASTER, user="postmaster")
    users = teach(ledger, samples.spam(2))
    before = sorted((one.id, one.label, one.teacher) for one in ledger.lessons())
    page = console.post("/lessons/relabel", id=[own, users], label="ham")
    assert ledger.counts() == {Label.SPAM: 0, Label.HAM: 2}
    console.accept(page)
    assert sorted((one.id, one.label, one.teacher) for one in ledger.lessons()) == before
    assert console.accept(page).status_code == 410


def test_forgetting_touches_only_what_the_confirmation_counted(console, ledger):
    teach(ledger, samples.spam(1))
    teach(ledger, samples.spam(2), user="bob")
    assert console.post("/lessons/forget", all="yes").status_code == 400
    page = console.post("/lessons/forget?user=alice", all="yes")
    assert "Forget 1 lesson?" in page.text
    teach(ledger, samples.spam(3))
    console.accept(page)
    assert [one.mail.sender for one in ledger.lessons()] == ["offers2@deals.example", "offers3@deals.example"]


def test_undoing_an_entry_brings_back_the_one_that_it_replaced(console):
    console.post("/lists", kind="block", sender="pushy.example", note="first")
    console.accept(console.post("/lists", kind="allow", sender="Pushy.Example "))
    assert console.get("/lists/export").text == "block pushy.example # first\n"


def test_a_history_that_is_off_says_so(console):
    console.settings = replace(console.settings, history=replace(console.settings.history, enabled=False))
    assert "history.enabled" in console.get("/history").text
