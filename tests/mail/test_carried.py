import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import compressed_rtf
import pytest
from PIL import Image

from spamd.mail.abridge import abridge
from spamd.mail.carried import confined
from spamd.mail.page import Page
from spamd.mail.parse import parse
from tests.mail.wrappings import (
    COVER,
    attached,
    entity,
    mapi_property,
    multipart,
    pdf,
    plain,
    qr_code,
    saved,
    signed,
    winmail,
    zipped,
)

LINK = "https://pay.example/now"


def read(content, name="file"):
    return parse(attached("application/octet-stream", content, name))


def test_a_pdf_gives_the_text_and_links_of_its_first_pages():
    mail = read(pdf("one", "two", "three", "four", link=LINK))
    assert (mail.text, mail.links, mail.carried) == (
        f"{COVER} one two three",
        ("https://pay.example",),
        ("pdf",),
    )


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "BMP", "WEBP", "PDF"])
def test_a_qr_code_gives_its_link(kind):
    page = Image.new("L", (1200, 1600), "white")
    page.paste(qr_code(LINK, 6).rotate(90), (700, 900))
    assert read(saved(page.reduce(2), kind)).links == ("https://pay.example",)


def test_small_inverted_and_transparent_qr_codes_are_read():
    inverted = qr_code(LINK).point(lambda grey: 255 - grey)
    transparent = Image.new("RGBA", inverted.size, "black")
    transparent.putalpha(inverted)
    for picture in (qr_code(LINK, 1), inverted, transparent):
        assert read(saved(picture)).links == ("https://pay.example",)


@pytest.mark.parametrize("words", [1, 200])
def test_a_qr_code_that_a_pdf_draws_is_read(words):
    code = qr_code(LINK, 1)
    dark = [(x, y) for x in range(code.width) for y in range(code.height) if not code.getpixel((x, y))]
    drawing = "".join(f"{100 + 2 * x} {400 - 2 * y} 2 2 re " for x, y in dark) + "f"
    assert read(pdf("Scan this " * words, drawing=drawing)).links == ("https://pay.example",)


@pytest.mark.parametrize("before", [0, 500_000])
def test_a_large_or_late_file_reads_the_same_when_a_gateway_abridged_it(before):
    large = pdf("the pitch", drawing="%" + "x" * 600_000)
    raw = multipart(entity("audio/x", bytes(before)), entity("application/pdf", large))
    assert parse(raw).text == "the pitch"
    assert parse(abridge(raw.replace(b"\n", b"\r\n"))) == parse(raw)
    assert abridge(abridge(raw)) == abridge(raw)


def test_a_zip_gives_its_file_names():
    assert read(zipped({"bill.pdf.exe": "secret", "a/b.js": ""})).text == f"{COVER} bill.pdf.exe a/b.js"


def test_an_html_file_gives_where_its_script_goes():
    assert read(f"<script>location.href='{LINK}'</script>", "a.HTM").links == ("https://pay.example",)


RTF = rb"{\rtf1\ansi\ansicpg1251 {\fonttbl{\f0 Arial;}}\'ef\'f0\'e8\'e7\par}"


@pytest.mark.parametrize(
    "attributes",
    [
        [(1, 0x69007, (1251).to_bytes(8, "little")), (1, 0x2800C, "приз\0".encode("cp1251"))],
        [mapi_property(0x1F, 0x1000, "приз\0".encode("utf-16-le"))],
        [mapi_property(0x102, 0x1013, "<p>приз</p><p hidden>filler".encode())],
        [mapi_property(0x102, 0x1009, compressed_rtf.compress(RTF))],
        [(2, 0x69002, b""), (2, 0x18010, b"a.htm\0"), (2, 0x6800F, "<p>приз".encode())],
    ],
)
def test_tnef_gives_its_body_and_its_files(attributes):
    assert read(winmail(*attributes)).text == f"{COVER} приз"


def test_a_signed_message_gives_what_it_carries():
    inner = multipart(plain("one"), entity("text/html", "two", "a.html"))
    assert parse(entity("application/x-pkcs7-mime", signed(inner))).text == "one two"


@pytest.mark.parametrize(
    "content",
    [b"%PDF-1.4 cut", b"\x89PNG cut", b"PK\3\4 cut", saved(Image.new("1", (6000, 6000)))],
    ids=range(4),
)
def test_a_damaged_or_huge_file_costs_only_itself(content):
    mail = parse(multipart(entity("application/x", content), entity("application/pdf", pdf("the pitch"))))
    assert (mail.text, mail.oddities) == ("the pitch", ("unreadable-attachment",))


def spin():
    while True:
        pass


@pytest.mark.parametrize(
    "fault", [spin, lambda: bytearray(2**30), lambda: os.kill(os.getpid(), signal.SIGKILL)]
)
def test_a_reader_that_hangs_swells_or_dies_leaves_what_it_found(fault, monkeypatch):
    def read(files):
        for file in files:
            yield "pdf", Page(file.decode() or fault())

    monkeypatch.setattr(confined, "CPU_SECONDS", 0.2)
    reader = confined.Confined(read)
    assert reader([b"first", b"", b"lost"]) == ([("pdf", Page("first", [], [], oddities=[]))], False)
    assert reader([b"next"]) == ([("pdf", Page("next", [], [], oddities=[]))], True)
    reader.stop()


@pytest.fixture
def process_id():
    """Gives the id of the confined process, after that has kept so many bytes and spent so much CPU time."""
    kept = []

    def read(files):
        kept.append(bytearray(int(files[0])))
        end = time.process_time() + float(files[1])
        while time.process_time() < end:
            pass
        yield "pdf", Page(str(os.getpid()))

    reader = confined.Confined(read)
    yield lambda size=0, seconds=0: int(reader([b"%d" % size, b"%f" % seconds])[0][0][1].text)
    reader.stop()


def test_one_process_reads_message_after_message_with_a_fresh_allowance(process_id, monkeypatch):
    monkeypatch.setattr(confined, "CPU_SECONDS", 0.2)
    assert len({process_id(seconds=0.08) for _ in range(4)} - {os.getpid()}) == 1


def test_a_process_that_has_grown_or_was_killed_is_replaced(process_id):
    grown, killed = process_id(size=2 * confined.KEPT_MEMORY), process_id()
    os.kill(killed, signal.SIGKILL)
    os.waitid(os.P_PID, killed, os.WEXITED | os.WNOWAIT)
    assert len({grown, killed, process_id()}) == 3


def test_threads_and_forked_processes_each_get_their_own_answer():
    def text(number):
        return read(pdf(f"n{number}")).text.split()[-1]

    assert text(0) == "n0"
    if not (forked := os.fork()):
        os._exit([text(1) for _ in range(10)] != ["n1"] * 10)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(text, range(20))) == [f"n{number}" for number in range(20)]
    assert os.waitpid(forked, 0)[1] == 0


def test_ordinary_mail_loads_no_heavy_library():
    program = (
        "import sys; from spamd.mail.parse import parse; parse(b'Content-Type: text/html\\n\\n<p>Hello');"
        "print({'PIL', 'pypdfium2', 'zxingcpp', 'asn1crypto', 'striprtf'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == b"set()\n"
