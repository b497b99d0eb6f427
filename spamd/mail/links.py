# cython: annotation_typing=True, infer_types=True
"""Says where a link leads, as `scheme://host`: as a browser reads it, and behind any wrapper.

Nothing is fetched, so a wrapper is seen through only where the link itself holds its target.
"""

import re
from functools import lru_cache
from urllib.parse import unquote

import cython
from cython.cimports.cpython.unicode import PyUnicode_FindChar, PyUnicode_READ_CHAR
from cython.cimports.scalars import index

from spamd.mail import domains
from spamd.mail.transfer import from_base64

MAX_LINK = 4000
MAX_WRAPPERS = 5

_AUTHORITY = re.compile(r"(?i)[\0- ]*+(?:(https?):[/\\]*+|[/\\]{2,}+)([^/\\?#]*+)")
_AFTER_LINK = ".:!*>»”。，）"
_PORT = re.compile(r":\d*+$")
_SHOWN_HOST = re.compile(
    r"(?i)(?:https?://|\b(?=www\.)|^(?=[\w.-]++(?:/\S*+)?$))((?:[\w-]{1,63}+\.){1,8}\w++)"
)
_FILE_ENDINGS = ("zip", "mov", "md", "py", "sh", "pl", "rs", "ps", "so", "cc", "java")
_PASSED_ON = re.compile(r"(?i)[?&](?:url|u|redirect\w{0,4}|target|dest\w{0,7}|goto|link)=(http[^&#]++)")


def _query(*names: str) -> str:
    return rf"[^?#]*+\?(?:[^&#]*+&)*?(?:{'|'.join(names)})=(?P<link>[^&#]++)"


#: The hosts that only pass a reader on, and where in the rest of the link the target stands.
_WRAPPERS = {
    r"safelinks\.protection\.(?:outlook\.com|office365\.us|outlook\.cn)": _query("url"),
    r"urldefense\.(?:proofpoint\.com|com|us)": r"/v3/__(?P<plain>.+?)__;|/v2/url\?u=(?P<dashed>[^&]++)|"
    + _query("u"),
    r"google\.(?:com?\.)?[a-z]{2,3}": r"/amp/(?:s/)?(?P<host>.+)|(?=/url\?)" + _query("q", "url"),
    r"googleadservices\.com|doubleclick\.net": _query("adurl"),
    r"youtube\.com": r"(?=/redirect\?)" + _query("q"),
    r"lm?\.(?:facebook|instagram|messenger)\.com": _query("u"),
    r"facebook\.com": r"(?=/l\.php)" + _query("u"),
    r"linkedin\.com": r"(?=/redir/|/safety/go)" + _query("url"),
    r"bing\.com": r"/ck/a\?(?:[^&]*+&)*?u=a1(?P<base64>[\w-]++)",
    r"duckduckgo\.com": _query("uddg"),
    r"vk\.com": r"(?=/away)" + _query("to"),
    r"slack-redir\.net|trendmicro\.com|fireeye\.com|safelink\.emails\.azure\.net": _query("url", "u"),
    r"linkprotect\.cudasvc\.com": _query("a"),
    r"protection\.sophos\.com": r"/?\?(?:[^&]*+&)*?u=(?P<base64>[\w=-]++)",
    r"mimecast(?:protect)?\.com": r"[^?]*+\?domain=(?P<host>[^&]++)",
    r"secure-web\.cisco\.com": r"/[^/]++/(?P<link>http.+)",
    r"awstrack\.me": r"/L0/(?P<link>[^/]++)",
    r"rd\.yahoo\.com|search\.yahoo\.com": r"[^*]*+\*-?(?P<link>http.+)|.*?/RU=(?P<link2>[^/]++)",
}


@cython.ccall
def origins(link: str) -> list[str]:
    """Its origin, or none if it is no web link. An unknown redirector may lie, so it gives both ends."""
    slash: index = PyUnicode_FindChar(link, "/", 8, 100, 1)
    origin, wrapper = _of_start(link[: slash + 1] if slash > 0 or len(link) > 100 else link)
    return [origin] if origin and not wrapper and not _holds_link(link) else _followed(link, MAX_WRAPPERS)


