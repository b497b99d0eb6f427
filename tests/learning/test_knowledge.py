"""The publisher loads a part only when it is behind, so each change must show there."""

from datetime import UTC, datetime

from spamd.learning.knowledge import FOLLOWERS
from spamd.store import sightings
from spamd.store.ledger import Ledger
from spamd.store.sightings import Kind, Sighting
from tests.store.lessons import ham


def test_only_the_part_that_has_changed_is_behind(database):
    followers = {name: make() for name, make in FOLLOWERS.items()}

    def caught_up():
        behind = {name for name, one in followers.items() if one.is_behind(database)}
        assert all(followers[name](database) is not None for name in behind)
        return behind

    assert caught_up() == set(FOLLOWERS)
    assert caught_up() == set()
    sightings.add(database, [Sighting(1, Kind.SENT)], datetime.now(UTC).date())
    assert caught_up() == {"standing"}
    Ledger(database).teach([ham(1)])
    assert caught_up() == {"standing"}
    assert caught_up() == set()
