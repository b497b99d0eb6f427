import pytest

from spamd.mail.marks import other_verdict
from spamd.mail.parse import parse

LINES = ("QUJD" * 16 + "\n") * 3 + "QUJDRA==\n=AbCd\n"


@pytest.mark.parametrize(
    "tagged",
    [
        "***SPAM*** Re: Lunch",
        "*** SPAM *** Re: Lunch",
        "*****SPAM(7.2)***** Re: Lunch",
        "[SPAM] [External] Re: Lunch",
        "[Spam: 12.5]Re: Lunch",
        "{Spam?} Re: Lunch",
        "[SUSPECTED SPAM] Re: [EXT] Lunch",
        "SPAM: Re: Lunch",
        "Re: EXTERNAL: Lunch",
        "[!!SPAM] Re: Lunch",
        "[SPAM][*****] Re: Lunch",
        "Re: Lunch [EXTERNAL EMAIL]",
        "=?utf-8?q?=5BSPAM=5D_Re:?= Lunch",
    ],
)
def test_a_tagged_subject_reads_as_the_untagged(tagged):
    assert parse(f"Subject: {tagged}\n\nText".encode()) == parse(b"Subject: Re: Lunch\n\nText")


@pytest.mark.parametrize("subject", ["Spam and eggs", "[spamassassin] [ext4] News", "You won $12,400.00"])
def test_other_subjects_stay_as_written(subject):
    assert parse(f"Subject: {subject}\n\n".encode()).subject == subject


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (
            f"Hi\n-----BEGIN PGP MESSAGE-----\nVersion: GnuPG 2\n\n{LINES}-----END PGP MESSAGE-----\nAnn",
            "Hi Ann",
        ),
        (f"Hi\n-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n{LINES}-----END PGP PUBLIC KEY BLOCK-----", "Hi"),
        (
            "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nHi Bob\n"
            f"-----BEGIN PGP SIGNATURE-----\n\n{LINES}-----END PGP SIGNATURE-----",
            "Hi Bob",
        ),
        ("-----BEGIN PGP MESSAGE-----\nBuy pills now!\n", "Buy pills now!"),
    ],
)
def test_pgp_armour_is_no_text(body, text):
    assert (
        parse(b"\n" + body.encode()).text == parse(b"\n" + body.encode().replace(b"\n", b"\r\n")).text == text
    )
    assert parse(b"Content-Type: text/html\n\n" + body.encode().replace(b"\n", b"<br>")).text == text


OURS = "X-Spam-Flag: YES\nX-Spam-Status: Yes, score=0.998 required=0.900 verdict=spam chi2=1.000\n"


@pytest.mark.parametrize(
    ("header", "verdict"),
    [
        ("X-Spam-Flag: YES\nX-Spam-Status: Yes, score=7.1 required=5.0", ("SpamAssassin", True)),
        ("X-Spam-Status: No, score=1 tagged_above=-999\n required=6", ("amavis", False)),
        ("X-Spamd-Result: default: True [16.00 / 15.00]", ("rspamd", True)),
        ("X-Spamd-Result: default: False [7.00 / 15.00]\nX-Spam: Yes", ("rspamd", True)),
        (OURS + "X-Bogosity: Ham, tests=bogofilter", ("bogofilter", False)),
        ("X-CRM114-Status: SPAM  ( pR: -20 )", ("CRM114", True)),
        ("X-Forefront-Antispam-Report: CIP:192.0.2.1;SCL:9;SFV:SPM;DIR:INB", ("Microsoft", True)),
        ("X-Forefront-Antispam-Report: SCL:1;DIR:OUT", None),
        ("X-MS-Exchange-Organization-SCL: -1", ("Microsoft", False)),
        (OURS + "Subject: x", None),
    ],
)
def test_another_filters_verdict_is_read(header, verdict):
    assert other_verdict(f"{header}\n\nX-Spam: Yes\n".encode()) == verdict
