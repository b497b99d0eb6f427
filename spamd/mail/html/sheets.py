"""Applies a document's style sheets, for a desktop and for a phone."""

import re
from collections.abc import Iterator
from functools import lru_cache

from turbohtml import Document, Element

from spamd.mail.html.css import Declarations, declarations, pixels

DESKTOP, PHONE = 1, 2
#: Selectors tried, times the document's tags. Good mail in the corpora stays under a tenth of it.
MAX_MATCHING = 3_000_000

_WIDTHS = {DESKTOP: 1000, PHONE: 360}
_COMMENT = re.compile(r"""/\*.*?(?:\*/|\Z)|<!--|-->|("[^"\n]*+"|'[^'\n]*+')""", re.DOTALL)
_BRACE = re.compile(r"([^{}]*+)(?:\{([^{}]*+)(?:\}|\Z)|(\{)|\}|\Z)")
_FEATURE = re.compile(r"\(\s*+([\w-]++)\s*+(?:(:|[<>]=?)\s*+([^()\s]*+))?")
_OTHER_MEDIA = re.compile(r"\s*+(?:only\s++)?(?!screen|all|only)[a-z]")
_SELECTOR = re.compile(r"(?:[^,(\[]|\([^()]*+\)|\[[^\[\]]*+\])++")
_IDS = re.compile(r"#")
_CLASSES = re.compile(r"[.\[]|(?<!:):(?!:|not|is|where)")
_TAGS = re.compile(r"(?:^|[\s>+~(])[a-zA-Z]")
_REQUIRED_CLASS = re.compile(r"[^(\[\\]*?\.([\w-]++)(?!\\)")


def matched(document: Document, tags: int) -> tuple[dict[Element, tuple[Declarations, Declarations]], bool]:
    """What the sheets declare for each element on a desktop and on a phone, and whether that is all."""
    rules = [
        (selector, order, layouts, declared)
        for order, (selectors, layouts, declared) in enumerate(_all_rules(document))
        for selector in (_SELECTOR.findall(selectors) if "," in selectors else (selectors,))
    ]
    found: dict[Element, tuple[Declarations, Declarations]] = {}
    if not rules:
        return found, True
    classes = set(" ".join([one.attr("class") or "" for one in document.select("[class]")]).lower().split())
    wanted = []
    for selector, order, layouts, declared in rules:
        required, specificity = _about(selector.strip()[:500])
        if not required or required in classes:
            wanted.append((specificity, order, selector, layouts, declared))
    room = MAX_MATCHING // (tags + 100)
    for _, _, selector, layouts, declared in sorted(wanted[-room:], key=lambda rule: rule[:2]):
        for element in _select(document, selector):
            desktop, phone = found.get(element, ((), ()))
            found[element] = (
                _after(desktop, declared) if layouts & DESKTOP else desktop,
                _after(phone, declared) if layouts & PHONE else phone,
            )
    return found, len(wanted) <= room


def _after(earlier: Declarations, later: Declarations) -> Declarations:
    return earlier + later if len(earlier) < 20 else tuple(dict(earlier + later).items())


def _select(document: Document, selector: str) -> list[Element]:
    try:
        return document.select(selector) if len(selector) < 500 else []
    except (ValueError, RecursionError):  # A browser ignores it too.
        return []


@lru_cache(maxsize=2048)
def _about(selector: str) -> tuple[str, tuple[int, ...]]:
    """A class without which it matches nothing, and its specificity."""
    required = _REQUIRED_CLASS.match(selector)
    specificity = tuple(len(kind.findall(selector)) for kind in (_IDS, _CLASSES, _TAGS))
    return required[1].lower() if required else "", specificity


def _all_rules(document: Document) -> Iterator[tuple[str, int, Declarations]]:
    for sheet in document.iter_elements("style"):
        if (sheet.attr("type") or "text/css").strip().lower() == "text/css":
            yield from _rules(sheet.text, _layouts((sheet.attr("media") or "")[:300]))


def _rules(sheet: str, layouts: int) -> Iterator[tuple[str, int, Declarations]]:
    if "/*" in sheet or "<!--" in sheet:
        sheet = _COMMENT.sub(lambda found: found[1] or " ", sheet)
    outer = []
    for prelude, block, opens in _BRACE.findall(sheet):
        if "@" in prelude:
            prelude = prelude.rpartition(";")[2].lstrip()  # After @import or @charset.
        if opens:
            outer.append(layouts)
            layouts &= _group(prelude[:300].lower())
        elif block:
            if layouts and (declared := declarations(block)) and not prelude.startswith("@"):
                yield prelude, layouts, declared
        elif outer and (not prelude or prelude.isspace()):
            layouts = outer.pop()


def _group(prelude: str) -> int:
    """The layouts in which the rules inside an at-rule hold."""
    if prelude.startswith("@media"):
        return _layouts(prelude.removeprefix("@media"))
    return DESKTOP | PHONE if prelude.startswith(("@supports", "@layer")) and " not " not in prelude else 0


@lru_cache(maxsize=256)
def _layouts(media: str) -> int:
    queries = [query.strip() for query in media.lower().split(",")]
    return sum(layout for layout, width in _WIDTHS.items() if any(_holds(query, width) for query in queries))


def _holds(query: str, width: int) -> bool:
    if query.startswith("not "):
        return not _holds(query[4:], width)
    return not _OTHER_MEDIA.match(query) and all(_has(width, *one) for one in _FEATURE.findall(query))


def _has(width: int, feature: str, relation: str, value: str) -> bool:
    is_minimum = "min-" in feature or ">" in relation
    if feature.endswith(("width", "height")) and (limit := pixels(value)) is not None:
        size = width if feature.endswith("width") else 700
        return size >= limit if is_minimum else size <= limit
    if feature == "prefers-color-scheme":
        return value == "light"
    # What we do not know holds on the phone alone, so it can show text and never hide it.
    return is_minimum or width == _WIDTHS[PHONE]
