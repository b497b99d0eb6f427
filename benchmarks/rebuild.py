"""How long `lessons forget` takes on a full ledger, which it learns again, beside release 0.1.0.

That release is a checkout of commit bfeb7d6, in which `scripts/run --version` has been run. The two take
turns, and each figure is the median of the rounds.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import harness
from benchmarks.commands import LESSONS_OF_EACH

ROUNDS = 3


def forgetting(checkout: Path, data: Path, mboxes: list[str | Path]) -> Iterator[float]:
    python = own if (own := checkout / ".venv/bin/python").exists() else sys.executable

    def spamd(*arguments: str | Path) -> bytes:
        command = [python, "-m", "spamd", "--config", os.devnull, "--data", data, *arguments]
        return subprocess.check_output(command, cwd=checkout)

    spamd("learn", *mboxes)
    for lesson in json.loads(spamd("lessons", "--json"))[:ROUNDS]:
        yield harness.seconds(partial(spamd, "lessons", "forget", "--yes", lesson["id"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="the checkout of 0.1.0")
    release, report = parser.parse_args().release.resolve(), harness.Report()
    lessons = harness.repeated("spamassassin", LESSONS_OF_EACH["full"])
    with harness.scratch() as folder:
        mboxes = harness.write_mboxes(folder, lessons)
        rounds = zip(
            forgetting(Path.cwd(), folder / "ours", mboxes),
            forgetting(release, folder / "theirs", mboxes),
            strict=True,
        )
        ours, theirs = map(median, zip(*rounds, strict=True))
    report.heading(f"A rebuild of {len(lessons):,} lessons, against release 0.1.0")
    report.ratio("lessons forget", ours, theirs, "s", at_most=1 / 3)
    report.finish()


if __name__ == "__main__":
    main()
