# cython: annotation_typing=True, infer_types=True
"""Chooses the parts of a message that a mail program shows, and reads them.

Where those say little, the reader opens what the message carries, so that is read too.
"""

import re

from msgspec.structs import replace

from spamd.mail import links
from spamd.mail.carried import tnef
from spamd.mail.carried.archives import read_zip
from spamd.mail.carried.calendar import read_calendar
from spamd.mail.carried.documents import document_kind, read_documents
from spamd.mail.carried.smime import signed_content
from spamd.mail.charsets import decode, decode_html
from spamd.mail.html.reader import read_html
from spamd.mail.mime import open_message
from spamd.mail.page import Page, read_plain
from spamd.mail.part import Part

#: A text with fewer characters may be only a cover note.
SHORT = 600
#: Of the messages inside a message, at any depth, and of the other files.
MAX_MESSAGES = 10
MAX_FILES = 30
#: The bytes of those that are read in all, counted again at each depth.
MAX_CARRIED = 4 * 2**20

_TEXTS = frozenset({"text/plain", "text/html"})
_NOT_SHOWN = ("text/calendar", "text/rtf", "text/x-vcard", "text/vcard", "text/x-amp-html", "text/watch-html")
_MESSAGES = ("message/rfc822", "message/global")
_HTML_FILES = (".html", ".htm", ".shtml", ".xhtml", ".xht", ".hta", ".svg")
_FLOWED_BREAK = re.compile(rb" (?<!\n-- )\r?\n(?:>++ ?)?")
_HTML_STARTS = (b"<!doctype html", b"<html", b"<svg")
_SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")


def is_message(part: Part) -> bool:
    return part.kind in _MESSAGES or (part.kind not in _TEXTS and part.filename.lower().endswith(".eml"))


