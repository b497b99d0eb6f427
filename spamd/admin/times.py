"""Reads a time as a postmaster types it."""

import re
from datetime import UTC, datetime, timedelta

UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_time(text: str) -> datetime:
    text = text.strip()
    try:
        if ago := re.fullmatch(r"(\d+) *([mhdw])", text.lower()):
            return datetime.now(UTC) - timedelta(**{UNITS[ago[2]]: int(ago[1])})
        return datetime.fromisoformat(text.upper()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is not a time: write 2026-11-02, '2026-11-02 14:30', 90m, 12h or 7d"
        ) from None
