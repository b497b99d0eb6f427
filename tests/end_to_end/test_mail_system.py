"""Real mail goes by SMTP through Postfix, the milter and Dovecot's Sieve rule, and a user corrects it."""

import contextlib
import json
import random
import shutil
from dataclasses import dataclass

import pytest
from sqlalchemy import select

from spamd.config import Settings
from spamd.mail.mailboxes import read_index
from spamd.store import watching
from spamd.store.database import Database
from tests.end_to_end.stamps import score, verdict
from tests.servers.daemon import Daemon
from tests.servers.dovecot import Dovecot
from tests.servers.postfix import Postfix
from tests.servers.process import wait_until

LESSONS = 300
CONFIG = """
[feedback]
policy = "{policy}"
first_sample = false
[imap]
interval = 0.2
{account}
"""


@dataclass
class Site:
    daemon: Daemon
    postfix: Postfix
    dovecot: Dovecot

    def receive(self, *messages):
        with self.noticed():
            self.postfix.send(*messages)
            wait_until(lambda: not self.postfix.queued(), "delivery")

    def move(self, source, target):
        with self.noticed():
            self.dovecot.move("alice", source, target)

    def mail(self, folder):
        return self.dovecot.messages("alice", folder)

    @contextlib.contextmanager
    def noticed(self):
        """Wait afterwards until the watcher has recorded a change, and with it any lesson."""
        before = self.watchers_revision()
        yield
        wait_until(lambda: self.watchers_revision() > before, "the watcher")

    def watchers_revision(self):
        with Database.open(Settings(data=self.daemon.data)) as database, database.read() as connection:
            return connection.scalar(select(watching.accounts.c.revision)) or 0

    def in_model(self):
        return {label: self.daemon.metric("spamd_model_lessons", label=label) for label in ("spam", "ham")}

    def moves(self):
        return {
            label: self.daemon.metric("spamd_lessons_total", label=label, source="move")
            for label in ("spam", "ham")
        }


@pytest.fixture(scope="module")
def rows(corpus):
    rows = read_index(corpus("spamassassin"))
    return random.Random(0).sample(rows, len(rows))


def write_index(path, rows):
    path.write_text("".join(f"{label} {file}\n" for label, _, file in rows))
    return path


@pytest.fixture(scope="module")
def teacher(module_folder, rows):
    teacher = Daemon(module_folder)
    teacher.cli("learn", "--index", write_index(module_folder / "lessons", rows[:LESSONS]))
    return teacher


@pytest.fixture(scope="module")
def mistakes(module_folder, rows, teacher):
    """The spam and the ham that so small a model gets most wrong."""
    index = write_index(module_folder / "unseen", rows[LESSONS:3000])
    lines = [line.split("\t") for line in teacher.cli("check", "--index", index).stdout.splitlines()]
    ranked = sorted(lines, key=lambda line: float(line[2]))
    spam, ham = ([path for path, label, *_ in ranked if label == wanted] for wanted in ("spam", "ham"))
    return (module_folder / spam[0]).read_bytes(), (module_folder / ham[-1]).read_bytes()


@pytest.fixture
def site(folder, teacher, policy):
    with contextlib.ExitStack() as stack:
        dovecot = stack.enter_context(Dovecot(folder))
        daemon = Daemon(folder, CONFIG.format(policy=policy, account=dovecot.account("alice")))
        shutil.copytree(teacher.data, daemon.data)
        stack.enter_context(daemon)
        postfix = Postfix(folder, daemon.milter, f"lmtp:inet:127.0.0.1:{dovecot.lmtp_port}")
        site = Site(daemon, stack.enter_context(postfix), dovecot)
        wait_until(site.watchers_revision, "the watcher's first pass")
        yield site
        assert daemon.events("failure") == []


@pytest.mark.parametrize("policy", ["always-toe"])
def test_spam_lands_in_junk_and_ham_in_the_inbox(site, rows):
    sent = rows[3000:3200]
    site.receive(*(path.read_bytes() + b"\n[%b]\n" % label.encode() for label, _, path in sent))
    inbox, junk = site.mail("INBOX"), site.mail("Junk")
    assert len(inbox) + len(junk) == len(sent)
    assert {verdict(raw) for raw in junk} == {"spam"}
    assert {verdict(raw) for raw in inbox} <= {"ham", "unsure"}
    caught = sum(raw.endswith(b"[spam]\r\n") for raw in junk)
    assert caught >= 0.8 * sum(label == "spam" for label, _, _ in sent)
    assert len(junk) - caught <= 0.03 * len(sent)

    assert site.daemon.metric("spamd_verdicts_total", gateway="milter", verdict="spam") == len(junk)
    for name in ("spamd_verdicts_total", "spamd_score_count", "spamd_latency_seconds_count"):
        assert site.daemon.metric(name) == len(sent)
    assert sum(site.in_model().values()) == LESSONS, "it learned from its own verdicts"


@pytest.mark.parametrize("policy", ["always-toe", "noham-toe"])
def test_a_missed_spam_moved_to_junk_makes_the_next_copy_score_higher(site, mistakes):
    missed, before = mistakes[0], site.in_model()
    site.receive(missed)
    (first,) = site.mail("INBOX")
    site.move("INBOX", "Junk")
    wait_until(lambda: site.in_model() == {**before, "spam": before["spam"] + 1}, "the lesson")

    site.receive(missed)
    _, second = site.mail("Junk")
    assert score(second) > score(first)
    assert site.moves() == {"spam": 1, "ham": 0}
    assert json.loads(site.daemon.cli("status", "--json").stdout)["lessons"] == site.in_model()


@pytest.mark.parametrize("policy", ["always-toe"])
def test_a_rescue_teaches_ham_under_always_toe(site, mistakes):
    lost, before = mistakes[1], site.in_model()
    site.receive(lost)
    (first,) = site.mail("Junk")
    site.move("Junk", "INBOX")
    wait_until(lambda: site.in_model() == {**before, "ham": before["ham"] + 1}, "the lesson")

    site.receive(lost)
    _, second = site.mail("INBOX")
    assert score(second) < score(first)
    assert site.moves() == {"spam": 0, "ham": 1}


@pytest.mark.parametrize("policy", ["noham-toe"])
def test_a_rescue_teaches_nothing_under_noham_toe(site, mistakes):
    lost, before = mistakes[1], site.in_model()
    site.receive(lost)
    (first,) = site.mail("Junk")
    site.move("Junk", "INBOX")

    site.receive(lost)
    (second,) = site.mail("Junk")
    assert score(second) == score(first)
    assert site.moves() == {"spam": 0, "ham": 0}
    assert json.loads(site.daemon.cli("status", "--json").stdout)["lessons"] == before
