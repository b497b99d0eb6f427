"""Works out from an element's declarations, and from its parent, whether its text can be seen."""

from functools import lru_cache
from typing import Any, NamedTuple

from spamd.mail.html.colours import BLACK, UNKNOWN, WHITE, Colour, is_legible, over
from spamd.mail.html.css import Declarations

#: In pixels. Smaller text is a grey line.
MIN_SIZE = 3.5
MIN_OPACITY = 0.11

BLOCKS = frozenset(
    """
    address article aside blockquote body br button caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main marquee menu
    nav ol optgroup option p plaintext pre section select summary table tbody td text textarea tfoot th thead
    tr ul xmp
    """.split()  # noqa: SIM905
)
_GROWS_TO_FIT = frozenset({"table", "tbody", "tr", "td", "th", "body", "html"})
_VANISHING = ("clip-path", "transform", "filter", "skipped", "margin", "margin-left", "margin-top")
_FLAT = ("height", "max-height", "width", "max-width", "line-height")
_WHEN_POSITIONED = ("left", "top", "right", "clip")


class Look(NamedTuple):
    """What an element hands down to its children."""

    #: Whether its own text can be read.
    legible: bool = True
    visible: bool = True
    size: float = 16
    opacity: float = 1
    colour: Colour = BLACK
    ground: Colour = WHITE


#: Of an element that shows nothing, whatever is in it.
GONE = Look(legible=False, opacity=0)


@lru_cache(maxsize=2048)
def look_of(parent: Look, tag: str, declared: Declarations) -> tuple[Look, bool]:
    """Its look, and whether it parts the words on either side. Later declarations win."""
    style = dict(declared)
    style.update((name[1:], value) for name, value in declared if name[0] == "!")
    display = style.get("display")
    if display == "none" or parent is GONE:
        return GONE, False
    is_block = not display.startswith(("inline", "contents")) or tag == "br" if display else tag in BLOCKS
    opacity = parent.opacity * style.get("opacity", 1)
    if opacity < MIN_OPACITY or _is_out_of_sight(style, is_block or display == "inline-block", tag):
        return GONE, is_block
    pixels, multiple = style.get("size", (0, 1))
    size, visible = min(pixels + multiple * parent.size, 1000), style.get("visible", parent.visible)
    colour = style.get("fill") or style.get("colour", "inherit")
    colour = parent.colour if colour == "inherit" else colour
    ground = _ground(style, colour, parent.ground)
    legible = visible and size >= MIN_SIZE and is_legible(colour, ground)
    return Look(legible, visible, size, opacity, colour, ground), is_block


def _is_out_of_sight(style: dict[str, Any], is_box: bool, tag: str) -> bool:
    get = style.get
    if get("positioned") and any(map(get, _WHEN_POSITIONED)):
        return True
    if any(map(get, _VANISHING)) or (is_box and get("indented")):
        return True
    has_size = (is_box or get("positioned")) and (tag not in _GROWS_TO_FIT or get("display") == "block")
    is_propped = get("min-height") or get("padding-bottom")
    return bool(has_size and get("clips") and not is_propped and any(map(get, _FLAT)))


def _ground(style: dict[str, Any], colour: Colour, behind: Colour) -> Colour:
    if style.get("picture"):
        return UNKNOWN
    ground = style.get("ground")
    return over(colour if ground == "currentcolor" else ground, behind) if ground else behind
