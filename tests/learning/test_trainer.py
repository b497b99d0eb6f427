import fcntl
from datetime import UTC, datetime

import pytest
from sqlalchemy import update

from spamd.config.model import Kind
from spamd.labels import Source
from spamd.learning import follower, read_ahead, trainer
from spamd.learning.trainer import Trainer
from spamd.mail.features import features
from spamd.model.learner import Learner
from spamd.store import correspondents, models, schema, selection
from spamd.store.errors import DamagedError
from spamd.store.selection import Selection
from tests import samples
from tests.servers.process import wait_until
from tests.store.lessons import HAM, SPAM, fingerprint, ham, mixture, spam, taught_by, vote

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def _no_rests(monkeypatch):
    for name in ("REST", "PUBLISH_SECONDS"):
        monkeypatch.setattr(trainer, name, 0)
    monkeypatch.setattr(follower, "STEP", 8)


class Host:
    """A trainer, and the number of lessons in each model that it published."""

    def __init__(self, ledger):
        self.trainer, self.sizes = Trainer(ledger, self._publish), []

    def _publish(self, learner):
        self.learner = learner
        self.sizes.append(sum(learner.scorer.lessons.values()))

    def settle(self):
        while self.trainer.step():
            pass
        self.trainer.do_chores()
        return self


@pytest.fixture
def learned(monkeypatch):
    """A list that grows by one for each lesson that any model learns."""
    calls, learn = [], Learner.learn
    monkeypatch.setattr(Learner, "learn", lambda *given: calls.append(1) or learn(*given))
    return calls


def forget(ledger, *votes):
    selection.forget(ledger, selection.chosen(ledger, Selection(frozenset(one.digest for one in votes))))


def test_it_follows_the_ledger_and_a_restart_goes_on_from_the_saved_model(ledger, learned):
    assert Host(ledger).settle().sizes == [0]
    ledger.teach(mixture(0, 30))
    Host(ledger).settle()
    ledger.teach(mixture(30, 32))
    restarted = Host(ledger).settle()
    assert len(learned) == 64
    assert fingerprint(restarted.learner) == taught_by(mixture(0, 32))


@on_sqlite
def test_a_model_built_from_nothing_is_published_only_when_whole(ledger):
    ledger.teach(mixture(0, 20))
    assert Host(ledger).settle().sizes == [40]


@on_sqlite
def test_new_lessons_are_in_use_at_once_during_a_rebuild(ledger):
    ledger.teach(mixture(0, 20))
    host = Host(ledger).settle()
    forget(ledger, spam(3), ham(4))
    host.trainer.step()
    ledger.teach([spam(50)])
    assert host.trainer.step(), "the rebuild should still be under way"
    assert host.sizes == [40, 41]
    assert host.settle().sizes == [40, 41, 39]
    assert fingerprint(host.learner) == taught_by(ledger.lessons())


def test_changes_in_the_middle_of_a_rebuild_still_end_in_the_exact_model(ledger):
    ledger.teach(mixture(0, 20))
    host = Host(ledger).settle()
    for number in range(4):
        ledger.teach([vote(samples.spam(number), HAM)])
        ledger.withdraw(ham(number).digest, "alice")
        host.trainer.step()
    assert fingerprint(host.settle().settle().learner) == taught_by(ledger.lessons())


@on_sqlite
def test_rebuilds_are_coalesced(ledger, learned, monkeypatch):
    ledger.teach(mixture(0, 10))
    monkeypatch.setattr(trainer, "REST", 1e9)
    host = Host(ledger).settle()
    for number in range(5):
        ledger.teach([vote(samples.spam(number), HAM)])
        host.settle()
    assert len(learned) == 25


def test_it_takes_the_model_that_another_host_has_rebuilt(ledger, learned):
    ledger.teach(mixture(0, 10))
    first, second = Host(ledger).settle(), Host(ledger).settle()
    forget(ledger, spam(0))
    assert fingerprint(first.settle().learner) == fingerprint(second.settle().learner)
    assert len(learned) == 20 + 19


def test_a_model_with_a_forgotten_lesson_never_replaces_one_without(ledger):
    ledger.teach(mixture(0, 3))
    stale = Host(ledger).settle().trainer.live
    forget(ledger, spam(0))
    trainer.refresh(ledger)
    ledger.teach([spam(9)])
    stale.study()
    stale.save()
    assert models.load(ledger.database).scorer.lessons == {SPAM: 2, HAM: 3}


