import asyncio
import re

from hypothesis import example, given
from hypothesis import strategies as st

from spamd.gateways.smtp.data import receive, stuffed

AWKWARD = st.lists(st.sampled_from([b".", b"\r", b"\n", b"\r\n", b"a", b"\r\n."]), max_size=20).map(b"".join)


def received(wire, step):
    """Return the message, and what is left for the command loop, when `step` bytes arrive at a time."""

    async def read():
        reader, message = asyncio.StreamReader(), b""
        chunks = (wire[at : at + step] for at in range(0, len(wire), step))
        reader.feed_data(next(chunks))
        async for piece in receive(reader):
            message += piece
            reader.feed_data(next(chunks, b""))
        reader.feed_data(b"".join(chunks))
        reader.feed_eof()
        return message, await reader.read()

    return asyncio.run(read())


@given(AWKWARD, st.integers(1, 40))
def test_a_message_stuffed_as_rfc_5321_says_is_read_back_however_it_arrives(text, step):
    message = text.replace(b"\n.", b"\r\n.") + b"\r\n"
    wire = (b"\r\n" + message).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\nQUIT\r\n"
    assert received(wire, step) == (message, b"QUIT\r\n")


def test_a_lone_dot_is_an_empty_message():
    assert received(b".\r\nQUIT\r\n", 1) == (b"", b"QUIT\r\n")


@given(AWKWARD)
@example(b"a\n.\nMAIL")
@example(b"a\r.\rMAIL")
def test_no_server_finds_an_end_before_ours(text):
    wire = b"\r\n" + b"".join(stuffed(re.findall(rb"[^\n]*\n", text + b"\r\n")))
    assert wire.endswith(b"\r\n.\r\n")
    assert re.search(rb"[\r\n]\.[\r\n]", wire).start() == len(wire) - 4


@given(AWKWARD.filter(lambda text: b"\r." not in text))
def test_stuffing_is_undone_by_reading(text):
    assert received(b"".join(stuffed([text + b"\r\n"])), 7) == (text + b"\r\n", b"")
