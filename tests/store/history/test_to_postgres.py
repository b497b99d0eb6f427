from datetime import timedelta

from spamd.config import Settings
from spamd.config.store import Store
from spamd.store.history import actions, counts, records
from spamd.store.history.actions import Act, UserAction
from spamd.store.history.database import History
from spamd.store.history.search import Search, search
from spamd.store.history.to_postgres import copy_history
from tests.records import NOW, in_order, record


def test_records_actions_and_counts_move_and_a_repeat_replaces_nothing(tmp_path, postgres_url):
    kept, days = [record(number) for number in range(100)], (NOW.date() - timedelta(1), NOW.date())
    with History.open(Settings(data=tmp_path)) as old:
        records.write(old, kept)
        actions.note(old, [UserAction(kept[7].digest, "alice", Act.REPORTED, NOW)])
        counted = counts.daily(old, *days)
    settings = Settings(data=tmp_path, store=Store(url=postgres_url))
    assert not copy_history(settings, tmp_path / "nightly.backup")
    assert copy_history(settings, tmp_path / "spamd.db")
    with History.open(settings) as new:
        assert counts.daily(new, *days) == counted
        assert search(new, Search(sender=kept[7].sender), 9) == [kept[7]]
        assert [one.act for one in actions.of_messages(new, [kept[7].digest])] == [Act.REPORTED]
        records.write(new, [later := record(100)])
        assert not copy_history(settings, tmp_path / "spamd.db")
        assert in_order(new) == [*kept, later]
