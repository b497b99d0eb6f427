import pytest

from spamd.mail import domains
from spamd.mail.links import in_text, origins
from spamd.mail.parse import parse

TARGET = "https%3A%2F%2Fa.example%2Fpage"
SAFE_LINK = f"https://eur01.safelinks.protection.outlook.com/?url={TARGET}&data=05"


@pytest.mark.parametrize(
    "link",
    [
        " HTTPS://A.Example.:443/x",
        "ht\ntps://a.exa\tmple/",
        r"https:\\a.example\@bank.example/",
        "https:a.example",
        "https:////a.example/",
        "//a.example/x",
        "https://bank.example:pass@a.example/",
        "https://" + "x" * 9000 + "@a.example/",
        "https://%61.example",
        "https://ａ。example#x/",
        SAFE_LINK,
        f"https://nam02.safelinks.protection.outlook.com/ap/w-59584e83/?x=https://b.example&url={TARGET}",
        f"https://urldefense.com/v3/__{SAFE_LINK}__;!!abc$",
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__a.example_page&d=x",
        "https://urldefense.proofpoint.com/v1/url?u=https://a.example/&k=x",
        f"https://www.google.co.uk/url?sa=t&q={TARGET}",
        "https://www.google.com/amp/s/a.example/page",
        f"https://l.facebook.com/l.php?u={TARGET}",
        "https://www.bing.com/ck/a?!&&p=1&u=a1aHR0cHM6Ly9hLmV4YW1wbGUv&ntb=1",
        f"https://linkprotect.cudasvc.com/url?a={TARGET}&c=1",
        f"https://secure-web.cisco.com/1abc/{TARGET}",
        "https://protect-eu.mimecast.com/s/abc?domain=a.example",
    ],
    ids=lambda link: link[:60],
)
def test_a_link_leads_where_a_browser_would_go(link):
    assert origins(link) == ["https://a.example"]


def test_a_stranger_cannot_pass_for_a_wrapper():
    lookalike = "https://safelinks.protection.outlook.com.b.example"
    assert origins(f"{lookalike}/?url={TARGET}") == [lookalike, "https://a.example"]
    assert origins(f"https://www.google.com/search?q={TARGET}") == ["https://www.google.com"]


@pytest.mark.parametrize(
    "link", ["mailto:a@b.example", "#top", "/page/x/y/z/", "http://", "http://a b/", "cid:a"]
)
def test_other_targets_are_no_links(link):
    assert origins(link) == []


def test_an_address_in_any_base_is_dotted():
    assert origins("http://0xC0000201/") == origins("http://3221225985") == ["http://192.0.2.1"]


def test_links_are_found_in_plain_text():
    text = f"See HTTP://b.example. Or <{SAFE_LINK}>, ftp://c.example"
    assert in_text(text) == ["http://b.example", "https://a.example"]


@pytest.mark.parametrize("sender", ["bücher.example", "XN--bcher-kva.example"])
@pytest.mark.parametrize("link", ["www.BÜCHER.example", "xn--bcher-kva.example"])
def test_an_international_domain_has_one_spelling(sender, link):
    mail = parse(f"From: <ann@{sender}>\n\nhttps://{link}/".encode())
    assert domains.of_address(mail.sender) == domains.of_link(mail.links[0]) == "xn--bcher-kva.example"
