"""Shows text that came from mail, or from a file's name, without letting it act on the terminal."""

from collections.abc import Iterable, Iterator, Sequence

import click


def printable(text: str) -> str:
    """Control, invisible and direction-changing characters are written out as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def print_lines(lines: Iterable[str]) -> None:
    click.echo("\n".join(map(printable, lines)))


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Each column is as wide as its longest cell."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def minute(iso_time: str) -> str:
    return iso_time[:16].replace("T", " ")


def score(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
