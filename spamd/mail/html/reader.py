"""Walks an HTML5 tree for the text that can be seen, on a desktop or on a phone, and for its links."""

from turbohtml import Doctype, Document, Element, Node, Text, TokenType, parse, tokenize

from spamd.mail import links
from spamd.mail.html.colours import UNKNOWN, attribute_colour
from spamd.mail.html.css import Declarations, declarations
from spamd.mail.html.looks import BLOCKS, GONE, MIN_SIZE, Look, look_of
from spamd.mail.html.sheets import matched
from spamd.mail.page import MAX_BODY, Page, ends_and_middle, tidy

#: Past these, all text counts as shown. The largest mail in the corpora has a fifth as many.
MAX_TAGS = 30_000
MAX_ELEMENTS = 40_000

_NOT_TEXT = frozenset(
    "head title style script template noembed noframes iframe datalist rp desc metadata defs".split()  # noqa: SIM905
)
_WITH_ATTRIBUTES = "[bgcolor],[background],[hidden],font[color],font[size],body[text],dialog:not([open])"
_WITH_GROUND = ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee")
_LINKING = {"a": "href", "area": "href", "form": "action"}
_LINK_COLOUR: Declarations = (("colour", (0, 0, 238, 1)),)
_USUAL_SIZE: Declarations = (("size", (16, 0)),)


class _TooLargeError(Exception):
    pass


def read_html(html: str) -> Page:
    html = ends_and_middle(html, MAX_BODY)
    tags = html.count("<")
    if tags <= MAX_TAGS:
        try:
            return _Walk(parse(html, positions=False, allow_declarative_shadow_roots=False), tags).page()
        except (_TooLargeError, RecursionError):
            pass
    return _without_layout(html)


class _Walk:
    def __init__(self, document: Document, tags: int) -> None:
        self.document = document
        self.sheets, self.is_styled_whole = matched(document, tags)
        self.attributes = {element: _of_attributes(element) for element in document.select(_WITH_ATTRIBUTES)}
        # Without a doctype, a table does not inherit its font size.
        self.has_quirks = not any(isinstance(node, Doctype) for node in document)
        self.shown: list[str] = []
        self.hidden: list[str] = []
        self.links: list[str] = []
        self.base = ""
        self.deceptive_links = 0
        self.room = MAX_ELEMENTS

    def page(self) -> Page:
        resources: list[str] = []
        for element in self.document.iter_elements(("link", "base", "meta")):
            if element.tag == "link":
                resources += links.origins(element.attr("href") or "")
            elif element.tag == "base":
                self.base = self.base or element.attr("href") or ""
            elif (element.attr("http-equiv") or "").lower() == "refresh":
                self.links += links.in_text(element.attr("content") or "")
        start = Look()
        self.visit(self.document, start, start)
        text = tidy("".join(self.shown))
        return Page(
            text,
            self.links or links.in_text(text),
            resources,
            len(tidy("".join(self.hidden))),
            self.deceptive_links,
            () if self.is_styled_whole else ("excessive-markup",),
        )

    def visit(self, parent: Node, look: Look, on_phone: Look) -> None:
        for node in parent:
            if type(node) is Element:
                self._element(node, look, on_phone)
            elif type(node) is Text:
                if look.legible or on_phone.legible:
                    self.shown.append(node.data)
                    continue
                if not (text := node.data).isspace():
                    self.hidden.append(text)
                if look.size >= MIN_SIZE:  # It leaves a gap.
                    self.shown.append(" ")

    def _element(self, element: Element, look: Look, on_phone: Look) -> None:
        tag = element.tag
        if tag in _NOT_TEXT:
            return
        self.room -= 1
        if self.room < 0:
            raise _TooLargeError
        look, on_phone, is_block = self._looks(element, tag, look, on_phone)
        if is_block:
            self.shown.append("\n")
        if look is GONE and on_phone is GONE:
            self.hidden.append(element.remove("style,script").text)
            return
        start, hidden = len(self.shown), len(self.hidden)
        self.visit(element, look, on_phone)
        if tag in _LINKING:
            self._link(element.attr(_LINKING[tag]), "".join(self.shown[start : start + 200]), hidden)
        if is_block:
            self.shown.append("\n")

    def _looks(self, element: Element, tag: str, outer: Look, on_phone: Look) -> tuple[Look, Look, bool]:
        inline = declarations(style) if (style := element.attr("style")) else ()
        default = self.attributes.get(element, ())
        if tag == "a" and element.attr("href"):
            default = _LINK_COLOUR + default
        elif tag == "table" and self.has_quirks:
            default = _USUAL_SIZE + default
        sheets = self.sheets.get(element)
        if not (sheets or inline or default):
            return outer, on_phone, tag in BLOCKS
        desktop, phone = sheets or ((), ())
        look, is_block = look_of(outer, tag, default + desktop + inline)
        if on_phone is outer and phone == desktop:
            return look, look, is_block
        on_phone, is_block_on_phone = look_of(on_phone, tag, default + phone + inline)
        return look, on_phone, is_block_on_phone if look is GONE else is_block

    def _link(self, target: str | None, text: str, hidden_before: int) -> None:
        if not target or (len(self.hidden) > hidden_before and not text.strip()):
            return
        origins = links.origins(target)
        if not origins and self.base and ":" not in target and target[0] != "#":
            origins = links.origins(self.base)
        self.links += origins
        if origins and "." in text:
            self.deceptive_links += links.is_deceptive(tidy(text[:1000]), origins[-1])


def _of_attributes(element: Element) -> Declarations:
    """What the element's attributes say, which any CSS overrides."""
    tag, attribute = element.tag, element.attr
    found: list[tuple[str, object]] = []
    if tag == "dialog" or "hidden" in element.attrs:
        found.append(("display", "none"))
    if tag in ("font", "body") and (
        colour := attribute_colour(attribute("color") or attribute("text") or "")
    ):
        found.append(("colour", colour))
    if tag == "font":
        found += _USUAL_SIZE if attribute("size") else ()
    ground = UNKNOWN if attribute("background") else attribute_colour(attribute("bgcolor") or "")
    if ground and tag in _WITH_GROUND:
        found.append(("ground", ground))
    return tuple(found)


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
    return Page(tidy("".join(shown)), found, oddities=("excessive-markup",))