def test_each_lesson_keeps_the_score_that_it_had_before_it_was_first_learned(ledger):
    ledger.teach(mixture(0, 5))
    host = Host(ledger).settle()
    before = host.learner.scorer.score(features(spam(9).mail), Kind.BLEND).value
    ledger.teach([spam(9, Source.POSTMASTER)])
    host.settle()
    forget(ledger, *mixture(0, 3))
    host.settle()
    assert list(ledger.lessons())[-1].score == before


@on_sqlite
def test_a_new_correspondent_reaches_the_model_with_no_new_lesson(ledger, monkeypatch):
    given = []
    monkeypatch.setattr(Learner, "set_correspondents", lambda _, hashes: given.append(hashes))
    host = Host(ledger).settle()
    correspondents.add(ledger.database, [7], datetime.now(UTC))
    assert (host.settle().sizes, given) == ([0, 0], [[], [7]])


@on_sqlite
@pytest.mark.parametrize("change", [{"state": b"damaged"}, {"version": "another release's"}])
def test_a_saved_model_that_is_no_use_is_rebuilt_and_replaced(ledger, change):
    ledger.teach(mixture(0, 3))
    trainer.refresh(ledger)
    with ledger.database.write() as connection:
        connection.execute(update(schema.saved_model).values(change))
    assert fingerprint(Host(ledger).settle().learner) == taught_by(ledger.lessons())
    assert fingerprint(models.load(ledger.database)) == taught_by(ledger.lessons())


@on_sqlite
def test_a_damaged_lesson_is_named_and_forgetting_it_mends_the_ledger(ledger):
    host = Host(ledger).settle()
    ledger.teach([ham(0), spam(0), ham(1)])
    with ledger.database.write() as connection:
        connection.execute(update(schema.excerpts).filter_by(digest=spam(0).digest).values(mail=b"damaged"))
    with pytest.raises(DamagedError, match=f"lessons forget {spam(0).digest.hex()[:12]}"):
        host.settle()
    forget(ledger, spam(0))
    assert fingerprint(host.settle().learner) == taught_by([ham(0), ham(1)])


@on_sqlite
def test_a_failure_in_the_middle_of_a_lesson_publishes_nothing_of_it(ledger, monkeypatch):
    def half_learn(*given):
        learn(*given)
        raise MemoryError

    host, learn = Host(ledger).settle(), Learner.learn
    ledger.teach(mixture(0, 2))
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "learn", half_learn)
        with pytest.raises(MemoryError):
            host.settle()
    assert host.settle().sizes == [0, 4]
    assert fingerprint(host.learner) == taught_by(ledger.lessons())


@on_sqlite
def test_commands_get_the_exact_model_or_beside_a_daemon_the_one_that_it_uses(ledger, settings):
    ledger.teach(mixture(0, 3))
    trainer.refresh(ledger)
    ledger.teach([spam(5)])
    forget(ledger, ham(0))
    assert fingerprint(trainer.current(ledger.database)) == taught_by(ledger.lessons())
    with (settings.data / "spamd.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert fingerprint(trainer.current(ledger.database)) == taught_by([*mixture(0, 3), spam(5)])


def test_an_idle_trainer_frees_its_model_and_goes_on_from_it_when_a_lesson_comes(ledger):
    ledger.teach(mixture(0, 10))
    published = []
    idle = Trainer(ledger, lambda learner: published.append(fingerprint(learner)))
    while idle.step():
        idle.unload()
    idle.unload()
    assert idle.live, "it is not saved yet"
    idle.do_chores()
    idle.unload()
    assert (idle.step(), idle.live) == (False, None)
    ledger.teach(mixture(10, 11))
    wait_until(lambda: not idle.step() and published[-1] == taught_by(list(ledger.lessons())), "the lesson")


def test_reading_ahead_on_another_core_teaches_the_same_model(ledger, monkeypatch):
    monkeypatch.setattr(read_ahead, "WORTHWHILE", 0)
    monkeypatch.setattr(read_ahead, "_PAGE", 7)
    here = []  # What the other process appends stays there.
    monkeypatch.setattr(read_ahead, "features", lambda mail: here.append(mail) or features(mail))
    ledger.teach(mixture(0, 20))
    trainer.refresh(ledger)
    assert fingerprint(models.load(ledger.database)) == taught_by(list(ledger.lessons()))
    assert here == []
