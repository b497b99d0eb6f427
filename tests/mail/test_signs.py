import pytest

from spamd.mail.features import features
from spamd.mail.parse import parse
from spamd.mail.signs import Sign

TEXT = "Here are the notes from our meeting, with the questions that are still open. " * 4


def signs(text=TEXT, **fields):
    plain = {"From": "Ann Lee <ann@firm.example>", "To": "bob@site.example", "Subject": "Notes"}
    fields = plain | {"Content-Type": "text/html; charset=utf-8"} | fields
    header = "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in fields.items())
    return set(features(parse(f"{header}\n{text}".encode())).signs)


def link(host):
    return f'<a href="https://{host}/x">Open</a>'


SHOWN = [
    (Sign.DISGUISE, {"Subject": "Your P\u0430yPal account"}),
    (Sign.HIDDEN, {"text": f"Buy it now <p hidden>{TEXT}</p>"}),
    (Sign.RUN_TOGETHER, {"From": "greenenergysolutionsforhomes@firm.example"}),
    (Sign.NAMES_RECIPIENT, {"Subject": "Last warning for Bob@site.example"}),
    (Sign.ONLY_LINKS, {"text": link("firm.example")}),
    (Sign.POSES_AS_SITE, {"From": "site.example support <ann@firm.example>"}),
    (Sign.ABOUT_MAILBOX, {"text": f"Your mailbox at site.example is full. {TEXT} {link('other.example')}"}),
    (Sign.FALSE_REPORT, {"X_Failed_Recipients": "eve@other.example"}),
    (Sign.REPLY_TO_WEBMAIL, {"Reply_To": "agent7@gmail.com"}),
    (Sign.NEW_SUFFIX, {"From": "ann@firm.click"}),
    (Sign.NEW_SUFFIX, {"text": TEXT + link("www.firm.top")}),
    (Sign.URGENT, {"X_Priority": "1 (Highest)"}),
    (Sign.BORROWED_HOST, {"text": TEXT + link("192.0.2.1")}),
    (Sign.BORROWED_HOST, {"text": TEXT + link("bit.ly")}),
    (Sign.BORROWED_HOST, {"text": TEXT + link("login-now.blogspot.com")}),
    (Sign.SHOUTS, {"Subject": "YOUR FUNDS ARE READY"}),
    (Sign.FALSE_REPLY, {"Subject": "RE: Notes"}),
    (Sign.FEW_WORDS, {"text": f"Have a look at this great offer. {link('firm.example')}"}),
    (Sign.RANDOM_SENDER, {"From": "xkqzwtrp@firm.example"}),
    (Sign.MILLIONS, {"text": f"{TEXT} $4,000,000"}),
    *(
        (Sign.REPLY, {"Subject": subject, "In_Reply_To": "<1@site.example>"})
        for subject in ("Re: plan", "AW: Plan", "[External] RE: plan", "Re : plan")
    ),
    (Sign.SCHEDULE, {"text": f"The line is down from 22:00 to 23:30. {TEXT}"}),
    (Sign.ONE_NAME, {"From": "Firm Ltd <news@firm.example>", "text": f"News from Firm. {TEXT}"}),
]


@pytest.mark.parametrize(("sign", "change"), SHOWN)
def test_each_sign_is_found_alone(sign, change):
    assert signs(**change) == {sign}


def test_every_sign_has_an_example():
    assert {sign for sign, _ in SHOWN} == set(Sign)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"In_Reply_To": "<1@site.example>"},
        {"From": "root@backup.localdomain", "text": TEXT + link("wiki.internal")},
        {"From": "Ann Lee <ann@gmail.com>", "Reply_To": "Ann@gmail.com", "text": f"{TEXT} Sent by Gmail."},
        {"From": "site.example support <help@mail.site.example>"},
        {"From": "ann@firm.co.uk", "text": TEXT + link("www.other.com.au") + link("a.other.gouv.fr")},
        {"From": "ann@xn--e1afmkfd.xn--p1ai", "Subject": "\u041f\u0440\u0438\u0432\u0435\u0442, Bob"},
        {"Subject": "New sign-in for bob@site.example", "text": TEXT + link("accounts.firm.example")},
        {"text": f"<p hidden>The preview line.</p>{TEXT}"},
    ],
)
def test_ordinary_mail_has_no_sign(change):
    assert signs(**change) == set()
