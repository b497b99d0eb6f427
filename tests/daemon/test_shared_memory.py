from spamd.daemon.shared_memory import DoubleBuffer


def test_a_read_that_a_post_overtakes_is_done_again():
    buffer, posts = DoubleBuffer(4), [b"3333", b"2222"]
    buffer.post(b"1111")

    def read_in_halves(at):
        first = bytes(buffer.slots[at][:2])
        while posts:
            buffer.post(posts.pop())
        return first + bytes(buffer.slots[at][2:])

    assert buffer.read(read_in_halves) == b"3333"
