"""Reads our headers from delivered mail, without the help of the code under test."""

import re
from email.parser import BytesHeaderParser


def verdict_headers(raw):
    head = re.split(r"\n\r?\n", raw.decode("latin-1"), maxsplit=1)[0].replace("\r", "")
    return re.findall(r"(?im)^(x-spam-(?:flag|status))\s*: ?(.*(?:\n[ \t].*)*)", head)


def status(raw):
    """Return the `key=value` pairs of the one X-Spam-Status, which must agree with the one X-Spam-Flag."""
    (flag_name, flag), (status_name, text) = verdict_headers(raw)
    pairs = dict(re.findall(r"(\w+)=(\S+)", text))
    assert (flag_name, status_name) == ("X-Spam-Flag", "X-Spam-Status")
    assert flag == ("YES" if pairs["verdict"] == "spam" else "NO")
    return pairs


def verdict(raw):
    return status(raw)["verdict"]


def score(raw):
    return float(status(raw)["score"])


def message_ids(messages):
    return sorted(BytesHeaderParser().parsebytes(raw)["Message-ID"] for raw in messages)
