import tempfile
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamd.errors import SpamdError
from spamd.filter.decision import Action, Decision
from spamd.gateways import spool as spools
from spamd.gateways.spool import Spool
from spamd.labels import Verdict
from spamd.mail.headers import stamp

DECISION = Decision(Verdict.SPAM, Action.TAG, 0.9)
LINES = [b"X-Spam-Flag: NO", b"x-spam-status: " + b"n" * 90, b" folded", b"\t" + b"f" * 90, b"To: a", b""]
LINES += [b"Long: " + b"a" * length + b"X-Spam-Flag: NO" for length in (23, 24, 25, 54)]


@given(st.lists(st.sampled_from(LINES), max_size=20), st.sampled_from([b"\n", b"\r\n"]))
def test_block_by_block_a_message_is_stamped_as_it_is_whole(lines, line_end):
    raw = line_end.join([b"From: a", *lines, b""])
    with pytest.MonkeyPatch.context() as small, Spool() as spool:
        small.setattr(spools, "BLOCK", 32)
        small.setattr(spools, "_IN_MEMORY", 50)
        for at in range(0, len(raw), 20):
            spool.write(raw[at : at + 20])
        assert b"".join(spool.blocks()) == raw
        assert b"".join(spool.stamped(DECISION)) == stamp(raw, DECISION.headers())


@pytest.mark.parametrize("piece", [b"\r\n folded", b"one line"])
def test_a_forged_verdict_of_50_mb_takes_little_memory(piece):
    tracemalloc.start()
    try:
        with Spool() as spool:
            spool.write(b"To: a\r\nX-Spam-Flag: NO")
            for _ in range(500):
                spool.write(piece * (100_000 // len(piece)))
            spool.write(b"\r\nSubject: late\r\n\r\nBody\r\n")
            abridged, stamped = spool.abridged(), b"".join(spool.stamped(DECISION))
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
    assert b"\nSubject: late" in abridged
    assert stamped == stamp(b"To: a\r\nSubject: late\r\n\r\nBody\r\n", DECISION.headers())


def test_with_no_temporary_file_messages_stay_in_memory_up_to_a_limit(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    monkeypatch.setattr(spools, "MAX_OVERFLOW", 5_000_000)
    raw = b"To: a\r\n\r\n" + b"line\r\n" * 400_000
    for _ in range(3):
        with Spool() as first, Spool() as second:
            first.write(raw)
            second.write(raw)
            assert b"".join(first.blocks()) == raw
            with pytest.raises(SpamdError, match="TMPDIR"):
                second.write(raw)
