import threading
from datetime import timedelta

import pytest
from msgspec.structs import replace
from sqlalchemy import func, select, update

from spamd.config.history import History as Limits
from spamd.store.database import Database
from spamd.store.errors import RefusedError, StoreError
from spamd.store.history import actions, counts, records, search, tables
from spamd.store.history.actions import Act, UserAction
from spamd.store.history.database import FILE_NAME, History
from spamd.store.ledger import Ledger
from tests.records import NOW, in_order, record
from tests.store.lessons import spam

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def limit(history, **limits):
    history.settings = replace(history.settings, history=Limits(**limits))


def ids(history):
    return [one.id for one in in_order(history)]


def rows(history, table):
    with history.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def received(history):
    return sum(counts.daily(history, NOW.date() - timedelta(900), NOW.date()).values())


def test_records_and_actions_expire_and_the_counts_outlive_them(history):
    ages = [400, 31, 30.01, 29.99, 1]
    kept = [record(number, time=NOW - timedelta(age)) for number, age in enumerate(ages)]
    records.write(history, kept)
    actions.note(history, [UserAction(one.digest, "alice", Act.READ, one.time) for one in kept])
    records.expire(history, NOW)
    assert (ids(history), rows(history, tables.actions), received(history)) == ([4, 5], 2, 5)
    limit(history, keep_days=2)
    records.expire(history, NOW)
    assert ids(history) == [5]


def test_the_counts_of_the_newest_days_are_kept_whatever_the_clock_says(history):
    history.settings = replace(history.settings, store=replace(history.settings.store, keep_days=3))
    records.write(history, [record(time=NOW - timedelta(age)) for age in range(10)])
    records.expire(history, NOW + timedelta(5000))
    assert received(history) == 4  # Today, and three whole days.


def test_the_oldest_go_at_the_cap_and_no_id_is_used_twice(history):
    limit(history, max_records=100)
    records.write(history, [record(number) for number in range(300)])
    records.expire(history)
    assert ids(history) == list(range(201, 301))
    records.expire(history, NOW + timedelta(31))
    assert rows(history, tables.blocks) == rows(history, tables.parts) == 0
    records.write(history, [record()])
    assert [one.id for one in search.search(history, search.Search(sender="example.net"), 9)] == [301]


def test_turning_it_off_removes_what_there_is_and_only_counts(history):
    records.write(history, [record(1)])
    actions.note(history, [UserAction(record(1).digest, "alice", Act.READ, NOW)])
    limit(history, enabled=False)
    records.expire(history)
    records.write(history, [record(2)])
    actions.note(history, [UserAction(record(2).digest, "alice", Act.REPORTED, NOW)])
    assert [rows(history, table) for table in (tables.blocks, tables.parts, tables.actions)] == [0, 0, 0]
    assert received(history) == 3


def test_the_history_and_the_ledger_never_wait_for_each_other(settings):
    settings = replace(settings, store=replace(settings.store, lock_wait_seconds=0.2))
    with (
        History.open(settings) as history,
        History.open(settings) as other,
        Database.open(settings) as database,
    ):
        with history.write():
            Ledger(database).teach([spam(1)])
            with pytest.raises(StoreError):
                records.write(other, [record()])
        with database.write():
            records.write(history, [record()])
        assert (ids(history), received(history), sum(Ledger(database).counts().values())) == ([1], 1, 1)


def test_several_hosts_write_at_once_and_no_id_is_lost_or_used_twice(settings):
    def host(first):
        with History.open(settings) as history:
            for number in range(first, first + 100, 10):
                records.write(history, [record(one) for one in range(number, number + 10)])

    hosts = [threading.Thread(target=host, args=[first]) for first in (0, 100, 200)]
    for one in hosts:
        one.start()
    for one in hosts:
        one.join()
    with History.open(settings) as history:
        seen = in_order(history)
    assert [one.id for one in seen] == list(range(1, 301))
    assert len({one.digest for one in seen}) == 300


@on_sqlite
def test_its_file_is_private_and_a_damaged_or_newer_one_says_what_to_do(history, settings):
    file = settings.data / FILE_NAME
    assert file.stat().st_mode & 0o777 == 0o600
    with history.write() as connection:
        connection.execute(update(tables.head).values(version=tables.VERSION + 1))
    with pytest.raises(RefusedError, match="newer release"):
        History.open(settings)
    file.write_bytes(b"not a database" * 1000)
    with pytest.raises(StoreError, match="delete that file"):
        History.open(settings)


def test_no_text_from_mail_can_fail_a_batch(history):
    odd = "\0\n'%\u202e" + "ß" * 190
    hostile = record(sender=f"{odd}@{odd}", recipients=(f"a@{odd}", "", "@"), subject=odd, message_id=odd)
    records.write(history, [hostile, record(1)])
    actions.note(history, [UserAction(hostile.digest, "alice", Act.REPORTED, NOW)])
    assert search.by_id(history, 1) == hostile
    assert [one.id for one in search.search(history, search.Search(subject="message 1"), 9)] == [2]
