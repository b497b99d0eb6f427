"""Standing and outgoing mail, from what passes and what is taught, on both databases."""

import threading
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from spamd.config.site import Site
from spamd.labels import Source, Verdict
from spamd.learning.standing import FORWARDED_SENDERS, StandingFollower
from spamd.learning.traffic import TrafficObserver
from spamd.mail.delivery import Delivery
from spamd.mail.features import correspondent
from spamd.store import correspondents, outgoing, sightings
from spamd.store.history.record import Record
from spamd.store.outgoing import Abuse, Volume
from spamd.store.sightings import Kind, Sighting
from spamd.store.votes import Vote
from tests.store.lessons import ham, spam

NOW = datetime.now(UTC)


def observe(database, *records):
    observer, stop = TrafficObserver(lambda: database.settings), threading.Event()
    for record in records:
        observer.note(record)
    stop.set()
    observer.run(stop)


def test_a_strangers_mail_that_sieve_forwards_is_not_taken_for_the_sites_own(database):
    database.settings = replace(database.settings, site=Site(domains=("example.org",)))
    for sender in ("x@stranger.example", "cron@mx.example.org"):
        observe(database, Record(NOW, Verdict.HAM, outgoing=True, sender=sender, message_id=f"id.{sender}"))
    assert [one.hash for one in sightings.since(database, 0)] == [correspondent("id.cron@mx.example.org")]


def delivered(vote, identity):
    mail = replace(vote.mail, delivery=Delivery("192.0.2.1", True, (), (identity,)))
    return Vote(vote.digest, mail, vote.label, vote.source, vote.teacher)


def test_good_mail_earns_standing_only_over_a_week(database):
    follow, sender = StandingFollower(), [Sighting(correspondent("a.example"), Kind.SENDER, "a.example")]
    for days in (8, 7, 7, 6):
        sightings.add(database, sender, NOW.date() - timedelta(days))
    assert not follow(database).is_good("a.example")
    assert follow(database) is None
    observe(database, Record(NOW, Verdict.SPAM, delivery=Delivery("", True, (), ("a.example",))))
    assert follow(database) is None
    observe(database, Record(NOW, Verdict.HAM, delivery=Delivery("", True, (), ("a.example",))))
    standing = follow(database)
    assert standing.is_good("a.example")
    assert "a.example" in standing.regulars


def test_lessons_give_and_take_standing_but_a_forged_from_earns_no_bad_name(ledger):
    follow = StandingFollower()
    ledger.teach([*(ham(number, Source.SAMPLE) for number in range(3)), *map(spam, range(5))])
    standing = follow(ledger.database)
    assert (standing.is_good("work.example"), standing.is_bad("deals.example")) == (True, False)
    ledger.teach([delivered(spam(number), "work.example") for number in range(5, 11)])
    standing = follow(ledger.database)
    assert (standing.is_good("work.example"), standing.is_bad("work.example")) == (False, True)


def test_one_issue_of_a_newsletter_earns_no_bad_name_however_many_report_it(ledger):
    def report(number, days):
        vote = delivered(spam(number), "news.example")
        mail = replace(vote.mail, fields={"list-unsubscribe": "<mailto:leave@news.example>"})
        return Vote(vote.digest, mail, vote.label, Source.MOVE, f"user{number}", NOW - timedelta(days))

    ledger.teach([report(number, 14) for number in range(5)])
    assert not StandingFollower()(ledger.database).is_bad("news.example")
    ledger.teach([report(5, 7), report(6, 0)])
    assert StandingFollower()(ledger.database).is_bad("news.example")


def test_a_network_that_keeps_bringing_others_good_mail_is_a_forwarder(database):
    def relayed(network, verdict, checks=("spf-fail",)):
        routes = (f"{number}.example from {network}" for number in range(FORWARDED_SENDERS))
        return [
            Record(NOW, verdict, delivery=Delivery("192.0.2.1", False, checks, (route,))) for route in routes
        ]

    observe(database, *relayed("192.0.2.0/24", Verdict.HAM), *relayed("203.0.113.0/24", Verdict.UNTRAINED))
    observe(database, *relayed("198.51.100.0/24", Verdict.HAM, checks=()))
    assert StandingFollower()(database).forwarders == {"192.0.2.0/24"}


def test_only_a_persons_own_good_mail_makes_a_correspondent(database):
    def sent(to, verdict=Verdict.HAM, **more):
        envelope = {
            "mail_from": "alice@example.org",
            "recipients": (to, "bob@example.org"),
            "message_id": f"id-{to}",
        }
        return Record(NOW, verdict, outgoing=True, login="alice", **envelope | more)

    observe(
        database,
        sent("a@gmail.com"),
        sent("b@b.example", Verdict.SPAM),
        sent("c@c.example", automatic=True),
        sent("d@d.example", mail_from=""),
    )
    standing = StandingFollower()(database)
    assert correspondents.everyone(database) == [correspondent("a@gmail.com")]
    names = ("a@gmail.com", "gmail.com", "b.example", "c.example", "d.example", "example.org")
    assert list(filter(standing.is_good, names)) == ["a@gmail.com"]
    assert (standing.has_sent("id-a@gmail.com"), standing.has_sent("id-b@b.example")) == (True, False)
    assert outgoing.volumes(database, NOW - timedelta(hours=1)) == {"alice": Volume(4, 8, 1)}
    sightings.erase(database, "a@gmail.com")
    sightings.expire(database, NOW.date() + timedelta(sightings.SENT_DAYS + 1))
    assert list(sightings.since(database, 0)) == []


def test_a_login_looks_hijacked_by_its_spam_or_by_a_leap_over_its_own_habit(database):
    outgoing.add(database, {"news": Volume(1, 900)}, NOW - timedelta(7))
    busy = {
        "news": Volume(1, 1000),
        "quiet": Volume(300, 300),
        "spammy": Volume(8, 8, 6),
        "desk": Volume(60, 60, 6),
    }
    outgoing.add(database, busy, NOW)
    assert outgoing.abusers(database, NOW) == {"quiet": Abuse.VOLUME, "spammy": Abuse.SPAM}
    assert outgoing.abusers(database, NOW + timedelta(hours=2)) == {}
