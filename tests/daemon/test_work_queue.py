import mmap
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from spamd.daemon.work_queue import TICKET, WorkQueue
from spamd.errors import SpamdError
from tests.servers.process import wait_until


def test_requests_that_wait_for_a_channel_are_served_in_order():
    queue, ticket = WorkQueue(), mmap.mmap(-1, TICKET.size)
    client, asked = queue.client(channels=1), []
    with ThreadPoolExecutor(6) as pool:
        for number in range(6):
            asked.append(pool.submit(client.ask, b"%d" % number, time.monotonic() + 60))
            wait_until(lambda: not client._idle and len(client._waiting) == len(asked) - 1)
        for number in range(6):
            assert queue.take(ticket) == b"%d" % number
            queue.answer(ticket[:], b"reply %d" % number)
    assert [one.result() for one in asked] == [b"reply %d" % number for number in range(6)]


def test_a_late_reply_is_never_taken_for_the_next_messages():
    queue, ticket = WorkQueue(), mmap.mmap(-1, TICKET.size)
    client = queue.client(channels=1)
    with pytest.raises(SpamdError, match="deadline"):
        client.ask(b"first", time.monotonic() + 0.01)
    assert queue.take(ticket) is None
    queue.answer(ticket[:], b"late")
    with ThreadPoolExecutor() as pool:
        second = pool.submit(client.ask, b"second", time.monotonic() + 60)
        assert queue.take(ticket) == b"second"
        queue.answer(ticket[:], b"right")
    assert second.result() == b"right"
