"""Reads HTML into a page: the text that can be seen, where its links lead, and how much is hidden."""

from contextlib import suppress

from turbohtml import Document, TokenType, parse, tokenize

from spamd.mail import links
from spamd.mail.html.elements import BLOCKS
from spamd.mail.html.sheets import matched
from spamd.mail.html.walk import TooLargeError, walk
from spamd.mail.page import MAX_BODY, Page, ends_and_middle, tidy

#: Past this, all text counts as shown. Misnested tags can make a tree of 50 elements for each tag.
MAX_TAGS = 30_000

_EXCESSIVE = ("excessive-markup",)


def read_html(html: str) -> Page:
    html = ends_and_middle(html, MAX_BODY)
    tags = len(html) // 3 if len(html) < 2 * MAX_TAGS else html.count("<")
    if tags <= MAX_TAGS:
        with suppress(TooLargeError):
            return _laid_out(parse(html, positions=False, allow_declarative_shadow_roots=False), tags)
    return _without_layout(html)


def _laid_out(document: Document, tags: int) -> Page:
    sheets, resources, found, base = [], [], [], ""
    for element in document.iter_elements(("style", "link", "base", "meta")):
        match element.tag:
            case "style":
                sheets.append(element)
            case "link":
                resources += links.origins(element.attr("href") or "")
            case "base":
                base = base or (element.attr("href") or "")[: links.MAX_LINK]
            case _ if (element.attr("http-equiv") or "").lower() == "refresh":
                found += links.in_text(element.attr("content") or "")
    styles, is_styled_whole = matched(document, sheets, tags) if sheets else ({}, True)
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
