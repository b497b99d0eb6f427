"""Shows one record of the history in full: what `explain ID` prints."""

import os
import re
from collections.abc import Iterator
from typing import Any

from spamd.admin.history import described, find
from spamd.cli.json_output import print_json
from spamd.cli.terminal import minute, print_lines
from spamd.config import Settings
from spamd.store.history.database import History

_ID = re.compile(r"\d+|(?=.*\d)[0-9A-Za-z]{6,}|<.+@.+>|[^\s/@]+@[^\s/@]+(?<!\.eml)")


def is_id(name: str) -> bool:
    """Whether it has the form of a history id, a queue id or a Message-ID, and is no file."""
    return bool(_ID.fullmatch(name.strip())) and not os.path.lexists(name)


def show_record(settings: Settings, name: str, as_json: bool) -> None:
    with History.open(settings, create=False) as history:
        (found,) = described(history, [find(history, name)])
    if as_json:
        print_json(found)
    else:
        print_lines(_in_full(found))


def _in_full(one: dict[str, Any]) -> Iterator[str]:
    other = one["other_filter"]
    proof = "authenticated" if one["authenticated"] else "not authenticated"
    facts = {
        "Id": one["id"],
        "Time": one["time"].replace("T", " "),
        "From": one["from"] and (one["from"] if one["outgoing"] else f"{one['from']} ({proof})"),
        "To": ", ".join(one["to"]),
        "Subject": one["subject"],
        "Verdict": one["verdict"],
        "Why": one["why"],
        "Sender checks": "; ".join(one["checks"]),
        "Shares": ", ".join(f"{name} {share:+.2f}" for name, share in one["members"].items()),
        "Other filter": other and f"{other['name']} said {other['verdict']}",
        "Queue id": one["queue_id"],
        "Client": one["client"] + (f", by way of {one['relay']}" if one["relay"] else ""),
        "HELO": one["helo"],
        "Login": one["login"],
        "MAIL FROM": one["mail_from"],
        "Message-ID": one["message_id"],
        "Digest": one["digest"],
    }
    yield from (f"{name:14} {value}" for name, value in facts.items() if value)
    if reasons := [reason for reason in one["reasons"] if reason["weight"] and reason["kind"] != "member"]:
        yield from ("", "Evidence at the time (a positive weight speaks for spam)")
        yield from (f"  {reason['weight']:+6.2f}  {reason['kind']:8} {reason['text']}" for reason in reasons)
    if one["users"]:
        yield from ("", "What became of it")
        yield from (f"  {minute(done['time'])}  {done['did']:10} {done['user']}" for done in one["users"])