def in_text(text: str) -> list[str]:
    """The origin of each link that is written out."""
    found: list[str] = []
    at: index = 0
    while (colon := PyUnicode_FindChar(text, ":", at, len(text), 1)) >= 0:
        at = colon + 1
        if not text.startswith("//", at):
            continue
        before: str = text[max(colon - 5, 0) : colon].lower()
        scheme = before if before == "https" else before[-4:]
        host_end: index = _end_of_link(text, colon + 3, True)
        if scheme in ("http", "https") and host_end > colon + 3:
            at = _end_of_link(text, host_end, False)
            host = text[colon + 3 : host_end].rstrip(_AFTER_LINK)
            found += origins(f"{scheme}://{host}/{text[host_end + text.startswith('/', host_end) : at]}")
    return found


@cython.cfunc
def _end_of_link(text: str, at: index, of_host: cython.bint) -> index:
    while at < len(text):
        character: cython.Py_UCS4 = PyUnicode_READ_CHAR(text, at)
        if character in '"<>' or character.isspace() or (of_host and character in "/?#'()[]\\,;"):
            break
        at += 1
    return at


@cython.cfunc
def _holds_link(link: str) -> cython.bint:
    at: index = 0
    while at := PyUnicode_FindChar(link, "=", at, len(link), 1) + 1:
        if link.startswith("http", at):
            return True
    return False


def is_deceptive(text: str, origin: str) -> bool:
    """Whether a link's text names another domain than the one that it leads to."""
    text = text.strip()[:200]
    may_show_host = " " not in text or "://" in text or "www." in text.lower()
    shown = _SHOWN_HOST.search(text) if may_show_host else None
    if not shown or (shown.start() == shown.start(1) and shown[1].lower().endswith(_FILE_ENDINGS)):
        return False
    host = domains.in_ascii(shown[1])
    return domains.has_known_suffix(host) and domains.registered(host) != domains.of_link(origin)


def _followed(link: str, wrappers: int) -> list[str]:
    link = link.replace("\t", "").replace("\r", "").replace("\n", "")
    if not (start := _AUTHORITY.match(link)):
        return []
    origin, wrapper = _origin(start[1], start[2][-MAX_LINK:])
    found, rest = [origin] if origin else [], link[start.end() : start.end() + MAX_LINK]
    if wrappers and wrapper and (target := wrapper.match(rest)):
        return _followed(_target(target), wrappers - 1) or found
    if wrappers and (passed := _PASSED_ON.search(rest)):
        return found + _followed(unquote(passed[1]), wrappers - 1)
    return found


@lru_cache(maxsize=2048)
def _of_start(start: str) -> tuple[str, re.Pattern[str] | None]:
    """Most links begin as an earlier one did."""
    found = _AUTHORITY.match(start) if start.isprintable() else None
    return _origin(found[1], found[2]) if found else ("", None)


def _origin(scheme: str | None, authority: str) -> tuple[str, re.Pattern[str] | None]:
    """The origin, and how to find the target if that is a wrapper's."""
    host = domains.in_ascii(_PORT.sub("", authority.rpartition("@")[2].strip()))
    if not host:
        return "", None
    wrapper = _WRAPPER_HOSTS.search("." + host)
    target = _TARGETS[wrapper.lastindex - 1] if wrapper and wrapper.lastindex else None
    return f"{(scheme or 'https').lower()}://{host}", target


def _target(found: re.Match[str]) -> str:
    written = found[found.lastgroup or 0]
    match found.lastgroup:
        case "plain":
            return written
        case "dashed":
            return unquote(written.replace("-", "%").replace("_", "/"))
        case "host":
            return "https://" + unquote(written)
        case "base64":
            return from_base64(written.replace("-", "+").replace("_", "/").encode()).decode(errors="replace")
    return unquote(written)


_WRAPPER_HOSTS = re.compile(r"\.(?:{})$".format("|".join(f"({hosts})" for hosts in _WRAPPERS)))
_TARGETS = [re.compile(target) for target in _WRAPPERS.values()]
