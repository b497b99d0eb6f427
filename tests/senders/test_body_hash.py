import hashlib

from dkim.canonicalization import Relaxed, Simple
from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.senders.body_hash import BodyHash

PIECES = st.sampled_from([b"a", b" ", b"\t", b"\r\n", b"\r\n", b"\r", b"\n", b"\x0c", b"\xe9"])


@given(st.lists(PIECES, max_size=20), st.booleans(), st.integers(1, 9), st.none() | st.integers(0, 12))
@settings(max_examples=600, derandomize=True)
def test_the_hash_is_dkimpys_however_the_body_is_cut(pieces, relaxed, size, limit):
    body = b"".join(pieces) + b"\r\n"
    ours = BodyHash(relaxed, limit)
    for at in range(0, len(body), size):
        ours.feed(body[at : at + size])
    ours.end()
    canonical = (Relaxed if relaxed else Simple).canonicalize_body(body)
    assert (ours.size, ours.digest()) == (len(canonical), hashlib.sha256(canonical[:limit]).digest())
