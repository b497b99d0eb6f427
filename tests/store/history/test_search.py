import random
from datetime import timedelta

import pytest

from spamd.labels import Verdict
from spamd.mail.delivery import Delivery
from spamd.store.history import records, search
from spamd.store.history.index import SPAN
from spamd.store.history.search import Search
from tests.records import NOW, record


def found(history, limit=100, **wanted):
    return [one.id for one in search.search(history, Search(**wanted), limit)]


def test_a_record_comes_back_whole(history):
    kept = record(
        delivery=Delivery("198.51.100.7", True, ("spf-pass",)),
        shares={"logistic": -1.5},
        reasons=(("title", "invoice", -0.5),),
        other_filter="rspamd",
        other_spam=True,
    )
    records.write(history, [kept])
    assert search.by_id(history, 1) == kept
    assert [search.by_id(history, unknown) for unknown in (0, 2, -1, 10**30)] == [None] * 4


def test_each_way_to_name_a_message(history):
    wanted = record(
        2,
        sender="anna.berg+news@mail.supplier.example",
        mail_from="bounce-7@esp.example",
        recipients=("bob+lists@example.com", "carol@xn--mnchen-3ya.example"),
        subject="Ihre MONATSRECHNUNG für die Straße: 100%_ 請求書",
        client="2001:db8::1",
        verdict=Verdict.SPAM,
        other_spam=False,
    )
    records.write(history, [record(1, sender="anna@notsupplier.example"), wanted, record(3)])
    senders = "Anna.Berg@mail.supplier.example", "supplier.example", "@Supplier.Example", " esp.example "
    senders += "Anna <anna.berg+news@mail.supplier.example>", "berg", "anna.berg", "2001:DB8:0::1"
    ways = [{"sender": one} for one in senders]
    ways += [{"recipient": one} for one in ("bob@example.com", "example.com", "bob", "carol@münchen.example")]
    ways += [{"subject": one} for one in ("rechnung", "FÜR  die strasse", "%_", "請求")]
    ways += [{"verdict": Verdict.SPAM}, {"disputed": True}, {"name": "q000000002"}]
    ways += [{"name": "<2@mail.example.net>"}, {"since": wanted.time, "until": record(3).time}]
    assert [way for way in ways if found(history, **way) != [2]] == []
    assert found(history, sender="supplier.example", verdict=Verdict.HAM) == []
    assert found(history, subject="1. message") == []
    assert found(history, sender="'; DROP TABLE history_blocks; --\0\udc80") == []


def test_searches_agree_with_a_scan_across_merged_spans_and_gaps(history):
    made = random.Random(1)
    kept = [
        record(
            number,
            sender=f"s{made.randrange(300)}@d{made.randrange(40)}.example",
            verdict=made.choice(list(Verdict)),
            subject=f"Order {made.randrange(2000)}!",
        )
        for number in range(SPAN + 700)
    ]
    written = 0
    while written < len(kept):
        size = made.choice([1, 63, 64, 65, 3000])
        records.write(history, kept[written : written + size])
        written += size
    gone = {*range(60, 200), *range(SPAN - 3, SPAN + 3), 5000, len(kept)}
    records.change(history, gone, lambda _: None)
    kept.append(record(len(kept)))
    records.write(history, kept[-1:])
    kept = [one for one in kept if one.id not in gone]
    since, until = kept[4000].time, kept[-300].time
    for wanted, holds in [
        (Search(), lambda one: True),
        (Search(sender="d7.example"), lambda one: one.sender.endswith("@d7.example")),
        (Search(sender="s12@"), lambda one: "s12@" in one.sender),
        (
            Search(subject="r 19", verdict=Verdict.HAM),
            lambda one: "r 19" in one.subject and one.verdict == "ham",
        ),
        (Search(since=since, until=until), lambda one: since <= one.time < until),
    ]:
        assert list(search.every(history, wanted)) == [one for one in reversed(kept) if holds(one)]
    some = kept[::500]
    assert search.by_digests(history, [one.digest for one in some]) == {one.digest: [one] for one in some}
    assert [search.alike(history, b"", one.signature) for one in some] == [[one] for one in some]


def test_a_record_that_is_written_late_is_found_by_its_time(history):
    records.write(history, [record(number) for number in range(200)])
    records.write(history, [record(time=NOW - timedelta(days=3))])
    assert found(history, until=NOW - timedelta(days=2)) == [201]


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_alike_finds_copies_and_near_duplicates_but_no_outgoing_mail(history):
    phish = record(1, signature=bytes(range(1, 33)))
    near, far = (phish.signature[:same] + b"\xff" * (32 - same) for same in (20, 19))
    others = [record(2, signature=near), record(3, signature=far), record(4, digest=phish.digest)]
    records.write(
        history, [phish, *others, record(5, signature=near, outgoing=True), record(6, signature=b"")]
    )
    assert [one.id for one in search.alike(history, phish.digest, phish.signature)] == [4, 2, 1]
    assert search.alike(history, b"none", b"") == []
