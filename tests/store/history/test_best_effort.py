from contextlib import closing

from msgspec.structs import replace

from spamd.store.history import actions, records
from spamd.store.history.actions import Act, UserAction
from spamd.store.history.best_effort import BestEffortHistory
from tests.records import NOW, record
from tests.servers.process import wait_until


def test_a_locked_history_holds_up_no_teacher_and_loses_no_note(history, settings):
    one = record()
    records.write(history, [one])

    def noted():
        return [done.act for done in actions.of_messages(history, [one.digest])]

    patient = replace(settings, store=replace(settings.store, lock_wait_seconds=3600))
    with closing(BestEffortHistory(patient)) as best_effort:
        best_effort.note([UserAction(one.digest, "alice", Act.DELIVERED, NOW)])
        with history.write():
            for act in Act.READ, Act.REPORTED:
                best_effort.note([UserAction(one.digest, "alice", act, NOW)])
            assert best_effort.records([one.digest]) == {one.digest: [one]}
            assert noted() == [Act.DELIVERED]
        wait_until(lambda: noted() == [Act.DELIVERED, Act.READ, Act.REPORTED], "the notes")
