from datetime import UTC, datetime, timedelta

import pytest

from spamd.store import watching
from spamd.store.watching import Health, Key, State, TakenOverError

ALICE, BOB = Key("alice", "mail:993"), Key("bob", "mail:993")
BOTH = {ALICE: Health(), BOB: Health()}


def states(database):
    return {found.name: found.state for found in watching.account_states(database)}


def test_an_account_has_one_holder_who_never_waits_for_itself(database):
    assert watching.claim(database, "a", {ALICE: Health()}) == {ALICE: 0}
    assert watching.claim(database, "b", BOTH) == {BOB: 0}
    assert watching.claim(database, "a", BOTH) == {ALICE: 0}


def test_a_lease_ends_when_it_is_released_or_runs_out(database, monkeypatch):
    watching.claim(database, "a", BOTH)
    watching.release(database, "a")
    assert states(database) == {"alice": State.STOPPED, "bob": State.STOPPED}
    monkeypatch.setattr(watching, "LEASE", timedelta(0))
    assert watching.claim(database, "b", BOTH).keys() == BOTH.keys()
    assert watching.claim(database, "c", BOTH).keys() == BOTH.keys()


def test_only_the_holder_can_save_and_only_on_top_of_what_it_loaded(database):
    watching.claim(database, "a", BOTH)
    assert watching.save(database, ALICE, "a", 0, {b"1": b"one", b"2": b"two"}, 0) == 1
    for holder, revision in (("b", 1), ("a", 0)):
        with pytest.raises(TakenOverError):
            watching.save(database, ALICE, holder, revision, {b"1": None}, 0)
    watching.save(database, ALICE, "a", 1, {b"1": None, b"2": b"again"}, 0)
    assert (watching.load(database, ALICE), watching.load(database, BOB)) == ((2, {b"2": b"again"}), (0, {}))


def test_the_state_shows_health_and_what_was_held_back_lately(database, monkeypatch):
    now = datetime.now(UTC)
    watching.claim(database, "a", {ALICE: Health(State.WATCHING, None, now)})
    watching.claim(database, "a", {ALICE: Health(State.FAILING, "no answer")})
    for revision in (0, 1):
        watching.save(database, ALICE, "a", revision, {}, 30)
    assert watching.account_states(database) == [(*ALICE, State.FAILING, "no answer", now, 60)]
    monkeypatch.setattr(watching, "HELD_BACK_SHOWN", timedelta(0))
    assert watching.account_states(database)[0].held_back == 0


def test_an_account_that_is_no_longer_listed_is_hidden_at_once_and_erased_later(database, monkeypatch):
    watching.claim(database, "a", BOTH)
    watching.save(database, BOB, "a", 0, {b"1": b"one"}, 0)
    for _ in range(2):
        watching.claim(database, "a", {ALICE: Health()})
    assert (states(database).keys(), watching.load(database, BOB)[1]) == ({"alice"}, {b"1": b"one"})
    monkeypatch.setattr(watching, "GRACE", timedelta(0))
    watching.claim(database, "a", {ALICE: Health()})
    assert watching.load(database, BOB) == (0, {})
