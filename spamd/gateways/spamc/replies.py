"""Puts a verdict into SpamAssassin's terms: points, symbols, a report, and the reply that carries them."""

import itertools
import math
import os
import re
from collections.abc import Iterable

from spamd.errors import SpamdError
from spamd.filter.decision import Action, Decision
from spamd.gateways.spool import BLOCK, Spool
from spamd.labels import Verdict
from spamd.mail.headers import STATUS, stamp

COMMANDS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS")
OK = b"SPAMD/1.1 0 EX_OK\r\n"

_REQUIRED = 5.0
_REJECT = 20.0
#: With the first line of the report, which deploy/exim/acl.conf reads.
_UNMARKED = {Action.PASS: "Dry run", Action.DEFER: "Defer"}
# spamc puts the body back from just this place, so any other idea of the header's end would damage the mail.
_CLIENTS_BLANK_LINE = re.compile(rb"\r\n\r\n|\n\n")


class RequestError(SpamdError):
    """What is wrong with a request, and the sysexits code that says so to the client."""

    def __init__(self, text: str, code: int = os.EX_PROTOCOL) -> None:
        super().__init__(text)
        self.code = code


def status_line(error: Exception) -> bytes:
    if isinstance(error, RequestError):
        return f"SPAMD/1.1 {error.code} {error}\r\n".encode()
    code = os.EX_TEMPFAIL if isinstance(error, SpamdError | OSError) else os.EX_SOFTWARE
    return f"SPAMD/1.1 {code} The request failed: see the daemon's log\r\n".encode()


def points(decision: Decision) -> float:
    """Spam has 5.0 to 9.9. Sites reject from 10 up, so only `thresholds.reject` takes mail there."""
    if decision.action is Action.REJECT:
        return _REJECT
    if decision.action in _UNMARKED:
        return 0.0
    if decision.verdict is Verdict.SPAM:
        return _REQUIRED + _on_the_way(decision.score, decision.required, 1)
    if decision.verdict in (Verdict.HAM, Verdict.UNSURE):
        return _on_the_way(decision.score, 0, decision.required)
    return 0.0


def reply(command: str, version: float, decision: Decision, spool: Spool) -> Iterable[bytes]:
    """Before version 1.3 a reply has one header at most. Exim, which speaks 1.2, can read no other."""
    score = points(decision)
    spam = f"Spam: {score >= _REQUIRED} ; {score:.1f} / {_REQUIRED}\r\n"
    if command == "CHECK":
        return [OK + f"{spam}\r\n".encode()]
    size, blocks = _body(command, decision, spool)
    length = f"Content-length: {size}\r\n"
    only = length if command in ("PROCESS", "HEADERS") else spam
    headers = length + spam if version >= 1.3 else only
    blocks = iter(blocks)
    return itertools.chain([OK + f"{headers}\r\n".encode() + next(blocks)], blocks)


def _body(command: str, decision: Decision, spool: Spool) -> tuple[int, Iterable[bytes]]:
    if command == "PROCESS" and spool.size > BLOCK:
        return sum(map(len, spool.stamped(decision))), spool.stamped(decision)
    if command == "PROCESS":
        body = b"".join(spool.stamped(decision))
    elif command == "HEADERS":
        body = _header(decision, spool)
    elif command == "SYMBOLS":
        body = f"SPAMD_{decision.verdict.upper()}".encode()
    else:
        body = _report(decision) if command == "REPORT" or points(decision) >= _REQUIRED else b""
    return len(body), [body]


def _header(decision: Decision, spool: Spool) -> bytes:
    if any(b"\0" in block for block in spool.blocks()):
        raise RequestError("`spamc --headers` would blank this message from its NUL byte on", os.EX_TEMPFAIL)
    start = bytearray()
    for block in spool.blocks():
        unsearched = max(len(start) - 3, 0)
        start += block
        if blank := _CLIENTS_BLANK_LINE.search(start, unsearched):
            del start[blank.end() :]
            break
    return bytes(start) if decision.action is Action.PASS else stamp(bytes(start), decision.headers())


def _report(decision: Decision) -> bytes:
    """The first line is X-Spam-Status, for a client to copy; a dry run has none, so it marks no mail."""
    status = _UNMARKED.get(decision.action) or dict(decision.headers())[STATUS]
    reasons = [f"{weight:+7.2f} {kind} {text[:80]!a}" for kind, text, weight in decision.reasons]
    return "\n".join([status, *reasons, ""]).encode()


def _on_the_way(score: float, low: float, high: float) -> float:
    """Return 0.0 to 4.9 as the score goes from low to high."""
    share = (score - low) / (high - low) if high > low else 1
    return min(max(math.floor(share * 50), 0), 49) / 10
