"""Reads a time as a postmaster types it."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_LENGTH = re.compile(r"(\d+) *(m|mins?|minutes?|h|hours?|d|days?|w|weeks?)(?: ago)?", re.IGNORECASE)


def parse_time(text: str, zone: tzinfo | None = None) -> datetime:
    """A time that names no zone is in `zone`, or else in this machine's."""
    text = text.strip()
    try:
        if (ago := _length(text)) is not None:
            return datetime.now(UTC) - ago
        typed = datetime.fromisoformat(text.upper())
        return typed.replace(tzinfo=typed.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is not a time: write 2026-11-02, '2026-11-02 14:30', 90m, 12h or 7d"
        ) from None


def parse_day(text: str) -> date:
    """A day in UTC."""
    return parse_time(_not_months(text), UTC).date()


def parse_expiry(text: str) -> datetime:
    """A length counts forward from now."""
    try:
        length = _length(_not_months(text))
        return parse_time(text) if length is None else datetime.now(UTC) + length
    except OverflowError:
        raise ValueError(f"{text!r} is too long: leave the expiry out") from None


def _not_months(text: str) -> str:
    """For where months are as likely as minutes."""
    if found := re.fullmatch(r"\s*(\d{1,6}) *[mM]\s*", text):
        number = int(found[1])
        raise ValueError(f"{text!r} could mean months or minutes: write {30 * number}d or {number}min")
    return text


def _length(text: str) -> timedelta | None:
    found = _LENGTH.fullmatch(text.strip())
    return timedelta(**{_UNITS[found[2][0].lower()]: int(found[1])}) if found else None
