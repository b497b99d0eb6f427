"""On generated cases our SPF, DKIM and DMARC agree with rspamd's, or an RFC explains the difference."""

import random
from collections import Counter
from typing import NamedTuple

from tests.senders.checking import mail
from tests.senders.signing import key_record, signed
from tests.servers.dns import host, mx, txt
from tests.servers.verifiers import Rspamd

CASES, DOMAINS = 1000, 150
CLIENTS = ["192.0.2.1", "192.0.2.77", "198.51.100.9", "2001:db8::1", "2001:db8:5::1"]
BODIES = ["Hello.", "", "Two  spaces \n\tand a tab\n\n\n", "Grüße\n" * 50]
CHANGES = [
    (b"Lunch", b"Money"),
    (b"Subject: ", b"Subject:  "),
    (b"Hello.", b"Pay."),
    (b"  spaces", b" spaces"),
]
SPF = {"R_SPF_ALLOW": "pass", "R_SPF_FAIL": "fail", "R_SPF_SOFTFAIL": "softfail", "R_SPF_NEUTRAL": "neutral"}
SPF |= {"R_SPF_NA": "none", "R_SPF_PERMFAIL": "permerror", "R_SPF_DNSFAIL": "unknown"}
DMARC = {"DMARC_POLICY_REJECT": "reject", "DMARC_POLICY_QUARANTINE": "quarantine", "DMARC_NA": "none"}
DMARC |= {"DMARC_POLICY_SOFTFAIL": "fail", "DMARC_POLICY_ALLOW": "pass", "DMARC_BAD_POLICY": "permerror"}


class Domain(NamedTuple):
    name: str
    spf: str
    dmarc: str


def domain(number):
    choose = random.Random(number)
    terms = [
        "ip4:192.0.2.1",
        "ip4:192.0.2.0/24",
        "ip6:2001:db8::/48",
        "a",
        "a/24",
        "mx",
        "include:out.example",
    ]
    terms += ["-ip4:198.51.100.9", "~ip6:2001:db8:5::1", "exists:%{i}.allowed.example", "a:mx.out.example"]
    end = choose.choice(["-all", "-all", "-all", "~all", "?all", "", "redirect=out.example"])
    odd = choose.choice([""] * 40 + ["include:absent.example", "ip4:192.0.2.300"])
    spf = " ".join(filter(None, ["v=spf1", odd, *choose.sample(terms, choose.randint(1, 3)), end]))
    tags = choose.sample(["adkim=s", "aspf=s", "sp=none", "pct=100", "fo=1", "ri=3600"], 2)
    tags += choose.choice([[]] * 8 + [["np=reject"], ["t=y"], ["np=reject", "t=y"]])
    dmarc = "; ".join(["v=DMARC1", f"p={choose.choice(['none', 'quarantine', 'reject'])}", *tags])
    return Domain(f"d{number}.example", spf * (choose.random() < 0.9), dmarc * (choose.random() < 0.85))


def records(one):
    yield from (
        host(one.name, "192.0.2.77"),
        host(f"sub.{one.name}", "192.0.2.78"),
        mx(one.name, "mx.out.example"),
    )
    for name in (one.name, f"sub.{one.name}"):
        yield from (key_record(name), key_record(name, "ed"))
        if one.spf:
            yield txt(name, one.spf)
    if one.dmarc:
        yield txt(f"_dmarc.{one.name}", one.dmarc)


WORLD = [domain(number) for number in range(DOMAINS)]
RECORDS = [
    txt("out.example", "v=spf1 ip4:198.51.100.0/24 ip6:2001:db8:5::/48 ~all"),
    host("mx.out.example", "198.51.100.9"),
    host("192.0.2.1.allowed.example", "127.0.0.2"),
    *(record for one in WORLD for record in records(one)),
]


class Case(NamedTuple):
    raw: bytes
    client: str
    helo: str
    sender: str
    author: str
    #: The owners of the From domain and of the domain that SPF checks.
    owner: Domain
    mailer: Domain