class Shown:
    """The pages of one message. `without` is a part to leave unread."""

    def __init__(self, root: Part, without: Part | None = None, *, with_files: bool = True) -> None:
        #: The parts that are not its text.
        self.attachments: list[Part] = []
        #: The kinds of file that gave text or links.
        self.carried: set[str] = set()
        self._without = without
        self._messages_room, self._room = MAX_MESSAGES, MAX_CARRIED
        self._files: list[Part] = []
        self._documents: list[bytes] = []
        self.pages = self._read(root, self.attachments)
        if with_files and self._files and _length(self.pages) < SHORT:
            self._read_files()

    def _read(self, part: Part, attachments: list[Part]) -> list[Page]:
        if part.children:
            return self._multipart(part, attachments)
        if part is self._without:
            attachments.append(part)
        elif part.kind.startswith("multipart/"):  # With no boundary in it.
            return [read_html(decode_html(part.content(), part.charset))]
        elif _is_text(part):
            return _texts(part)
        else:
            attachments.append(part)
            if part.kind in _MESSAGES and not part.is_attached:
                return self._noted("message", self._message(part.content()))
            if part.kind not in _SIGNATURES:
                self._files.append(part)
        return []

    def _multipart(self, part: Part, attachments: list[Part]) -> list[Page]:
        # With a second Content-Type, some programs show the preamble.
        pages = _texts(part) if not _TEXTS.isdisjoint(part.kinds) else []
        if part.kind == "multipart/alternative":
            for child in reversed(sorted(part.children, key=_richness)):  # noqa: C413  # The last of equals.
                is_text = (
                    not child.children and child.kind.startswith("text/") and child.kind != "text/calendar"
                )
                if not (_length(pages) and (is_text or child.children)):
                    pages += self._read(child, attachments)
        else:
            for child in part.children:
                if part.kind == "multipart/related" and _length(pages) and child.values(b"content-id"):
                    attachments.append(child)
                    self._files.append(child)
                else:
                    pages += self._read(child, attachments)
        return pages

    def _message(self, raw: bytes) -> list[Page]:
        self._messages_room -= 1
        self._room -= len(raw)
        if self._messages_room < 0 or self._room < 0:
            return [Page(oddities=("many-parts",))]
        message = open_message(raw)
        return [*self._read(message.root, []), Page(oddities=tuple(message.oddities))]

    def _read_files(self) -> None:
        for _ in range(MAX_FILES):
            if not self._files:
                break
            if len(self._files) > MAX_FILES:  # The largest first, or empty ones could crowd them out.
                self._files = sorted(self._files, key=lambda part: -len(part.body))[:MAX_FILES]
            part = self._files.pop(0)
            self.pages += self._file(part.content(), part.kind, part.filename.lower(), part.charset)
        for kind, page in read_documents(self._documents) if self._documents else ():
            self.pages += self._noted(kind, [page])

    def _file(self, data: bytes, kind: str, name: str, charset: str = "") -> list[Page]:
        if kind in _MESSAGES or name.endswith((".eml", ".mht", ".mhtml")):
            return self._noted("message", self._message(data))
        self._room -= len(data)
        start = data[:200].lstrip().lower()
        if self._room < 0:
            return []
        if (
            kind.endswith(("html", "svg+xml", "html+xml"))
            or name.endswith(_HTML_FILES)
            or start.startswith(_HTML_STARTS)
        ):
            return self._noted("html", [_html_file(decode_html(data, charset))])
        if document_kind(data):
            self._documents.append(data)
        elif data.startswith(b"PK\3\4"):
            return self._noted("zip", [read_zip(data)])
        elif data.startswith(tnef.SIGNATURE):
            return self._noted("tnef", self._winmail(tnef.open_winmail(data)))
        elif kind.endswith("pkcs7-mime") or name.endswith(".p7m"):
            return self._noted("smime", self._message(signed_content(data)))
        elif b"begin:vcalendar" in start or kind == "text/calendar":
            return self._noted("calendar", read_calendar(decode(data, charset)))
        elif kind.startswith(("text/", "message/")) or name.endswith((".txt", ".url")):
            return self._noted("text", [read_plain(decode(data, charset))])
        return []

    def _winmail(self, winmail: tnef.Winmail) -> list[Page]:
        pages = [read_html(winmail.html) if winmail.html else read_plain(winmail.plain)]
        if not _length(pages) and document_kind(winmail.rtf):
            self._documents.append(winmail.rtf)
        for name, data in winmail.files[:MAX_FILES] if _length(pages) < SHORT else ():
            pages += [] if data.startswith(tnef.SIGNATURE) else self._file(data, "", name.lower())
        return pages

    def _noted(self, kind: str, pages: list[Page]) -> list[Page]:
        if any(page.text or page.links for page in pages):
            self.carried.add(kind)
        return pages


def _is_text(part: Part) -> bool:
    if part.kind in _TEXTS or not _TEXTS.isdisjoint(part.kinds):
        return not part.is_attached
    return part.kind.startswith("text/") and part.kind not in _NOT_SHOWN and not part.is_attached


def _texts(part: Part) -> list[Page]:
    content = part.content()
    if "text/html" not in part.kinds:
        if b"yes" in map(bytes.lower, part.parameters(b"delsp")):  # Such lines may end inside a word.
            content = _FLOWED_BREAK.sub(b"", content)
        return [read_plain(decode(content, part.charset))]
    pages = [read_html(decode_html(content, part.charset))]
    if "text/plain" in part.kinds and _length(pages) < SHORT and b"<" in content:
        pages.append(read_plain(decode(content, part.charset)))
    return pages


def _html_file(html: str) -> Page:
    """A browser opens it and runs its scripts, which often only go to another site."""
    page = read_html(html)
    if page.links or "location" not in html:
        return page
    return replace(page, links=[one for script in html.split("<script")[1:] for one in links.in_text(script)])


def _richness(part: Part) -> int:
    """Mail programs show the HTML if there is any: the plain part beside it may be a decoy."""
    kinds = {kind for leaf in part.leaves() for kind in leaf.kinds or [leaf.kind]}
    return 2 if "text/html" in kinds else 1 if "text/plain" in kinds else 0


def _length(pages: list[Page]) -> int:
    return sum([len(page.text) for page in pages])
