"""Reads a time as a postmaster types it."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo

UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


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
    return parse_time(text, UTC).date()


def parse_expiry(text: str) -> datetime:
    """A length counts forward from now."""
    try:
        return parse_time(text) if (length := _length(text)) is None else datetime.now(UTC) + length
    except OverflowError:
        raise ValueError(f"{text!r} is too long: leave the expiry out") from None


def _length(text: str) -> timedelta | None:
    found = re.fullmatch(r"(\d+) *([mhdw])", text.strip().lower())
    return timedelta(**{UNITS[found[2]]: int(found[1])}) if found else None
