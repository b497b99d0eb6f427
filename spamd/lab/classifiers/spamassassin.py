"""Real SpamAssassin: the rules that a message hits, and the tokens that its Bayes would learn.

One long-lived Perl process does the work, with local tests only. Each result is cached under the
user's cache folder, for the owner alone, so a message is scanned once per set of rules.
"""

import os
import subprocess
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from spamd.errors import SpamdError
from spamd.evaluation.protocol import Prediction
from spamd.lab.classifiers.counts import Keys
from spamd.labels import Label, Source

SCRIPT = Path(__file__).with_name("scan.pl")
COMMAND = ("perl", str(SCRIPT))
INSTALL = "install it (on Debian: apt install spamassassin), or choose another --model"
MAX_BYTES = 1_000_000
REQUIRED_SCORE = 5


class Rules(msgspec.Struct, frozen=True):
    version: str
    #: Stock scores without network tests and Bayes. A rule that scores 0 is not run.
    scores: dict[str, float]
    #: Rules that carry the postmaster's own lists, such as USER_IN_BLOCKLIST.
    manual: list[str]


class Hits(NamedTuple):
    rules: list[str]
    #: The rules' total at their stock scores.
    total: float
    tokens: Keys


class Heuristics:
    """The rule baseline: SpamAssassin as it comes, without Bayes. It learns nothing."""

    def __init__(self) -> None:
        rules()

    def prepare(self, raw: bytes) -> Hits:
        return hits(raw)

    def classify(self, prepared: Hits) -> Prediction:
        return Prediction(prepared.total, prepared.total >= REQUIRED_SCORE)

    def learn(self, prepared: Hits, label: Label, source: Source = Source.POSTMASTER) -> None:
        pass


@cache
def rules() -> Rules:
    try:
        done = subprocess.run(COMMAND, input="", capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = getattr(error, "stderr", str(error)).partition("\n")[0][:100]
        raise SpamdError(f"this model needs SpamAssassin, which did not start ({cause}): {INSTALL}") from None
    return msgspec.json.decode(done.stdout, type=Rules)


@cache
def cache_folder() -> Path:
    top = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spamd-milter"
    version = sha256(msgspec.json.encode(rules()) + SCRIPT.read_bytes())
    folder = top / f"spamassassin-{version.hexdigest()[:16]}"
    try:
        top.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
    except OSError as error:
        raise SpamdError(f"cannot make the cache {folder}: {error.strerror}; set XDG_CACHE_HOME") from None
    return folder


def hits(raw: bytes) -> Hits:
    raw = raw[:MAX_BYTES]
    path = cache_folder() / sha256(raw).hexdigest()
    with suppress(FileNotFoundError, msgspec.DecodeError):  # An interrupted run leaves half a file.
        return _decode(path.read_bytes())
    line = _ask(raw)
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(line)
    return _decode(line)


def _decode(line: bytes) -> Hits:
    scan = msgspec.json.decode(line)
    return Hits(scan["hits"], scan["total"], np.array(scan["tokens"], np.uint64))


def _ask(raw: bytes) -> bytes:
    perl = _scanner(os.getpid())
    assert perl.stdin is not None
    assert perl.stdout is not None
    with suppress(BrokenPipeError):
        perl.stdin.write(b"%d\n%b" % (len(raw), raw))
        perl.stdin.flush()
    if not (line := perl.stdout.readline()):
        raise SpamdError("SpamAssassin stopped in the middle of a scan: check it with `spamassassin --lint`")
    return line


@cache
def _scanner(owner: int) -> subprocess.Popen[bytes]:
    """One per process: a forked worker must not share its parent's pipes."""
    pipe = subprocess.PIPE
    perl = subprocess.Popen(COMMAND, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    assert perl.stdout is not None
    perl.stdout.readline()
    return perl
