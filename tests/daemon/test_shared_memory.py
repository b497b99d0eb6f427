from spamd.daemon.shared_memory import DoubleBuffer, Live


def test_a_read_that_a_post_overtakes_is_done_again():
    buffer, posts = DoubleBuffer(4), [b"3333", b"2222"]
    buffer.post(b"1111")

    def read_in_halves(at):
        first = bytes(buffer.slots[at][:2])
        while posts:
            buffer.post(posts.pop())
        return first + bytes(buffer.slots[at][2:])

    assert buffer.read(read_in_halves) == b"3333"


def test_a_live_value_is_the_last_that_was_posted_and_is_unpickled_once():
    live = Live(["first"])
    assert (live(), live.is_published) == (["first"], False)
    for value in ["long " * 1000], ["second"], ["short"]:
        live.post(value)
        assert live() == value
    assert live.is_published
    assert live() is live()
