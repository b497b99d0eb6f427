"""Reads an HTML part as a person would see it: the visible text and the links."""

from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

MAX_HTML = 200_000
MAX_TAGS = 3000
MAX_LINKS = 20


class Page(NamedTuple):
    text: str
    links: list[str]


def read_html(html: str) -> Page:
    html = html[:MAX_HTML]
    if html.count("<") > MAX_TAGS:
        html = "<".join(html.split("<", MAX_TAGS)[:-1])
    tree = LexborHTMLParser(html)
    tree.strip_tags(["style,script,title"])
    links = [node.attrs.sget("href") for node in tree.tags("a")[:MAX_LINKS]]
    return Page(tree.text(separator=" "), links)
