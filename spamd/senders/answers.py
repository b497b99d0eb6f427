"""A question to DNS, and its answer."""

import re
from enum import Enum, IntEnum
from typing import NamedTuple

_NAME = re.compile(r"(?=.{1,253}\Z)[\w/-]{1,63}(?:\.[\w/-]{1,63})*", re.ASCII)


class Kind(IntEnum):
    A = 1
    NS = 2
    PTR = 12
    MX = 15
    TXT = 16
    AAAA = 28


class Outcome(Enum):
    ANSWERED = "answered"  # Perhaps with no records.
    NXDOMAIN = "nxdomain"
    FAILED = "failed"  # The resolver said that it could not find out.
    SILENT = "silent"


class Answer(NamedTuple):
    outcome: Outcome
    #: Addresses, names, or texts with a character for each byte.
    records: tuple[str, ...] = ()
    #: Until when it may be kept, by `time.monotonic`.
    expires: float = 0

    @property
    def failed(self) -> bool:
        return self.outcome in (Outcome.FAILED, Outcome.SILENT)


NXDOMAIN, FAILED = Answer(Outcome.NXDOMAIN), Answer(Outcome.FAILED)

Question = tuple[str, Kind]


def is_name(name: str) -> bool:
    """Whether it is a name such as hosts and mail domains have."""
    return bool(_NAME.fullmatch(name))
