"""`spamd calibrate`: propose a threshold from the site's own lessons. It changes nothing."""

import json
from collections.abc import Iterator
from dataclasses import asdict

import click

from spamd.cli.progress import progress
from spamd.cli.shares import Share
from spamd.cli.site import site_lessons
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.evaluation import calibration
from spamd.evaluation.calibration import Calibration, Estimate


@click.command(epilog=f"Example: {COMMAND} calibrate --ham-lost 0.1%")
@click.option(
    "--ham-lost", type=Share(), default="0.1%", show_default=True, help="The most good mail to put in Junk."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def calibrate(settings: Settings, ham_lost: float, as_json: bool) -> None:
    """Propose `thresholds.spam` for a share of good mail put in Junk, and show the spam that it would miss.

    Each lesson is scored by a model that was not taught it. Nothing is changed.
    """
    if not ham_lost:
        raise click.BadParameter("no threshold can promise 0: try 0.1%", param_hint="--ham-lost")
    found = calibration.calibrate(site_lessons(settings), settings, ham_lost, progress)
    click.echo(json.dumps(asdict(found), indent=2) if as_json else "\n".join(_lines(found, ham_lost)))


def _lines(found: Calibration, ham_lost: float) -> Iterator[str]:
    ham, spam, goal = found.proposed.ham_lost, found.proposed.spam_missed, f"{ham_lost * 100:g}%"
    yield f"Scored {ham.of:,} ham and {spam.of:,} spam lessons, each by a model that was not taught it."
    yield f"\n{'':<10}{'Threshold':<14}{'Good mail put in Junk':<28}Spam missed"
    for name, row in (("Now", found.current), ("Proposed", found.proposed)):
        yield f"{name:<10}{row.threshold!r:<13} {_range(row.ham_lost):<28}{_range(row.spam_missed)}"
    yield "In brackets is the likely range (95%).\n"
    if ham.of < found.ham_needed:
        yield f"There are too few ham lessons to promise {goal}: that takes {found.ham_needed:,}."
        yield f"The proposal puts none of them in Junk, but could put {ham.high:.2%} of new good mail there."
        yield "Do not lower the threshold on this evidence: teach more ham, and calibrate again."
    else:
        yield f"For about {goal} of good mail in Junk, or less, put this in the config file:"
        yield f"\n[thresholds]\nspam = {found.proposed.threshold!r}"
    if spam.share > found.current.spam_missed.high:
        yield f"\nA few mislabelled lessons can force the threshold up: see `{COMMAND} lessons suspects`."


def _range(estimate: Estimate) -> str:
    return f"{estimate.share:.2%} ({estimate.low:.2%} to {estimate.high:.2%})"
