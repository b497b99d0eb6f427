"""Reads what was typed or chosen. A value that makes no sense is a SpamdError that says what would."""

from collections.abc import Collection, Sequence
from datetime import datetime
from enum import StrEnum
from typing import TypeVar

from flask import request

from spamd.admin.times import parse_time
from spamd.errors import SpamdError
from spamd.web.showing import zone

E = TypeVar("E", bound=StrEnum)

PAGE = 50
LONGEST = 1000
MOST_CHOSEN = 200


def text(name: str) -> str | None:
    value = request.values.get(name, "").replace("\0", "").strip()
    if len(value) > LONGEST:
        raise SpamdError(f"the field `{name}` may have {LONGEST:,} characters at most")
    return value or None


def word(name: str, kind: type[E]) -> E | None:
    try:
        return kind(value.lower()) if (value := text(name)) else None
    except ValueError:
        raise SpamdError(f"`{name}` must be one of: {', '.join(kind)}") from None


def needed(name: str, kind: type[E]) -> E:
    if not (value := word(name, kind)):
        raise SpamdError(f"`{name}` is missing: use the buttons of the page")
    return value


def number(value: str) -> int:
    if not (value.isascii() and value.isdigit() and len(value) < 18):
        raise SpamdError(f"{value[:40]!r} is not a whole number: follow the links of the page")
    return int(value)


def before() -> int | None:
    """Where a page of results begins."""
    return number(value) if (value := text("before")) else None


def moment(name: str) -> datetime | None:
    """A time with no zone is in the reader's."""
    try:
        return parse_time(value, zone()) if (value := text(name)) else None
    except ValueError as error:
        raise SpamdError(str(error)) from None


def chosen() -> list[str]:
    """The ids of the rows that were selected."""
    ids = list(dict.fromkeys(request.form.getlist("id")))
    if not 0 < len(ids) <= MOST_CHOSEN:
        raise SpamdError(f"select from 1 to {MOST_CHOSEN} rows first")
    return ids


def option(name: str, options: Collection[str], usual: str) -> str:
    if (value := text(name) or usual) not in options:
        raise SpamdError(f"`{name}` must be one of: {', '.join(options)}")
    return value


def page_of(rows: Sequence[object]) -> dict[str, object]:
    """The part of a list that the address asks for, with where the next part begins."""
    start = before() or 0
    end = start + PAGE
    return {"rows": rows[start:end], "total": len(rows), "older": end if end < len(rows) else None}
