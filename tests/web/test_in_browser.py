"""Each page's jobs, done in Chromium against a real daemon and Dovecot, on hostile mail."""

import base64
import csv
import itertools
import re
import shutil
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from spamd.gateways.milter_client import deliver
from tests import samples
from tests.servers.daemon import Daemon
from tests.servers.dovecot import Dovecot
from tests.servers.process import free_port, wait_until
from tests.web.browser import DESKTOP, PASSWORD, PHONE, chromium, log_in

USERS = ("alice", "bob", "carol")
ZONE = "Asia/Kathmandu"
SUBJECT = '=1+1 <img src=x onerror="window.ran=1"> {{7*7}} \u202efdp.exe'
SHOWN = SUBJECT.replace("\u202e", "U+202E")
NAME = '"<script>window.ran=1</script>" <{}>'
FOLDER = "<b>old<b>"
HTML = '<p>{} canary</p><img src="/tracker"><a href="http://lure.example/">x</a><script>window.ran=1</script>'
_numbers = itertools.count(1000)


def hostile(sender, kind, text=None, header=""):
    number = next(_numbers)
    text = text or kind(number).decode().partition("\r\n\r\n")[2]
    head = (
        f"{header}From: {NAME.format(sender)}\r\nMessage-ID: <{number}@example.net>\r\n"
        f"Subject: =?utf-8?b?{base64.b64encode(SUBJECT.encode()).decode()}?=\r\n"
        "To: alice@example.org\r\nContent-Type: text/html\r\n"
    )
    return f"{head}\r\n{HTML.format(text)}\r\n".encode()


def teach_hostile(daemon):
    """Of both kinds, so that only a message's words tell which it is, whatever one test teaches."""
    for kind in (samples.spam, samples.ham):
        for number in range(40):
            raw = hostile(f"{'abcdefgh'[number % 8] * 4}@{kind.__name__[0]}{'x' * number}.example", kind)
            (daemon.folder / kind.__name__ / f"hostile{number}.eml").write_bytes(raw)
    daemon.cli("learn", "--spam", daemon.folder / "spam", "--ham", daemon.folder / "ham")


class Site:
    def __init__(self, daemon, dovecot, address):
        self.daemon, self.dovecot, self.address = daemon, dovecot, address

    def send(self, sender, users=("alice",), kind=samples.ham, text=None, header=""):
        """Pass a hostile message through the milter into Dovecot, and give its X-Spam-Status."""
        raw = hostile(sender, kind, text, header)
        reply = deliver(
            self.daemon.milter, raw, recipients=[f"{user}@example.org" for user in users], sender=sender
        )
        stamp = "".join(f"{name}: {value}\r\n" for name, value in reply.headers.items()).encode()
        for user in users:
            self.dovecot.deliver(user, stamp + raw)
        return reply.headers["X-Spam-Status"]

    def holds(self, user, folder, sender):
        return sum(sender.encode() in raw for raw in self.dovecot.messages(user, folder))

    def junk(self, user, sender):
        self.dovecot.move(user, "INBOX", "Junk", ["TEXT", sender])

    def actions(self):
        return {event["action"] for event in self.daemon.events("console action")}


@pytest.fixture(scope="module")
def site():
    folder, port = Path(tempfile.mkdtemp(prefix="spamd-test-")), free_port()
    folder.chmod(0o755)
    with Dovecot(folder, USERS) as dovecot:
        with dovecot.client("alice") as client:
            client.create_folder(FOLDER)
        accounts = "".join(map(dovecot.account, USERS)) + dovecot.account("unknown")
        config = f"daemon.workers = 1\nimap.interval = 1\n{accounts}"
        daemon = Daemon(folder, config, options=["--web", f"inet:127.0.0.1:{port}"]).teach_samples()
        teach_hostile(daemon)
        daemon.cli("web-password", "--stdin", stdin=PASSWORD.encode())
        with daemon:
            wait_until(
                lambda: daemon.metric("spamd_imap_accounts", state="watching") == len(USERS), "the watcher"
            )
            yield Site(daemon, dovecot, f"http://127.0.0.1:{port}")
            assert not [event for event in daemon.events("failure") if event["component"] == "web"]
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def logged_in(site):
    with chromium() as browser:
        page = browser.new_context(viewport=DESKTOP, timezone_id=ZONE, base_url=site.address).new_page()
        page.set_default_timeout(60_000)
        page.goto("/")
        check(page)
        log_in(page, "/", PASSWORD)
        yield page


