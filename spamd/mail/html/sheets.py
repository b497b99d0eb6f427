# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False
"""Applies a document's style sheets, for a desktop and for a phone."""

from typing import Any

import cython
from cython.cimports.native import index
from turbohtml import Document, Element, XPath

from spamd.mail.html.media import DESKTOP, PHONE, layouts_of
from spamd.mail.html.styles import NO_STYLE, Style, style_of

#: Keeps the time linear: elements times the length of the selectors tried, for each character of HTML.
MATCHING_PER_CHARACTER = 100
MAX_SELECTOR = 500

_CLASSES, _IDS = XPath("//@class"), XPath("//@id")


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
    names = {".": _names(_CLASSES(document)), "#": _names(_IDS(document))}
    for sheet in sheets:
        if (sheet.attr("type") or "text/css").strip().lower() != "text/css":
            continue
        for selectors, layouts, block in _rules(
            sheet.text, layouts_of(f"@media {sheet.attr('media') or ''}"[:300])
        ):
            usable = _usable(selectors, names)
            if usable and (style := style_of(block)) is not NO_STYLE:
                for selector, specificity in usable:
                    wanted.append((specificity, len(wanted), selector, layouts, style))
    return wanted


def _names(attributes: Any) -> set[str]:
    return set(" ".join(attributes).lower().split())


def _select(document: Document, selector: str) -> list[Element]:
    try:
        return document.select(selector) if len(selector) < MAX_SELECTOR else []
    except (ValueError, RecursionError):  # A browser ignores it too.
        return []


@cython.cfunc
def _usable(selectors: str, names: dict[str, set[str]]) -> list[tuple[str, int]]:
    """Each selector of a list with its specificity, less those with a class or id that is not there."""
    usable = []
    start: index = 0
    depth: index = 0
    specificity: index = 0
    previous: cython.Py_UCS4 = " "
    is_possible = True
    selectors += ","
    for at in range(len(selectors)):
        character: cython.Py_UCS4 = selectors[at]
        if character == "," and not depth:
            if is_possible:
                usable.append((selectors[start:at], specificity))
            start, specificity, is_possible = at + 1, 0, True
        elif character in ".#[:":
            specificity += 1_000_000 if character == "#" else 1000
            if character in ".#" and not depth and is_possible and (name := _name_at(selectors, at + 1)):
                is_possible = name in names[character]
        elif character.isalpha() and previous in " \t\r\n,>+~(":
            specificity += 1
        depth += (character in "([") - (character in ")]")
        previous = character
    return usable


@cython.cfunc
def _name_at(selector: str, start: index) -> str:
    """Nothing if it has an escape."""
    end: index = start
    while end < len(selector) and (selector[end].isalnum() or selector[end] in "-_" or selector[end] > "~"):
        end += 1
    return (
        ""
        if selector[end : end + 1] == "\\" or (start > 1 and selector[start - 2] == "\\")
        else selector[start:end].lower()
    )


@cython.cfunc
def _rules(sheet: str, layouts: index) -> list[tuple[str, int, str]]:
    """The selectors, layouts and declarations of each rule."""
    rules, outer = [], []
    prelude = ""
    start: index = 0
    is_open = False  # Whether the last brace opened a rule, or else an at-rule that holds others.
    sheet = _without_comments(sheet) + "}"
    for at in range(len(sheet)):
        character: cython.Py_UCS4 = sheet[at]
        if character == "{":
            if is_open:
                outer.append(layouts)
                layouts &= layouts_of(prelude[:300])
            prelude, is_open = sheet[start:at], True
            prelude = prelude.rpartition(";")[2] if "@" in prelude else prelude  # After @import.
        elif character != "}":
            continue
        elif is_open:
            if layouts and "@" not in prelude:
                rules.append((prelude, layouts, sheet[start:at]))
            is_open = False
        elif outer:
            layouts = outer.pop()
        start = at + 1
    return rules


@cython.cfunc
def _without_comments(sheet: str) -> str:
    """Braces in strings go too."""
    pieces = []
    taken: index = 0
    quote: index = 0
    for at in range(len(sheet)):
        character: cython.Py_UCS4 = sheet[at]
        if at < taken:
            continue
        if character == "\n" or ord(character) == quote:
            quote = 0
        elif quote and character in "{}":
            pieces.append(sheet[taken:at])
            taken = at + 1
        elif not quote and character in "\"'":
            quote = ord(character)
        elif not quote and character == "/" and sheet.startswith("/*", at):
            pieces.append(sheet[taken:at])
            end: index = sheet.find("*/", at + 2)
            taken = end + 2 if end >= 0 else len(sheet)
    return "".join([*pieces, sheet[taken:]]).replace("<!--", " ").replace("-->", " ")
