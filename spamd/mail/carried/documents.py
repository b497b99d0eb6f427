"""Reads PDF files, QR codes in pictures, and RTF. Each library is loaded when a message first needs it."""

import ctypes
import re
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from io import BytesIO
from itertools import islice
from typing import Any

from spamd.mail import links
from spamd.mail.carried.confined import Finding, confined
from spamd.mail.page import Page, read_plain

MAX_FILES = 8
MAX_PAGES = 3
#: The characters from which a page is searched for QR codes only if something on it has their shape.
FULL_PAGE = 1000
MAX_PAGE_TEXT = 20_000
#: A picture with more is not opened. A JPEG counts at the size that it is decoded at.
MAX_PIXELS = 25_000_000
#: The longer side, in pixels, at which a picture or a page is searched for QR codes.
SCANNED_SIDE = 1700

_FORMATS = {"PNG": "Png", "JPEG": "Jpeg", "GIF": "Gif", "BMP": "Bmp", "WEBP": "WebP"}
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|BM....\0\0|RIFF....WEBP", re.DOTALL)
_RTF = re.compile(rb"\{\\rtf|.{8}(?:LZFu|MELA)", re.DOTALL)
_RTF_LINK = re.compile(r'(?i)(?:HYPERLINK |href=)"([^"]++)')
_LIBRARIES = {
    "pdf": ("pypdfium2", "zxingcpp"),
    "rtf": ("compressed_rtf", "striprtf.striprtf"),
    "qr": ("PIL.Image", "zxingcpp", *(f"PIL.{name}ImagePlugin" for name in _FORMATS.values())),
}


def document_kind(data: bytes) -> str:
    """By its content, since its name and type are the sender's choice. Nothing if it is none of ours."""
    if _PICTURE.match(data):
        return "qr"
    return "rtf" if _RTF.match(data) else "pdf" if b"%PDF-" in data[:1024] else ""


def read_documents(files: Sequence[bytes]) -> list[Finding]:
    """Pictures come last, and the smallest first, so that decoys cannot use up the time."""
    chosen = sorted(
        ((document_kind(data), data) for data in files), key=lambda one: (one[0] == "qr", len(one[1]))
    )
    chosen = chosen if len(chosen) <= MAX_FILES else chosen[: MAX_FILES // 2] + chosen[-MAX_FILES // 2 :]
    for kind, _ in chosen:
        for library in _LIBRARIES[kind]:
            import_module(library)  # Once, and not in each copy of the process.

    def read() -> Iterator[Finding]:
        for kind, data in chosen:
            try:
                yield from _READERS[kind](data)
            except Exception:  # noqa: BLE001  # Whatever a library makes of a damaged file.
                yield kind, Page(oddities=("unreadable-attachment",))

    found, is_whole = confined(read)
    return found if is_whole else [*found, ("", Page(oddities=("unreadable-attachment",)))]


def _pdf(data: bytes) -> Iterator[Finding]:
    import pypdfium2

    document = pypdfium2.PdfDocument(data)
    scanned = []
    for page in islice(document, MAX_PAGES):
        text = read_plain(page.get_textpage().get_text_bounded()[:MAX_PAGE_TEXT])
        yield "pdf", Page(text.text, [*_pdf_links(document, page), *text.links])
        if _may_have_code(page, len(text.text) < FULL_PAGE):
            scanned.append(page)
    for page in scanned:
        yield _qr_codes(page.render(scale=SCANNED_SIDE / max(page.get_size()), grayscale=True).to_numpy())


def _may_have_code(page: Any, has_little_text: bool) -> bool:
    """Drawing a page costs several times as much as reading it, and most have only lines and a logo."""
    from pypdfium2 import raw

    width, height = ctypes.c_uint(), ctypes.c_uint()
    for at in range(raw.FPDFPage_CountObjects(page)):
        kind = raw.FPDFPageObj_GetType(drawn := raw.FPDFPage_GetObject(page.raw, at))
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            continue
        if has_little_text or kind == raw.FPDF_PAGEOBJ_FORM or raw.FPDFPath_CountSegments(drawn) > 400:
            return True
        is_picture = raw.FPDFImageObj_GetImagePixelSize(drawn, width, height)
        if is_picture and max(width.value, height.value) < 2 * min(width.value, height.value):
            return True
    return False


def _pdf_links(document: Any, page: Any) -> Iterator[str]:
    from pypdfium2 import raw

    position, link, target = ctypes.c_int(), raw.FPDF_LINK(), ctypes.create_string_buffer(links.MAX_LINK)
    while raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        action = raw.FPDFLink_GetAction(link)
        if 0 < raw.FPDFAction_GetURIPath(document, action, target, len(target)) <= len(target):
            yield from links.origins(target.value.decode(errors="replace"))


def _picture(data: bytes) -> Iterator[Finding]:
    from PIL import Image

    picture: Image.Image = Image.open(BytesIO(data), formats=list(_FORMATS))
    picture.draft("L", (SCANNED_SIDE // 2, SCANNED_SIDE // 2))
    if picture.width * picture.height > MAX_PIXELS:
        raise ValueError("too many pixels")
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    picture = picture.convert("L")
    if (excess := max(picture.size) // SCANNED_SIDE) > 1:
        picture = picture.reduce(excess)
    elif max(picture.size) < 100:  # HTML can enlarge a code of one pixel a module.
        picture = picture.resize((picture.width * 3, picture.height * 3), Image.Resampling.NEAREST)
    yield _qr_codes(picture)


def _qr_codes(picture: Any) -> Finding:
    import zxingcpp

    codes = [
        code.text
        for code in zxingcpp.read_barcodes(
            picture, zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode), try_rotate=False
        )
    ]
    written = (f"http://{code}" if code.lower().startswith("www.") else code for code in codes)
    return "qr", Page(
        links=[origin for code in written for origin in links.origins(code) or links.in_text(code)]
    )


def _rtf(data: bytes) -> Iterator[Finding]:
    from compressed_rtf import decompress
    from striprtf.striprtf import rtf_to_text

    source = (data if data.startswith(b"{") else decompress(data)).decode("latin-1")
    text = rtf_to_text(source, errors="replace")  # type: ignore[no-untyped-call]
    page = read_plain(text.encode(errors="replace").decode())
    yield "rtf", Page(page.text, links.in_text(" ".join(_RTF_LINK.findall(source))) or page.links)


_READERS: dict[str, Callable[[bytes], Iterator[Finding]]] = {"pdf": _pdf, "qr": _picture, "rtf": _rtf}