def case(number):
    choose = random.Random(f"case {number}")
    owner = choose.choice(WORLD)
    mailer = choose.choice([owner, owner, choose.choice(WORLD)])
    author = choose.choice(["", "", "", "sub.", "absent."]) + owner.name
    raw = mail(f"ann@{author}", choose.choice(BODIES))
    for _ in range(choose.choice([0, 1, 1, 2])):
        signer = choose.choice([owner.name, f"sub.{owner.name}", choose.choice(WORLD).name])
        selector, key_of = choose.choice(
            [("rsa", "rsa")] * 4 + [("ed", "ed"), ("gone", "rsa"), ("rsa", "other")]
        )
        form = "/".join(choose.choices(["simple", "relaxed"], k=2))
        raw = signed(raw, signer, selector, form, key_of)
    if choose.random() < 0.3:
        raw = raw.replace(*choose.choice(CHANGES))
    helo = choose.choice(["", "sub."]) + mailer.name
    return Case(
        raw, choose.choice(CLIENTS), helo, f"x@{helo}" * (choose.random() < 0.9), author, owner, mailer
    )


def theirs(symbols):
    signers = {option.partition(":")[0] for option in symbols.get("R_DKIM_ALLOW", {}).get("options", ())}
    spf, dmarc = ([word for name, word in table.items() if name in symbols] for table in (SPF, DMARC))
    return {"spf": "".join(spf), "dkim": signers, "dmarc": "".join(dmarc)}


def ours(found):
    dmarc = found.policy if found.dmarc == "fail" and found.policy != "none" else found.dmarc
    return {"spf": str(found.spf), "dkim": set(found.signers), "dmarc": str(dmarc)}


def why_spf_differs(one, we, they):
    terms, ipv6 = one.mailer.spf.split(), ":" in one.client
    if we["spf"] == "permerror":
        if "ip4:192.0.2.300" in terms:
            return "RFC 7208, 4.6: a syntax error is a permerror"
        if "include:absent.example" in terms:
            return "RFC 7208, 5.2: to include a domain with no record is a permerror"
        if ipv6 and sum(term.startswith(("a", "mx", "exists:")) for term in terms) > 2:
            return "RFC 7208, 4.6.4: a third lookup that finds nothing is a permerror"
    elif ipv6 and "a/24" in terms and they["spf"] == "pass":
        return "RFC 7208, 5.3: `a/24` matches no IPv6 client of a domain with no IPv6 address"
    elif {"include:out.example", "redirect=out.example"} & set(terms) and any(
        term[0] in "-~" and term.endswith(f":{one.client}") for term in terms
    ):
        return "RFC 7208, 4.6.2: of two terms that match, the first decides"
    return None


def why_dmarc_differs(one, we, they):
    policies, testing = ["fail", "quarantine", "reject"], "t=y" in one.owner.dmarc
    if "pass" in (we["dmarc"], they["dmarc"]):
        follows = all((side["dmarc"] == "pass") == (side["spf"] == "pass") for side in (we, they))
        return "it follows from SPF" if follows else None
    if "np=reject" in one.owner.dmarc and one.author.startswith("absent."):
        return (
            "RFC 9989: `np` is for names that do not exist" if we["dmarc"] == policies[2 - testing] else None
        )
    if testing and [we["dmarc"], they["dmarc"]] in (policies[:2], policies[1:]):
        return "RFC 9989: `t=y` asks for the next milder policy"
    return None


EXPLAIN = {"spf": why_spf_differs, "dkim": lambda *_: None, "dmarc": why_dmarc_differs}


def test_we_agree_with_rspamd(dns, verify, tmp_path):
    seen, differences, unexplained = Counter(), Counter(), []
    with Rspamd(tmp_path, dns) as rspamd:
        for one in map(case, range(CASES)):
            we, they = ours(verify(*one[:4])), theirs(rspamd.symbols(*one[:4]))
            seen.update([f"spf={we['spf']}", f"signers={len(we['dkim'])}", f"dmarc={we['dmarc']}"])
            for check in (check for check in we if we[check] != they[check]):
                differences[why := EXPLAIN[check](one, we, they)] += 1
                if not why:
                    unexplained.append((check, we, they, one[1:]))
    print(seen, differences)
    assert not unexplained
    assert len(seen) == 14
    assert min(seen.values()) >= 10
