"""Reads PDF files, QR codes in pictures, and RTF. Only the confined process loads their libraries."""

import ctypes
import re
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from itertools import islice
from typing import Any

from spamd.mail import links
from spamd.mail.carried.confined import Confined, Finding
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

#: The modules across the smallest QR code.
_SMALLEST_CODE = 21
#: In points, around what may be a QR code on a page.
_MARGIN = 20
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP")
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|BM....\0\0|RIFF....WEBP", re.DOTALL)
_RTF = re.compile(rb"\{\\rtf|.{8}(?:LZFu|MELA)", re.DOTALL)
_RTF_LINK = re.compile(r'(?i)(?:HYPERLINK |href=)"([^"]++)')
_UNREADABLE = Page(oddities=("unreadable-attachment",))

#: Left, bottom, right and top.
Box = tuple[float, float, float, float]


def document_kind(data: bytes) -> str:
    """By its content, since its name and type are the sender's choice. Nothing if it is none of ours."""
    if _PICTURE.match(data):
        return "qr"
    return "rtf" if _RTF.match(data) else "pdf" if b"%PDF-" in data[:1024] else ""


def read_documents(files: Sequence[bytes]) -> list[Finding]:
    """Pictures come last, and the smallest first, so that decoys cannot use up the time."""
    chosen = sorted(files, key=lambda data: (document_kind(data) == "qr", len(data)))
    chosen = chosen if len(chosen) <= MAX_FILES else chosen[: MAX_FILES // 2] + chosen[-MAX_FILES // 2 :]
    found, is_whole = _confined(chosen)
    return found if is_whole else [*found, ("", _UNREADABLE)]


def _read(files: list[bytes]) -> Iterator[Finding]:
    for data in files:
        kind = document_kind(data)
        try:
            yield from _READERS[kind](data)
        except Exception:  # noqa: BLE001  # Whatever a library makes of a damaged file.
            yield kind, _UNREADABLE


def _pdf(data: bytes) -> Iterator[Finding]:
    import pypdfium2

    with pypdfium2.PdfDocument(data) as document:
        scanned = []
        for page in islice(document, MAX_PAGES):
            text = read_plain(page.get_textpage().get_text_bounded()[:MAX_PAGE_TEXT])
            yield "pdf", Page(text.text, [*_pdf_links(document, page), *text.links])
            if box := _where_codes_may_be(page, len(text.text) < FULL_PAGE):
                scanned.append((page, box))
        for page, box in scanned:
            scale = SCANNED_SIDE / max(page.get_size())
            page.set_cropbox(*box)
            bitmap = page.render(scale=scale, grayscale=True)
            yield _qr_codes(memoryview(bitmap.buffer).cast("B").cast("B", (bitmap.height, bitmap.stride)))


def _where_codes_may_be(page: Any, has_little_text: bool) -> Box | None:
    """Drawing a page costs several times as much as reading it, and most have only lines and a logo."""
    from pypdfium2 import raw

    whole: Box = page.get_bbox()
    boxes = []
    edges = [ctypes.c_float() for _ in whole]
    for at in range(raw.FPDFPage_CountObjects(page)):
        kind = raw.FPDFPageObj_GetType(drawn := raw.FPDFPage_GetObject(page.raw, at))
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            continue
        if has_little_text:
            return whole
        if _may_be_code(drawn, kind) and raw.FPDFPageObj_GetBounds(drawn, *edges):
            boxes.append([edge.value for edge in edges])
    if not boxes:
        return None
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    left, bottom = max(min(lefts) - _MARGIN, whole[0]), max(min(bottoms) - _MARGIN, whole[1])
    right, top = min(max(rights) + _MARGIN, whole[2]), min(max(tops) + _MARGIN, whole[3])
    return (left, bottom, right, top) if min(right - left, top - bottom) > _MARGIN else None


def _may_be_code(drawn: Any, kind: int) -> bool:
    from pypdfium2 import raw

    if kind != raw.FPDF_PAGEOBJ_IMAGE:
        return bool(kind == raw.FPDF_PAGEOBJ_FORM or raw.FPDFPath_CountSegments(drawn) > 400)
    width, height = ctypes.c_uint(), ctypes.c_uint()
    raw.FPDFImageObj_GetImagePixelSize(drawn, width, height)
    return max(width.value, height.value) < 2 * min(width.value, height.value)


def _pdf_links(document: Any, page: Any) -> Iterator[str]:
    from pypdfium2 import raw

    position, link, target = ctypes.c_int(), raw.FPDF_LINK(), ctypes.create_string_buffer(links.MAX_LINK)
    while raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        action = raw.FPDFLink_GetAction(link)
        if 0 < raw.FPDFAction_GetURIPath(document, action, target, len(target)) <= len(target):
            yield from links.origins(target.value.decode(errors="replace"))


def _picture(data: bytes) -> Iterator[Finding]:
    from PIL import Image, WebPImagePlugin  # noqa: F401  # Or a WebP file would load every plugin.

    picture: Image.Image = Image.open(BytesIO(data), formats=_FORMATS)
    picture.draft("L", (SCANNED_SIDE // 2, SCANNED_SIDE // 2))
    if picture.width * picture.height > MAX_PIXELS:
        raise ValueError("too many pixels")
    if min(picture.size) < _SMALLEST_CODE:
        return
    if picture.has_transparency_data:
        grey, picture = picture.convert("LA"), Image.new("L", picture.size, "white")
        picture.paste(grey.getchannel("L"), mask=grey.getchannel("A"))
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
    text = rtf_to_text(source, errors="replace")
    page = read_plain(text.encode(errors="replace").decode())
    yield "rtf", Page(page.text, links.in_text(" ".join(_RTF_LINK.findall(source))) or page.links)


_READERS: dict[str, Callable[[bytes], Iterator[Finding]]] = {"pdf": _pdf, "qr": _picture, "rtf": _rtf}
_confined = Confined(_read)
