"""The text of an invitation (iCalendar, RFC 5545)."""

import re

from spamd.mail.html.reader import read_html
from spamd.mail.page import Page, read_plain

_FOLD = re.compile(r"\r?\n[ \t]")
_SHOWN = re.compile(
    r"""(?im)^(summary|description|location|comment|url|attach|x-alt-desc)(?:;[^:"\n]*+(?:"[^"\n]*+"[^:"\n]*+)*)?:(.*)"""
)
_ESCAPE = re.compile(r"\\(.)")


def read_calendar(text: str) -> list[Page]:
    plain, html = {}, []
    for name, written in _SHOWN.findall(_FOLD.sub("", text)):
        value = _ESCAPE.sub(lambda escape: "\n" if escape[1] in "nN" else escape[1], written)
        if name.lower() == "x-alt-desc" or (name.lower() == "description" and "</" in value):
            html.append(value)
        elif name.lower() != "attach" or value.startswith("http"):
            plain[value] = True
    return [read_plain("\n".join(plain)), *([read_html("<p>".join(html))] if html else [])]
