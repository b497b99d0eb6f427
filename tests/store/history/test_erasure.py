from spamd.store.history import actions, index, records, search, terms
from spamd.store.history.actions import Act, UserAction
from spamd.store.history.erasure import Erasure
from spamd.store.history.search import Search
from tests.records import NOW, in_order, record

BOB = ("bob@example.org",)


def test_everything_from_to_or_about_a_person_goes_and_nothing_else(history):
    theirs = [
        record(1, recipients=("alice+shop@example.org",)),
        record(2, sender="alice@example.org", recipients=BOB),
        record(3, sender="info@example.org", login="Alice", outgoing=True, recipients=BOB),
        record(4, subject="About Alice@example.org.", recipients=BOB),
    ]
    shared = record(
        5,
        recipients=("alice@example.org", *BOB),
        mail_from="list-alice=example.org@lists.example",
        rule="block example.net for alice@example.org",
    )
    others = [
        record(6, recipients=("malice@example.org", "alice@example.org.uk")),
        record(7, sender="alice@example.com", subject="Alice", recipients=BOB, digest=theirs[0].digest),
    ]
    records.write(history, [*theirs, shared, *others])
    everything = [*theirs, shared, *others]
    done = [
        UserAction(one.digest, user, Act.REPORTED, NOW) for one in everything for user in ("Alice", "bob")
    ]
    actions.note(history, done)

    erasure = Erasure(history, "Alice@Example.org", {"alice"})
    assert erasure.record_ids == [1, 2, 3, 4, 5]
    erasure.carry_out()

    left, *untouched = in_order(history)
    assert untouched == others
    assert (left.id, left.recipients, left.mail_from, left.rule) == (5, BOB, "", "")
    for wanted in Search(recipient="alice@example.org"), Search(recipient="alice+"), Search(subject="about"):
        assert search.search(history, wanted, 9) == []
    remaining = actions.of_messages(history, {one.digest for one in everything})
    assert {one[:2] for one in remaining} == {(one.digest, "bob") for one in (shared, *others)}


def test_the_index_of_a_merged_span_keeps_no_trace_and_still_finds_the_others(history):
    theirs = record(100, sender="zoë@private.example", subject="Secret", recipients=BOB)
    records.write(history, [*map(record, range(100)), theirs, *map(record, range(101, index.SPAN))])
    Erasure(history, "ZOË@private.example", ()).carry_out()
    with history.read() as connection:
        span = range(index.SPAN)
        assert not len(index.with_terms(connection, span, [terms.of_party("from", theirs.sender)]))
        assert not len(index.with_text(connection, span, index.Part.SUBJECTS, "secret"))
        assert not len(index.with_signature(connection, span, theirs.signature))
    for number in 99, 101, 5000:
        wanted = Search(sender=f"sender{number}@example.net", subject=f"message {number}.")
        assert [one.id for one in search.search(history, wanted, 9)] == [number + 1]
