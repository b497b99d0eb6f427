"""How to train: by which regime, on whose mail, with how many wrong labels, and on how much."""

from collections import Counter
from statistics import fmean

import numpy as np

from spamd.lab.classifiers.regimes import Regime
from spamd.lab.experiments import splits
from spamd.lab.experiments.corpus import MIN_MESSAGES, UnsuitableError
from spamd.lab.experiments.plan import Plan, Result
from spamd.lab.experiments.tables import Row, Table, rates
from spamd.lab.experiments.trials import Lab, Split, Trial, TrialResult
from spamd.labels import Label

NOISE_PERCENTS = (0.0, 0.6, 1.2, 1.8, 2.4)
SIZES = (40, 100, 300, 1000, 3000, 10_000, 30_000)
#: Of the smaller class, the most that a learning curve learns.
CURVE_SHARE = 0.8
MAX_MAILBOXES = 12
OTHERS, ALL = "all others", "every mailbox"


def regimes(lab: Lab, plan: Plan) -> Result:
    drawn = splits.samples(lab.is_spam, plan.repeats, plan.seed)
    trials = {(m, r): [Trial(m, split, r) for split in drawn] for m in plan.models for r in Regime}
    rows = [
        {"model": model, "regime": str(regime), **rates(runs), **_cycles(runs)}
        for (model, regime), runs in lab.run("regimes", trials).items()
    ]
    method = (
        "Learn everything; or only the errors, in one pass (TOE); or the errors until there are none or "
        f"they stop falling (TUNE). Mean ± standard deviation of {plan.repeats} samples of 1:1."
    )
    return Result(method, Table("regimes", rows))


def noise(lab: Lab, plan: Plan) -> Result:
    drawn = splits.samples(lab.is_spam, plan.repeats, plan.seed)
    noisy = {
        percent: [
            splits.noisy(one, lab.is_spam, percent / 100, (plan.seed, n)) for n, one in enumerate(drawn)
        ]
        for percent in NOISE_PERCENTS
    }
    trials = {
        (m, percent): [Trial(m, one) for one in noisy[percent]] for m in plan.models for percent in noisy
    }
    rows = [
        {
            "model": model,
            "noise %": percent,
            "wrong labels": len(noisy[percent][0].flipped),
            **rates(runs),
            **_cycles(runs),
        }
        for (model, percent), runs in lab.run("noise", trials).items()
    ]
    method = (
        "Give a share of the training mail the wrong label, in both classes alike; test on true labels. "
        f"Mean ± standard deviation of {plan.repeats} samples of 1:1."
    )
    return Result(method, Table("noise", rows))


def curves(lab: Lab, plan: Plan) -> Result:
    drawn = [splits.balanced(lab.is_spam, (plan.seed, n), share=CURVE_SHARE) for n in range(plan.repeats)]
    most = len(drawn[0].train)
    if max(plan.size, default=0) > most:
        raise UnsuitableError(f"this mail is too small to learn {max(plan.size)} at 1:1: the most is {most}")
    sizes = sorted(plan.size) or [*(size for size in SIZES if 1.2 * size < most), most]
    trials = {
        (model, size): [Trial(model, Split(one.train[:size], one.test)) for one in drawn]
        for model in plan.models
        for size in sizes
    }
    rows = [
        {"model": m, "lessons": size, **rates(runs)} for (m, size), runs in lab.run("curves", trials).items()
    ]
    method = (
        f"Learn more and more mail, half of it spam, and test on the same {len(drawn[0].test):,} others. "
        f"Mean ± standard deviation of {plan.repeats} samples."
    )
    return Result(method, Table("curves", rows))


def mailboxes(lab: Lab, plan: Plan) -> Result:
    boxes = _mailboxes(lab)
    own = {
        name: [splits.balanced(lab.is_spam, (plan.seed, n), among) for n in range(plan.repeats)]
        for name, among in boxes.items()
    }
    pooled = [_pool(parts, (plan.seed, n)) for n, parts in enumerate(zip(*own.values(), strict=True))]
    drawn = {**own, ALL: pooled}
    runs = lab.run(
        "mailboxes", {(m, n): [Trial(m, one) for one in drawn[n]] for m in plan.models for n in drawn}
    )
    totals, details = [], []
    for model in plan.models:
        alone = {name: runs[model, name] for name in boxes}
        together = {
            name: [run[among[list(split.test)]] for run, split in zip(runs[model, ALL], pooled, strict=True)]
            for name, among in boxes.items()
        }
        for training, parts in (("per mailbox", alone), ("pooled", together)):
            whole = [TrialResult.pooled(repeat) for repeat in zip(*parts.values(), strict=True)]
            totals.append({"model": model, "training": training, **rates(whole)})
            details += [
                {"model": model, "training": training, "mailbox": n, **rates(parts[n])} for n in parts
            ]
    method = (
        f"Train a model for each of {len(boxes)} mailboxes on a 1:1 sample of its mail, or one on "
        f"those samples pooled, and test on the rest. "
        f"Mean ± standard deviation of {plan.repeats} samples."
    )
    return Result(method, Table("mailboxes", totals), Table("each-mailbox", details))


def _mailboxes(lab: Lab) -> dict[str, splits.Mask]:
    """The largest mailboxes that have enough of each class, and the remaining mail as one more."""
    counts = Counter((item.mailbox, item.label) for item in lab.items)
    smaller = Counter({name: min(counts[name, label] for label in Label) for name, _ in counts if name})
    names = [name for name, size in smaller.most_common(MAX_MAILBOXES) if size >= MIN_MESSAGES]
    boxes = {name: np.array([item.mailbox == name for item in lab.items]) for name in names}
    rest = np.array([item.mailbox not in boxes for item in lab.items])
    if np.bincount(lab.is_spam[rest], minlength=2).min() >= MIN_MESSAGES:
        boxes[OTHERS] = rest
    if len(boxes) < 2:
        raise UnsuitableError(
            f"this mail is too small to split by mailbox: two need {MIN_MESSAGES} of each class. "
            "Name them with --mailbox SPAM HAM"
        )
    return boxes


def _pool(parts: tuple[Split, ...], seed: tuple[int, ...]) -> Split:
    train = np.random.default_rng(seed).permutation([at for part in parts for at in part.train])
    return Split(splits.positions(train), tuple(at for part in parts for at in part.test))


def _cycles(runs: list[TrialResult]) -> Row:
    return {"cycles": fmean(run.cycles for run in runs)}
