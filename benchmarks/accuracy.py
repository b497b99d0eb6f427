"""Measure every accuracy figure in docs/accuracy.md, with the default settings and the daemon's own code.

    python -m benchmarks.accuracy [TRIAL...]

It reads ../shared/corpora. `padding` needs bogofilter and CRM114, and keeps their scores under ~/.cache.
The exit status is 1 if a figure falls short of its target.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import harness
from benchmarks.trials import corrections, ledgers, padding, skew, streams, verdicts
from benchmarks.trials.corpora import CORPORA, Figure
from spamd import logs
from spamd.evaluation.measures import percent

TRIALS: dict[str, Callable[[Path], Iterator[Figure]]] = {
    "modern": verdicts.modern,
    "online": streams.online,
    "feedback": streams.feedback,
    "strangers": streams.strangers,
    "corrections": corrections.corrections,
    "padding": padding.padding,
    "unbalanced": skew.unbalanced,
    "dates": skew.dates,
    "suspects": ledgers.suspects,
    "calibrate": ledgers.calibrate,
}


def line(figure: Figure) -> str:
    bounds = (("<=", figure.at_most), (">=", figure.at_least))
    target = "".join(f"{sign} {bound:.3%}" for sign, bound in bounds if bound is not None)
    return f"{'' if figure.is_met else 'SHORT':<5} {percent(figure.share, 3):>8} {target:<11} {figure.what}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=f"{', '.join(TRIALS)}; default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.trials) - TRIALS.keys():
        parser.error(f"no trial {', '.join(unknown)}: choose from {', '.join(TRIALS)}")
    logs.configure("warning")
    for name in CORPORA:
        harness.corpus(name)
    all_met = True
    for name in arguments.trials or TRIALS:
        print(f"\n{name}")
        for figure in TRIALS[name](harness.CACHE):
            print(line(figure), flush=True)
            all_met &= figure.is_met
    return int(not all_met)


if __name__ == "__main__":
    sys.exit(main())
