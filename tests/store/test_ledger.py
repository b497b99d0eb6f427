import itertools
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import structlog
from hypothesis import HealthCheck, given, strategies
from hypothesis import settings as hypothesis_settings
from prometheus_client import REGISTRY

from spamd.labels import Source, Verdict
from spamd.mail.features import correspondent
from spamd.mail.parse import GTUBE
from spamd.store import correspondents, tallies
from spamd.store.ledger import Outcome
from tests import samples
from tests.store.lessons import HAM, SPAM, digests, ham, mixture, spam, vote

MAIL = samples.spam(0)
NOW = datetime.now(UTC)


def standing(ledger):
    return [(lesson.label, lesson.source, lesson.teacher) for lesson in ledger.lessons()]


def test_lessons_come_back_in_order_as_they_were_taught(ledger):
    votes = mixture(0, 300)
    assert set(ledger.teach(votes)) == {Outcome.LEARNED}
    assert [(one.digest, one.mail, one.label) for one in ledger.lessons()] == [
        (one.digest, one.mail, one.label) for one in votes
    ]
    assert ledger.counts() == {SPAM: 300, HAM: 300}
    assert ledger.head().revision == 0


def test_a_repeat_or_an_agreeing_vote_leaves_the_lesson_alone(ledger):
    assert ledger.teach([spam(0), spam(0)]) == [Outcome.LEARNED, Outcome.KNOWN]
    before = ledger.head(), list(ledger.lessons())
    assert ledger.teach([spam(0), spam(0, Source.MOVE, "bob")]) == [Outcome.KNOWN] * 2
    assert (ledger.head(), list(ledger.lessons())) == before


def test_a_relabelled_lesson_moves_to_the_end_and_raises_the_revision(ledger):
    ledger.teach([spam(0), ham(0)])
    assert ledger.teach([vote(MAIL, HAM)]) == [Outcome.RELABELLED]
    assert digests(ledger.lessons()) == digests([ham(0), spam(0)])
    assert ledger.counts() == {SPAM: 0, HAM: 2}
    assert ledger.head().revision == 1


def test_postmaster_outranks_move_outranks_sample_votes_are_counted_and_ham_wins_ties(ledger):
    for label, source, teacher, outcome in [
        (HAM, Source.SAMPLE, "alice", Outcome.LEARNED),
        (SPAM, Source.SAMPLE, "bob", Outcome.OUTVOTED),
        (SPAM, Source.MOVE, "carol", Outcome.RELABELLED),
        (HAM, Source.SAMPLE, "carol", Outcome.OUTVOTED),
        (HAM, Source.MOVE, "dave", Outcome.RELABELLED),
        (SPAM, Source.MOVE, "erin", Outcome.RELABELLED),
        (HAM, Source.MOVE, "frank", Outcome.RELABELLED),
        (SPAM, Source.POSTMASTER, "postmaster", Outcome.RELABELLED),
        (HAM, Source.MOVE, "postmaster", Outcome.OUTVOTED),
    ]:
        assert ledger.teach([vote(MAIL, label, source, teacher)]) == [outcome]
    assert not ledger.withdraw(spam(0).digest, "postmaster")
    assert standing(ledger) == [(SPAM, Source.POSTMASTER, "postmaster")]


def test_withdrawing_falls_back_on_the_other_votes_then_removes_the_lesson(ledger):
    ledger.teach([vote(MAIL, HAM, Source.SAMPLE, "bob"), spam(0)])
    assert ledger.withdraw(spam(0).digest, "alice")
    assert standing(ledger) == [(HAM, Source.SAMPLE, "bob")]
    assert not ledger.withdraw(spam(0).digest, "alice")
    assert ledger.withdraw(spam(0).digest, "bob")
    assert (standing(ledger), ledger.head().revision) == ([], 2)


_fresh_mail = itertools.count(1000)
_steps = strategies.tuples(
    strategies.sampled_from(["alice", "bob", "carol"]),
    strategies.sampled_from([SPAM, HAM, None]),
    strategies.sampled_from([Source.SAMPLE, Source.MOVE]),
)


