from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from spamd.config.section import Network
from spamd.config.site import Site
from spamd.doctor import dns as checks
from spamd.labels import Verdict
from spamd.mail.delivery import Delivery
from spamd.store.history.record import Record
from tests.senders.checking import Checker
from tests.servers.dns import Dns, ip_list, listed

SITE = Site(relays=(Network("10.0.0.2"),))


def findings(client, real=lambda number: "", domains=20):
    records = [
        Record(
            datetime.now(UTC),
            Verdict.HAM,
            client=client,
            sender=f"a@d{n % domains}.example",
            delivery=Delivery(real(n)),
        )
        for n in range(20)
    ]
    return [finding.text for finding in checks.unnamed_relays(records, SITE)]


@pytest.mark.parametrize(
    ("client", "words"),
    [
        ("", "no client is known"),
        ("192.0.2.9", "checked as if it sent them"),
        ("10.0.0.2", "behind the relay 10.0.0.2"),
        ("127.0.0.1", "internal address 127.0.0.1"),
    ],
)
def test_a_client_that_brings_everyones_mail_is_explained(client, words):
    (text,) = findings(client)
    assert words in text


def test_a_relay_that_works_and_a_busy_sender_are_left_alone():
    assert not findings("10.0.0.2", real=lambda number: f"192.0.2.{number}")
    assert not findings("192.0.2.9", domains=2)


def test_the_resolver_and_each_list_are_tested(tmp_path):
    with Dns(tmp_path, [*ip_list("bl.example"), listed("closed.example", "")]) as dns:
        lists = [{"zone": "bl.example"}, {"zone": "closed.example"}]
        settings = replace(Checker(dns, lists=lists).settings, data=tmp_path)
        found = [(finding.level, finding.text) for finding in checks.check(settings)]
        assert [level for level, _ in found] == ["ok", "ok", "FAILED"]
        assert "closed.example is set aside: it lists everything" in found[2][1]
    (finding,) = checks.check(settings)
    assert "does not answer" in finding.text