@pytest.fixture
def page(logged_in, site):
    """No test may load anything that mail names."""
    asked = []
    logged_in.on("request", note := lambda request: asked.append(request.url))
    yield logged_in
    logged_in.remove_listener("request", note)
    assert all(url.startswith(f"{site.address}/") and not url.endswith(("/tracker", "/x")) for url in asked)


def check(page):
    """It is accessible, fits a phone, and holds nothing that mail put in."""
    assert page.evaluate("window.ran") is None
    assert "\u202e" not in page.inner_text("body")
    assert page.locator("main img:not([alt='']), main script, main b, a[href*='//']").count() == 0
    found = Axe().run(page).response["violations"]
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    found += page.evaluate("axe.run({runOnly: ['color-contrast', 'scrollable-region-focusable']})")[
        "violations"
    ]
    is_too_wide = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    page.set_viewport_size(DESKTOP)
    page.emulate_media(color_scheme="light")
    assert [(one["id"], one["nodes"][0]["html"]) for one in found] == []
    assert not is_too_wide


def press(page, name, role="button"):
    page.get_by_role("main").get_by_role(role, name=name).first.click()


def says(page, text):
    expect(page.get_by_role("main")).to_contain_text(text)


def rows(page):
    return page.locator("tbody tr")


def visit(page, address, text):
    """Load a page until it has caught up with the daemon."""
    wait_until(lambda: page.goto(address) and text in page.inner_text("main"), f"{text!r} at {address}")


def open_message(page, sender):
    visit(page, f"/history?from={sender}", SHOWN)
    press(page, SHOWN, "link")
    says(page, "Sender checks")


def test_the_history_is_searched_by_keyboard_in_the_readers_zone_and_exported(page, site):
    site.send("search@first.example", ["bob"])
    site.send("search@second.example", ["carol"], samples.spam)
    visit(page, "/history", "search@second.example")
    page.keyboard.press("/")
    page.keyboard.type(" First.example")
    page.keyboard.press("Enter")
    page.wait_for_url("**/history?from=+First.example")
    expect(rows(page)).to_have_count(1)
    says(page, SHOWN)
    check(page)

    shown = datetime.fromisoformat(page.locator("tbody time").get_attribute("datetime"))
    assert shown.utcoffset() == datetime.now(ZoneInfo(ZONE)).utcoffset()
    for minutes, found in ((-1, 1), (2, 0)):
        page.get_by_label("Since").fill(f"{shown + timedelta(minutes=minutes):%Y-%m-%dT%H:%M}")
        press(page, "Search")
        expect(rows(page)).to_have_count(found)
    says(page, "No message matches")

    page.goto("/history?" + urlencode({"from": "search@", "to": "carol@example.org", "verdict": "spam"}))
    with page.expect_download() as download:
        press(page, "Export as CSV", "link")
    [row] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["from"], row["subject"]) == (
        "search@second.example",
        "'" + SHOWN.replace("U+202E", "[U+202E]"),
    )
    assert "export history" in site.actions()


def test_selected_mail_is_fetched_and_taught_and_mail_that_is_gone_is_named(page, site):
    site.send("kept@teach.example")
    site.send("gone@teach.example")
    with site.dovecot.client("alice") as client:
        client.select_folder("INBOX")
        client.delete_messages(client.search(["TEXT", "gone@teach.example"]))
        client.expunge()
    visit(page, "/history?from=teach.example", "gone@")
    expect(page.get_by_role("button", name="Teach as spam")).to_be_disabled()
    page.get_by_label("Select all rows").check()
    press(page, "Teach as spam")
    says(page, "Taught 1 message as spam.")
    says(page, "Could not teach 1 message: the message is no longer in the mailbox")
    assert "kept@teach.example" in site.daemon.cli("lessons", "--label", "spam").stdout
    press(page, "Undo")
    says(page, "Took back what you taught about 1 message")
    page.goto("/lessons?text=teach.example")
    says(page, "No lesson matches")
    assert {"teach", "undo teaching"} <= site.actions()


