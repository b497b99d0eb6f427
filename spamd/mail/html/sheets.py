# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False
"""Applies a document's style sheets, for a desktop and for a phone."""

import cython
from cython.cimports.libc.string import strcspn
from cython.cimports.scalars import Bytes, index
from turbohtml import Document, Element

from spamd.mail.html.media import DESKTOP, PHONE, layouts_of
from spamd.mail.html.styles import NO_STYLE, Style, style_of

#: Keeps the time linear: elements times the length of the selectors tried, for each character of HTML.
MATCHING_PER_CHARACTER = 100
MAX_SELECTOR = 500


def matched(
    document: Document, sheets: list[Element], size: index, elements: index
) -> tuple[dict[Element, tuple[Style, Style]], bool]:
    """The style that the sheets give each element on a desktop and on a phone, and whether that is all."""
    found: dict[Element, tuple[Style, Style]] = {}
    rules, affordable = _wanted(document, sheets), []
    room: index = MATCHING_PER_CHARACTER * (size + 1000)
    for rule in reversed(rules):
        cost: index = elements * (len(rule[2]) + 20) + (5 * size if "*=" in rule[2] else 0)
        if cost <= room:
            room -= cost
            affordable.append(rule)
    layouts: index
    for _, _, selector, layouts, style in sorted(affordable):
        on_desktop, on_phone = layouts & DESKTOP != 0, layouts & PHONE != 0
        for element in _select(document, selector):
            desktop, phone = found.get(element) or (NO_STYLE, NO_STYLE)
            after = desktop.then(style) if on_desktop else desktop
            if on_phone:
                phone = after if on_desktop and phone is desktop else phone.then(style)
            found[element] = after, phone
    return found, len(affordable) == len(rules)


def _wanted(document: Document, sheets: list[Element]) -> list[tuple[int, int, str, int, Style]]:
    """The specificity, order, selector, layouts and style of each rule that may matter."""
    wanted: list[tuple[int, int, str, int, Style]] = []
    classes, ids = _names(document, "class"), _names(document, "id")
    for sheet in sheets:
        if (sheet.attr("type") or "text/css").strip().lower() != "text/css" or sheet.closest("template"):
            continue
        outer = layouts_of(f"@media {sheet.attr('media') or ''}"[:300])
        for selectors, layouts, block in _rules(sheet.text.encode(), outer):
            usable = _usable(selectors, classes, ids)
            if usable and (style := style_of(block.decode())) is not NO_STYLE:
                for selector, specificity in usable:
                    wanted.append((specificity, len(wanted), selector, layouts, style))
    return wanted


@cython.cfunc
def _names(document: Document, attribute: str) -> set[bytes]:
    values = {element.attr(attribute) or "" for element in document.select(f"[{attribute}]")}
    return set(" ".join(values).encode().lower().split())


@cython.cfunc
def _select(document: Document, selector: str) -> list[Element]:
    try:
        return document.select(selector) if len(selector) < MAX_SELECTOR else []
    except (ValueError, RecursionError):  # A browser ignores it too.
        return []


@cython.cfunc
def _usable(selectors: bytes, classes: set[bytes], ids: set[bytes]) -> list[tuple[str, int]]:
    """Each selector of a list with its specificity, less those with a class or id that is not there."""
    data: Bytes = selectors
    usable = []
    start: index = 0
    depth: index = 0
    specificity: index = 0
    is_possible = True
    for at in range(len(selectors) + 1):
        byte = data[at]
        if (byte == ord(",") or at == len(selectors)) and not depth:
            if is_possible:
                usable.append((selectors[start:at].decode(), specificity))
            start, specificity, is_possible = at + 1, 0, True
        elif byte in b".#[:":
            specificity += 1_000_000 if byte == ord("#") else 1000
            if byte in b".#" and not depth and is_possible and (name := _name_at(data, at + 1)):
                is_possible = name in (ids if byte == ord("#") else classes)
        elif _is_letter(byte) and (not at or data[at - 1] in b" \t\r\n,>+~("):
            specificity += 1
        depth += (byte in b"([") - (byte in b")]")
    return usable


