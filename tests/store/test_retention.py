from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select

from spamd.labels import Source, Verdict
from spamd.store import correspondents, retention, schema, selection, tallies
from tests.store.lessons import HAM, SPAM, digests, ham, limit, mixture, spam

NOW = datetime.now(UTC)


def rows(ledger, *tables):
    with ledger.database.read() as connection:
        return [connection.scalar(select(func.count()).select_from(table)) for table in tables]


def test_the_cap_is_per_class_and_drops_samples_first_then_the_oldest(ledger):
    limit(ledger, max_lessons=3)
    ledger.teach([ham(0), spam(0), spam(1, Source.SAMPLE), spam(2), spam(3)])
    assert digests(ledger.lessons()) == digests([ham(0), spam(0), spam(2), spam(3)])
    ledger.teach([spam(4)])
    assert digests(ledger.lessons()) == digests([ham(0), spam(2), spam(3), spam(4)])
    assert rows(ledger, schema.excerpts, schema.votes) == [4, 4]


def test_a_full_ledger_needs_a_rebuild_only_once_in_a_batch_of_lessons(ledger):
    limit(ledger, max_lessons=100)
    ledger.teach([spam(number) for number in range(100)])
    for number in range(100, 106):
        ledger.teach([spam(number)])
    assert (ledger.counts()[SPAM], ledger.head().revision) == (100, 1)


def test_lessons_expire_after_a_year_but_never_below_the_floor_of_their_class(ledger):
    limit(ledger, min_lessons=3)
    ledger.teach([*mixture(0, 2, Source.POSTMASTER), *(spam(n, Source.POSTMASTER) for n in (2, 3, 4))])
    ledger.teach([spam(5, Source.SAMPLE)])
    ledger.expire(NOW + timedelta(364))
    assert (ledger.counts(), ledger.head().revision) == ({SPAM: 6, HAM: 2}, 0)
    ledger.expire(NOW + timedelta(367))
    assert digests(ledger.lessons()) == digests([ham(0), ham(1), spam(2), spam(3), spam(4)])


def test_users_mail_expires_even_below_the_floor(ledger):
    ledger.teach(
        [ham(0, Source.POSTMASTER), ham(1, Source.SAMPLE), ham(2, Source.MOVE), spam(0, Source.TELL)]
    )
    ledger.expire(NOW + timedelta(367))
    assert digests(ledger.lessons()) == digests([ham(0)])


def test_everything_else_expires_too(ledger):
    ledger.teach([spam(0)])
    selection.forget(ledger, selection.chosen(ledger, selection.Selection()))
    correspondents.add(ledger.database, [1, -2], NOW)
    tallies.add(ledger.database, {Verdict.HAM: 1})
    tables = schema.tombstones, schema.correspondents, schema.tallies
    ledger.expire()
    assert rows(ledger, *tables) == [1, 2, 1]
    ledger.expire(NOW + timedelta(367))
    assert rows(ledger, *tables) == [0, 0, 0]


def test_only_the_latest_correspondents_are_kept(ledger, monkeypatch):
    monkeypatch.setattr(retention, "MAX_CORRESPONDENTS", 2)
    for hashed, age in ((1, 9), (2, 8), (3, 7), (1, 6)):
        correspondents.add(ledger.database, [hashed], NOW - timedelta(age))
    before = ledger.head()
    ledger.expire()
    assert correspondents.everyone(ledger.database) == [1, 3]
    assert ledger.head().correspondents > before.correspondents


def test_the_file_stops_growing_at_the_cap(sqlite_ledger):
    limit(sqlite_ledger, max_lessons=200)
    sizes = []
    for start in range(0, 2000, 100):
        sqlite_ledger.teach(mixture(start, start + 100))
        sizes.append(sum(file.stat().st_size for file in sqlite_ledger.database.settings.data.iterdir()))
    assert sizes[-1] <= 1.1 * sizes[5]


def test_an_import_that_fills_the_ledger_does_not_shut_out_new_samples(ledger):
    limit(ledger, max_lessons=40)
    ledger.teach([ham(number, Source.POSTMASTER) for number in range(40)])
    for start in range(100, 130, 5):
        ledger.teach([ham(number, Source.SAMPLE) for number in range(start, start + 5)])
    newest = digests(ham(number) for number in range(120, 130))
    assert (digests(ledger.lessons())[-10:], ledger.census()[HAM, Source.POSTMASTER] >= 28) == (newest, True)
