"""Reads an HTML part as a person sees it: the visible text, and where its links lead.

It scans for tags and builds no tree of them. A tree costs twice the CPU on marketing mail, and a few
kilobytes of misnested tags can make one take seconds and gigabytes.
"""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from spamd.mail.domains import ORIGIN

MAX_HIDDEN = 30

_MARKUP = re.compile(
    rb"""<(?:
        !--[^-]*(?:-(?!->)[^-]*)*(?:-->)?
      | (?i:(?:style|script|title)[\s>][^<]*(?:<(?!/(?:style|script|title))[^<]*)*)
      | [A-Za-z/!?][^>]*>?
    )\s*""",
    re.VERBOSE,
)
_LINK = re.compile(rb"""href ?= ?["']?""" + ORIGIN.encode())
# Led by the colon, which the regex engine can skip to.
_HIDING_STYLE = re.compile(
    rb""":(?:
        (?<=display:)\ ?none
      | (?<=visibility:)\ ?hidden
      | (?<=opacity:)\ ?0(?![.\d])
      | (?<=font-size:)\ ?(?P<tiny>[01]p[xt]|0(?![.\d]))
    )""",
    re.VERBOSE,
)
_OPENING_TAG = re.compile(rb"<(\w+)\s[^>]*")


class Page(NamedTuple):
    text: str
    #: Each as `scheme://host`.
    links: list[str]
    #: The links ahead of the body: style sheets, fonts and icons.
    resources: list[str]


def read_html(html: str) -> Page:
    source = html.encode()
    lower = source.lower()
    text = _MARKUP.sub(b" ", _without_hidden(source, lower))
    body = max(lower.find(b"<body"), 0)
    return Page(_decode_entities(text), _links(lower, body, len(lower)), _links(lower, 0, body))


def _links(lower: bytes, start: int, end: int) -> list[str]:
    return [link.decode(errors="replace") for link in _LINK.findall(lower, start, end)]


def _decode_entities(text: bytes) -> str:
    return LexborHTMLParser(text.replace(b"<", b"&lt;")).text() if b"&" in text else text.decode()


def _without_hidden(source: bytes, lower: bytes) -> bytes:
    shown, shown_from, at = [], 0, 0
    for _ in range(MAX_HIDDEN):
        if not (style := _HIDING_STYLE.search(lower, at)):
            break
        at = style.end()
        tag = _OPENING_TAG.fullmatch(lower, max(lower.rfind(b"<", 0, at), shown_from), at)
        end = _end_of_element(lower, tag[1], at) if tag else 0
        # A tiny font is also a layout trick, which the elements within undo.
        if tag and end and not (style["tiny"] and lower.find(b"font-size", at, end) >= 0):
            shown.append(source[shown_from : tag.start()])
            shown_from = at = end
    return b"".join([*shown, source[shown_from:]])


def _end_of_element(lower: bytes, name: bytes, at: int) -> int:
    """Where the element that is open at `at` closes, or 0 if it does not."""
    depth = 1
    for _ in range(MAX_HIDDEN):
        if (end := lower.find(b"</" + name, at)) < 0:
            break
        depth += lower.count(b"<" + name, at, end) - 1
        if not depth:
            return end
        at = end + 1
    return 0
