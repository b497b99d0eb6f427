"""The suite of RFC 7208 comes from Debian's python3-spf, which scripts/install-test-servers unpacks."""

import gzip
import os
from ipaddress import ip_address

import pytest
import yaml

from spamd.senders import spf
from spamd.senders.answers import Kind
from spamd.senders.lookups import DnsError
from tests.senders.checking import FORGER, HONEST
from tests.servers.dns import host, mx, txt
from tests.servers.mta import UNPACKED

RECORDS = [
    txt("a.example", "v=spf1 include:out.example mx ip6:2001:db8:1::/48 -all"),
    txt("out.example", f"v=spf1 ip4:{HONEST} -all"),
    mx("a.example", "in.a.example"),
    host("in.a.example", "192.0.2.25"),
    txt("old.example", "v=spf1 mx ip6:2001:db8::/32 -all"),
    *(mx("old.example", f"mx{number}.old.example") for number in range(3)),
    txt("mx.a.example", "v=spf1 ~all"),
    txt("macro.example", "v=spf1 exists:%{l}.users.example -all"),
    host("ann.users.example", "127.0.0.2"),
    host("ann+news.users.example", "127.0.0.2"),
    txt("long.example", "v=spf1 a:x." + "a" * 600 + "! -all"),
]


class Zone:
    """The `zonedata` of one scenario."""

    def __init__(self, data):
        self.data = {name.lower().rstrip("."): entries for name, entries in data.items()}

    def start(self, names, kind):
        pass

    def records(self, name, kind, odd=False, depth=0):
        entries = self.data.get(name.rstrip(".").lower(), [])
        pairs = [pair for entry in entries if entry != "TIMEOUT" for pair in entry.items()]
        kinds = {key for key, _ in pairs}
        if "CNAME" in kinds:
            return self.records(dict(pairs)["CNAME"], kind, odd, depth + 1) if depth < 10 else ()
        wanted = "SPF" if kind is Kind.TXT and "TXT" not in kinds else kind.name
        found = [value for key, value in pairs if key == wanted and value != "NONE"]
        if "TIMEOUT" in found or (not found and "TIMEOUT" in entries):
            raise DnsError
        if kind is Kind.TXT:
            return tuple("".join(value).encode().decode("latin-1") for value in found)
        return tuple((value[1] if kind is Kind.MX else value).lower().rstrip(".") for value in found)


def test_the_suite_of_rfc_7208():
    suite = next(UNPACKED.glob("spf/usr/share/doc/*/rfc7208-tests.yml.gz"), None)
    if not suite:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs python3-spf: run scripts/test")
    wrong, count = {}, 0
    for scenario in yaml.safe_load_all(gzip.decompress(suite.read_bytes())):
        for name, case in scenario["tests"].items():
            address = ip_address(case["host"])
            client = str(getattr(address, "ipv4_mapped", None) or address)
            try:
                result = spf.check(client, case["mailfrom"], case["helo"], Zone(scenario["zonedata"]))
            except DnsError:
                result = "temperror"
            count += 1
            if result not in (case["result"] if isinstance(case["result"], list) else [case["result"]]):
                wrong[name] = result, case["result"]
    assert not wrong
    assert count >= 200


@pytest.mark.parametrize(
    ("client", "sender", "result", "domain"),
    [
        (HONEST, "ann@a.example", "pass", "a.example"),
        (HONEST, "Ann@A.Example.", "pass", "a.example"),
        ("::ffff:192.0.2.25", "ann@a.example", "pass", "a.example"),
        ("2001:db8:1::5", "ann@a.example", "pass", "a.example"),
        ("2001:db8:2::5", "ann@a.example", "fail", "a.example"),
        ("2001:db8::5", "ann@old.example", "pass", "old.example"),
        (FORGER, "ann@a.example", "fail", "a.example"),
        (HONEST, '"ann@a.example"@other.example', "none", "other.example"),
        (FORGER, "", "softfail", "mx.a.example"),
        (FORGER, "ann@no+name.a.example", "none", ""),
        (FORGER, "ann@macro.example", "pass", "macro.example"),
        (FORGER, "ann+news@macro.example", "pass", "macro.example"),
        (FORGER, "bob+news@macro.example", "fail", "macro.example"),
        (FORGER, "bob@macro.example", "fail", "macro.example"),
        (FORGER, "ann@long.example", "permerror", "long.example"),
    ],
)
def test_with_a_real_server(verify, client, sender, result, domain):
    found = verify(client=client, sender=sender)
    assert (found.spf, found.spf_domain) == (result, domain)