def test_a_message_says_why_shows_no_body_and_its_sender_is_blocked_and_allowed_from_there(page, site):
    site.send("offers@pushy.example", ["bob"], samples.spam)
    open_message(page, "pushy.example")
    says(page, "It was marked as spam, because its score")
    says(page, "Part of the model")
    visit(page, page.url, "Filed in Junk")
    assert not set(page.inner_text("main").split()) & {
        "canary",
        *samples.spam().decode().partition("\r\n\r\n")[2].split(),
    }
    check(page)

    press(page, "Block sender", "link")
    page.get_by_label("Sender", exact=True).fill("pushy.example")
    check(page)
    press(page, "Block")
    says(page, "Mail from pushy.example is now blocked for everyone.")
    wait_until(lambda: site.send("other@news.pushy.example", ["bob"]).startswith("Yes"), "the entry")
    press(page, "Undo")
    wait_until(lambda: site.send("other@news.pushy.example", ["bob"]).startswith("No"), "the entry to go")

    press(page, "Allow sender", "link")
    page.get_by_label("For", exact=True).fill("bob@example.org")
    press(page, "Allow")
    says(page, "offers@pushy.example is now allowed for bob@example.org")
    says(page, "not authenticated")
    assert {"block", "undo entry", "allow"} <= site.actions()


def test_a_phish_is_recalled_from_every_inbox_and_the_recall_undone(page, site):
    lure = " ".join(f"sign in to portal{number} and confirm form{number}" for number in range(20))
    for user in USERS:
        site.send("it@phish.example", [user], text=lure)
    assert [site.holds(user, "INBOX", "it@phish") for user in USERS] == [1, 1, 1]
    site.daemon.events("verdict")
    open_message(page, "phish.example")
    expect(page.locator("section", has_text="Similar mail").locator("tbody tr")).to_have_count(2)
    press(page, "Recall")
    says(page, "This moves 3 messages to Junk")
    check(page)
    assert site.holds("bob", "INBOX", "it@phish") == 1
    press(page, "Recall 3 messages")
    says(page, "Moved 3 messages to Junk, and taught it as spam")
    assert [site.holds(user, "Junk", "it@phish") for user in USERS] == [1, 1, 1]

    page.goto("/review?show=recalls")
    check(page)
    press(page, "Undo")
    says(page, "Moved 3 messages back, and forgot the lesson")
    assert [site.holds(user, "INBOX", "it@phish") for user in USERS] == [1, 1, 1]


def test_a_mass_move_needs_attention_and_is_dropped(page, site):
    for number in range(25):
        site.send(f"colleague{number}@mass.example", ["carol"])
    visit(page, "/history?from=mass.example", "colleague24@")
    site.junk("carol", "mass.example")
    visit(page, "/", "Open Review")
    says(page, "example.org")
    assert page.locator("svg.chart rect.ham").count() >= 2
    check(page)
    press(page, "Open Review", "link")
    says(page, "carol moved 25 messages into Junk")
    check(page)
    press(page, "See the messages", "link")
    expect(rows(page)).to_have_count(25)
    check(page)
    press(page, "Drop")
    says(page, "This drops 25 moves")
    press(page, "Drop 25 moves")
    says(page, "Nothing is held")
    assert "drop batch" in site.actions()


