"""How a filter ages: learn early mail, then take the rest week by week while users correct it."""

from collections import Counter

import numpy as np

from spamd.config.feedback import Feedback, Policy
from spamd.lab.experiments.corpus import UnsuitableError
from spamd.lab.experiments.plan import Plan, Result
from spamd.lab.experiments.tables import AREA, LOST, MISSED, Rate, Row, Table
from spamd.lab.experiments.trials import Lab, Split, Trial, TrialResult
from spamd.model.readiness import MIN_LESSONS

#: Without sampling, the daemon's policies are the paper's.
POLICIES = {
    "None": Feedback(Policy.NONE, sampling=False),
    "NoHamTOE": Feedback(Policy.NOHAM_TOE, sampling=False),
    "AlwaysTOE": Feedback(Policy.ALWAYS_TOE, sampling=False),
    "default": Feedback(),
}
WEEK = 7 * 24 * 3600


def drift(lab: Lab, plan: Plan) -> Result:
    times = {at: item.arrived for at, item in enumerate(lab.items) if item.arrived is not None}
    split = _early_and_late(lab, sorted(times, key=times.__getitem__), plan.train)
    weeks = np.array([(times[at] - times[split.test[0]]) // WEEK + 1 for at in split.test], int)
    trials = {(m, name): [Trial(m, split, feedback=POLICIES[name])] for m in plan.models for name in POLICIES}
    totals, weekly, outcomes = [], [], {}
    for (model, policy), (run,) in lab.run("drift", trials).items():
        names: Row = {"model": model, "policy": policy}
        half = len(weeks) // 2
        halves = {"missed %, first half": run[:half], "missed %, second half": run[half:]}
        missed = {name: Rate.of(part.spam_missed) for name, part in halves.items()}
        totals.append({**names, **_errors(run), **missed, AREA: Rate.of(run.roc_area_above)})
        weekly += [{**names, "week": week, **_week(run[weeks == week])} for week in np.unique(weeks).tolist()]
        outcomes[f"{model} {policy}"] = run
    undated = len(lab.items) - len(times)
    method = (
        f"Learn the earliest {len(split.train):,} messages, and take the other {len(split.test):,} as they "
        "came. None learns no more, NoHamTOE learns missed spam, AlwaysTOE learns every error, and the "
        "default also samples kept mail." + f" {undated:,} without a date are left out." * bool(undated)
    )
    return Result(method, Table("drift", totals), Table("weeks", weekly), outcomes=outcomes)


def _early_and_late(lab: Lab, order: list[int], train: int | None) -> Split:
    is_spam = lab.is_spam[order]
    if train is None:
        classes = [np.flatnonzero(is_spam == side) for side in (False, True)]
        train = 1 + max(int(one[: max(len(one) // 3, MIN_LESSONS)].max(initial=0)) for one in classes)
    for name, part in (("early", is_spam[:train]), ("late", is_spam[train:])):
        counts = Counter(part.tolist())
        if min(counts[True], counts[False]) < MIN_LESSONS:
            raise UnsuitableError(
                f"this mail is too small to split by date: the {name} part has {counts[True]} spam and "
                f"{counts[False]} ham, and needs {MIN_LESSONS} of each. Both must come from the same period"
            )
    return Split(tuple(order[:train]), tuple(order[train:]))


def _errors(run: TrialResult) -> Row:
    return {LOST: Rate.of(run.ham_lost), MISSED: Rate.of(run.spam_missed)}


def _week(run: TrialResult) -> Row:
    return {"ham": len(run.ham), "spam": len(run.spam), **_errors(run)}
