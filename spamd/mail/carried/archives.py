"""The file names in a zip, and the text of an office document, which is a zip too."""

import re
import zlib
from html import unescape
from io import BytesIO

from spamd.mail import links
from spamd.mail.page import MAX_BODY, Page, read_plain

MAX_NAMES = 50

_DOCUMENT_TEXT = ("word/document.xml", "xl/sharedStrings.xml", "ppt/slides/slide1.xml", "content.xml")
_DOCUMENT_LINKS = "word/_rels/document.xml.rels"
_PARAGRAPH_END = re.compile(r"</(?:\w{1,4}:p|si)>|<w:(?:br|tab)/>")
_TAG = re.compile(r"<[^<>]*+>")
_HYPERLINK = re.compile(r'Target="(http[^"]*+)"')


def read_zip(data: bytes) -> Page:
    import zipfile

    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:

            def start_of(name: str) -> str:
                # Only these two methods unpack in bounded memory, and office programs use no other.
                if name not in names or archive.getinfo(name).compress_type > zipfile.ZIP_DEFLATED:
                    return ""
                with archive.open(name) as file:
                    return file.read(MAX_BODY).decode(errors="replace")

            names = archive.namelist()
            is_document = "[Content_Types].xml" in names or "mimetype" in names
            if not (is_document and (xml := next(filter(None, map(start_of, _DOCUMENT_TEXT)), ""))):
                return Page(read_plain(" ".join(names[:MAX_NAMES])).text)
            page = read_plain(unescape(_TAG.sub("", _PARAGRAPH_END.sub("\n", xml))))
            targets = links.in_text(unescape(" ".join(_HYPERLINK.findall(start_of(_DOCUMENT_LINKS)))))
            return Page(page.text, [*targets, *page.links])
    except (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError):
        return Page(oddities=("unreadable-attachment",))
