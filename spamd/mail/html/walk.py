# cython: annotation_typing=True, infer_types=True
"""Walks an HTML5 tree for the text that can be seen, on a desktop or on a phone, and for its links."""

import cython
from turbohtml import Doctype, Document, Element, Node, Text

from spamd.mail.html.elements import BLOCKS, NOT_TEXT, USUAL_SIZE, WITH_ATTRIBUTES, style_of_attributes
from spamd.mail.html.styles import GONE, NO_STYLE, USUAL, Look, Style, style_of
from spamd.mail.html.variables import Allowance, Scope

_LINKING = {"a": "href", "area": "href", "form": "action", "frame": "src"}
_LINK_COLOUR = style_of("color:#0000ee")


def walk(
    document: Document, sheets: dict[Element, tuple[Style, Style]]
) -> tuple[str, str, list[tuple[str, str]]]:
    """The text that is shown, the text that is hidden, and the target and text of each link that is shown."""
    walker = _Walker(document, sheets)
    walker.visit(document, USUAL, USUAL)
    return "".join(walker.shown), "".join(walker.hidden), walker.links


@cython.final
@cython.cclass
class _Walker:
    sheets: dict[Element, tuple[Style, Style]]
    attributes: dict[Element, Style]
    #: Most `style` attributes are repeated.
    inline: dict[str, Style]
    #: Of the nearest element that has variables: on a desktop, and on a phone.
    scopes: tuple[Scope | None, Scope | None]
    allowance: Allowance | None
    #: Without a doctype, a table does not inherit its font size.
    has_quirks: cython.bint
    shown: list[str]
    #: Whether `shown` ends with a gap between words.
    is_parted: cython.bint
    hidden: list[str]
    links: list[tuple[str, str]]

    def __init__(self, document: Document, sheets: dict[Element, tuple[Style, Style]]) -> None:
        self.sheets = sheets
        self.attributes = {
            element: style_of_attributes(element) for element in document.select(WITH_ATTRIBUTES)
        }
        self.has_quirks = Doctype not in map(type, document)
        self.shown, self.hidden, self.links = [], [], []
        self.inline, self.scopes = {}, (None, None)

    @cython.cfunc
    def visit(self, parent: Node, look: Look, on_phone: Look) -> None:
        for node in parent:
            if type(node) is Element:
                self._element(node, look, on_phone)
            elif type(node) is Text:
                text: str = node.data
                if text.isspace():
                    self._part(True)
                elif look.is_legible or on_phone.is_legible:
                    self.shown.append(text)
                    self.is_parted = False
                else:
                    self.hidden.append(text)
                    self._part(look.takes_room)

    @cython.cfunc
    def _element(self, element: Element, outer: Look, outer_on_phone: Look) -> None:
        tag: str = element.tag
        if self.is_parted and tag == "br":
            return
        is_block = tag in BLOCKS
        if not is_block and tag in NOT_TEXT:
            return
        style, style_on_phone = self._styles(element, tag)
        scopes = self.scopes
        if style.has_variables or (style_on_phone is not style and style_on_phone.has_variables):
            style, style_on_phone = self._resolved(style, style_on_phone)
        look = on_phone = outer.within(style, tag, is_block) if style is not NO_STYLE else outer
        if style_on_phone is not style or outer_on_phone is not outer:
            on_phone = outer_on_phone.within(style_on_phone, tag, is_block)
            style = style_on_phone if look is GONE else style
        is_gone = look is GONE and on_phone is GONE
        gap = style.parts_words(is_block) if style is not NO_STYLE and (is_gone or tag != "br") else is_block
        self._part(gap)
        if is_gone:
            self.hidden.append(element.remove("style,script").text)
        elif tag in _LINKING:
            self._link(element, element.attr(_LINKING[tag]), look, on_phone)
        else:
            self.visit(element, look, on_phone)
        self._part(gap)
        self.scopes = scopes

    @cython.cfunc
    def _resolved(self, desktop: Style, phone: Style) -> tuple[Style, Style]:
        """Enters the scope of the element's variables, and gives its styles with their values."""
        allowance = self.allowance = self.allowance or Allowance()
        outer, outer_on_phone = self.scopes
        scope = on_phone = Scope(desktop.source, outer, allowance)
        if phone is not desktop or outer_on_phone is not outer:
            on_phone = Scope(phone.source, outer_on_phone, allowance)
        self.scopes = scope, on_phone
        resolved = _with_values(desktop, scope)
        return resolved, resolved if on_phone is scope else _with_values(phone, on_phone)

    @cython.cfunc
    def _part(self, is_gap: cython.bint) -> cython.void:
        if is_gap and not self.is_parted:
            self.shown.append("\n")
            self.is_parted = True

    @cython.cfunc
    def _link(self, element: Element, target: str | None, look: Look, on_phone: Look) -> None:
        start, hidden = len(self.shown), len(self.hidden)
        self.visit(element, look, on_phone)
        text = "".join([piece[:200] for piece in self.shown[start : start + 200]])
        if target and (len(self.hidden) == hidden or text.strip()):
            self.links.append((target, text))

    @cython.cfunc
    def _styles(self, element: Element, tag: str) -> tuple[Style, Style]:
        """On a desktop and on a phone: what its tag and attributes say, then the sheets, then its own."""
        default = self.attributes.get(element, NO_STYLE) if self.attributes else NO_STYLE
        if tag == "a" and element.attr("href"):
            default = _LINK_COLOUR.then(default)
        elif self.has_quirks and tag == "table":
            default = USUAL_SIZE.then(default)
        own = NO_STYLE
        if block := element.attr("style"):
            own = self.inline.get(block) or self.inline.setdefault(block, style_of(block))
        if not (self.sheets and (sheets := self.sheets.get(element))):
            style = own if default is NO_STYLE else default.then(own)
            return style, style
        desktop, phone = sheets
        style = default.then(desktop).then(own)
        return style, style if phone is desktop else default.then(phone).then(own)


@cython.cfunc
def _with_values(style: Style, scope: Scope) -> Style:
    block = scope.resolved() if style.uses_variables else None
    return style if block is None else style_of(block)
