"""Scores from the real bogofilter and CRM114, cached by the mail they were given."""

import json
import subprocess
from collections.abc import Sequence
from hashlib import blake2b
from tempfile import TemporaryDirectory

from benchmarks.harness import CACHE
from benchmarks.trials.corpora import LabelledMail
from spamd.labels import Label


def run(command: list[str], raw: bytes, folder: str) -> str:
    done = subprocess.run(command, input=raw, cwd=folder, capture_output=True, check=False)
    if done.returncode > 2 or done.stderr:  # bogofilter's status is its verdict.
        raise SystemExit(f"{command[0]} failed: {done.stderr.decode(errors='replace')}")
    return done.stdout.decode("latin-1")


class Bogofilter:
    """With its default settings, trained on everything."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def learn(self, raw: bytes, label: Label) -> None:
        run(["bogofilter", "-C", "-d.", "-s" if label is Label.SPAM else "-n"], raw, self.folder)

    def score(self, raw: bytes) -> float:
        return float(run(["bogofilter", "-C", "-d.", "-TT"], raw, self.folder))


class Crm114:
    """As its own mail filter runs it: OSB on the first 16,000 bytes, trained within a thick threshold."""

    FLAGS = "<osb unique microgroom>"

    def __init__(self, folder: str) -> None:
        self.folder = folder
        for label in Label:
            self._crm(f"learn {self.FLAGS} ({label}.css)", b"")

    def learn(self, raw: bytes, label: Label) -> None:
        if self.score(raw) * (1 if label is Label.SPAM else -1) < 10:
            self._crm(f"learn {self.FLAGS} ({label}.css)", raw)

    def score(self, raw: bytes) -> float:
        program = f"isolate (:s:); {{ classify {self.FLAGS} (spam.css | ham.css) (:s:) }}; output /:*:s:/"
        return float(self._crm(program, raw).split("pR:")[1].split()[0])

    def _crm(self, program: str, raw: bytes) -> str:
        return run(["crm", f"-{{ {program} }}"], raw[:16_000], self.folder)


PEERS: dict[str, type[Bogofilter | Crm114]] = {"bogofilter": Bogofilter, "CRM114": Crm114}


def peer_scores(name: str, lessons: Sequence[LabelledMail], mail: Sequence[bytes]) -> list[float]:
    key = blake2b(digest_size=12)
    for piece in [*(lesson.label.encode() + lesson.raw for lesson in lessons), b"then score", *mail]:
        key.update(piece)
    cached = CACHE / f"{name}-{key.hexdigest()}.json"
    if not cached.exists():
        with TemporaryDirectory() as folder:
            peer = PEERS[name](folder)
            for lesson in lessons:
                peer.learn(lesson.raw, lesson.label)
            scores = [peer.score(raw) for raw in mail]
        CACHE.mkdir(parents=True, exist_ok=True)
        cached.write_text(json.dumps(scores))
    return list(json.loads(cached.read_text()))
