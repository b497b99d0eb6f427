"""One sentence for each experiment that answers its question, mostly for the first model in its table."""

import math

from spamd.lab.experiments.tables import AREA, LOST, MISSED, WRONG, Row, Table


def mistakes(lost_percent: float, missed_percent: float) -> str:
    return f"put {lost_percent:.2f}% of good mail in Junk and missed {missed_percent:.2f}% of spam"


def ranking(table: Table) -> str:
    fewest, sharpest = _least(table.rows, WRONG), _least(table.rows, AREA)
    also = "It also" if sharpest is fewest else sharpest["model"]
    return f"{fewest['model']} was wrong least often: it {_mistakes(fewest)}. {also} had the lowest 1-ROCA."


def tradeoff(table: Table) -> str:
    model, lenient, strict, _ = table.rows[0].values()
    if math.isnan(strict.mean):
        return "The plot shows the trade. Measuring a share as small as 0.1% takes 1,000 good messages."
    return (
        f"To put 0.1% of good mail in Junk in place of 1%, {model} "
        f"has to miss {strict}% of spam in place of {lenient}%."
    )


def drift(table: Table) -> str:
    model = table.rows[0]["model"]
    (alone,), (default,) = (table.where(model=model, policy=policy) for policy in ("None", "default"))
    return f"Left alone, {model} {_mistakes(alone)}. Under the default policy it {_mistakes(default)}."


def curves(table: Table) -> str:
    return _from_to(table, "lessons", "With {:,} lessons")


def noise(table: Table) -> str:
    return _from_to(table, "noise %", "With {:g}% of labels wrong")


def mailboxes(table: Table) -> str:
    return _from_to(table, "training", "Trained {}")


def regimes(table: Table) -> str:
    best = (f"{_least(table.where(model=m), WRONG)['regime']} for {m}" for m in table.distinct("model"))
    return f"The regime that was wrong least often: {', '.join(best)}."


def _from_to(table: Table, column: str, opening: str) -> str:
    rows = table.where(model=table.rows[0]["model"])
    ends = rows[:1] + rows[1:][-1:]
    return " ".join(f"{opening.format(row[column])}, {row['model']} {_mistakes(row)}." for row in ends)


def _mistakes(row: Row) -> str:
    return mistakes(row[LOST].mean, row[MISSED].mean)


def _least(rows: list[Row], column: str) -> Row:
    return min(rows, key=lambda row: row[column].mean)
