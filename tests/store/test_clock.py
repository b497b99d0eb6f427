from datetime import UTC, datetime, timedelta

from structlog.testing import capture_logs

from spamd.store import clock
from tests.store.lessons import SPAM, limit, spam

NOW, HOUR = datetime.now(UTC).replace(microsecond=0), timedelta(hours=1)


def test_a_start_with_the_clock_two_years_ahead_expires_nothing_and_says_so(ledger):
    limit(ledger, min_lessons=0)
    ledger.teach([spam(0), spam(1)], NOW - timedelta(730))
    with capture_logs() as events:
        for _ in range(3):
            ledger.expire()
    assert ledger.counts()[SPAM] == 2
    assert [(event["event"], event["days"]) for event in events] == [("clock leapt", 730)]


def test_expiry_is_logged(sqlite_ledger):
    limit(sqlite_ledger, min_lessons=0)
    sqlite_ledger.teach([spam(0)], NOW - timedelta(400))
    sqlite_ledger.teach([spam(1)], NOW)
    with capture_logs() as events:
        sqlite_ledger.expire()
    assert [(event["event"], event["spam_lessons"]) for event in events] == [("expired", 1)]


def test_after_a_long_stop_it_catches_up_in_as_long_again(sqlite_ledger):
    times = [NOW + timedelta(days) for days in (0, 1, *range(11, 23))]
    behind = [(time - clock.trusted_now(sqlite_ledger.database, time)).days for time in times]
    assert behind == [0, 0, *range(10, -1, -1), 0]


def test_a_clock_that_was_wrong_for_a_while_leaves_no_trace(sqlite_ledger):
    for wrong in (NOW + timedelta(730), NOW - timedelta(7300)):
        clock.trusted_now(sqlite_ledger.database, NOW)
        assert clock.trusted_now(sqlite_ledger.database, wrong) <= min(wrong, NOW + 2 * HOUR)
        assert NOW <= clock.trusted_now(sqlite_ledger.database, NOW + HOUR) <= NOW + HOUR
