"""Prints a JSON array one item at a time, so that a long one needs no memory."""

import json
from collections.abc import Iterable, Iterator


def json_array(items: Iterable[object]) -> Iterator[str]:
    yield "["
    yield from (f"{',' * bool(number)}\n{json.dumps(one)}" for number, one in enumerate(items))
    yield "\n]\n"
