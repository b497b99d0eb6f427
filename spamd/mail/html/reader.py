# cython: annotation_typing=True, infer_types=True
"""Reads HTML into a page: the text that can be seen, where its links lead, and how much is hidden."""

from typing import cast

from turbohtml import Document, TokenType, XPath, parse, tokenize

from spamd.mail import links
from spamd.mail.html.elements import BLOCKS
from spamd.mail.html.sheets import matched
from spamd.mail.html.walk import walk
from spamd.mail.page import MAX_BODY, Page, ends_and_middle, tidy

#: Past these, all text counts as shown.
MAX_TAGS = 30_000
MAX_ELEMENTS = 40_000

_EXCESSIVE = ("excessive-markup",)
_COUNT = XPath("count(//*)")
# HTML5 opens a copy of each of these, with all its attributes, in every block until it is closed.
_FORMATTING = tuple("a b big code em font i nobr s small strike strong tt u".split())  # noqa: SIM905
_HARMLESS_COPIES = 20_000_000


def read_html(html: str) -> Page:
    html = ends_and_middle(html, MAX_BODY)
    if len(html) < 3 * MAX_TAGS or html.count("<") <= MAX_TAGS:
        document = parse(html, positions=False, allow_declarative_shadow_roots=False)
        elements = int(cast(float, _COUNT(document)))
        if elements <= min(MAX_ELEMENTS, len(html) + 10) and not _is_swollen(document, len(html), elements):
            return _laid_out(document, len(html), elements)
    return _without_layout(html)


def _is_swollen(document: Document, size: int, elements: int) -> bool:
    formatting = list(document.iter_elements(_FORMATTING)) if size * elements > _HARMLESS_COPIES else []
    if size * len(formatting) < _HARMLESS_COPIES:
        return False
    total = 0
    for element in formatting:
        for name in element.attrs:
            total += len(name) + len(element.attr(name) or "")
        if total > 10 * size:
            return True
    return False


def _laid_out(document: Document, size: int, elements: int) -> Page:
    sheets, resources, found, base = [], [], [], ""
    for element in document.iter_elements(("style", "link", "base", "meta")):
        if (tag := element.tag) == "style":
            sheets.append(element)
        elif tag == "link":
            resources += links.origins(element.attr("href") or "")
        elif tag == "base":
            base = base or (element.attr("href") or "")[: links.MAX_LINK]
        elif (element.attr("http-equiv") or "").lower() == "refresh":
            found += links.in_text(element.attr("content") or "")
    styles, is_styled_whole = matched(document, sheets, size, elements) if sheets else ({}, True)
    shown, hidden, anchors = walk(document, styles)
    deceptive = 0
    for target, label in anchors:
        is_relative = base and ":" not in target and target[0] != "#"
        origins = links.origins(target) or (links.origins(base) if is_relative else [])
        found += origins
        if origins and "." in label:
            deceptive += links.is_deceptive(tidy(label[:1000]), origins[-1])
    text = tidy(shown)
    oddities = () if is_styled_whole else _EXCESSIVE
    return Page(text, found or links.in_text(text), resources, len(tidy(hidden)), deceptive, oddities)


def _without_layout(html: str) -> Page:
    shown: list[str] = []
    found: list[str] = []
    tag = ""
    for token in tokenize(html):
        if token.type is TokenType.TEXT:
            shown.append("" if tag in ("style", "script", "title") else token.data or "")
        else:
            tag = (token.tag or "") if token.type is TokenType.START_TAG else ""
            shown.append("\n" if token.tag in BLOCKS else "")
            found += links.origins(token.attr("href") or "") if tag == "a" else ()
    return Page(tidy("".join(shown)), found, oddities=_EXCESSIVE)
