"""Writes CSV in which text from mail stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

# A spreadsheet may split at a semicolon or a tab, so a formula may begin after one too.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@＝＋－＠])")


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """One line for each row. A list becomes its items, with spaces between."""
    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(map(_cell, row))
        yield line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, list | tuple):
        value = " ".join(map(str, value))
    return _FORMULA.sub("'", value) if isinstance(value, str) else value
