"""Looks for mail that crashes a reader, or costs it too much: `python -m benchmarks.fuzz [SECONDS [SEED]]`.

Half of the inputs repeat a few scraps of syntax to 100 KB, in one place of a message, which finds time that
grows faster than size. The others are valid messages with bytes changed. Each find is printed: add it to
tests/mail/awkward.py.
"""

import resource
import sys
import time
import traceback
from collections.abc import Iterator
from io import BufferedReader, BytesIO
from random import Random

import msgspec

from spamd.mail import saved
from spamd.mail.headers import stamp
from spamd.mail.identity import delivery
from spamd.mail.marks import other_verdict
from spamd.mail.parse import parse
from spamd.mail.unwrap import originals
from tests.mail import wrappings

SIZE = 100_000
SLOW_SECONDS, MUCH_MIB = 0.5, 100

HTML = b"Content-Type: text/html\n\n"
MULTIPART = b"Content-Type: multipart/mixed; boundary=b\n\n--b\n"
FIELD = (
    rb"""=? ?= =?a =?a?q? =?utf-8?b? ; = " \ ( ) < > @ , . * a *0= name= boundary= [spam *** ext: d= :00"""
)
MIME = b"--b --b-- --bx -- \n--b\n \n\n Content-Type: multipart/x;boundary=b message/rfc822 text/html"
TEXT = b"http:// :// a . / ?url= =http % = -- ________ From: > -----BEGIN~PGP~MESSAGE----- xn-- \xc3\xa9"
TAGS = (
    b"<a <b <p> <div> </b> </p> <a~href=//a.b> <table> <td> <svg> <style> </style> <!-- > a=1 x. &amp"
    b" <i~hidden> <p~class=a> <meta~charset= <script location <base~href=//a> <form~action=a> <select>"
)
CSS = rb"""{ } ; : , /* */ " ' ( ) \ @media p .a * > ~ + :not( :has( [a color: rgb( url( 9 {color:red} !"""
CSS += b" var( --a --a:"
#: What stands before and after the repeats, and the scraps that they are made of. `~` is a space.
PLACES = [
    *(
        (name + b": ", b"\n\nx", FIELD)
        for name in (b"Subject", b"From", b"To", b"References", b"DKIM-Signature")
    ),
    *((b"Content-%b; " % field, b"\n\nx", FIELD) for field in (b"Type: multipart/x", b"Type: a/b; name=")),
    (b"Content-Transfer-Encoding: ", b"\n\nx", FIELD),
    (b"", b"", MIME + b" From X-Spam: : a"),
    (MULTIPART, b"", MIME),
    *(
        (start, b"", TEXT)
        for start in (b"\n", b"From: postmaster@a\n\n", b"From: a@b\nTo: c@b\nSubject: Fw: x\n\n")
    ),
    *((b"Content-Transfer-Encoding: %b\n\n" % name, b"", TEXT) for name in (b"base64", b"quoted-printable")),
    (b"Content-Type: text/calendar\n\nDESCRIPTION", b"", FIELD + b" \nSUMMARY; \\n </"),
    *(
        (start, b"", TAGS)
        for start in (HTML, HTML + b"<style>*{color:red}</style>", b"Content-Type: image/svg+xml\n\n")
    ),
    *(
        (HTML + b'<a href="' + start, b'">x', TEXT)
        for start in (b"", b"//google.com/url?", b"//urldefense.com/v3/__")
    ),
    *(
        (HTML + b"<style>.a{color:red}</style><p><a %b='" % name, b"'>" + b"<p>x" * 5000, TEXT + CSS)
        for name in (b"style", b"class", b"href")
    ),
    (HTML + b"<p style='", b"'>x", CSS),
    (HTML + b"<style>", b"{color:red}</style>" + b"<div class=a><p>x</p><p>" * 400, CSS),
]


def repetitive(rng: Random) -> Iterator[tuple[str, bytes]]:
    while True:
        before, after, scraps = rng.choice(PLACES)
        unit = b"".join(rng.choices([*scraps.split(b" "), b" ", b"\n", b"\n "], k=rng.randint(1, 4)))
        unit = unit if scraps is CSS else unit.replace(b"~", b" ")
        count = rng.choice([20, 100, SIZE // len(unit), SIZE // len(unit)])
        yield f"{before!r} + {unit!r} * {count}", before + unit * count + after


def damaged(rng: Random) -> Iterator[tuple[str, bytes]]:
    text = "Pay at https://a.example/é"
    kinds = wrappings.HIDDEN_FILLER | wrappings.PARSER_TRICKS | wrappings.OTHER_PARTS
    messages = [wrap(text, "filler") for wrap in kinds.values()]
    files = [
        wrappings.pdf(text, link="http://a.example"),
        wrappings.word_file(text),
        wrappings.signed(wrappings.plain(text)),
        wrappings.winmail(wrappings.mapi_property(0x1F, 0x1000, b"a\0"), (2, 0x6800F, b"<html>")),
        wrappings.saved(wrappings.qr_code(text)),
        b"<html><style>a,.b{color:hsl(9,9%,9%);font:1em/2 a}</style><a href='//%41.a/?u=http://[::1]'>a.com",
    ]
    while True:
        is_file = rng.random() < 0.6
        data = bytearray(rng.choice(files if is_file else messages))
        for _ in range(rng.randint(1, 6)):
            at, source = rng.randrange(len(data)), rng.randrange(len(data))
            data[at : at + rng.choice([0, 1, 1, 1, 4])] = rng.choice(
                [rng.randbytes(1), b"\xff" * 4, data[source:][:9]]
            )
        raw = wrappings.entity("application/pkcs7-mime", bytes(data)) if is_file else bytes(data)
        yield repr(raw), raw


def read_in_every_way(raw: bytes) -> None:
    msgspec.msgpack.encode(parse(raw))
    originals(raw, forwards=True)
    other_verdict(raw)
    delivery(stamp(raw, [("X-Spam-Flag", "NO")]))
    list(saved.split(BufferedReader(BytesIO(b"From a\n" + raw)))[1])


def main() -> None:
    seconds, seed = [*map(int, sys.argv[1:]), *(60, 0)[len(sys.argv) - 1 :]]
    rng, end, tried, finds = Random(seed), time.monotonic() + seconds, 0, 0
    inputs = repetitive(rng), damaged(rng)
    while time.monotonic() < end:
        name, raw = next(inputs[tried % 2])
        tried += 1
        started, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        try:
            read_in_every_way(raw)
        except Exception:  # noqa: BLE001  # It is what we look for.
            finds += 1
            print(name, traceback.format_exc(-2), flush=True)
        spent, grown = (
            time.process_time() - started,
            (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak) >> 10,
        )
        if spent > SLOW_SECONDS or grown > MUCH_MIB:
            finds += 1
            print(f"{spent:.1f} s, {grown} MiB: {name}", flush=True)
    print(f"{tried:,} inputs, {finds} finds")
    sys.exit(bool(finds))


if __name__ == "__main__":
    main()