def test_entries_are_added_imported_and_removed_and_so_is_a_users_preference(page, site):
    page.goto("/lists")
    page.get_by_label("Sender", exact=True).fill("not a sender")
    page.get_by_label("Note", exact=True).fill("<b>ticket</b> 7")
    press(page, "Block")
    says(page, "is not a sender")
    page.get_by_label("Sender", exact=True).fill("192.0.2.128/25")
    press(page, "Block")
    expect(rows(page).filter(has_text="192.0.2.128/25")).to_contain_text("<b>ticket</b> 7")
    page.get_by_text("Import and export").click()
    page.get_by_label("Entries to add").fill("block .invalid\nblock one.example for=bob@example.org")
    press(page, "Import")
    says(page, "Imported 2 entries")
    check(page)
    press(page, "Remove invalid")
    says(page, "Removed the block entry of invalid")
    assert re.findall(r"(?m)^block (\S+)", page.request.get("/lists/export").text()) == [
        "192.0.2.128/25",
        "one.example",
    ]

    site.send("weekly@letter.example", ["bob"])
    open_message(page, "letter.example")
    site.junk("bob", "letter.example")
    visit(page, "/lists?show=preferences&find=letter", "weekly@letter.example")
    check(page)
    press(page, "Remove")
    press(page, "Remove it")
    says(page, "No preference matches")


def test_a_wrong_label_is_found_among_the_suspects_and_forgotten(page, site):
    page.goto("/lessons?label=spam")
    expect(rows(page)).to_have_count(50)
    press(page, "Older", "link")
    press(page, "Newest", "link")
    page.get_by_label("Sender or subject").fill("OFFERS7@")
    press(page, "Search")
    expect(rows(page)).to_have_count(1)
    check(page)
    rows(page).get_by_role("link").click()
    says(page, "its text is not shown")
    press(page, "Teach as good")
    says(page, "has learned this message as good mail")
    check(page)

    page.goto("/review?show=suspects")
    press(page, "Look for suspect lessons")
    rows(page).filter(has_text="offers7@").get_by_role("checkbox").check()
    press(page, "Forget")
    says(page, "This erases 1 lesson")
    check(page)
    press(page, "Forget 1 lesson")
    says(page, "Forgot 1 lesson")
    expect(rows(page).filter(has_text="offers7@")).to_have_count(0)
    assert "offers7@" not in site.daemon.cli("lessons").stdout


def test_a_disagreement_with_another_filter_is_listed(page, site):
    site.send("friend@disputed.example", header="X-Rspamd-Action: add header\r\n")
    visit(page, "/review?show=disputed", "friend@disputed.example")
    expect(rows(page)).to_have_text([re.compile(r"Good\s+Spam\s+rspamd", re.IGNORECASE)])


def test_accounts_show_their_state_and_their_folders_roles(page):
    visit(page, "/accounts", "3 watching")
    expect(rows(page).first).to_contain_text("Login refused")
    alice = rows(page).filter(has_text="alice")
    alice.locator("summary").click()
    expect(alice.locator("dt", has_text=FOLDER).locator("+ dd")).to_have_text("Kept mail")
    expect(alice.locator("dt", has_text="Junk").locator("+ dd")).to_have_text("Junk")
    check(page)


def test_a_pasted_and_an_uploaded_message_are_read_and_explained_in_another_process(page):
    page.goto("/try")
    check(page)
    page.get_by_label("Paste the message").fill("\n" + samples.ham(500).decode())
    press(page, "Try it")
    says(page, "It would be let through as good mail")
    press(page, "Try another", "link")
    raw = samples.spam(500).replace(b"\r\n\r\n", b"\r\nContent-Type: text/html\r\n\r\n" + HTML.encode())
    page.get_by_label("Or choose").set_input_files(
        {"name": "a.eml", "mimeType": "message/rfc822", "buffer": raw}
    )
    press(page, "Try it")
    for text in ("It would be marked as spam", "canary", "http://lure.example", "Strongest evidence"):
        says(page, text)
    check(page)


def test_thresholds_are_measured_on_the_sites_lessons_while_mail_flows(page, site):
    page.goto("/threshold")
    press(page, "Measure")
    expect(page.get_by_role("progressbar")).to_be_visible()
    [web], [worker] = site.daemon.children("web"), site.daemon.children("worker")
    assert web.nice() > worker.nice()
    assert "verdict=ham" in site.send("colleague1@work.example")
    says(page, "There are too few lessons to promise 1 in 1,000")
    expect(rows(page).filter(has_text="Now")).to_have_text(re.compile(r"0\.9\s+Now\s+[\d.]+%"))
    expect(page.locator("polyline")).to_have_count(2)
    check(page)
