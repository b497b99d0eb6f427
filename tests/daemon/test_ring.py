from hypothesis import given
from hypothesis import strategies as st

from spamd.daemon.ring import Ring


@given(st.lists(st.lists(st.binary(max_size=40), max_size=6)))
def test_what_has_room_comes_out_whole_and_in_order(rounds):
    ring = Ring(64)
    for items in rounds:
        room, taken = 64, []
        for item in items:
            fits = len(item) + 4 <= room
            assert ring.put(item) == fits
            room, taken = room - fits * (len(item) + 4), taken + [item] * fits
        assert ring.drain() == taken
