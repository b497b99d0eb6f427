from datetime import UTC, datetime, timedelta

import pytest

from spamd.admin.list_entries import from_text
from spamd.config.section import Network
from spamd.config.site import Exempt
from spamd.config.typed import AddressOrDomain
from spamd.filter.envelope import Envelope
from spamd.filter.lists import Lists, match
from spamd.labels import DecidedBy
from spamd.mail.delivery import Delivery
from spamd.mail.parse import Mail
from spamd.store.lists import Entry, Kind

ALICE, BOB, CAROL = "<Alice+shop@Example.org>", "bob@example.org", "carol@example.com"


def matched(
    text, sender="ann@mail.shop.example", to=(ALICE,), proven=True, exempt=None, usual=False, **envelope
):
    mail = Mail(sender, delivery=Delivery("198.51.100.7", proven))
    lists = Lists(from_text(text.replace("; ", "\n")))
    return match(lists, mail, Envelope(to, **{"client": "10.0.0.1"} | envelope), exempt or Exempt(), usual)


def rule(*arguments, **options):
    found = matched(*arguments, **options)
    return found and found.rule


@pytest.mark.parametrize(
    "entries",
    [
        # The narrowest scope wins, however wide its sender.
        "block 198.51.100.0/24 for alice@example.org; allow ann@mail.shop.example for example.org",
        "allow shop.example for example.org; block ann@mail.shop.example",
        "allow shop.example for alice@; block shop.example for example.org",
        # Then the narrowest sender.
        "allow ann@mail.shop.example; block mail.shop.example",
        "block mail.shop.example; allow shop.example",
        "allow shop.example; block 198.51.100.7/32",
        "block 198.51.100.0/25; allow 198.51.0.0/16",
    ],
)
def test_the_narrowest_entry_wins(entries):
    narrow, wide = entries.split("; ")
    text = entries.replace("for ", "for=")
    assert rule(text) == narrow
    assert rule(text.split("; ")[1]) == wide


def test_a_domain_covers_its_subdomains_and_nothing_that_only_looks_like_it():
    covered = "a@shop.example", "a@x.y.shop.example", "a@shop.example."
    others = "a@myshop.example", "a@shop.example.net", "shop.example@evil.example", "shop.example", ""
    assert [one for one in covered + others if matched("allow shop.example", one)] == list(covered)
    assert matched("block münchen.example", "a@xn--mnchen-3ya.example")
    assert matched("block ann@shop.example", "ann+1@shop.example")


def test_a_from_alone_lets_nothing_in():
    assert not matched("allow shop.example", proven=False)
    assert not matched("allow shop.example network=192.0.2.0/24", proven=False)
    assert matched("allow shop.example network=198.51.100.0/24", proven=False)
    assert matched("allow shop.example", proven=False, usual=True)
    assert matched("allow 198.51.100.7", proven=False)
    assert rule("allow ann@mail.shop.example; block shop.example", proven=False) == "block shop.example"


def test_the_envelope_sender_can_be_blocked_but_earns_nothing():
    envelope = Envelope((BOB,), sender="x@bulk.example")
    mail = Mail("ann@shop.example", delivery=Delivery(authenticated=True))
    assert match(Lists(from_text("block bulk.example")), mail, envelope, Exempt())
    assert not match(Lists(from_text("allow bulk.example")), mail, envelope, Exempt())


def test_a_personal_entry_decides_only_if_all_recipients_get_the_same_answer():
    alices = "block shop.example for=alice@example.org"
    assert not matched(alices, to=(BOB,))
    assert not matched(alices, to=(ALICE, BOB))
    assert not matched(alices, to=())
    assert not matched(f"{alices}; allow shop.example", to=(ALICE, BOB))
    assert matched("block shop.example for=example.org", to=(ALICE, BOB))
    assert not matched("block shop.example for=example.org", to=(ALICE, CAROL))
    both = f"{alices} reject; block shop.example"
    assert matched(both).entry.reject
    assert not matched(both, to=(ALICE, BOB)).entry.reject


def test_an_entry_stops_when_it_expires_without_being_loaded_again():
    def holds(seconds):
        entry = Entry(Kind.BLOCK, "shop.example", expires=datetime.now(UTC) + timedelta(seconds=seconds))
        return bool(match(Lists([entry]), Mail("a@shop.example"), Envelope(), Exempt()))

    assert (holds(600), holds(-1)) == (True, False)


def test_exempt_takes_its_place_among_the_entries():
    exempt = Exempt(
        networks=(Network("10.0.0.0/8"),),
        recipients=(AddressOrDomain("Bob@example.org"),),
        senders=("pal.example",),
    )
    assert matched("", exempt=exempt, client="::ffff:10.0.0.1").decided_by is DecidedBy.EXEMPT
    assert rule("block shop.example", exempt=exempt) == "block shop.example"
    assert rule("block shop.example", to=(BOB,), exempt=exempt) == "allow anyone for bob@example.org"
    assert rule("block shop.example", to=(ALICE, BOB), exempt=exempt) == "block shop.example"
    assert rule("", "a@pal.example", exempt=exempt, client=None) == "allow pal.example"
    assert not matched("", "a@sub.pal.example", exempt=exempt, client=None)
    assert not matched("", "a@pal.example", proven=False, exempt=exempt, client=None)
