from spamd.daemon.board import Board


def test_a_read_that_a_post_overtakes_is_done_again():
    board, posts = Board(4), [b"3333", b"2222"]
    board.post(b"1111")

    def read_in_halves(at):
        first = bytes(board.slots[at][:2])
        while posts:
            board.post(posts.pop())
        return first + bytes(board.slots[at][2:])

    assert board.read(read_in_halves) == b"3333"
