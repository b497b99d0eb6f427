"""Any sequence of moves, restarts and new UIDVALIDITYs leaves the ledger as the feedback table says.

The oracle knows only where each message lay at the last pass, and the table as docs/imap.md prints it.
"""

import itertools

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from spamd.mail.identity import digest
from tests.imap.site import DELETED, HAM, SPAM, SPAM_SAMPLE, Site, marked
from tests.samples import spam

SIDES = {"INBOX": "kept", "Archive": "kept", "Junk": "junk", "Spam": "junk", "Trash": None}
MESSAGES = [marked(spam(0)), marked(spam(1), "ham"), spam(2)]
folders = st.sampled_from(list(SIDES))


def by_the_table(policy, was_marked, before, now, lesson):
    if policy == "none" or before == now:
        return lesson
    if now == "junk":
        if was_marked and lesson != HAM:
            return lesson
        return SPAM if before else SPAM_SAMPLE
    if before == "junk":
        return HAM if policy == "always-toe" else None
    return lesson


class Mailbox(RuleBasedStateMachine):
    def __init__(self, site, policy):
        super().__init__()
        self.site, self.policy = site, policy
        site.feedback(policy=policy)
        self.user = site.user().create("Archive", "Spam").sync()
        self.where, self.side, self.expected, self.moved = {}, {}, {}, set()

    @initialize(places=st.tuples(*[folders] * len(MESSAGES)))
    def arrive(self, places):
        for raw, folder in zip(MESSAGES, places, strict=True):
            self.user.append(folder, raw)
            self.where[raw] = folder
        self.sync()

    @rule(
        raw=st.sampled_from(MESSAGES),
        to=folders,
        way=st.sampled_from(["move", "copy", "upload"]),
        seen_half_way=st.booleans(),
        seen_after=st.booleans(),
    )
    def move(self, raw, to, way, seen_half_way, seen_after):
        source = self.where[raw]
        if source == to:
            return
        if seen_half_way and way != "move":
            self.sync()
        getattr(self.user, way)(source, to, raw)
        if SIDES[to] == "junk" != SIDES[source]:
            self.moved.add(raw)
        if way != "move":
            if seen_half_way:
                self.user.sync()
            self.user.flag(source, DELETED, raw)
        self.where[raw] = to
        if seen_half_way or seen_after:
            self.sync()

    @rule(folder=folders)
    def expunge(self, folder):
        self.user.expunge(folder)

    @rule(folder=folders)
    def renumber(self, folder):
        self.sync()  # Or a move that undoes an earlier one would be held, as part of a restore.
        self.user.renumber(folder)
        self.sync()

    @rule()
    def restart(self):
        self.user.restart()

    @rule()
    def sync(self):
        self.user.sync()
        for raw, folder in self.where.items():
            if now := SIDES[folder]:
                before, lesson = self.side.get(raw), self.expected.get(raw)
                self.expected[raw] = by_the_table(self.policy, raw == MESSAGES[0], before, now, lesson)
                self.side[raw] = now
        lessons = self.site.lessons()
        for raw in self.moved:  # A sample that the user puts back in Junk may rise to a report.
            if (self.expected.get(raw), lessons.get(digest(raw))) == (SPAM_SAMPLE, SPAM):
                self.expected[raw] = SPAM
        assert lessons == {digest(raw): lesson for raw, lesson in self.expected.items() if lesson}

    def teardown(self):
        with self.site:
            self.sync()


@pytest.mark.parametrize(
    ("server", "policy", "examples"),
    [
        ("dovecot", "always-toe", 8),
        ("dovecot", "noham-toe", 5),
        ("dovecot", "none", 2),
        ("bare_dovecot", "always-toe", 5),
        ("cyrus", "always-toe", 3),
    ],
)
def test_the_ledger_is_as_the_table_says(request, tmp_path, server, policy, examples):
    running, numbers = request.getfixturevalue(server), itertools.count()
    run_state_machine_as_test(
        lambda: Mailbox(Site(running, tmp_path / str(next(numbers))), policy),
        settings=settings(max_examples=examples, stateful_step_count=25),
    )