@hypothesis_settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(steps=strategies.lists(_steps, max_size=8))
def test_any_sequence_of_votes_leaves_the_label_that_the_rules_give(ledger, steps):
    raw, held = samples.spam(next(_fresh_mail)), {}
    digest = vote(raw, SPAM).digest
    for teacher, label, source in steps:
        if label is None:
            assert ledger.withdraw(digest, teacher) == bool(held.pop(teacher, None))
            continue
        ledger.teach([vote(raw, label, source, teacher)])
        if source is Source.MOVE or held.get(teacher, (None, None))[1] is not Source.MOVE:
            held[teacher] = label, source
    moves = [label for label, source in held.values() if source is Source.MOVE]
    labels = moves or [label for label, _ in held.values()]
    expected = [HAM if labels.count(HAM) >= labels.count(SPAM) else SPAM] if labels else []
    assert [lesson.label for lesson in ledger.lessons() if lesson.digest == digest] == expected


def test_gtube_is_never_a_lesson(ledger):
    assert ledger.teach([vote(samples.message("a@example.net", "test", GTUBE), SPAM)]) == [Outcome.GTUBE]
    assert standing(ledger) == []


def test_sent_mail_teaches_no_header_even_if_the_excerpt_is_a_recipients(ledger):
    ledger.teach([spam(0), vote(MAIL, HAM, Source.SENT, "bob")])
    ledger.withdraw(spam(0).digest, "alice")
    (lesson,) = ledger.lessons()
    assert (lesson.mail.text, lesson.mail.sender) == (spam(0).mail.text, "")


def test_a_sender_is_known_only_to_mail_that_arrived_after_the_site_wrote(ledger):
    hashes = [correspondent(ham(0).mail.sender)]
    correspondents.add(ledger.database, hashes, NOW - timedelta(2))
    correspondents.add(ledger.database, hashes, NOW - timedelta(5))
    early, late = NOW - timedelta(6), NOW - timedelta(4)
    ledger.teach([ham(n, Source.SAMPLE, "alice", when) for n, when in ((0, early), (7, late), (1, late))])
    assert [lesson.known_sender for lesson in ledger.lessons()] == [False, True, False]
    assert correspondents.everyone(ledger.database) == hashes


def test_a_lesson_is_kept_counted_and_logged_only_if_the_callers_transaction_commits(ledger):
    def counted():
        return REGISTRY.get_sample_value("spamd_lessons_total", {"label": "spam", "source": "move"}) or 0

    def fail_after_teaching():
        with ledger.database.write():
            ledger.teach([spam(0)])
            raise KeyError

    before = counted()
    structlog.reset_defaults()
    with structlog.testing.capture_logs() as events:
        with pytest.raises(KeyError):
            fail_after_teaching()
        with ledger.database.write():
            ledger.teach([spam(1)])
    (lesson,) = ledger.lessons()
    assert (lesson.digest, counted()) == (spam(1).digest, before + 1)
    fields = {"id": lesson.id, "label": "spam", "source": "move", "user": "alice", "outcome": "learned"}
    assert events == [{"event": "lesson", "log_level": "info", **fields}]


def test_a_follower_skips_no_lesson_of_concurrent_writers(ledger):
    votes, seen, position = mixture(0, 40), [], 0
    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(ledger.teach, [one]) for one in votes]
        finished = False
        while not finished:
            finished = all(job.done() for job in jobs)
            page = ledger.page(position, 100)
            seen, position = seen + page, page[-1].position if page else position
    assert [job.result() for job in jobs] == [[Outcome.LEARNED]] * 80
    assert sorted(digests(seen)) == sorted(digests(votes))


def test_tallies_add_up(database):
    tallies.add(database, {Verdict.SPAM: 2, Verdict.HAM: 5})
    tallies.add(database, {Verdict.SPAM: 1})
    assert tallies.since(database, NOW.date()) == dict.fromkeys(Verdict, 0) | {"spam": 3, "ham": 5}
    assert not any(tallies.since(database, NOW.date() + timedelta(2)).values())
