"""How the templates show values. Every string is taken for hostile text unless a template marks it."""

from datetime import UTC, datetime, tzinfo
from urllib.parse import unquote, urlencode
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from flask import Flask, g, request, url_for
from jinja2 import StrictUndefined
from markupsafe import Markup, escape

from spamd.admin.wording import counted
from spamd.command import COMMAND
from spamd.labels import Label, Source, Verdict
from spamd.store.history.actions import Act
from spamd.web.logins import Notice

VERDICTS = {
    Verdict.HAM: "Good",
    Verdict.UNSURE: "Unsure",
    Verdict.SPAM: "Spam",
    Verdict.ALLOWED: "Allowed",
    Verdict.UNTRAINED: "Untrained",
    Verdict.UNSCORED: "Unscored",
}
LABELS = {Label.SPAM: "spam", Label.HAM: "good mail"}
ACTS = {
    Act.DELIVERED: "Delivered",
    Act.JUNKED: "Filed in Junk",
    Act.READ: "Read",
    Act.ANSWERED: "Answered",
    Act.REPORTED: "Reported as spam",
    Act.RESCUED: "Rescued from Junk",
    Act.DELETED: "Deleted",
    Act.RECALLED: "Recalled",
    Act.RESTORED: "Put back",
}
MEMBERS = {
    "baseline": "Starting point",
    "author": "Who wrote it, and how",
    "content": "Subject and text",
    "header": "Header",
    "wording": "Wording at the start and the end",
    "signs": "Signs of spam or of good mail",
    "reports": "It is a delivery report",
    "chi2": "Words, by chi-squared",
    "senders": "Sender checks",
    "impersonation": "Impersonation",
    "corrections": "Likeness to corrected mail",
    "correspondents": "The site has written to this sender",
}
SOURCES = {
    Source.POSTMASTER: "Postmaster",
    Source.MOVE: "Moved by hand",
    Source.TELL: "Reported by spamc",
    Source.SAMPLE: "Sample from a mailbox or a spam trap",
    Source.SENT: "Sample of sent mail",
}
#: Letters to Unicode, but blank to the eye.
_BLANKS = frozenset("\u034f\u115f\u1160\u2800\u3164\uffa0")
_SPACES = frozenset("\n\t\xa0\u3000")


def install(app: Flask) -> None:
    app.jinja_options = {
        "finalize": _finalize,
        "undefined": StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.filters |= {
        "mail": mail,
        "when": when,
        "count": counted,
        "score": score,
        "share": share,
        "prose": prose,
    }
    app.jinja_env.globals |= {
        "command": COMMAND,
        "VERDICTS": VERDICTS,
        "ACTS": ACTS,
        "LABELS": LABELS,
        "MEMBERS": MEMBERS,
        "SOURCES": SOURCES,
        "zone": zone,
        "here": here,
        "notices": notices,
    }


def visible(text: str, form: str = "[U+{:04X}]") -> str:
    """Write out control, invisible and direction characters."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(
        c if (c.isprintable() and c not in _BLANKS) or c in _SPACES else form.format(ord(c)) for c in text
    )


def _finalize(value: object) -> object:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def mail(text: str | None, otherwise: str = "") -> Markup:
    """Text from mail. It cannot reorder the text round it."""
    if not text:
        return Markup('<span class="quiet">{}</span>').format(otherwise)
    return Markup("<bdi>{}</bdi>").format(Markup(visible(str(escape(text)), "<mark>U+{:04X}</mark>")))


def prose(text: str) -> Markup:
    """A sentence that the commands print too: its first letter is raised, and `this` is set as code."""
    parts = visible(text[:1].upper() + text[1:] + "." * text[-1:].isalnum()).split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(one) if at % 2 else one for at, one in enumerate(parts)
    )


def zone() -> tzinfo:
    """The reader's time zone, which the script puts in a cookie."""
    try:
        return ZoneInfo(unquote(request.cookies.get("spamd_zone", "UTC")))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return UTC


def when(moment: datetime | str | None, full: bool = False) -> Markup:
    if not moment:
        return Markup("never")
    local = (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone(zone())
    today, whole = datetime.now(zone()).date(), f"{local:%a %-d %b %Y, %H:%M:%S %Z}"
    day = "Today" if local.date() == today else f"{local:%-d %b}"
    short = f"{day}, {local:%H:%M}" if abs((today - local.date()).days) < 300 else f"{local:%-d %b %Y}"
    form = Markup('<time datetime="{}" title="{}">{}</time>')
    return form.format(local.isoformat(timespec="seconds"), whole, whole if full else short)


def score(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"


def share(part: float) -> str:
    return f"{part:.0%}" if part == 0 or part >= 0.0995 else f"{part:.1%}" if part >= 0.01 else f"{part:.2%}"


def here(endpoint: str = "", /, **changes: object) -> str:
    """This page's address with its filter, and with some of that changed."""
    wanted = {name: value for name, value in {**request.args.to_dict(), **changes}.items() if value}
    path = url_for(endpoint) if endpoint else request.script_root + request.path
    return path + (f"?{urlencode(wanted)}" if wanted else "")


def notices() -> list[Notice]:
    """Each is shown once."""
    if not g.get("login"):
        return []
    waiting, g.login.notices = g.login.notices, []
    return list(dict.fromkeys(waiting))