@cython.cfunc
def _name_at(data: Bytes, start: index) -> bytes:
    """In lower case. Nothing if it has an escape."""
    end: index = start
    while _is_letter(data[end]) or data[end] in b"0123456789-_":
        end += 1
    is_escaped = data[end] == ord("\\") or (start > 1 and data[start - 2] == ord("\\"))
    return b"" if is_escaped else bytes(data[start:end]).lower()


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_letter(byte: index) -> cython.bint:
    return byte > ord("~") or ord("a") <= byte | 32 <= ord("z")


@cython.cfunc
def _rules(sheet: bytes, layouts: index) -> list[tuple[bytes, int, bytes]]:
    """The selectors, layouts and declarations of each rule."""
    rules, outer = [], []
    selectors = b""  # Of the rule that we are in.
    start: index = 0
    sheet = _without_comments(sheet)
    data: Bytes = sheet
    while start <= len(sheet):
        at: index = _next_of(data, start, b"{}")
        block, prelude = sheet[start:at], b""
        if data[at] == ord("{"):
            block, prelude = _before_rule(block, bool(selectors))
        if selectors and layouts and block:
            rules.append((selectors, layouts, block))
        if selectors and data[at] == ord("{") and len(selectors) > MAX_SELECTOR:
            layouts = 0  # Or each rule inside it would make us read its selectors again.
        if data[at] == ord("{"):
            outer.append((selectors, layouts))
            if prelude.startswith(b"@"):
                layouts &= layouts_of(prelude[:300].decode(errors="replace"))
            else:
                selectors = _nested(selectors, prelude) if selectors else prelude
                layouts = layouts if selectors else 0
        elif outer:
            selectors, layouts = outer.pop()
        start = at + 1
    return rules


@cython.cfunc
def _before_rule(text: bytes, is_in_rule: cython.bint) -> tuple[bytes, bytes]:
    """The declarations or `@import` that stand before an opening brace, and the start of the new rule."""
    text = text.strip()
    before, _, prelude = text.rpartition(b";") if is_in_rule or text.startswith(b"@") else (b"", b"", text)
    return before, prelude.strip()


@cython.cfunc
def _nested(outer: bytes, inner: bytes) -> bytes:
    """The selectors of a rule inside another. Nothing if they grow too long."""
    if len(inner) + (len(outer) + 6) * (inner.count(b"&") + inner.count(b",") + 1) > MAX_SELECTOR:
        return b""
    written = b",".join([one if b"&" in one else b"& " + one for one in inner.split(b",")])
    return written.replace(b"&", b":is(%b)" % outer if b"," in outer else outer)


@cython.cfunc
def _without_comments(sheet: bytes) -> bytes:
    """Braces in strings go too, and the marks of an HTML comment."""
    data: Bytes = sheet
    pieces = []
    taken: index = 0
    at: index = 0
    quote: index = 0
    while at < len(sheet):
        byte = data[at]
        if quote:
            if byte in b"{}":
                pieces.append(sheet[taken:at])
                taken = at + 1
            quote = 0 if byte == quote or byte == ord("\n") else quote
        elif byte in b"\"'":
            quote = byte
        elif byte == ord("/") and data[at + 1] == ord("*"):
            pieces.append(sheet[taken:at])
            end: index = sheet.find(b"*/", at + 2)
            taken = end + 2 if end >= 0 else len(sheet)
        elif byte == ord("<") and sheet.startswith(b"<!--", at):
            pieces += sheet[taken:at], b" "
            taken = at + 4
        elif byte == ord(">") and at >= taken + 2 and data[at - 2] == data[at - 1] == ord("-"):
            pieces += sheet[taken : at - 2], b" "
            taken = at + 1
        at = max(at + 1, taken)
        at = at if quote else _next_of(data, at, b"\"'/<>")
    return b"".join([*pieces, sheet[taken:]])


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _next_of(data: Bytes, at: index, wanted: cython.p_char) -> index:
    """Or the NUL at the end. The HTML parser leaves no other."""
    return at + strcspn(cython.cast(cython.p_char, cython.address(data[at])), wanted)
